"""`merge`: answers into the label column."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.budget.answers.agreement import agreement_lines
from sslcli.budget.answers.lost_updates import is_descriptor, refuse_losing_labels
from sslcli.budget.answers.merging import Merged, MergeRules, conflict_text, merge_answers
from sslcli.budget.answers.skipping import record_skipped, skipped_rows
from sslcli.budget.pool import Pool
from sslcli.dataset.labels.sought import OTHER
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.formats.writing import redirected_output
from sslcli.wording import counted, listed, printable
from sslcli.workspace.description import CommandSummary, note_lines

MOST_CONFLICTS = 20  # that are described one by one

Options = MergeRules


class Summary(CommandSummary, Merged):
    journal: str | None  # the file that lists the skipped rows


def run(
    pool: Pool, options: Options, files: Sequence[Table], output: Path | None, write: Callable[[Table], None]
) -> Summary:
    """`files` hold the answers. `write` saves the table in `output`, or for None in standard output."""
    merged = merge_answers(pool, files, options, in_place=pool.table.origin.is_at(output))
    skipped = np.union1d(merged.skipped, np.flatnonzero(skipped_rows(pool)[0]))
    skipped = skipped[merged.codes[skipped] == UNLABELED]
    refuse_losing_labels(pool, files, merged.table, output)
    write(merged.table)
    summary: Summary = {"command": "merge", **pool.describe(), **merged.summary, "journal": None}
    saved = output or redirected_output()
    # Beside a name such as /dev/stdout, no later command would look.
    if saved and saved.is_file() and not is_descriptor(saved):
        try:
            journal = record_skipped(pool, skipped, merged.codes, saved)
            summary["journal"] = str(journal) if journal else None
        except SslError as error:
            # The labels are written, which matters more.
            summary["notes"] += [f"The skipped rows were not noted. {error}"] * bool(len(merged.skipped))
    return summary


def describe(summary: Summary) -> Iterator[str]:
    yield (
        f"merge: wrote {counted(summary['merged'], 'label')} into {printable(summary['column'])!r} "
        f"from {counted(summary['answers'], 'answer')}; "
        f"{summary['given']:,} of {summary['rows']:,} rows are labeled."
    )
    if summary["already"]:
        yield f"{counted(summary['already'], 'row')} had that label already."
    if summary["blank"]:
        yield f"{counted(summary['blank'], 'row')} came back with no answer."
    yield from _blank_lines(summary)
    has_tags = summary["has_tags"]
    named = [each for each in summary["classes"] if has_tags or each["name"].casefold() != OTHER]
    if not has_tags and (other := summary["merged"] - sum(each["merged"] for each in named)):
        yield f"Answered {OTHER!r}, as fitting no class: {counted(other, 'row')}."
    if new := [f"{each['name']} ({each['merged']:,})" for each in named if each["new"]]:
        yield f"New {'tags' if has_tags else 'classes'}: {listed(new, 20)}."
    yield from agreement_lines(summary["agreement"])
    conflicts = summary["conflicts"]
    for conflict in conflicts[:MOST_CONFLICTS]:
        result = "left blank" if conflict["result"] is None else f"now {conflict['result']!r}"
        yield printable(f"Conflict ({summary['on_conflict']}): {conflict_text(conflict)}; {result}.", 1000)
    if len(conflicts) > MOST_CONFLICTS:
        yield f"And {len(conflicts) - MOST_CONFLICTS:,} more conflicts; --summary FILE lists them all."
    if unknown := summary["unknown"]:
        keys = listed(each["key"] or each["place"] for each in unknown)
        yield f"Left out {counted(len(unknown), 'answer')} for unknown rows: {keys}."
    yield from note_lines(summary["notes"])


def _blank_lines(summary: Summary) -> Iterator[str]:
    skipped = counted(summary["skipped"], "row")
    if summary["skipped"] and summary["journal"]:
        journal = printable(summary["journal"], 200)
        yield f"Skipped, and not to be asked again: {skipped}. Delete {journal} to undo that."
    elif summary["skipped"]:
        yield f"Skipped: {skipped}. Pass this batch to `ssl select --exclude`, or they may be asked again."
    if summary["unreached"]:
        yield f"Not reached, so they may be asked again: {counted(summary['unreached'], 'row')}."
