"""Tables from and to pandas and Arrow, for the Python API."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sslcli.dataset.cells import table_of_values
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.storage_types import without_views
from sslcli.dataset.table import Dialect, Origin, Table
from sslcli.formats.reading import finish


def from_dataframe(frame: pd.DataFrame, name: str) -> Table:
    """The frame's columns, named as text. Its index is no column."""
    columns = [_converted(str(column), frame.iloc[:, at]) for at, column in enumerate(frame.columns)]
    data = pa.table([each[0] for each in columns], schema=pa.schema(each.field(0) for each in columns))
    table = finish(Table(data, name, dialect=Dialect("parquet")))
    kept = [position for position, column in enumerate(frame.columns) if str(column).strip() != "ssl_recipe"]
    return replace(table, origin=Origin(frame=(frame.iloc[:, kept], table.data)))


def from_arrow(data: pa.Table, name: str) -> Table:
    table = finish(Table(without_views(data), name, dialect=Dialect("parquet")))
    kept = [position for position, column in enumerate(data.column_names) if column.strip() != "ssl_recipe"]
    return replace(table, origin=Origin(frame=(data.select(kept), table.data)))


def to_arrow(table: Table) -> pa.Table:
    """Columns that came from an Arrow table and have not changed come back as they were."""
    original, converted = table.origin.frame or (pa.table({}), pa.table({}))
    data = table.data
    for at, name in enumerate(table.data.column_names):
        if (was := converted.schema.get_field_index(name)) >= 0 and _same(data[at], converted[was]):
            data = data.set_column(at, original.field(was), original[was])
    return data


def _converted(name: str, series: "pd.Series[Any]") -> pa.Table:
    if series.dtype != object:
        try:
            return without_views(pa.table({name: pa.array(series, from_pandas=True)}))
        except (pa.ArrowException, TypeError):
            series = series.astype(object)
    values = [
        None if missing else value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for value, missing in zip(series, series.isna(), strict=True)
    ]
    return table_of_values([name], [values])


def to_dataframe(table: Table) -> pd.DataFrame:
    """Columns that came from a frame and have not changed come back as they were, with its index."""
    frame, converted = table.origin.frame or (None, pa.table({}))
    if not isinstance(frame, pd.DataFrame):
        frame, converted = pd.DataFrame(), pa.table({})
    positions = {name: position for position, name in enumerate(converted.column_names)}
    names, columns, unchanged = [], [], 0
    for name, cells in zip(table.data.column_names, table.data.columns, strict=True):
        if name in positions and _same(cells, converted[name]):
            columns.append(frame.iloc[:, positions[name]].reset_index(drop=True))
            unchanged += 1
        elif table.data.schema.field(name).metadata == MIXED:
            columns.append(_as_they_were(cells.to_pylist(), frame, converted))
        else:
            columns.append(cells.to_pandas(types_mapper=_nullable if cells.null_count else None))
        names.append(
            frame.columns[positions[name]] if name in positions else table.dialect.headers.get(name) or name
        )
    # The copy joins the columns into a few blocks; pandas warns of a frame in many.
    result = pd.concat(columns, axis=1, ignore_index=True).copy()
    result.columns = pd.Index(names, tupleize_cols=False)
    # Most columns change when rows are picked or reordered, and then the index no longer applies.
    if 2 * unchanged >= len(positions.keys() & set(table.data.column_names)) > 0:
        result.index = frame.index
    return result


def _as_they_were(texts: list[str | None], frame: pd.DataFrame, converted: pa.Table) -> "pd.Series[Any]":
    """Cells taken from a column such as [1, 2, "other"], which is held as text."""
    for position, field in enumerate(converted.schema):
        if field.metadata == MIXED:
            values = dict(zip(converted.column(position).to_pylist(), frame.iloc[:, position], strict=True))
            values = {text.strip(): value for text, value in values.items() if text} | values
            if values.keys() | {None} >= set(texts):
                return pd.Series([values.get(text) for text in texts], dtype=object)
    return pd.Series(texts, dtype=object)


def _same(cells: pa.ChunkedArray, original: pa.ChunkedArray) -> bool:
    # A list that holds NaN does not equal itself, so look first for the very same memory.
    def addresses(column: pa.ChunkedArray) -> list[tuple[int, int, list[int]]]:
        return [
            (chunk.offset, len(chunk), [part.address for part in chunk.buffers() if part])
            for chunk in column.chunks
        ]

    return addresses(cells) == addresses(original) or cells.equals(original)


def _nullable(kind: pa.DataType) -> Any:
    """Keep integers and booleans with gaps from turning into floats and objects."""
    if pa.types.is_integer(kind):
        return pd.api.types.pandas_dtype(str(kind).replace("uint", "UInt").replace("int", "Int"))
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None
