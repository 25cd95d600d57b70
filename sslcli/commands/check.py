"""`check`: the given labels that look wrong, as a batch that can be corrected and merged back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.budget import MIN_DOUBT
from sslcli.budget.answers.batch import Batch
from sslcli.budget.answers.typos import likely_meant
from sslcli.budget.doubtful_guesses import doubtful_guesses
from sslcli.budget.pool import Pool
from sslcli.budget.suspects import find_suspects
from sslcli.budget.tag_suspects import find_tag_suspects
from sslcli.confidence.task import Task
from sslcli.dataset.columns import listing
from sslcli.dataset.keys import row_keys
from sslcli.dataset.labels.requirements import require_classes
from sslcli.dataset.list_cells import NO_TAG
from sslcli.dataset.table import Table
from sslcli.registry import Option
from sslcli.tags.output import set_names
from sslcli.tags.task import require_tags
from sslcli.wording import counted, printable
from sslcli.workspace.description import CommandSummary, column_lines, note_lines

MOST_TYPOS = 8  # that the notes name
MOST_CONFUSIONS = 10
CONFUSIONS_IN_WORDS = 3
LEAST_CONFUSED = 3  # rows; fewer are no pattern
# From this overlap on, clean tables can seem to hold many mistakes, so no count of them is claimed.
HIGH_OVERLAP = 0.1
# Guesses are many and often wrong, so only those are listed that are likelier wrong than right.
LEAST_GUESS_DOUBT = 0.5
MOST_SHOWN_GUESSES = 20  # columns


@dataclass(frozen=True)
class Options:
    min_doubt: float = MIN_DOUBT

    def __post_init__(self) -> None:
        Option("min_doubt", float, "", least=0, most=1).check(self.min_doubt)


class Confusion(TypedDict):
    given: str
    suggested: str
    rows: int


class GuessCheck(TypedDict):
    """Of the unlabeled rows that have a guess."""

    checked: int
    listed: int


class Summary(CommandSummary):
    column: str
    has_tags: bool
    given: int
    checked: int
    listed: int
    conflicts: int
    estimated_wrong: int
    count_is_reliable: bool
    confusions: list[Confusion]
    min_doubt: float
    doubtful_guesses: GuessCheck | None


def run(pool: Pool, options: Options) -> Batch[Summary]:
    """Labels with at least `min_doubt`, and all that conflict with a copy's, worst first; then guesses."""
    _ = pool.check_columns  # refuses names that are taken, before the work
    if pool.column_labels.tags:
        return _check_tags(pool, options)
    task = pool.task
    labels, votes = (
        pool.named_labels if task.outside else pool.column_labels,
        task.outside and task.outside.votes,
    )
    if not votes:
        require_classes(pool.column_labels, pool.table)
    given = task.given
    suspects = find_suspects(task, _copy_groups(pool, task))
    doubt = suspects.doubt.round(4)
    order = np.argsort(-suspects.doubt, kind="stable")
    worst = order[(suspects.is_checked & ((doubt >= options.min_doubt) | suspects.is_conflict))[order]]
    rows, is_conflict = given.rows[worst], suspects.is_conflict[worst]

    suggested, doubt, issues = (
        suspects.suggested[worst],
        doubt[worst],
        np.where(is_conflict, "conflict", "unlikely"),
    )
    guesses = None
    if votes:
        found = doubtful_guesses(task, votes)
        order = np.argsort(-found.doubt, kind="stable")
        order = order[
            found.doubt[order].round(4) >= max(options.min_doubt, LEAST_GUESS_DOUBT * bool(options.min_doubt))
        ]
        rows, suggested = np.append(rows, found.rows[order]), np.append(suggested, found.suggested[order])
        doubt, issues = (
            np.append(doubt, found.doubt[order].round(4)),
            np.append(issues, ["guess"] * len(order)),
        )
        guesses = GuessCheck(checked=len(found.rows), listed=len(order))
        pool.show(votes.names if len(votes.names) <= MOST_SHOWN_GUESSES else ())

    values, written = labels.values, pool.table.data[pool.column].take(rows)
    if not labels.notation.is_plain or not pool.column_labels.names:
        values = pa.array(labels.names, pa.string())
        written = values.take(pa.array(labels.codes[rows], mask=labels.codes[rows] == UNLABELED))
    table = _listing(pool, rows, written, values.take(suggested), doubt, issues.tolist())
    summary: Summary = {
        "command": "check",
        **pool.describe(),
        "column": pool.column,
        "has_tags": False,
        "given": len(given.rows),
        "checked": int(suspects.is_checked.sum()),
        "listed": len(worst),
        "conflicts": int(is_conflict.sum()),
        "estimated_wrong": round(float(suspects.doubt.sum())),
        "count_is_reliable": suspects.overlap < HIGH_OVERLAP,
        "confusions": _commonest(suspects.confusions, labels.names),
        "min_doubt": options.min_doubt,
        "doubtful_guesses": guesses,
        "notes": [*pool.notes(), *_unchecked_notes(labels.names, given.classes[~suspects.is_checked])],
    }
    offered = tuple(sorted(labels.names)) if len(rows) else ()
    return Batch(table, summary, rows, offered)


def _check_tags(pool: Pool, options: Options) -> Batch[Summary]:
    """A label is a row's whole set. A confusion is a tag with none, either way round."""
    labels = pool.column_labels
    assert labels.tags
    require_tags(labels, pool.table.name)
    given, names = pool.tag_task.given, labels.tags.names
    suspects = find_tag_suspects(pool.tag_task, _copy_groups(pool, pool.tag_task))
    order, doubt = np.argsort(-suspects.doubt, kind="stable"), suspects.doubt.round(4)
    is_checked = suspects.is_checked.any() | suspects.is_conflict
    worst = order[(is_checked & ((doubt >= options.min_doubt) | suspects.is_conflict))[order]]
    rows, marks = given.rows[worst], given.members[given.classes]
    sets, suggested = set_names((marks ^ suspects.changes)[worst], names, labels.notation)
    table = _listing(
        pool,
        rows,
        pa.array(labels.names, pa.string()).take(labels.codes[rows]),
        pa.array(sets, pa.string()).take(suggested),
        doubt[worst],
        np.where(suspects.is_conflict[worst], "conflict", "unlikely").tolist(),
    )
    confusions = np.zeros((len(names) + 1, len(names) + 1))
    confusions[:-1, -1], confusions[-1, :-1] = (
        (suspects.tag_doubt * each).sum(axis=0) for each in (marks, ~marks)
    )
    unchecked = [name for name, each in zip(names, suspects.is_checked, strict=True) if not each]
    summary: Summary = {
        "command": "check",
        **pool.describe(),
        "column": pool.column,
        "has_tags": True,
        "given": len(given.rows),
        "checked": int(is_checked.sum()),
        "listed": len(rows),
        "conflicts": int(suspects.is_conflict.sum()),
        "estimated_wrong": round(float(suspects.doubt.sum())),
        "count_is_reliable": suspects.overlap < HIGH_OVERLAP,
        "confusions": _commonest(confusions, (*names, NO_TAG)),
        "min_doubt": options.min_doubt,
        "doubtful_guesses": None,
        "notes": pool.notes()
        + [f"Too few labels have, or lack, these tags to check them: {listing(unchecked)}."]
        * bool(unchecked),
    }
    return Batch(table, summary, rows, pool.offered() if len(rows) else ())


def _listing(
    pool: Pool, rows: Ints, written: pa.Array, suggested: pa.Array, doubt: Floats, issues: list[str]
) -> Table:
    table = pool.batch_of(rows)
    cells = [written, suggested, pa.array(doubt), pa.array(issues, pa.string()), written]
    data = table.data.drop_columns(pool.column)
    for name, column in zip([*pool.check_columns, pool.column], cells, strict=True):
        data = data.append_column(name, column)
    return replace(table, data=data)


def describe(summary: Summary) -> Iterator[str]:
    checked = f"{counted(summary['checked'], 'label')} in {printable(summary['column'])!r}"
    if not summary["given"]:
        yield f"check: {printable(summary['column'])!r} has no label to check."
    elif not summary["listed"]:
        yield f"check: of {checked}, none has a doubt of {summary['min_doubt']:g} or more."
    else:
        yield f"check: listed {summary['listed']:,} of {checked}, worst first."
        if summary["conflicts"]:
            yield f"{summary['conflicts']:,} of them are on copies of a row whose labels disagree."
    yield from _mistake_lines(summary)
    if summary["listed"]:
        yield f"Correct {printable(summary['column'])!r}, then run `ssl merge --on-conflict replace`."
    if (guesses := summary["doubtful_guesses"]) and guesses["checked"]:
        yield (
            f"Listed {guesses['listed']:,} of {counted(guesses['checked'], 'unlabeled row')} for a guess "
            f"that looks wrong.{' Label them, then run `ssl merge`.' * bool(guesses['listed'])}"
        )
    yield from column_lines(summary)
    yield from note_lines(summary["notes"])


def _mistake_lines(summary: Summary) -> Iterator[str]:
    if not summary["count_is_reliable"]:
        yield (
            "The number of wrong labels cannot be known: the classes overlap, so a right label can look "
            "wrong, and a wrong one right."
        )
    elif summary["listed"]:
        yield f"About {max(summary['estimated_wrong'], 1):,} in all may be wrong."
    if summary["listed"] and summary["confusions"]:
        yield "Commonest confusions:"
        for each in summary["confusions"][:CONFUSIONS_IN_WORDS]:
            given, suggested = printable(each["given"]), printable(each["suggested"])
            if not summary["has_tags"]:
                yield f"  about {each['rows']:,} labeled {given!r} look like {suggested!r}"
            elif given == NO_TAG:
                yield f"  about {each['rows']:,} seem to lack {suggested!r}"
            else:
                yield f"  about {each['rows']:,} seem to have {given!r} by mistake"


def _commonest(confusions: Floats, names: tuple[str, ...]) -> list[Confusion]:
    counts = confusions.round()
    pairs = sorted(np.argwhere(counts >= LEAST_CONFUSED).tolist(), key=lambda pair: -confusions[tuple(pair)])
    return [
        {"given": names[given], "suggested": names[true], "rows": int(counts[given, true])}
        for given, true in pairs[:MOST_CONFUSIONS]
    ]


def _copy_groups(pool: Pool, task: Task) -> Ints:
    """Rows are copies if every cell that serves as a feature is the same, and no links set them apart."""
    rows = task.given.rows
    if task.links is not None or not pool.feature_columns:
        return np.arange(len(rows))
    return np.unique(row_keys(pool.table, None, pool.feature_columns, rows), return_inverse=True)[1]


def _unchecked_notes(names: tuple[str, ...], classes: Ints) -> list[str]:
    alone = [names[code] for code in np.unique(classes)]
    if not alone:
        return []
    usual = [name for name in names if name not in alone]
    typos = [(name, meant) for name in alone if (meant := likely_meant(name, usual))]
    return [
        f"A class's only labeled row cannot be checked: {listing(alone)}.",
        *(f"{name!r} may be a typo of {meant!r}." for name, meant in typos[:MOST_TYPOS]),
    ]
