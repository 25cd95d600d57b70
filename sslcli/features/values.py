"""A column's values, read in the way its ColumnUse says."""

import weakref
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from sslcli.arrays import Floats
from sslcli.dataset.table import Table
from sslcli.errors import SslError, nearest_hint
from sslcli.features.dates import Dates, stored_dates
from sslcli.features.markers import without_markers
from sslcli.features.names import named_as_date
from sslcli.features.numerals import Numerals, infinite, narrowed, stored_numbers
from sslcli.features.spellings import Spellings, plain, spellings, strings, truth_values
from sslcli.features.use import ColumnUse, folded
from sslcli.features.vectors import Lists, number_lists
from sslcli.pictures.cells import Pictures, picture_folder
from sslcli.resources import parallel_map

# Spellings for a category, an Arrow array for text, Pictures, else a numpy array with NaN for gaps.
Values: TypeAlias = Any

# Deciding a column's kind parses it. The result waits here for the encoder, as long as the table lives.
_parsed: dict[int, dict[ColumnUse, Values]] = {}


def remember(table: Table, parsed: dict[ColumnUse, Values]) -> None:
    weakref.finalize(table.data, _parsed.pop, id(table.data), None)
    _parsed[id(table.data)] = parsed


def read_columns(table: Table, uses: tuple[ColumnUse, ...]) -> dict[str, Values]:
    known = _parsed.pop(id(table.data), {})
    names = table.data.column_names
    positions = {folded(name): at for at, name in enumerate(names)} | {n: at for at, n in enumerate(names)}

    def read(use: ColumnUse) -> Values:
        position = positions.get(use.name, positions.get(folded(use.name)))
        if position is None:
            hint = nearest_hint(use.name, set(names) - {other.name for other in uses})
            raise SslError(f"{table.name} has no column {use.name!r}, which the model uses. Add it.{hint}")
        table.require_values(names[position])
        return _read(table, plain(table.data.column(position)), use)

    unread = [use for use in uses if use not in known]
    known.update(zip(unread, parallel_map(read, unread), strict=True))
    return {use.name: known[use] for use in uses}


def _read(table: Table, column: pa.ChunkedArray, use: ColumnUse) -> Values:
    if use.kind == "text":
        return strings(column)
    if use.kind == "picture":
        return Pictures(column, picture_folder(table))
    if use.kind == "category":
        return spellings(column)
    if use.kind == "vector":
        if (lists := number_lists(column)) is None:
            raise SslError(f"{table.name}: column {use.name!r} must hold lists of {use.width} numbers.")
        require_uncut(table, use.name, lists)
        return vector_matrix(table, use, lists)
    decimal = table.decimal if table.decimal and table.decimal != use.table_decimal else use.decimal
    values = stored_dates(column) if use.kind == "date" else stored_numbers(column, decimal)
    if values is None:
        cells = spellings(column)
        if use.kind == "date":
            read = Dates(cells.names, named_as_date(use.name)).values(use.day_first)
        else:
            read = Numerals(cells.names, use.suffix).values(decimal)
        if use.kind == "boolean":
            read = np.where(np.isnan(read), truth_values(cells.names), read)
        _require_readable(table, use, cells, read)
        values = read[cells.codes]
    if use.kind == "date":
        return values
    return narrowed(without_markers(values, use.markers), use.offset, use.unit)


def _require_readable(table: Table, use: ColumnUse, cells: Spellings, values: Floats) -> None:
    """A stray typo is a gap, as it was in fitting. Many cells with none readable are another column."""
    filled = cells.filled & ~infinite(cells.names)
    if cells.counts[filled].sum() >= 10 and np.isnan(values).all():
        row = int(filled[cells.codes].argmax())
        raise SslError(
            f"{table.name}: column {use.name!r} must hold {use.kind}s, but {table.place(row)} has "
            f"{cells.names[cells.codes[row]].as_py()[:30]!r}. Check that it is the right column."
        )


def require_uncut(table: Table, name: str, lists: Lists) -> None:
    if lists.cut.any():
        raise SslError(
            f"{table.name}, {table.place(int(lists.cut.argmax()))}: the vector in column {name!r} was "
            "cut off with '...' when it was printed, so most of its numbers are not in the file.\n"
            "Save the table again as Parquet, or with each vector as a list (`.tolist()`). "
            "To go on without the column, name it in --ignore."
        )


def vector_matrix(table: Table, use: ColumnUse, lists: Lists) -> Floats:
    if (wrong := np.flatnonzero((lists.lengths != use.width) & (lists.lengths > 0))).size:
        raise SslError(
            f"{table.name}, {table.place(int(wrong[0]))}: column {use.name!r} has {lists.lengths[wrong[0]]} "
            f"numbers where {use.width} are expected. Fix or empty that cell."
        )
    return lists.matrix(use.width)
