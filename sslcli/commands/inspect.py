"""`inspect`: how a table was read, or what a saved model holds."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict, cast

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.dataset.labels.labels import Labels
from sslcli.embeddings.embedding import EmbeddedEncoder
from sslcli.features.encoder import Encoder
from sslcli.formats.packing import unpack
from sslcli.formats.sources import InputFile
from sslcli.graphs.health import GraphSummary, graph_lines, graph_summary
from sslcli.models.model import parse_model, starts_like_model
from sslcli.wording import aligned, counted, listed, printable
from sslcli.workspace.description import ColumnSummary, CommandSummary, grouped_columns, note_lines
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

_HEAD_BYTES = 64  # enough to tell a saved model from a table
MOST_COLUMNS = 60  # a wider table has its columns grouped by kind


class ClassSummary(TypedDict):
    name: str
    given: int


class LabelsSummary(TypedDict):
    column: str
    has_tags: bool
    given: int
    unlabeled: int
    classes: list[ClassSummary]
    notes: list[str]


class Summary(CommandSummary):
    labels: list[LabelsSummary]
    graph: NotRequired[GraphSummary]


class ModelColumn(TypedDict):
    name: str
    kind: str
    embedded: bool


class ModelLabels(TypedDict):
    column: str
    has_tags: bool
    source: str
    classes: list[dict[str, str]]  # each has a name
    landmarks: int


class ModelSummary(TypedDict):
    command: str
    model: str
    format: int
    columns: list[ModelColumn]
    sentence_model: str | None
    labels: list[ModelLabels]


def run(workspace: Workspace) -> Summary:
    inputs, names = TableInputs(workspace), workspace.table.data.column_names
    graph = inputs.stored
    if inputs.has_features:
        uses = {use.name: (str(use.kind), use.reason) for use in workspace.uses}
    else:
        uses = {name: ("unused", "no usable feature") for name in names if name not in workspace.reserved}
    roles = {**dict.fromkeys(workspace.label_columns, "label"), workspace.id_column or "": "id"}
    columns: list[ColumnSummary] = []
    for name in names:
        kind, reason = uses.get(name, (roles.get(name, "added"), ""))
        columns.append({"name": name, "kind": kind, "reason": reason})
    labels = list(map(_classes, workspace.labels))
    summary = cast(
        Summary, {"command": "inspect", **workspace.describe(), "columns": columns, "labels": labels}
    )
    if graph and inputs.info:
        summary["graph"] = graph_summary(
            graph, inputs.info, workspace.labels[0].codes if labels and not workspace.labels[0].tags else None
        )
    return summary


def holds_model(name: str | None) -> bool:
    """Whether this file, or standard input, is a saved model. Nothing is consumed."""
    source = InputFile(name)
    if source.path is not None:
        return starts_like_model(source.peek(_HEAD_BYTES))
    piped = sys.stdin and not sys.stdin.isatty() and sys.stdin.buffer
    return isinstance(piped, io.BufferedReader) and starts_like_model(piped.peek(_HEAD_BYTES))


def run_on_model(name: str | None) -> ModelSummary:
    source = InputFile(name)
    data = b"".join(source.blocks(2**24))
    model = parse_model(data, source.name)
    embedding = model.encoder.embedding if isinstance(model.encoder, EmbeddedEncoder) else None
    embedded = embedding.uses if embedding else ()
    coded = model.encoder.coded if isinstance(model.encoder, Encoder) else ()
    needed = [embedding.coder] if embedding else [block.coder for block in coded]
    return {
        "command": "inspect",
        "model": source.name,
        "format": unpack(data, "format"),
        "columns": [
            {"name": use.name, "kind": use.kind, "embedded": use in embedded} for use in model.encoder.uses
        ],
        "sentence_model": ", ".join(sorted({each.details.get("model", "") for each in needed})) or None,
        "labels": [
            {
                "column": head.column,
                "has_tags": head.tagging is not None,
                "source": head.source,
                "classes": [{"name": name} for name in head.classes],
                "landmarks": len(head.student.landmarks),
            }
            for head in model.heads
        ],
    }


def describe(summary: Summary) -> Iterator[str]:
    columns = summary["columns"]
    size = f"{counted(summary['rows'], 'row')}, {counted(len(columns), 'column')}"
    yield f"{printable(summary['table'], 200)}: {size}."
    yield from _column_table(columns)
    for labels in summary["labels"]:
        counts = f"{labels['given']:,} given, {labels['unlabeled']:,} unlabeled"
        yield f"Labels in {printable(labels['column'])!r}: {counts}."
        yield from aligned(
            [
                ("tag" if labels["has_tags"] else "class", "given"),
                *sorted((c["name"], c["given"]) for c in labels["classes"]),
            ]
        )
        yield from note_lines(labels["notes"])
    if "graph" in summary:
        yield from graph_lines(summary["graph"])
        yield from note_lines(summary["graph"]["notes"])
    yield from note_lines(summary["notes"])


def describe_model(summary: ModelSummary) -> Iterator[str]:
    columns = summary["columns"]
    yield (
        f"{printable(summary['model'], 200)}: a saved model of format {summary['format']}, "
        f"which needs {counted(len(columns), 'column')}."
    )
    yield from _column_table(
        [
            {"name": c["name"], "kind": c["kind"], "reason": "embedded" if c["embedded"] else ""}
            for c in columns
        ]
    )
    if summary["sentence_model"]:
        yield f"It needs the sentence model {printable(summary['sentence_model'], 200)}."
    for labels in summary["labels"]:
        names = sorted(each["name"] for each in labels["classes"])
        count = counted(len(names), "tag" if labels["has_tags"] else "class")
        yield f"Fills {printable(labels['column'])!r}, from {count}: {listed(names)}."
    yield "Label new rows with `ssl predict TABLE --model FILE`."


def _column_table(columns: list[ColumnSummary]) -> Iterable[str]:
    if len(columns) > MOST_COLUMNS:
        return grouped_columns(columns)
    return aligned([("column", "kind", ""), *((c["name"], c["kind"], c["reason"]) for c in columns)], 3)


def _classes(labels: Labels) -> LabelsSummary:
    counts = np.bincount(labels.codes[labels.codes != UNLABELED], minlength=len(labels.names))
    each = (
        zip(labels.tags.names, counts @ labels.tags.members, strict=True)
        if labels.tags
        else zip(labels.names, counts, strict=True)
    )
    return {
        "column": labels.column,
        "has_tags": labels.tags is not None,
        "given": int(counts.sum()),
        "unlabeled": int(len(labels.codes) - counts.sum()),
        "classes": [{"name": name, "given": int(n)} for name, n in each],
        "notes": list(labels.notes),
    }
