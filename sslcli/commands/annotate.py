"""`annotate`: a person answers one row after another, and the answers are written into the table."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from sslcli.budget import BUDGET, STRATEGY
from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.dataset.table import Table
from sslcli.wording import counted, printable
from sslcli.workspace.description import CommandSummary, note_lines


@dataclass(frozen=True)
class Options:
    budget: int | None = None  # None: every row of a batch
    strategy: str = "auto"
    classes: tuple[str, ...] = ()  # to offer beside the table's own

    def __post_init__(self) -> None:
        BUDGET.check(self.budget or 1)
        STRATEGY.check(self.strategy)


class Summary(CommandSummary):
    column: str
    is_batch: bool
    budget: int
    answers: int
    resumed: int
    merged: int
    skipped: int
    journal: str | None
    selections: int


def run(
    open_pool: Callable[[], Pool],
    options: Options,
    ask: Callable[[Session, Callable[[], int]], None],
    others: Sequence[Table] = (),
) -> Summary:
    """`ask` shows the questions until the person stops. The table is opened again then, to save into.

    `ask` also gets the function that saves, in case it wants to show the outcome.
    """
    pool = open_pool()
    pool.learn_from(others)
    session = Session(pool, options.budget, options.strategy, options.classes)
    save = cache(lambda: session.save(open_pool))
    ask(session, save)
    merged, failure = save(), session.queue.failure
    return {
        "command": "annotate",
        **pool.describe(),
        "column": pool.column,
        "is_batch": session.is_batch,
        "budget": session.budget,
        "answers": session.answered,
        "resumed": session.resumed,
        "merged": merged,
        "skipped": len(session.journal.entries),
        "journal": str(session.journal.path) if session.journal.entries else None,
        "selections": session.queue.selections,
        "notes": pool.notes() + [f"Choosing rows again failed: {failure}"] * bool(failure),
    }


def describe(summary: Summary) -> Iterator[str]:
    resumed = f", {summary['resumed']:,} of them from an interrupted run" if summary["resumed"] else ""
    yield (
        f"annotate: saved {counted(summary['answers'], 'answer')}{resumed} into "
        f"{printable(summary['column'])!r} of {printable(summary['table'], 200)}."
    )
    if summary["journal"]:
        yield (
            f"{printable(summary['journal'], 200)} lists {counted(summary['skipped'], 'skipped row')}. "
            "Delete it to be asked about them again."
        )
    yield from note_lines(summary["notes"])
    if summary["merged"] and not summary["is_batch"]:
        option = "" if summary["column"] == "label" else f" --label {shlex.quote(summary['column'])}"
        yield printable(
            f"Next: `ssl label {shlex.quote(summary['table'])}{option}` labels the other rows.", 500
        )
