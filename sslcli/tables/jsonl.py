"""JSON Lines: one object a row."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Ints
from sslcli.errors import SslError
from sslcli.resources import require_memory
from sslcli.tables.atomic import reporting_write_errors
from sslcli.tables.cells import as_text, cells_of, decoded, field_of, is_number, typed_cells
from sslcli.tables.delimited_writing import as_lines, joined
from sslcli.tables.header import check_width
from sslcli.tables.mixed import MIXED, value_of
from sslcli.tables.table import Dialect, Origin, Table

_PIECE_LINES = 20_000
_BYTES_PER_CELL = 12
# Marks a column of fractions whose whole numbers have no point.
_BARE = {b"sslcli.cells": b"bare"}


def read_jsonl(texts: Iterable[bytes], name: str, rows: int | None) -> Iterator[Table]:
    """The last line may bring a new key or change a column's type, so the text is kept for a second pass."""
    with (
        reporting_write_errors(f"a temporary copy of {name} in $TMPDIR"),
        tempfile.TemporaryFile() if rows else io.BytesIO() as copy,
    ):
        copy.writelines(texts)
        text = io.TextIOWrapper(copy, "utf-8-sig")
        kinds: dict[str, pa.DataType | None] = {}
        exact = set()  # the columns that floats would round
        with_integers = set()
        kept = []  # when all rows are wanted, the pieces as first typed
        for columns, lines in _pieces(text, name, rows or _PIECE_LINES):
            typed = {key: typed_cells(values) for key, values in columns.items()}
            for key, cells in typed.items():
                kinds[key] = _common_type(kinds.get(key, pa.null()), cells)
                if cells is not None and _has_long_integers(cells):
                    exact.add(key)
                if key not in with_integers and int in map(type, columns[key]):
                    with_integers.add(key)
            if not rows:
                kept.append((typed, lines))
            _check_size(len(kinds), rows or sum(len(each) for _, each in kept), name)
        kinds |= {key: None for key in exact if "double" in str(kinds[key])}
        schema = pa.schema(
            pa.field(key, kind, metadata=_BARE)
            if kind == pa.float64() and key in with_integers
            else field_of(key, kind)
            for key, kind in kinds.items()
        )
        is_ready = bool(kept) and None not in kinds.values()
        for columns, lines in kept if is_ready else _pieces(text, name, rows or _PIECE_LINES):
            arrays = [_conformed(columns.get(field.name), field, len(lines)) for field in schema]
            data = pa.Table.from_arrays(arrays, schema=schema)
            yield Table(data, name, dialect=Dialect("jsonl"), origin=Origin(unit="line", positions=lines))


def _pieces(text: IO[str], name: str, size: int) -> Iterator[tuple[dict[str, Any], Ints]]:
    """The values under each key, and the rows' line numbers."""
    text.seek(0)
    filled = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
    while lines := list(islice(filled, size)):
        objects = [_object(line, number, name) for number, line in lines]
        keys = dict.fromkeys(key for row in objects for key in row)
        _check_size(len(keys), len(objects), name)
        yield {key: [row.get(key) for row in objects] for key in keys}, np.array([at for at, _ in lines])


def _check_size(keys: int, rows: int, name: str) -> None:
    """Every row gets a cell for every key, so a small file can make a vast table."""
    check_width(keys, name)
    work = f"Reading {name}, with {keys:,} different keys,"
    require_memory(_BYTES_PER_CELL * keys * rows, work, "Keep fewer keys, or fewer rows.")


def _object(line: str, number: int, name: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
        if "\\ud" in line or "\\uD" in line:
            _dump(row).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise SslError(
            f"{name}, line {number}: {half!a} is half of a character. Remove that escape."
        ) from None
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise SslError(
            f"{name}, line {number}: not a whole JSON object. JSON Lines has one object on each line; "
            "`jq -c '.[]'` makes that from an array."
        )
    return row


def _common_type(kind: pa.DataType | None, cells: pa.Array | None) -> pa.DataType | None:
    """A type that holds both; None where only text does."""
    if kind is None or cells is None:
        return None
    try:
        both = [pa.schema([("", kind)]), pa.schema([("", cells.type)])]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _has_long_integers(cells: pa.Array) -> bool:
    numbers = pc.list_flatten(cells, recursive=True) if pa.types.is_list(cells.type) else cells
    return pa.types.is_integer(numbers.type) and np.abs(numbers.drop_null().to_numpy()).max(initial=0) > 2**53


def _conformed(values: pa.Array | list[Any] | None, field: pa.Field, count: int) -> pa.Array:
    if values is None:
        return pa.nulls(count, field.type)
    return cells_of(values, field) if isinstance(values, list) else values.cast(field.type)


def jsonl_bytes(table: Table, batches: Iterable[pa.Table]) -> Iterator[pa.Buffer]:
    keys = [table.dialect.headers.get(name) or name for name in table.data.column_names]

    def lines(rows: pa.Table) -> pa.Array:
        parts: list[pa.Array | str] = []
        for key, field, column in zip(keys, rows.schema, rows.columns, strict=True):
            opening = "," if parts else "{"
            parts += [f"{opening}{_dump(key)}:", _as_json(decoded(column), field).fill_null("null")]
        return joined([*parts, "}\n"], "")

    return as_lines(batches, lines)


def _as_json(cells: pa.Array, field: pa.Field) -> pa.Array:
    text = as_text(cells)
    if field.metadata == MIXED:
        return pa.array([_dump(value_of(cell)) for cell in text.to_pylist()], pa.string())
    if pa.types.is_floating(cells.type):
        if field.metadata != _BARE:
            # A float with no point would be read back as an integer.
            text = pc.if_else(
                pc.match_substring_regex(text, "[.e]"), text, pc.binary_join_element_wise(text, ".0", "")
            )
        return pc.if_else(pc.is_finite(cells), text, None)
    if is_number(cells.type) or pa.types.is_boolean(cells.type) or pa.types.is_nested(cells.type):
        return text
    if pc.match_substring_regex(text, r'["\\\x00-\x1f]').true_count:
        return pa.array(map(_dump, text.to_pylist()), pa.string())
    return pc.binary_join_element_wise('"', text, '"', "")


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
