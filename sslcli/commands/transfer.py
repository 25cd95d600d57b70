"""`ssl transfer`: label a table with the help of another one, which has labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints
from sslcli.confidence.task import FurtherRows, SideInputs
from sslcli.dataset.columns import columns_named, find_column, listing
from sslcli.dataset.ignored import still_ignored
from sslcli.dataset.labels.joined_classes import matching_classes, with_classes_of
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.requirements import require_classes
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.given import Given, training_rows
from sslcli.labeling import summary as labeling_summary
from sslcli.labeling import summary_text
from sslcli.labeling.pipeline import label_table
from sslcli.labeling.shared_columns import TargetWorkspace
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.wording import counted, printable
from sslcli.workspace.workspace import Workspace, settle


@dataclass(frozen=True)
class Options:
    choice: Choice
    source: Table
    source_label: str | None = None


class SourceSummary(TypedDict):
    table: str
    labels: int
    classes: int


class Summary(labeling_summary.Summary):
    source: SourceSummary


def run(
    table: Table,
    columns: ColumnOptions,
    seed: int,
    graph_file: Table | None,
    options: Options,
    labeling: LabelingOptions,
) -> Result[Summary]:
    """`table` needs no label column: it then gets an empty one, for later labels to go in."""
    # What the source's recipe ignores must not be learned from here either.
    ignored = still_ignored(table, options.source.recipe.columns.ignore, columns)
    columns = settle(table, replace(columns, ignore=ignored + columns.ignore), graph_file)
    if len(columns.label) > 1:
        raise UsageError("transfer fills one label column. Run it once for each.")
    source = _open_source(options.source, columns, options.source_label)
    (name,) = columns.label or (["label"] if columns_named(table, "label") else source.label_columns)
    if not columns_named(table, name):
        empty = pa.nulls(table.data.num_rows, source.labels[0].values.type)
        table = replace(table, data=table.data.append_column(name, empty))
    target = TargetWorkspace(table, replace(columns, label=(name,)), seed, graph_file=graph_file)
    further = _join(target, source, own_classes=options.choice.method.name == "fine-tune")
    result = label_table(
        target, options.choice, labeling, [SideInputs(target.labels[0].names, further=further)]
    )
    name, notes = options.source.name, (*options.source.notes, *source.labels[0].notes)
    result.summary["notes"] += [f"{name}: {note}" for note in notes]
    described = SourceSummary(table=name, labels=len(further.classes), classes=further.class_count)
    return Result(result.table, {**result.summary, "source": described})


def describe(summary: Summary) -> Iterator[str]:
    source, (first, *others) = summary["source"], summary_text.describe(summary)
    yield first
    yield f"Borrowed {counted(source['labels'], 'label')} from {printable(source['table'], 200)}."
    yield from others


def _open_source(source: Table, columns: ColumnOptions, source_label: str | None) -> Workspace:
    label = (find_column(source, source_label, "--source-label"),) if source_label else columns.label
    key = columns.id if columns.id and columns_named(source, columns.id) else None
    wanted = label or source.recipe.columns.label or ("label",)
    if not columns_named(source, wanted[0]):
        raise SslError(
            f"--source: {source.name} has no column named {wanted[0]!r}. Name its label column with "
            f"--source-label. Its columns are {listing(source.data.column_names)}."
        )
    own = ColumnOptions(
        wanted[:1], unlabeled=columns.unlabeled, case_sensitive=columns.case_sensitive, id=key
    )
    workspace = Workspace(source, own)
    require_classes(workspace.labels[0], source)
    return workspace


def _join(target: TargetWorkspace, source: Workspace, *, own_classes: bool) -> FurtherRows:
    """Give the target the source's classes too, and encode the source's labeled rows as it is encoded."""
    theirs = source.labels[0]
    labels, task_classes = _joined_classes(
        target.labels[0], theirs, target.options.case_sensitive, own_classes
    )
    if len(labels.names) < 2:
        raise SslError(
            f"{target.table.name}, column {labels.column!r}: fine-tune needs labels of two classes. "
            "Label a few rows of each class, or use --method auto."
        )
    target.labels = [labels]
    rows = training_rows(Given(theirs.codes, len(theirs.names)), target.seed)
    return FurtherRows(target.encode_with(source, rows), theirs.codes[rows], len(theirs.names), task_classes)


def _joined_classes(
    ours: Labels, theirs: Labels, case_sensitive: bool, own_classes: bool
) -> tuple[Labels, Ints]:
    """The classes to label with, and which of them each of the source's is."""
    matches = matching_classes(ours, theirs, case_sensitive)
    new = np.flatnonzero(matches == UNLABELED)
    is_unrelated = len(new) == len(matches) and len(ours.names) > 1
    notes = ours.notes
    if is_unrelated:
        notes += (
            f"The source has other classes ({listing(theirs.names, 4)}), so only this table's are used.",
        )
    elif missing := [name for code, name in enumerate(ours.names) if code not in matches]:
        notes += (f"The source has no {listing(missing)}: only this table's labels teach that.",)
    if own_classes or is_unrelated:
        if not is_unrelated and len(new):
            notes += (f"No row gets {listing(theirs.names[at] for at in new)}, which no given label has.",)
        return replace(ours, notes=notes), matches
    return with_classes_of(replace(ours, notes=notes), theirs, matches)
