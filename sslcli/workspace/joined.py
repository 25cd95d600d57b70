"""A table with the labeled rows of the --with files below its own.

Their unlabeled rows are left out. So the open rows are the table's own, and whatever is asked, inferred or
estimated is about those.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import UNLABELED, Ints
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import as_text, decoded, is_number, is_text
from sslcli.dataset.columns import columns_named, listing
from sslcli.dataset.ignored import ignored_columns, still_ignored
from sslcli.dataset.labels.joined_classes import matching_classes, with_classes_of
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.locating import partly_filled
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Origin, Table
from sslcli.embeddings.storage import without_embedding
from sslcli.errors import SslError, UsageError
from sslcli.features.kinds import infer_columns
from sslcli.features.use import ColumnUse, folded
from sslcli.graphs.storage import without_graph
from sslcli.options import ColumnOptions
from sslcli.pictures.cells import Pictures, picture_columns, picture_folder
from sslcli.progress import step
from sslcli.wording import counted
from sslcli.workspace.workspace import Workspace

_NUMERAL = r"^\s*[-+]?[$€£]?\s?\d*(?:[.,]\d{3})*[.,]\d+(?:[eE][-+]?\d+)?\s?[%$€£]?\s*$"


class WithFile(TypedDict):
    table: str
    labels: int  # its rows that have one


def options_with(table: Table, typed: ColumnOptions, others: Sequence[Table]) -> ColumnOptions:
    """The options to open the table with: what the `others` ignore, and their label column if it has none."""
    theirs = [pattern for other in others for pattern in other.recipe.columns.ignore]
    # --ignore may name a column that only they have.
    foreign = [each for each in typed.ignore if any(ignored_columns(other, [each]) for other in others)]
    kept = [pattern for pattern in typed.ignore if pattern not in foreign]
    ignore = (*kept, *still_ignored(table, foreign, ColumnOptions()), *still_ignored(table, theirs, typed))
    label = typed.label
    if not (label or table.recipe.columns.label or columns_named(table, "label")):
        label = next((other.recipe.columns.label for other in others if other.recipe.columns.label), ())
    tags = next(
        filter(None, (each.tags for each in (typed, *(file.recipe.columns for file in (table, *others))))),
        None,
    )
    return replace(typed, label=label, tags=tags, ignore=tuple(dict.fromkeys(ignore)))


class Joined(Workspace):
    """The first rows are those of `own`, and its classes keep their codes."""

    def __init__(self, own: Workspace, others: Sequence[Table]) -> None:
        _check(own, others)
        self.own, self.files, self._lacking = own, list[WithFile](), dict[str, str]()
        ours = without_embedding(without_graph(own.table.data))
        ours = ours.drop_columns([name for name in our_columns(own.table) if name in ours.column_names])
        features = [name for name in ours.column_names if name not in own.reserved]
        labels, notes = list(own.labels), list(own.table.notes)
        parts = {name: [decoded(ours[name])] for name in ours.column_names}
        decimals = [each.decimal for each in (own.table, *others)]
        for other in others:
            theirs = _labels_in(other, own)
            rows = np.flatnonzero(np.any([each.codes != UNLABELED for each in theirs.values()], axis=0))
            labels = [_stacked(each, theirs.get(each.column), rows, own.options) for each in labels]
            cells = _features_in(other, own, features, rows)
            self._lacking |= {name: other.name for name in features if name not in cells}
            for name, column in parts.items():
                column.append(cells.get(name, pa.nulls(len(rows), column[0].type)))
            self.files.append({"table": other.name, "labels": len(rows)})
            notes.append(f"Also learned from {counted(len(rows), 'label')} in {other.name}.")
            said = [*other.notes, *(note for each in theirs.values() for note in each.notes)]
            notes += [f"{other.name}: {note}" for note in said]
        columns = {name: _concatenated(each, decimals) for name, each in parts.items()}
        table = replace(
            own.table,
            data=pa.table(columns, metadata=ours.schema.metadata),
            notes=tuple(notes),
            dialect=replace(own.table.dialect, decimal_comma=decimals[0] == ","),
            origin=Origin(own.table.origin.path),
        )
        super().__init__(table, own.options, own.seed)
        self.labels, self.typed_embed = labels, own.typed_embed

    @cached_property
    def own_uses(self) -> tuple[ColumnUse, ...]:
        lacking = {name: file for name, file in self._lacking.items() if name not in self.ignored}
        codes = [labels.codes for labels in self.labels]
        with step("Reading columns"):
            uses = infer_columns(self.table, self.options, {*self.reserved, *lacking}, codes)
        return (*uses, *(ColumnUse(name, "unused", f"not in {file}") for name, file in lacking.items()))


def _check(own: Workspace, others: Sequence[Table]) -> None:
    for position, other in enumerate(others):
        if any(each.origin.is_at(other.origin.path) for each in (own.table, *others[:position])):
            raise UsageError(f"--with: {other.name} is named twice, so its labels would count twice.")
    if (stage := own.last_stage("build-graph")) and "edges" in stage.settings:
        raise SslError(
            f"--with: the links given with --edges do not reach the rows of {others[0].name}. "
            "Put all the rows in one table, and build its graph again."
        )


def _labels_in(other: Table, own: Workspace) -> dict[str, Labels]:
    """The labels that `other` has for each of the table's label columns."""
    names = {column: column for column in own.label_columns if columns_named(other, column)}
    if not names and len(own.label_columns) == len(other.recipe.columns.label) == 1:
        names = {own.label_columns[0]: other.recipe.columns.label[0]}
    if not names:
        likely = partly_filled(other) or other.data.column_names
        raise SslError(
            f"--with: {other.name} has no column {own.label_columns[0]!r}. Give the label column one name "
            f"in both tables, and name it with --label. That file has {listing(likely)}."
        )
    markers = own.options.unlabeled or other.recipe.columns.unlabeled
    options = ColumnOptions(
        tuple(names.values()),
        unlabeled=markers,
        case_sensitive=own.options.case_sensitive,
        tags=own.options.tags,
        categorical=own.options.categorical,
    )
    labels = Workspace(other, options).labels
    if not any(each.names for each in labels):
        raise SslError(f"--with: no row of {other.name} has a label in {labels[0].column!r}. Leave it out.")
    return dict(zip(names, labels, strict=True))


def _stacked(ours: Labels, theirs: Labels | None, rows: Ints, options: ColumnOptions) -> Labels:
    added = np.full(len(rows), UNLABELED, np.int32)
    if theirs is not None:
        ours, codes = with_classes_of(ours, theirs, matching_classes(ours, theirs, options.case_sensitive))
        added[:] = np.append(codes, UNLABELED)[theirs.codes[rows]]
    return replace(ours, codes=np.append(ours.codes, added))


def _features_in(other: Table, own: Workspace, names: list[str], rows: Ints) -> dict[str, pa.Array]:
    """Its cells in those of these columns that it has, under the table's names."""
    spelled = {_words(name): name for name in other.data.column_names if name not in names}
    found = {name: name if name in other.data.column_names else spelled.get(_words(name)) for name in names}
    cells, pictures = {}, picture_columns(other)
    for name, theirs in found.items():
        if theirs is not None and name not in own.ignored:
            other.require_values(theirs)
            if not _is_empty(other.data[theirs]):
                cells[name] = decoded(other.data[theirs].take(as_arrow(rows)))
                if theirs in pictures:
                    cells[name] = Pictures(cells[name], picture_folder(other)).anchored()
    if names and not cells:
        raise SslError(
            f"--with: {other.name} and {own.table.name} share no feature column: one has "
            f"{listing(other.data.column_names, 3)}, the other {listing(names, 3)}. Name them alike."
        )
    return cells


def _words(name: str) -> str:
    """Exports spell is_repeat as Is Repeat."""
    return folded(name.replace("_", " "))


def _is_empty(cells: pa.ChunkedArray) -> bool:
    if is_text(cells.type):
        return not pc.max(pc.binary_length(as_text(cells))).as_py()
    return bool(cells.null_count == len(cells))


def _concatenated(parts: list[pa.Array], decimals: list[str | None]) -> pa.ChunkedArray:
    """One column from each table's. Unlike types meet as text, with the first table's decimal mark."""
    kinds = {part.type for part in parts if part.null_count < len(part)} or {pa.null()}
    if len(kinds) > 1 and all(map(is_number, kinds)):
        kinds = {pa.float64()}
    if len(kinds) == 1 and not is_text(kind := kinds.pop()):
        return pa.chunked_array(
            [
                part.cast(kind, safe=False) if part.null_count < len(part) else pa.nulls(len(part), kind)
                for part in parts
            ]
        )
    has_comma = [mark == "," and not is_number(part.type) for part, mark in zip(parts, decimals, strict=True)]
    texts = [
        as_text(part) if comma == (decimals[0] == ",") else _marks_swapped(as_text(part))
        for part, comma in zip(parts, has_comma, strict=True)
    ]
    return pa.chunked_array(texts)


def _marks_swapped(cells: pa.Array) -> pa.Array:
    """1.234,5 as 1,234.5, and the other way round. Cells that are no numbers stay."""
    swapped = cells
    for old, new in ((",", ";"), (".", ","), (";", ".")):
        swapped = pc.replace_substring(swapped, old, new)
    return pc.if_else(pc.match_substring_regex(cells, _NUMERAL), swapped, cells)
