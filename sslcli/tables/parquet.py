"""Parquet files and folders, and what travels in their metadata."""

import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from sslcli.errors import SslError
from sslcli.resources import require_memory
from sslcli.tables.atomic import reporting_write_errors
from sslcli.tables.cells import reader_of
from sslcli.tables.header import check_width
from sslcli.tables.recipe import Recipe, parse_recipe, recipe_text
from sslcli.tables.table import FORMATS, STREAM_INSTEAD, Dialect, Origin, Table

_RECIPE_KEY = b"sslcli.recipe"
_SOURCE_KEY = b"sslcli.source"
# A file with one of these columns is a step on the way, not a result.
_INTERMEDIATE_COLUMNS = {"ssl_neighbors", "ssl_embedding"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_GROUP_BYTES = 64 * 2**20
_MAX_GROUP_ROWS = 2**20
_PROBE_ROWS = 256


def read_parquet(path: Path, name: str, rows: int | None) -> Iterator[Table]:
    """A file or a folder, about `rows` rows at a time, or in as few pieces as can be for None."""
    if path.is_dir():
        return (piece for part in folder_parts(path) for piece in part.pieces(name, rows))
    return (_as_table(data, name, piped=False) for data in _read_file(path, name, rows))


def read_piped_parquet(blocks: Iterable[bytes], name: str, rows: int | None) -> Iterator[Table]:
    """Parquet's index is at its end, so the whole stream is kept first: on disk, for batches."""
    if rows is None:
        yield from (_as_table(data, name, piped=True) for data in _read_file(reader_of(blocks), name, rows))
        return
    with (
        reporting_write_errors(f"a temporary copy of {name} in $TMPDIR"),
        tempfile.TemporaryDirectory(prefix="ssl-") as folder,
    ):
        copy = Path(folder, "copy.parquet")
        with copy.open("wb") as file:
            file.writelines(blocks)
        yield from (_as_table(data, name, piped=True) for data in _read_file(copy, name, rows))


def is_intermediate(data: pa.Table) -> bool:
    """Whether it carries a graph or an embedding for a later stage."""
    return bool(_INTERMEDIATE_COLUMNS.intersection(data.column_names))


def _as_table(data: pa.Table, name: str, piped: bool) -> Table:
    metadata = dict(data.schema.metadata or {})
    recipe, entered = metadata.pop(_RECIPE_KEY, None), metadata.pop(_SOURCE_KEY, None)
    table = Table(data.replace_schema_metadata(metadata or None), name, dialect=Dialect("parquet"))
    try:
        if recipe:
            table = replace(table, recipe=parse_recipe(recipe))
        if entered and (piped or is_intermediate(data)):
            table = _with_source(table, entered)
    except ValueError as error:
        raise SslError(
            f"{name} has a recipe that cannot be used: {error}. Build it again from its table."
        ) from None
    return table


@contextmanager
def _opened(source: Path | pa.BufferReader, name: str, buffer_size: int = 0) -> Iterator[pq.ParquetFile]:
    try:
        # Arrow gets an open file, as it would take some names for addresses.
        with pa.OSFile(str(source)) if isinstance(source, Path) else source as file:
            reader = pq.ParquetFile(
                file, pre_buffer=False, buffer_size=buffer_size, page_checksum_verification=True
            )
            check_width(len(reader.schema_arrow), name)
            yield reader
    except MemoryError:
        raise
    except PermissionError:
        raise SslError(f"Cannot read {name}: Permission denied. Check its permissions.") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise SslError(f"{name} is a damaged or cut-off Parquet file. Write or fetch it again.") from error


def _read_file(source: Path | pa.BufferReader, name: str, rows: int | None) -> Iterator[pa.Table]:
    with _opened(source, name, buffer_size=2**16 if rows else 0) as reader:
        if rows and reader.metadata.num_rows:
            yield from (pa.Table.from_batches([batch]) for batch in reader.iter_batches(rows))
        else:
            require_memory(_least_bytes(reader), f"Reading {name}", STREAM_INSTEAD)
            yield reader.read()


def _least_bytes(reader: pq.ParquetFile) -> int:
    """A small file can unpack to any size."""
    row_bytes = sum(pa.nulls(1, kind).nbytes - 1 for kind in reader.schema_arrow.types)
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    return max(reader.metadata.num_rows * row_bytes, sum(group.total_byte_size for group in groups))


@dataclass(frozen=True)
class Part:
    """One file of a folder, which can be read without the others."""

    path: Path
    keys: dict[str, pa.Scalar]  # the columns that its folders' names stand for
    shape: pa.Table  # the whole folder's columns, with no rows

    def pieces(self, name: str, rows: int | None) -> Iterator[Table]:
        for data in _read_file(self.path, str(self.path), rows):
            yield _as_table(_joined([self.shape, _with_keys(data, self.keys)], name), name, piped=False)


def folder_parts(folder: Path) -> list[Part]:
    """The parts in the order of their numbers. Folders named `key=value` become columns."""
    parts = [
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    parts = [part for part in parts if part.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not parts:
        raise SslError(f"{folder} is a folder with no Parquet files. Name a table file.")
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(part)))
    keys = [_partition_keys(part) for part in parts]
    spelled = {key for found in keys for key, value in found.items() if not _is_integer(value)}

    def typed(key: str, value: str) -> pa.Scalar:
        cell = pa.scalar(None if value == _HIVE_NULL else value, pa.string())
        return cell if key in spelled else cell.cast(pa.int64())

    cells = [{key: typed(key, value) for key, value in found.items()} for found in keys]
    shapes = []
    for part, found in zip(parts, cells, strict=True):
        with _opened(folder / part, str(folder / part)) as reader:
            shapes.append(_with_keys(reader.schema_arrow.empty_table(), found))
    shape = _joined(shapes, str(folder)).schema.empty_table()
    return [Part(folder / part, found, shape) for part, found in zip(parts, cells, strict=True)]


def _with_keys(data: pa.Table, keys: dict[str, pa.Scalar]) -> pa.Table:
    for key, cell in keys.items():
        if key not in data.column_names:
            data = data.append_column(key, pa.repeat(cell, len(data)))
    return data


def _joined(tables: list[pa.Table], folder: str) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise SslError(f"The files in {folder} do not form one table ({error}). Name one of them.") from None


def _partition_keys(part: Path) -> dict[str, str]:
    levels = [level.partition("=") for level in part.parent.parts]
    return {unquote(key): unquote(value) for key, equals, value in levels if equals}


def _is_integer(value: str) -> bool:
    return value == _HIVE_NULL or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) is not None


def _with_source(table: Table, text: bytes) -> Table:
    """Take on the dialect of the table that entered the pipeline."""
    try:
        parts = json.loads(text)
        dialect, left_out, digest = Dialect(**parts["dialect"]), tuple(parts["left_out"]), parts["digest"]
        texts = [dialect.delimiter, dialect.sheet, digest, *left_out, *dialect.headers.values()]
        valid = all(isinstance(item, str) for item in texts) and re.fullmatch(
            r'[^"\r\n\x80-\U0010ffff]', dialect.delimiter
        )
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        valid = False
    if not valid or dialect.format not in FORMATS or dialect.line_end not in ("\n", "\r\n"):
        raise ValueError("its note of the source format is malformed")
    # Parquet keeps the spelling of named columns itself; only the unnamed need remembering.
    unnamed = {column: spelling for column, spelling in dialect.headers.items() if not spelling.strip()}
    return replace(
        table,
        dialect=replace(dialect, headers=unnamed, decimal_comma=None),
        origin=Origin(left_out=left_out, digest=digest),
    )


def parquet_bytes(table: Table, batches: Iterable[pa.Table]) -> Iterator[bytes]:
    """The index comes only after the last batch, so a failed run leaves nothing that reads as a table."""
    spellings = {name: spelling for name, spelling in table.dialect.headers.items() if spelling.strip()}
    names = [spellings.get(name, name) for name in table.data.column_names]
    schema = pa.schema(field.with_name(name) for field, name in zip(table.data.schema, names, strict=True))
    metadata = dict(table.data.schema.metadata or {})
    if b"pandas" in metadata:
        metadata[b"pandas"] = _pandas_metadata(metadata[b"pandas"], names)
    if table.recipe != Recipe():
        metadata[_RECIPE_KEY] = recipe_text(table.recipe).encode()
    if table.dialect.format != "parquet":
        # A stream's digest is partial until its end, and would make the bytes depend on the batches.
        needs_digest = table.origin.left_out or table.dialect.format == "xlsx" or is_intermediate(table.data)
        source = {
            "dialect": asdict(table.dialect),
            "left_out": table.origin.left_out,
            "digest": table.origin.digest if needs_digest else "",
        }
        metadata[_SOURCE_KEY] = json.dumps(source).encode()
    # Dictionaries only slow down columns whose values rarely repeat.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    schema, sink = schema.with_metadata(metadata), io.BytesIO()
    with pq.ParquetWriter(sink, schema, use_dictionary=repeating, write_page_checksum=True) as writer:
        for group in _row_groups(batches):
            writer.write_table(pa.Table.from_arrays(group.columns, schema=schema), _MAX_GROUP_ROWS)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def _row_groups(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Groups of a bounded size, cut at the same rows however the batches were."""
    held, size = None, 0
    for data in batches:
        held = data if held is None else pa.concat_tables([held, data])
        if not size and held.num_rows >= _PROBE_ROWS:
            fitting = _GROUP_BYTES * _PROBE_ROWS // max(1, held[:_PROBE_ROWS].combine_chunks().nbytes)
            size = min(_MAX_GROUP_ROWS, 1 << max(_PROBE_ROWS, fitting).bit_length() - 1)
        while held.num_rows >= size > 0:
            yield held[:size].combine_chunks()
            held = held[size:]
    if held is not None and held.num_rows:
        yield held.combine_chunks()


def _pandas_metadata(text: bytes, columns: list[str]) -> bytes:
    """Bring pandas' description of the columns up to date with those that were added or dropped."""
    try:
        parts = json.loads(text)
        known: dict[str, Any] = {entry["field_name"]: entry for entry in parts["columns"]}
        names = set(columns)
        for name in columns:
            # Nullable integer labels would otherwise come back as floats.
            if name not in known and (label := known.get(name.removesuffix("_pseudo"))):
                known[name] = label | {"name": name, "field_name": name}
        if names - {entry["field_name"] for entry in parts["columns"]}:
            # The added names are text, whatever the others were.
            plain = all(level["pandas_type"] == "unicode" for level in parts["column_indexes"])
            parts["column_indexes"] = (
                parts["column_indexes"] if plain and len(parts["column_indexes"]) == 1 else []
            )
        parts["columns"] = [entry for name, entry in known.items() if name in names]
        parts["index_columns"] = [
            index for index in parts["index_columns"] if isinstance(index, dict) or index in names
        ]
    except (ValueError, TypeError, KeyError):
        return text
    return json.dumps(parts).encode()
