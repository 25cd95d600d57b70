"""Parquet files and folders, and what travels in their metadata."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from sslcli.errors import SslError
from sslcli.tables.cells import reader_of
from sslcli.tables.header import check_width
from sslcli.tables.recipe import Recipe, parse_recipe, recipe_text
from sslcli.tables.table import FORMATS, Dialect, Origin, Table

_RECIPE_KEY = b"sslcli.recipe"
_SOURCE_KEY = b"sslcli.source"
# A file with one of these columns is a step on the way, not a result.
_INTERMEDIATE_COLUMNS = {"ssl_neighbors", "ssl_embedding"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(source: Path | bytes, name: str, piped: bool) -> Table:
    data = _read_folder(source) if isinstance(source, Path) and source.is_dir() else _read_file(source, name)
    metadata = dict(data.schema.metadata or {})
    recipe, entered = metadata.pop(_RECIPE_KEY, None), metadata.pop(_SOURCE_KEY, None)
    table = Table(data.replace_schema_metadata(metadata or None), name, dialect=Dialect("parquet"))
    try:
        if recipe:
            table = replace(table, recipe=parse_recipe(recipe))
        if entered and (piped or _INTERMEDIATE_COLUMNS.intersection(data.column_names)):
            table = _with_source(table, entered)
    except ValueError as error:
        raise SslError(
            f"{name} has a recipe that cannot be used: {error}. Build it again from its table."
        ) from None
    return table


def _read_file(source: Path | bytes, name: str) -> pa.Table:
    try:
        # Arrow gets an open file, as it would take some names for addresses.
        with reader_of(source) if isinstance(source, bytes) else pa.OSFile(str(source)) as file:
            reader = pq.ParquetFile(file, pre_buffer=False)
            check_width(len(reader.schema_arrow), name)
            return reader.read()
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        raise SslError(f"{name} is a damaged or cut-off Parquet file. Write or fetch it again.") from error


def _read_folder(folder: Path) -> pa.Table:
    """Join the parts in the order of their numbers. Folders named `key=value` become columns."""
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
    tables = []
    for part, found in zip(parts, keys, strict=True):
        data = _read_file(folder / part, str(folder / part))
        for key, value in found.items():
            if key not in data.column_names:
                cell = pa.scalar(None if value == _HIVE_NULL else value, pa.string())
                data = data.append_column(
                    key, pa.repeat(cell if key in spelled else cell.cast(pa.int64()), len(data))
                )
        tables.append(data)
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
        table, dialect=replace(dialect, headers=unnamed), origin=Origin(left_out=left_out, digest=digest)
    )


def write_parquet(table: Table, file: IO[bytes]) -> None:
    spellings = {name: spelling for name, spelling in table.dialect.headers.items() if spelling.strip()}
    data = table.data.rename_columns([spellings.get(name, name) for name in table.data.column_names])
    metadata = dict(table.data.schema.metadata or {})
    if b"pandas" in metadata:
        metadata[b"pandas"] = _pandas_metadata(metadata[b"pandas"], data)
    if table.recipe != Recipe():
        metadata[_RECIPE_KEY] = recipe_text(table.recipe).encode()
    if table.dialect.format != "parquet":
        source = {
            "dialect": asdict(table.dialect),
            "left_out": table.origin.left_out,
            "digest": table.origin.digest,
        }
        metadata[_SOURCE_KEY] = json.dumps(source).encode()
    # Dictionaries only slow down columns whose values rarely repeat.
    repeating = [field.name for field in data.schema if not pa.types.is_floating(field.type)]
    pq.write_table(data.replace_schema_metadata(metadata or None), file, use_dictionary=repeating)


def _pandas_metadata(text: bytes, data: pa.Table) -> bytes:
    """Bring pandas' description of the columns up to date with those that were added or dropped."""
    try:
        parts = json.loads(text)
        known: dict[str, Any] = {entry["field_name"]: entry for entry in parts["columns"]}
        names = set(data.column_names)
        for name in data.column_names:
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
