"""What `select` and `annotate` are searching for, and what they say of it."""

from collections.abc import Sequence
from typing import TypedDict

from sslcli.arrays import UNLABELED, Mask
from sslcli.budget.answers.typos import likely_meant
from sslcli.budget.pool import Pool
from sslcli.budget.selection import Search, Selection, select_rows
from sslcli.dataset.labels.sought import OTHER, sought_code
from sslcli.errors import SslError
from sslcli.finding.chances import chances_of
from sslcli.finding.remaining import Found, remaining, remaining_note
from sslcli.wording import counted, first_few

MOST_NAMED = 8


class SearchSummary(TypedDict):
    find: Found | None
    missing: list[str]  # the classes on offer that no row has


def classes_to_offer(pool: Pool, classes: Sequence[str]) -> tuple[str, ...]:
    """`classes`, with the sought one and, if there is no second, one for all other rows."""
    if (name := pool.options.find) is None:
        return tuple(classes)
    known = pool.vocabulary(classes)
    if known.is_marker(name):
        raise SslError(f"--find: {name!r} means no label in this table.")
    if known.code_of(name) == UNLABELED and (meant := likely_meant(name, known.names)):
        raise SslError(
            f"--find: no row has the label {name!r}. Did you mean {meant!r}? "
            "If it is a class of its own, name it in --classes too."
        )
    known.add(name)
    return (*classes, name, *[OTHER] * (len(known.names) == 1))


def selection_for(pool: Pool, budget: int, strategy: str, barred: Mask, classes: Sequence[str]) -> Selection:
    search = Search(
        _sought(pool), bool(_missing(pool, classes)), pool.id_column is not None, pool.finder.keys_of
    )
    return select_rows(pool.task, budget, strategy, barred, search)


def search_summary(
    pool: Pool, classes: Sequence[str], selection: Selection
) -> tuple[SearchSummary, list[str]]:
    """With its notes."""
    task, names, missing = pool.task, pool.column_labels.names, _missing(pool, classes)
    if pool.options.find is not None and (sought := _sought(pool)) is not None:
        sought = sought if sought < len(names) else UNLABELED
        scores = None if sought == UNLABELED else selection.scores
        chances = None if scores is None else chances_of(task, sought, scores)
        found = remaining(task, sought, pool.options.find if sought == UNLABELED else names[sought], chances)
        if sought == UNLABELED:
            notes = [
                f"No row has the label {found['name']!r} yet. One known row of it would speed the search."
            ]
        else:
            notes = [remaining_note(found)] * (chances is not None)
        return {"find": found, "missing": missing}, notes
    notes = []
    if missing and names:
        notes = [f"No row has the label {first_few(map(repr, missing), MOST_NAMED)} yet."]
    elif len(names) == 1:
        notes = [f"Every label is {names[0]!r} so far."]
    if notes and selection.unusual:
        notes[0] += (
            f" To find more classes, the batch has {counted(selection.unusual, 'row')} unlike every label."
        )
    return {"find": None, "missing": missing}, notes


def _sought(pool: Pool) -> int | None:
    labels = pool.named_labels if pool.task.outside else pool.column_labels
    return None if pool.options.find is None else sought_code(labels, pool.options.find)


def _missing(pool: Pool, classes: Sequence[str]) -> list[str]:
    """Those of `classes`, and of the classes that the file declares, that no row has."""
    return pool.vocabulary(classes).names[len(pool.column_labels.names) :]
