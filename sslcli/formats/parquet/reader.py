"""Reading a Parquet file, with what travels in its metadata."""

import base64
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sslcli.arrays import Ints
from sslcli.dataset.arrow import as_numpy
from sslcli.dataset.cells import reader_of
from sslcli.dataset.recipe import parse_recipe
from sslcli.dataset.storage_types import timestamp_leaves, viewless_type, with_leaves, without_views
from sslcli.dataset.table import STREAM_INSTEAD, Dialect, Origin, Table
from sslcli.errors import SslError
from sslcli.formats.atomic import reporting_write_errors
from sslcli.formats.catalog import FORMATS
from sslcli.formats.header import check_width
from sslcli.formats.parquet.footer import (
    INT96_KEY,
    RECIPE_KEY,
    SOURCE_KEY,
    SPARK_KEY,
    STORED_KEY,
    UTC_TIME_KEY,
    is_intermediate,
)
from sslcli.options import ReadOptions
from sslcli.resources import require_memory

# Arrow reads these types as bytes, and cannot write them. Only the printed schema shows a group's type.
_UNWRITTEN_TYPE = re.compile(r"field_id=\S+ (.+) \((Interval|BSON|Geometry|Geography|Variant)\b")


def read_stream(blocks: Iterable[bytes], name: str, _: ReadOptions, rows: int | None) -> Iterator[Table]:
    """Parquet's index is at its end, so the whole stream is kept first: on disk, for batches."""
    if rows is None:
        yield from read_file(reader_of(blocks).read_buffer(), name, rows, piped=True)
        return
    with (
        reporting_write_errors(f"a temporary copy of {name} in $TMPDIR"),
        tempfile.TemporaryDirectory(prefix="ssl-") as folder,
    ):
        copy = Path(folder, "copy.parquet")
        with copy.open("wb") as file:
            file.writelines(blocks)
        yield from read_file(copy, name, rows, piped=True)


def read_file(
    source: Path | pa.Buffer, name: str, rows: int | None, piped: bool = False, lost: tuple[str, ...] = ()
) -> Iterator[Table]:
    """About `rows` rows at a time, or all at once for None."""
    for data, unkept in read_pieces(source, name, rows):
        yield as_table(data, name, unkept, piped).leaving_out(*lost, *unkept)


def read_shape(path: Path) -> pa.Table:
    """The file's columns and metadata, with no rows."""
    with _opened(path, str(path), int96_unit=_int96_unit(path, str(path))[0]) as reader:
        empty = _usable(pa.Table.from_batches([], reader.schema_arrow), reader)
        return empty.replace_schema_metadata(_metadata(reader))


def as_table(data: pa.Table, name: str, unkept: list[str], piped: bool = False) -> Table:
    metadata = dict(data.schema.metadata or {})
    recipe, entered = metadata.pop(RECIPE_KEY, None), metadata.pop(SOURCE_KEY, None)
    notes = tuple(f"The output does not keep {what}." for what in unkept)
    data = data.replace_schema_metadata(metadata or None)
    table = Table(data, name, notes=notes, dialect=Dialect("parquet"))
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
def _opened(
    source: Path | pa.Buffer, name: str, buffer_size: int = 0, int96_unit: str = "us"
) -> Iterator[pq.ParquetFile]:
    try:
        # Arrow gets an open file, as it would take some names for addresses.
        with pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source) as file:
            reader = pq.ParquetFile(
                file,
                pre_buffer=False,
                buffer_size=buffer_size,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=int96_unit,
            )
            check_width(len(reader.schema_arrow), name)
            yield reader
    except MemoryError:
        raise
    except PermissionError:
        raise SslError(f"Cannot read {name}: Permission denied. Check its permissions.") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise SslError(f"{name} is a damaged or cut-off Parquet file. Write or fetch it again.") from error


def read_pieces(
    source: Path | pa.Buffer, name: str, rows: int | None
) -> Iterator[tuple[pa.Table, list[str]]]:
    """The rows, with what the file has that cannot be written again."""
    unit, is_exact = _int96_unit(source, name)
    with _opened(source, name, 2**16 if rows else 0, unit) as reader:
        metadata = _metadata(reader)
        unkept = [] if is_exact else ["the nanoseconds of its timestamps"]
        for column, kind in _UNWRITTEN_TYPE.findall(str(reader.schema)):
            unkept.append(f"the {kind} type of {column!r}")
        if rows and reader.metadata.num_rows:
            pieces: Iterable[pa.Table] = (pa.Table.from_batches([each]) for each in reader.iter_batches(rows))
        else:
            require_memory(_least_bytes(reader), f"Reading {name}", STREAM_INSTEAD)
            pieces = [reader.read()]
        for data in pieces:
            yield _usable(data, reader).replace_schema_metadata(metadata), unkept


def _usable(data: pa.Table, reader: pq.ParquetFile) -> pa.Table:
    """With no views, and with text for the enums of Avro and Protobuf, which Arrow reads as bytes."""
    if " (Enum)" in str(reader.schema):
        is_enum = (leaf.logical_type.type == "ENUM" for leaf in reader.schema)
        row = with_leaves(pa.struct(data.schema), lambda kind: pa.string() if next(is_enum) else kind)
        data = data.cast(pa.schema(row))
    return without_views(data)


def _metadata(reader: pq.ParquetFile) -> dict[bytes, bytes]:
    """The footer's keys, with what the writer needs to store the columns as they were."""
    schema = reader.schema_arrow
    metadata = dict(schema.metadata or {})
    if metadata or any(viewless_type(kind) != kind for kind in schema.types):
        metadata[STORED_KEY] = base64.b64encode(schema.remove_metadata().serialize())
    # Arrow writes all of a file's timestamps as INT96, or none.
    if _int96_paths(reader) and not any(leaf.logical_type.type == "TIMESTAMP" for leaf in reader.schema):
        metadata[INT96_KEY] = b""
    if "(Time(isAdjustedToUTC=true" in str(reader.schema):
        metadata[UTC_TIME_KEY] = b""
    return metadata


def _int96_paths(reader: pq.ParquetFile) -> list[str]:
    return [leaf.path for leaf in reader.schema if leaf.physical_type == "INT96"]


def _int96_unit(source: Path | pa.Buffer, name: str) -> tuple[str, bool]:
    """The unit for INT96 timestamps, and whether it holds them exactly.

    Microseconds reach any year. Nanoseconds, which Hive and Impala may write, reach only 1677 to 2262.
    """
    with _opened(source, name, 2**16) as coarse:
        if not _int96_paths(coarse) or SPARK_KEY in (coarse.metadata.metadata or {}):
            return "us", True
        with _opened(source, name, 2**16, "ns") as fine:
            has_nanoseconds = is_far = False
            for micro, nano in zip(_int96_ticks(coarse), _int96_ticks(fine), strict=True):
                # Both sides overflow alike.
                has_nanoseconds |= bool((micro * 1000 != nano).any())
                is_far |= bool((micro != nano // 1000).any())
    return "ns" if has_nanoseconds and not is_far else "us", not (has_nanoseconds and is_far)


def _int96_ticks(reader: pq.ParquetFile) -> Iterator[Ints]:
    for batch in reader.iter_batches(columns=_int96_paths(reader)):
        for column in batch.columns:
            yield from (as_numpy(leaf.drop_null().view(pa.int64())) for leaf in timestamp_leaves(column))


def _least_bytes(reader: pq.ParquetFile) -> int:
    """A small file can unpack to any size."""
    row_bytes = sum(pa.nulls(1, kind).nbytes - 1 for kind in reader.schema_arrow.types)
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    return max(reader.metadata.num_rows * row_bytes, sum(group.total_byte_size for group in groups))


def _with_source(table: Table, text: bytes) -> Table:
    """Take on the dialect of the table that entered the pipeline."""
    try:
        parts = json.loads(text)
        dialect, left_out, digest = Dialect(**parts["dialect"]), tuple(parts["left_out"]), parts["digest"]
        texts = [dialect.delimiter, dialect.sheet, digest, *left_out, *dialect.headers.values()]
        valid = all(isinstance(item, str) for item in texts)
        valid &= bool(re.fullmatch(r'[^"\r\n\x80-\U0010ffff]', dialect.delimiter))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        valid = False
    if not valid or dialect.format not in FORMATS or dialect.line_end not in ("\n", "\r\n"):
        raise ValueError("its note of the source format is malformed")
    # Parquet keeps the spelling of named columns itself; only the unnamed need remembering.
    unnamed = {column: spelling for column, spelling in dialect.headers.items() if not spelling.strip()}
    dialect = replace(dialect, headers=unnamed, decimal_comma=None)
    return replace(table, dialect=dialect, origin=Origin(left_out=left_out, digest=digest))
