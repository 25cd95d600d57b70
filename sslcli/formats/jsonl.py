"""Reading JSON records: one on each line, or all in one array."""

import io
import json
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count, islice, repeat
from typing import IO, Any, TypeAlias

import jiter
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Ints
from sslcli.dataset.cells import cells_of, field_of, typed_cells
from sslcli.dataset.table import Dialect, Origin, Table
from sslcli.errors import SslError
from sslcli.formats.atomic import reporting_write_errors
from sslcli.formats.header import check_width
from sslcli.formats.studio_exports import flattened, is_flat_export, is_task
from sslcli.options import ReadOptions
from sslcli.resources import require_memory

_PIECE_LINES = 2_000  # few enough that their values stay in the processor's cache
_BYTES_PER_CELL = 12
# Marks a column of fractions whose whole numbers have no point.
BARE = {b"sslcli.cells": b"bare"}
_FIRST_RECORD, _NEXT_RECORD = (re.compile(rf"\s*{mark}(?:\s*\n([ \t]*)|\s*)(?=\{{)") for mark in (r"\[", ","))
_DECODER = json.JSONDecoder()
_TO_REPAIR = "Correct it, or fetch the file again if it was cut short."
_HALF_A_CHARACTER = "a \\u escape is half of a character. Remove that escape."
_TO_RECORDS = (
    "Give an array of objects, or one object on each line: `jq -c '.KEY[]'` takes them from under KEY."
)

JsonRecord: TypeAlias = tuple[int, str, dict[str, Any]]  # its line or number, its text and its values
# Each key's values, as a list or typed; and the records' text and line numbers.
Piece: TypeAlias = tuple[dict[str, Any], pa.Array, Ints]


def read_json(texts: Iterator[bytes], name: str, _: ReadOptions, rows: int | None) -> Iterator[Table]:
    """The last line may bring a new key or change a column's type, so the text is kept for a second look."""
    head = next(texts)
    is_array = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    line_end = "\r\n" if head[: head.find(b"\n") + 1].endswith(b"\r\n") else "\n"
    dialect = Dialect("jsonl", line_end=line_end, byte_order_mark=head.startswith(b"\xef"), array=is_array)
    with (
        reporting_write_errors(f"a temporary copy of {name} in $TMPDIR"),
        tempfile.TemporaryFile() if rows else io.BytesIO() as copy,
    ):
        copy.writelines(chain([head], texts))
        text = io.TextIOWrapper(copy, "utf-8-sig", newline="")
        text.seek(0)
        listed = list(_array_records(text.read(), name)) if is_array else None

        def records() -> Iterator[JsonRecord]:
            return _line_records(text, name) if listed is None else iter(listed)

        first = list(islice(records(), 2))
        if len(first) == 1 and not is_array and name.endswith(".json") and _wraps_a_table(first[0][2]):
            raise SslError(f"{name} is one JSON object, and not a list of records. {_TO_RECORDS}")
        flat = listed and is_flat_export(values for _, _, values in listed)
        is_export = flat or (first and all(is_task(values) for _, _, values in records()))
        origin, notes = Origin(unit="record" if is_array else "line"), tuple[str, ...]()
        if is_export:
            tasks, notes = flattened([values for _, _, values in records()], name)
            listed = [(number, "", values) for number, values in enumerate(tasks, 1)]
            origin = Origin(unit="task", left_out=("its Label Studio annotations",))
        for data, positions in _typed(records, name, rows):
            origin = replace(origin, positions=positions, as_read=None if is_export else data)
            cells = data.remove_column(data.num_columns - 1)
            yield Table(cells, name, notes=notes, dialect=dialect, origin=origin)


def _wraps_a_table(record: dict[str, Any]) -> bool:
    return any(isinstance(value, dict | list) for value in record.values()) and not is_task(record)


def _typed(
    records: Callable[[], Iterator[JsonRecord]], name: str, rows: int | None
) -> Iterator[tuple[pa.Table, Ints]]:
    """Tables of one schema, with the records' text as a last column, and their line numbers."""
    kinds: dict[str, pa.DataType | None] = {}
    exact = set()  # the columns that floats would round
    with_integers = set()
    stale = 0  # so many pieces were typed before a column turned out to be mixed
    size = min(rows or _PIECE_LINES, _PIECE_LINES)

    def first_pass() -> Iterator[Piece]:
        nonlocal stale
        for number, (columns, texts, lines) in enumerate(_pieces(records(), name, size)):
            for key, values in columns.items():
                if (before := kinds.get(key, pa.null())) is not None:
                    cells = typed_cells(values)
                    if cells is not None and _has_long_integers(cells):
                        exact.add(key)
                    kind = _common_type(before, cells)
                    kinds[key] = None if key in exact and "double" in str(kind) else kind
                    if kinds[key] is None and before != pa.null():
                        stale = number
                if kinds[key] is None:
                    cells = cells_of(values, field_of(key, None))
                elif key not in with_integers and int in map(type, values):
                    with_integers.add(key)
                columns[key] = cells
            _check_size(len(kinds), rows or number * size + len(lines), name)
            yield columns, texts, lines

    with _kept(first_pass(), on_disk=bool(rows)) as kept:
        schema = pa.schema(
            pa.field(key, kind, metadata=BARE)
            if kind == pa.float64() and key in with_integers
            else field_of(key, kind)
            for key, kind in kinds.items()
        )
        again = islice(_pieces(records(), name, size), stale)
        for columns, texts, lines in chain(again, islice(kept, stale, None)):
            arrays = [_conformed(columns.get(field.name), field, len(lines)) for field in schema]
            yield (
                pa.Table.from_arrays([*arrays, texts], schema=schema.append(pa.field("", texts.type))),
                lines,
            )


@contextmanager
def _kept(pieces: Iterable[Piece], on_disk: bool) -> Iterator[Iterable[Piece]]:
    """Take in all the pieces, to go through them once more."""
    if not on_disk:
        yield list(pieces)
        return
    # The file has no name, so it holds only what was just written.
    with tempfile.TemporaryFile() as file:
        written = 0
        for piece in pieces:
            pickle.dump(piece, file, pickle.HIGHEST_PROTOCOL)
            written += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(written))


def _pieces(records: Iterator[JsonRecord], name: str, size: int) -> Iterator[Piece]:
    while batch := list(islice(records, size)):
        lines, texts, objects = zip(*batch, strict=True)
        keys = dict.fromkeys(chain.from_iterable(objects))
        _check_size(len(keys), len(objects), name)
        columns = {key: list(map(dict.get, objects, repeat(key))) for key in keys}
        yield columns, pa.array(texts, pa.string()), np.array(lines)


def _check_size(keys: int, rows: int, name: str) -> None:
    """Every row gets a cell for every key, so a small file can make a vast table."""
    check_width(keys, name)
    work = f"Reading {name}, with {keys:,} different keys or more,"
    require_memory(_BYTES_PER_CELL * keys * rows, work, "Keep fewer keys, or fewer rows.")


def _line_records(text: IO[str], name: str) -> Iterator[JsonRecord]:
    text.seek(0)
    for number, line in enumerate(text, 1):
        if line := line.strip():
            try:
                # Twice as fast as `json`, and it too takes NaN and integers of any length.
                values = jiter.from_json(line.encode(), cache_mode="keys")
            except ValueError as error:
                if "recursion limit" in str(error):
                    raise SslError(f"{name}, line {number}: nested over 200 deep. Flatten it.") from None
                if "hex escape" in str(error):
                    raise SslError(f"{name}, line {number}: {_HALF_A_CHARACTER}") from None
                values = None
            if not isinstance(values, dict):
                fix = _TO_RECORDS if line == "{" else _TO_REPAIR
                raise SslError(f"{name}, line {number}: not a whole JSON object. {fix}")
            yield number, line, values


def _array_records(text: str, name: str) -> Iterator[JsonRecord]:
    """Each record of an array, numbered from 1, with the indent that its text has."""
    position = 0
    for number in count(1):
        mark = (_NEXT_RECORD if position else _FIRST_RECORD).match(text, position)
        if position and not mark and text[position:].strip() == "]":
            return
        try:
            if not mark:
                raise json.JSONDecodeError("", text, position)
            values, position = _DECODER.raw_decode(text, mark.end())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, getattr(error, "pos", position)) + 1
            fault = f"record {number} of the JSON array is not a whole object"
            raise SslError(f"{name}, line {line}: {fault}. {_TO_REPAIR}") from None
        spelled = (mark[1] or "") + text[mark.end() : position]
        if "\\ud" in spelled or "\\uD" in spelled:
            _check_characters(values, f"{name}, record {number}")
        yield number, spelled, values


def _check_characters(values: dict[str, Any], place: str) -> None:
    try:
        json.dumps(values, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise SslError(f"{place}: {_HALF_A_CHARACTER}") from None


def _common_type(kind: pa.DataType, cells: pa.Array | None) -> pa.DataType | None:
    """A type that holds both; None where only text does."""
    if cells is None:
        return None
    try:
        both = [pa.schema([("", kind)]), pa.schema([("", cells.type)])]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _has_long_integers(cells: pa.Array) -> bool:
    numbers = pc.list_flatten(cells, recursive=True) if pa.types.is_list(cells.type) else cells
    return pa.types.is_integer(numbers.type) and np.abs(numbers.drop_null().to_numpy()).max(initial=0) > 2**53


def _conformed(values: pa.Array | list[Any] | None, field: pa.Field, rows: int) -> pa.Array:
    if values is None:
        return pa.nulls(rows, field.type)
    return cells_of(values, field) if isinstance(values, list) else values.cast(field.type)
