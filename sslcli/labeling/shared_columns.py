"""One encoding for a table and the source that `transfer` takes labels from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.dataset.columns import listing
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.features.codes import CellCoder
from sslcli.features.encoder import Encoder, encode
from sslcli.features.kinds import infer_columns
from sslcli.features.matrices import Features
from sslcli.features.spellings import Spellings, plain, spellings, strings
from sslcli.features.use import ColumnUse, folded
from sslcli.features.values import Values, read_columns, remember
from sslcli.pictures.cells import Pictures
from sslcli.progress import step
from sslcli.workspace.workspace import Workspace, require_shared_columns

if TYPE_CHECKING:
    from sslcli.embeddings.embedding import EmbeddedEncoder

# A column is left out if the rows to label fill it under this fraction as often as the source does:
# it was probably filled in along with the labels.
LEAST_FILLED = 0.05


class TargetWorkspace(Workspace):
    """After `encode_with`, its features are those that both tables have."""

    _shared: tuple[Encoder, Features] | None = None

    def encode_with(self, source: Workspace, rows: Ints) -> Features:
        """Returns the features of these rows of the source."""
        with step("Encoding both tables"):
            if self.embedded:
                require_shared_columns(source.table, self.table, self.encoder.uses)
                return self.encoder.apply(replace(source.table, data=source.table.data.take(rows)))
            columns = SharedColumns(self, source, rows)
            self.own_uses, self.source_rows = columns.uses, len(rows)
            encoder, ours, theirs = columns.encode(self.coders)
        self._shared = encoder, ours
        return theirs

    @property
    def encoder(self) -> "Encoder | EmbeddedEncoder":
        return self._shared[0] if self._shared else super().encoder

    @property
    def features(self) -> Features:
        return self._shared[1] if self._shared else super().features


class SharedColumns:
    """The source decides each column's kind, since the target may have only a few rows."""

    def __init__(self, target: Workspace, source: Workspace, source_rows: Ints) -> None:
        """Only `source_rows` of the source are encoded."""
        self._table, self._seed = target.table, target.seed
        own = [name for name in target.table.data.column_names if name not in target.reserved]
        self._source = _under_names(source, own)
        shared = set(own).intersection(self._source.data.column_names)
        if not shared:
            raise SslError(
                f"{source.table.name} and {target.table.name} share no feature column: one has "
                f"{listing(self._source.data.column_names, 3)}, the other {listing(own, 3)}. Name them alike."
            )
        found = {use.name: use for use in self._inferred(target, source, shared)}
        used = tuple(use for use in found.values() if use.kind != "unused")
        # The source's decimal comma says nothing about a table that has none.
        plain_uses = tuple(
            use if self._table.decimal or not use.table_decimal else replace(use, decimal=".") for use in used
        )
        ours, theirs = read_columns(self._table, plain_uses), read_columns(self._source, used)
        is_open, self._rows = target.labels[0].codes == UNLABELED, source_rows
        for use in used:
            if (
                is_open.any()
                and _filled(ours[use.name])[is_open].mean() < LEAST_FILLED * _filled(theirs[use.name]).mean()
            ):
                found[use.name] = ColumnUse(use.name, "unused", "empty in the rows to label")
        self.uses = tuple(found.get(name, ColumnUse(name, "unused", "not in the source")) for name in own)
        self._values = {
            use: self._joined(use, ours[use.name], theirs[use.name])
            for use in self.uses
            if use.kind != "unused"
        }

    def encode(self, coders: Mapping[str, CellCoder]) -> tuple[Encoder, Features, Features]:
        """An encoder fitted on both tables, and the target's and the source's features."""
        size = self._table.data.num_rows
        both = Table(pa.table({"": pa.nulls(size + len(self._rows))}), self._table.name)
        # Each table was parsed by its own conventions, so the values are joined, and not the cells.
        remember(both, self._values)
        encoder, features = encode(both, self.uses, self._seed, coders)
        return encoder, features.take(slice(size)), features.take(slice(size, None))

    def _inferred(self, target: Workspace, source: Workspace, shared: set[str]) -> tuple[ColumnUse, ...]:
        # Column options may name a column of either table.
        data = self._source.data
        names = {folded(name): name for each in (source, target) for name in each.table.data.column_names}
        present = set(map(folded, data.column_names))
        others = [name for key, name in names.items() if key not in present]
        columns = [*data.columns, *[pa.nulls(len(data))] * len(others)]
        probe = replace(self._source, data=pa.Table.from_arrays(columns, [*data.column_names, *others]))
        reserved = set(probe.data.column_names) - shared
        return infer_columns(probe, target.options, reserved, [source.labels[0].codes])

    def _joined(self, use: ColumnUse, ours: Values, theirs: Values) -> Values:
        if use.kind == "text":
            return pa.concat_arrays([ours, theirs.take(self._rows)])
        if use.kind == "picture":
            return Pictures(
                pa.chunked_array([ours.anchored(), theirs.anchored().take(self._rows)]), ours.folder
            )
        if use.kind == "category":
            cells = [strings(plain(table.data[use.name])) for table in (self._table, self._source)]
            return spellings(pa.chunked_array([cells[0], cells[1].take(self._rows)]))
        return np.concatenate([ours, theirs[self._rows]])


def _under_names(source: Workspace, own: list[str]) -> Table:
    """The source's feature columns, spelled as in the target."""
    spelled = {folded(name): name for name in own}
    exact = set(own)
    columns = {
        name if name in exact else spelled.get(folded(name), name): source.table.data[name]
        for name in source.table.data.column_names
        if name not in source.reserved
    }
    return replace(source.table, data=pa.table(columns))


def _filled(values: Values) -> Mask:
    if isinstance(values, Spellings):
        return values.filled[values.codes]
    if isinstance(values, Pictures):
        return np.array([values[row] is not None for row in range(len(values))])
    if isinstance(values, pa.Array):
        return _filled(spellings(pa.chunked_array([values])))
    return ~np.isnan(values.reshape(len(values), -1)[:, 0])
