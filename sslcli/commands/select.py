"""`select`: the rows most worth labeling, as a batch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget import SelectionOptions, Team
from sslcli.budget.answers.batch import Batch, BatchSummary, configuration_lines, tag_instructions
from sslcli.budget.answers.dealing import deal
from sslcli.budget.answers.skipping import skipped_rows
from sslcli.budget.answers.tag_vocabulary import TagVocabulary
from sslcli.budget.pool import Pool
from sslcli.budget.search import SearchSummary, classes_to_offer, search_summary, selection_for
from sslcli.budget.selection import Selection
from sslcli.budget.tag_selection import select_tag_rows
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.progress import step
from sslcli.wording import counted, listed, printable
from sslcli.workspace.description import column_lines, note_lines

# The rows, the suggestion and its confidence for some of their positions, what was searched for, and notes.
Chosen: TypeAlias = tuple[Selection, dict[int, tuple[str, float]], SearchSummary, list[str]]


class Hand(TypedDict):
    name: str
    rows: int
    file: str | None  # None until it is written


class Summary(BatchSummary, SearchSummary):
    given: int
    classes: list[str]
    separator: str | None  # if those are tags
    budget: int
    selected: int
    strategy: str
    skipped: int  # rows left out for having come back blank
    catch_all: str | None  # the answer for a row that fits no class, if the column can hold one
    people: list[Hand]
    shared: int  # rows that several people get


def run(
    pool: Pool,
    options: SelectionOptions,
    excluded: Sequence[Table] = (),
    others: Sequence[Table] = (),
    team: Team | None = None,
) -> Batch[Summary]:
    """The rows of the `excluded` batches are left out. The labels of `others` count."""
    pool.learn_from(others)
    labels, classes = pool.column_labels, classes_to_offer(pool, options.classes)
    barred = pool.is_unread(len(labels.codes))
    barred[[row for found in pool.find(excluded) for row in found.rows]] = True
    is_skipped, journal = skipped_rows(pool)
    barred[np.flatnonzero(is_skipped)] = True
    skip_note = (
        f"Left out {counted(int(is_skipped.sum()), 'row')} that came back blank. "
        f"Delete {journal} to be asked about them again."
    )
    pool.require_open_rows()
    with step("Selecting rows"):
        selection, suggestions, search, search_notes = (_for_tags if labels.tags else _for_classes)(
            pool, options, barred
        )
    if not len(selection.rows):
        why = f"{pool.table.name}: every unlabeled row is excluded, unreadable or a copy of a labeled one."
        raise SslError(f"{why} {skip_note}" if journal else why)
    hands = _hands(len(selection.rows), team, pool.seed) if team else {}
    notes = pool.notes() + search_notes + [skip_note] * bool(journal)
    if len(selection.rows) < options.budget:
        notes.append("The batch is smaller than the budget, since no other distinct row is left to label.")
    summary: Summary = {
        "command": "select",
        **pool.describe(),
        "column": pool.column,
        "given": int(np.count_nonzero(pool.labels[0].codes != UNLABELED)),
        "classes": list((labels.tags or labels).names),
        "separator": labels.notation.tags.separator if labels.notation.tags else None,
        "budget": options.budget,
        "selected": len(selection.rows),
        "strategy": selection.strategy,
        "skipped": int(is_skipped.sum()),
        "catch_all": pool.catch_all(pool.vocabulary(classes)),
        "people": [{"name": name, "rows": len(own), "file": None} for name, own in hands.items()],
        "shared": sum(count > 1 for count in Counter(at for own in hands.values() for at in own).values()),
        **search,
        "notes": notes,
        "format": None,
        "configuration": None,
    }
    table = pool.batch_of(selection.rows)
    return Batch(table, summary, selection.rows, pool.offered(classes), suggestions, hands)


def _for_classes(pool: Pool, options: SelectionOptions, barred: Mask) -> Chosen:
    selection = selection_for(pool, options.budget, options.strategy, barred, options.classes)
    suggestions = {
        position: (pool.named_labels.names[code], float(selection.confidence[position]))
        for position, code in enumerate(selection.suggested)
        if code != UNLABELED
    }
    return selection, suggestions, *search_summary(pool, options.classes, selection)


def _for_tags(pool: Pool, options: SelectionOptions, barred: Mask) -> Chosen:
    labels, vocabulary = pool.column_labels, pool.vocabulary(options.classes)
    assert labels.tags
    assert isinstance(vocabulary, TagVocabulary)
    selection, found = select_tag_rows(
        pool, vocabulary, labels.codes, options.budget, options.strategy, barred
    )
    suggestions = {
        position: (
            vocabulary.names[vocabulary.set_of(np.flatnonzero(found.marks[row]).tolist())],
            float(found.confidence[row]),
        )
        for position, row in enumerate(selection.rows)
        if found
    }
    missing = vocabulary.tags.names[len(labels.tags.names) :]
    notes = [f"No row has the tag {listed(missing)} yet."] * bool(missing and labels.names)
    return selection, suggestions, {"find": None, "missing": missing}, notes


def _hands(rows: int, team: Team, seed: int) -> dict[str, Ints]:
    hands = deal(rows, len(team.people), team.overlap, seed)
    if not len(hands[-1]):
        raise SslError(f"{counted(rows, 'row')} cannot be dealt among {len(hands)} people. Raise --budget.")
    return dict(zip(team.people, hands, strict=True))


def describe(summary: Summary) -> Iterator[str]:
    yield (
        f"select: chose {counted(summary['selected'], 'row')} of {summary['rows']:,} "
        f"({summary['strategy']}), from {counted(summary['given'], 'given label')}. "
        f"Fill in {printable(summary['column'])!r}, then run `ssl merge`."
    )
    if summary["separator"]:
        yield f"{tag_instructions(summary['separator'])} Leave a row blank if you cannot tell."
    elif summary["catch_all"] and summary["find"] and len(summary["classes"]) < 2:
        sought, other = printable(summary["find"]["name"]), summary["catch_all"]
        yield f"Answer {sought!r}, or else {other!r} or another class. Leave a row blank if you cannot tell."
    elif summary["catch_all"]:
        yield f"Answer {summary['catch_all']!r} where no class fits. Leave a row blank if you cannot tell."
    else:
        yield "Leave a row blank if no class fits, or if you cannot tell."
    if people := summary["people"]:
        files = (f"{each['file'] or each['name']} ({each['rows']:,})" for each in people)
        yield f"Dealt to {listed(files, 12)}."
    if summary["shared"]:
        yield (
            f"Several people get {counted(summary['shared'], 'row')} of them. Merge all the files at once, "
            "with --on-conflict majority, to see how well they agree."
        )
    yield from configuration_lines(summary)
    yield from column_lines(summary)
    yield from note_lines(summary["notes"])
