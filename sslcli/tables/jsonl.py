"""JSON Lines: one object a row."""

import io
import json
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.errors import SslError
from sslcli.tables.cells import MIXED, as_text, decoded, is_number, table_of_values
from sslcli.tables.delimited_writing import write_lines
from sslcli.tables.header import check_width
from sslcli.tables.table import Dialect, Origin, Table


def read_jsonl(content: bytes, name: str) -> Table:
    columns: dict[str, list[Any]] = {}
    lines: list[int] = []
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise SslError(
                f"{name}, line {number}: not a whole JSON object. JSON Lines has one object on each line; "
                "`jq -c '.[]'` makes that from an array."
            )
        if row.keys() != columns.keys():
            columns |= {key: [None] * len(lines) for key in row if key not in columns}
            check_width(len(columns), name)
        for key, values in columns.items():
            values.append(row.get(key))
        lines.append(number)
    try:
        data = table_of_values(list(columns), list(columns.values()))
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        raise SslError(f"{name} holds {half!a}, which is half of a character. Remove that escape.") from None
    return Table(data, name, dialect=Dialect("jsonl"), origin=Origin(unit="line", positions=np.array(lines)))


def write_jsonl(table: Table, file: IO[bytes]) -> None:
    keys = [table.dialect.headers.get(name) or name for name in table.data.column_names]

    def lines(rows: pa.Table) -> pa.Array:
        parts: list[pa.Array | str] = []
        for key, field, column in zip(keys, rows.schema, rows.columns, strict=True):
            opening = "," if parts else "{"
            parts += [f"{opening}{_dump(key)}:", _as_json(decoded(column), field).fill_null("null")]
        return pc.binary_join_element_wise(*parts, "}\n", "")

    write_lines(table.data, file, lines)


def _as_json(cells: pa.Array, field: pa.Field) -> pa.Array:
    text = as_text(cells)
    if field.metadata == MIXED:
        return pa.array(
            [cell if cell is None or _is_json(cell) else _dump(cell) for cell in text.to_pylist()],
            pa.string(),
        )
    if pa.types.is_floating(cells.type):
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


def _dump(value: str | None) -> str:
    return json.dumps(value, ensure_ascii=False)


def _is_json(cell: str) -> bool:
    """Whether a cell of a mixed column was a number, a boolean, a list or an object."""
    try:
        value = json.loads(cell)
        same = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False) == cell
    except (ValueError, RecursionError):
        return False
    return same and not isinstance(value, str | None)
