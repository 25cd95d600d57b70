"""Writing Parquet, with the columns stored as they were read."""

import base64
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sslcli.dataset.mixed import as_plain_text
from sslcli.dataset.recipe import Recipe, recipe_text
from sslcli.dataset.storage_types import viewless_type
from sslcli.dataset.table import Table
from sslcli.formats.parquet.footer import (
    INT96_KEY,
    RECIPE_KEY,
    SOURCE_KEY,
    STORED_KEY,
    UTC_TIME_KEY,
    is_intermediate,
    updated_footer,
    with_enum_values,
)
from sslcli.formats.writing import redirected_output

_GROUP_BYTES = 64 * 2**20
_MAX_GROUP_ROWS = 2**20
_PROBE_ROWS = 256


def write_parquet(table: Table, slices: Iterable[Table], output: Path | None) -> Iterator[bytes]:
    """The index comes only after the last batch, so a failed run leaves nothing that reads as a table."""
    # Mixed types are kept only for a later stage, which writes the format that entered the pipeline.
    is_final = not is_intermediate(table.data) and (output or (redirected_output() or Path()).is_file())
    batches = (as_plain_text(each.data) if is_final else each.data for each in slices)
    table = replace(table, data=as_plain_text(table.data[:0])) if is_final else table
    spellings = {name: spelling for name, spelling in table.dialect.headers.items() if spelling.strip()}
    names = [spellings.get(name, name) for name in table.data.column_names]
    schema = pa.schema(field.with_name(name) for field, name in zip(table.data.schema, names, strict=True))
    metadata = dict(table.data.schema.metadata or {})
    is_int96, is_utc_time = (metadata.pop(key, None) is not None for key in (INT96_KEY, UTC_TIME_KEY))
    stored = schema
    if text := metadata.pop(STORED_KEY, None):
        stored = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
    before, now = (dict(zip(each.names, each.types, strict=True)) for each in (stored, schema))
    unchanged = {name: kind for name, kind in before.items() if now.get(name) == viewless_type(kind)}
    is_same = list(unchanged) == list(before) == names
    metadata = updated_footer(schema.with_metadata(metadata), before.keys() - unchanged.keys(), is_same)
    if table.recipe != Recipe():
        metadata[RECIPE_KEY] = recipe_text(table.recipe).encode()
    if table.dialect.format != "parquet":
        # A stream's digest is partial until its end, and would make the bytes depend on the batches.
        needs_digest = table.origin.left_out or table.dialect.format == "xlsx" or is_intermediate(table.data)
        source = {
            "dialect": asdict(table.dialect),
            "left_out": table.origin.left_out,
            "digest": table.origin.digest if needs_digest else "",
        }
        metadata[SOURCE_KEY] = json.dumps(source).encode()
    # Dictionaries only slow down columns whose values rarely repeat.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    # Views and plain types are stored alike; only Arrow's own note of the schema tells them apart.
    noted = pa.schema((field.with_type(unchanged.get(field.name, field.type)) for field in schema), metadata)
    sink = io.BytesIO()
    with pq.ParquetWriter(
        sink,
        schema,
        use_dictionary=repeating,
        use_deprecated_int96_timestamps=is_int96,
        write_time_adjusted_to_utc=is_utc_time,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        for group in _row_groups(batches):
            noted = with_enum_values(noted, group)
            writer.write_table(pa.Table.from_arrays(group.columns, schema=schema), _MAX_GROUP_ROWS)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
        writer.add_key_value_metadata(metadata | {b"ARROW:schema": base64.b64encode(noted.serialize())})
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
