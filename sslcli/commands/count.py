"""`count`: how many rows each class has, with 95% intervals, in the table and within groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.budget.pool import Pool
from sslcli.counting.audit_answers import read_audit
from sslcli.counting.estimate import Groups
from sslcli.counting.shares import ClassShare, Evidence, gather_evidence
from sslcli.dataset.cells import distinct_cells
from sslcli.dataset.columns import listing, match_columns
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.labels.locating import label_columns
from sslcli.dataset.stems import our_columns, our_stems
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.wording import aligned, counted, plural, printable
from sslcli.workspace.description import CommandSummary, note_lines

MOST_GROUPS = 1000
_CERTIFIED = (
    "This table is certified, and its audited rows are not counted here. To use them, pass the table that "
    "was audited, and the audit: ssl count TABLE ANSWERS"
)
_BASES = {
    "random labels": "{} given labels, taken for a random sample",
    "random sample": "the {} labels that `ssl select` drew at random",
    "audit": "{} audited rows that were drawn uniformly",
}


@dataclass(frozen=True)
class Options:
    by: tuple[str, ...] = ()
    is_random: bool = False  # the user's word that the given labels are a random sample
    new_classes: tuple[str, ...] = ()  # in the answers; not typos, whatever they look like


class Group(TypedDict):
    by: dict[str, str | None]  # each column's cell; None for a blank
    rows: int
    sampled: int
    classes: list[ClassShare]


class Summary(CommandSummary):
    column: str
    has_tags: bool  # if so, `classes` are tags, and their shares need not add up to 1
    known: int
    basis: dict[str, int]  # the answered rows of each random sample
    classes: list[ClassShare]
    groups: list[Group]


def run(pool: Pool, options: Options, files: Sequence[Table] = ()) -> Summary:
    """`files` hold the answers to audits of the table."""
    if pool.adds_label and not our_stems(pool.table):
        label_columns(pool.original, pool.options, required=True)  # says which column to name
    if files and not our_stems(pool.table):
        raise SslError(
            f"ANSWERS are audits of pseudo-labels, and {pool.table.name} has none. Pass the table that was "
            "audited or, for a batch from `ssl select`, `ssl merge` it first and count the result."
        )
    if not pool.table.data.num_rows:
        raise SslError(f"{pool.table.name} has no rows to count.")
    groups, cells = _groups(pool, options.by) if options.by else (None, [])
    audit = read_audit(pool, files, options.new_classes) if files else None
    evidence = gather_evidence(pool, audit, options.is_random)
    (classes,) = evidence.shares()
    is_certified = not files and [stage.command for stage in pool.table.recipe.stages][-1:] == ["certify"]
    notes = [*[_CERTIFIED] * is_certified, *evidence.notes]
    order = sorted(range(len(classes)), key=lambda at: (-(classes[at]["share"] or 0), -classes[at]["known"]))
    return {
        "command": "count",
        **pool.describe(),
        "column": pool.column,
        "has_tags": evidence.members is not None,
        "known": int(np.count_nonzero(evidence.known != UNLABELED)),
        "basis": {name: int(np.sum(each.classes != UNLABELED)) for name, each in evidence.samples.items()},
        "classes": [classes[at] for at in order],
        "groups": _by_group(evidence, groups, cells, order) if groups else [],
        "notes": [*pool.table.notes, *pool.column_labels.notes, *notes],
    }


def _groups(pool: Pool, by: Sequence[str]) -> tuple[Groups, list[dict[str, str | None]]]:
    """Cells that would spell one class are one group."""
    columns, table = match_columns(pool.table, by, "--by"), pool.table
    of_row, spelled = np.zeros(table.data.num_rows, np.intp), {}
    for column in columns:
        if column == pool.column or column in our_columns(table):
            raise UsageError(
                f"--by {column!r}: that column depends on which rows have labels, so no sample speaks for "
                "its groups. Name one of the table's other columns."
            )
        texts, positions = spelled[column] = distinct_cells(table.data[column])
        keys = np.unique(
            [class_key(text, pool.options.case_sensitive) for text in texts], return_inverse=True
        )
        _, firsts, of_row = np.unique(of_row * len(texts) + keys[1][positions], True, True)
        if len(firsts) > MOST_GROUPS:
            raise UsageError(
                f"--by {listing(columns)} makes over {MOST_GROUPS:,} groups, which is the limit. "
                "Name a column with fewer values."
            )
    cells = [
        {column: texts[positions[row]].strip() or None for column, (texts, positions) in spelled.items()}
        for row in firsts
    ]
    return Groups(of_row, len(firsts)), cells


def _by_group(
    evidence: Evidence, groups: Groups, cells: list[dict[str, str | None]], order: list[int]
) -> list[Group]:
    sampled = np.zeros(groups.count, int)
    for sample in evidence.samples.values():
        np.add.at(sampled, groups.of_row[sample.rows[sample.classes != UNLABELED]], 1)
    found: list[Group] = [
        {"by": by, "rows": int(size), "sampled": int(drawn), "classes": [classes[at] for at in order]}
        for by, size, drawn, classes in zip(
            cells, groups.sizes[:, 0], sampled, evidence.shares(groups), strict=True
        )
    ]
    return sorted(found, key=lambda group: -group["rows"])


def describe(summary: Summary) -> Iterator[str]:
    rows, known = counted(summary["rows"], "row"), summary["known"]
    noun = "tag" if summary["has_tags"] else "class"
    yield f"count: the {plural(noun)} of {printable(summary['column'])!r} in {rows}, {known:,} of them known."
    if summary["classes"]:
        yield from _class_lines(summary["classes"], noun)
    if known == summary["rows"]:
        yield "Every row has a label, so these counts are exact."
    elif bases := [_BASES[name].format(f"{size:,}") for name, size in summary["basis"].items()]:
        yield f"Estimated from {', and '.join(bases)}."
    for group in summary["groups"]:
        name = ", ".join(f"{column} = {cell or '(blank)'}" for column, cell in group["by"].items())
        yield f"\n{printable(name, 120)}: {counted(group['rows'], 'row')}, {group['sampled']:,} sampled."
        if group["classes"]:
            yield from _class_lines(group["classes"], noun)
    yield from note_lines(summary["notes"])


def _class_lines(classes: list[ClassShare], noun: str) -> list[str]:
    def line(each: ClassShare) -> tuple[object, ...]:
        if each["share"] is None:
            return each["name"], "-", "-", "-", each["known"]
        interval = f"{each['low']:.1%} to {each['high']:.1%}"
        return each["name"], f"{each['share']:.1%}", interval, each["rows"], each["known"]

    return aligned([(noun, "share", "95% interval", "rows", "known"), *map(line, classes)])
