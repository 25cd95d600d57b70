"""The notes in a Parquet footer: ours, and other tools', which they trust over the file's own schema."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sslcli.dataset.cells import is_list, is_text

RECIPE_KEY = b"sslcli.recipe"
SOURCE_KEY = b"sslcli.source"
# These three go from the reader to the writer, and into no file.
STORED_KEY = b"sslcli.stored_schema"
INT96_KEY = b"sslcli.int96"
UTC_TIME_KEY = b"sslcli.utc_time"
SPARK_KEY = b"org.apache.spark.sql.parquet.row.metadata"
# Readers do without these, so they are dropped when the columns change.
_SCHEMA_KEYS = (
    *(b"parquet.avro.schema", b"avro.schema", b"parquet.proto.", b"thrift.", b"pig.schema"),
    b"iceberg.schema",
)
_ENUM_KEYS = (b"_PL_ENUM_VALUES2", b"_PL_ENUM_VALUES")
_SPARK_TYPES = {
    **{"int8": "byte", "int16": "short", "int32": "integer", "int64": "long"},
    **{"bool": "boolean", "float": "float", "double": "double"},
}


@dataclass(frozen=True)
class _Columns:
    schema: pa.Schema
    retyped: set[str]

    def entries(self, noted: dict[str, Any]) -> dict[str, Any]:
        """The noted entries that still hold. A column of pseudo-labels gets that of its labels."""
        current = set(self.schema.names) - self.retyped
        kept = {name: entry for name, entry in noted.items() if name in current}
        for field in self.schema:
            label = field.name.removesuffix("_pseudo")
            if field.name not in kept and label in kept and self.schema.field(label).type == field.type:
                kept[field.name] = kept[label]
        return kept


def is_intermediate(data: pa.Table) -> bool:
    """Whether it carries a graph or an embedding for a later stage, and so is no result."""
    return not {"ssl_neighbors", "ssl_embedding"}.isdisjoint(data.column_names)


def updated_footer(schema: pa.Schema, retyped: set[str], is_same: bool) -> dict[bytes, bytes]:
    """The schema's metadata, brought up to date. The `retyped` columns were dropped or changed type.

    `is_same` says that no column was added, dropped or changed. A note that cannot be updated is dropped.
    """
    footer = {}
    for key, text in (schema.metadata or {}).items():
        if key in _UPDATES:
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                note = json.loads(text)
                _UPDATES[key](note, _Columns(schema, retyped))
                footer[key] = json.dumps(note).encode()
        elif is_same or not key.startswith(_SCHEMA_KEYS):
            footer[key] = text
    return footer


def _update_spark(note: Any, columns: _Columns) -> None:
    known = columns.entries({entry["name"]: entry for entry in note["fields"]})
    note["fields"] = [
        (known.get(field.name) or {"type": _spark_type(field.type), "metadata": {}})
        | {"name": field.name, "nullable": field.nullable}
        for field in columns.schema
    ]


def _spark_type(kind: pa.DataType) -> Any:
    if is_list(kind):
        return {"type": "array", "elementType": _spark_type(kind.value_type), "containsNull": True}
    if pa.types.is_dictionary(kind):
        return _spark_type(kind.value_type)
    return "string" if is_text(kind) else _SPARK_TYPES[str(kind)]


def _update_pandas(note: Any, columns: _Columns) -> None:
    noted = {entry["field_name"]: entry for entry in note["columns"]}
    # Nullable integer pseudo-labels would come back as floats without an entry.
    note["columns"] = [
        entry if entry["field_name"] == name else entry | {"name": name, "field_name": name}
        for name, entry in columns.entries(noted).items()
    ]
    names = set(columns.schema.names)
    # The added names are text, whatever the others were.
    if names - noted.keys() and [level["pandas_type"] for level in note["column_indexes"]] != ["unicode"]:
        note["column_indexes"] = []
    note["index_columns"] = [
        each for each in note["index_columns"] if isinstance(each, dict) or each in names
    ]


def _update_hugging_face(note: Any, columns: _Columns) -> None:
    known = columns.entries(note["info"]["features"])
    note["info"]["features"] = {
        field.name: known.get(field.name) or _feature(field.type) for field in columns.schema
    }
    note.pop("fingerprint", None)  # it names cached results for the old cells


def _feature(kind: pa.DataType) -> Any:
    if is_list(kind):
        length = getattr(kind, "list_size", -1)
        return {"feature": _feature(kind.value_type), "length": length, "_type": "Sequence"}
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    dtype = f"float{kind.bit_width}" if pa.types.is_floating(kind) else str(kind)
    return {"dtype": dtype, "_type": "Value"}


def _update_geo(note: Any, columns: _Columns) -> None:
    note["columns"] = columns.entries(note["columns"])
    if note["primary_column"] not in note["columns"]:
        raise KeyError(note["primary_column"])


_UPDATES: dict[bytes, Callable[[Any, _Columns], None]] = {
    SPARK_KEY: _update_spark,
    b"pandas": _update_pandas,
    b"huggingface": _update_hugging_face,
    b"geo": _update_geo,
}


def folder_footer(first: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """The first part's metadata, without what GeoParquet says of that part's rows alone."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        note = json.loads(first[b"geo"])
        for column in note["columns"].values():
            column.pop("bbox", None)
            column["geometry_types"] = []
        return first | {b"geo": json.dumps(note).encode()}
    return first


def with_enum_values(schema: pa.Schema, data: pa.Table) -> pa.Schema:
    """Add the categories in `data` to polars' lists of Enum values. It reads any other as null."""
    for position, field in enumerate(schema):
        label = schema.get_field_index(field.name.removesuffix("_pseudo"))
        noted = (field.metadata or (label >= 0 and schema.field(label).metadata)) or {}
        if not (key := next((key for key in _ENUM_KEYS if key in noted), None)):
            continue
        if not pa.types.is_dictionary(field.type):
            schema = schema.set(position, field.remove_metadata())
            continue
        values = dict.fromkeys(_enum_values(noted[key]))
        for chunk in data[position].chunks:
            values |= dict.fromkeys(chunk.dictionary.cast(pa.large_binary()).to_pylist())
        spelled = b"".join(b"%d;%s" % (len(value), value) for value in values)
        schema = schema.set(position, field.with_metadata(noted | {key: spelled}))
    return schema


def _enum_values(text: bytes) -> list[bytes]:
    """Each value follows its length in bytes, as in `3;cat5;horse`."""
    values, start = [], 0
    while (mark := text.find(b";", start)) > 0 and text[start:mark].isdigit():
        start = mark + 1 + int(text[start:mark])
        values.append(text[mark + 1 : start])
    return values
