"""Writing workbooks. openpyxl takes a while to load, so this module is imported only when needed."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import MergedCell, WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from sslcli.errors import SslError
from sslcli.tables.cells import as_mask, as_text, decoded, is_number, spell
from sslcli.tables.mixed import MIXED, value_of
from sslcli.tables.table import DELIMITED, Table

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
_FORMULA_STARTS = ("=", "#", "+", "-", "@")
_FIXED_TIME = datetime.datetime(1980, 1, 1)


def check_fits(table: Table, rows_above: int = 0) -> None:
    """Refuse a table that Excel would cut short or fail to open."""
    way_out = "Write CSV or Parquet instead."
    rows, columns = rows_above + table.data.num_rows, table.data.num_columns
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise SslError(
            f"{table.name} has {rows:,} rows and {columns:,} columns; "
            f"a sheet holds {MAX_ROWS:,} and {MAX_COLUMNS:,}. {way_out}"
        )
    if pc.match_substring_regex(pa.array(table.data.column_names), _FORBIDDEN).true_count:
        raise SslError(f"{table.name}: a sheet cannot hold the control character in a column name. {way_out}")
    for name, column in zip(table.data.column_names, table.data.columns, strict=True):
        text = as_text(column)
        for faults, what in [
            (
                pc.greater(pc.utf8_length(text), MAX_CELL_CHARACTERS),
                f"over {MAX_CELL_CHARACTERS:,} characters",
            ),
            (pc.match_substring_regex(text, _FORBIDDEN), "a control character"),
        ]:
            if faults.true_count:
                place = table.place(int(as_mask(faults).argmax()))
                raise SslError(
                    f"{table.name}, {place}, column {name!r}: a sheet's cell cannot hold {what}. {way_out}"
                )


def xlsx_bytes(
    table: Table, batches: Iterable[pa.Table], prepare: Callable[[Any, Any], None] | None = None
) -> Iterator[bytes]:
    """`prepare` gets the book and its sheet before the first row."""
    book = openpyxl.Workbook(write_only=True)
    book.properties.created = book.properties.modified = _FIXED_TIME
    sheet = book.create_sheet(re.sub(r"[\\*?:/\[\]\x00-\x1f]", "_", table.dialect.sheet)[:31])
    if prepare:
        prepare(book, sheet)

    def literal(value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith(_FORMULA_STARTS)):
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type, cell.quotePrefix = "s", True
        return cell

    sheet.append([literal(table.dialect.headers.get(name, name)) for name in table.data.column_names])
    with closing(sheet):
        for batch in (batch for data in batches for batch in data.to_batches(max_chunksize=2000)):
            columns = [
                _values(column, field, table)
                for field, column in zip(batch.schema, batch.columns, strict=True)
            ]
            for row in zip(*columns, strict=True):
                sheet.append(list(map(literal, row)))
    yield _packed(book)


def updated_workbook(path: Path, table: Table, batches: Iterable[pa.Table]) -> Iterator[bytes]:
    """The workbook that the table came from, with its styles, notes and links, and only changed cells set.

    It has the table's rows from the second on, and nothing else that `read_xlsx` left out.
    """
    data = pa.concat_tables(batches)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()))
    sheet = book[table.dialect.sheet]
    columns = [
        [table.dialect.headers.get(field.name, field.name), *_values(column, field, table)]
        for field, column in zip(data.schema, data.columns, strict=True)
    ]
    width = max(len(columns), *(cell.column for cell in sheet[1] if cell.value is not None))
    columns += [[None] * (data.num_rows + 1)] * (width - len(columns))
    for cells, values in zip(sheet.iter_cols(max_col=width, max_row=data.num_rows + 1), columns, strict=True):
        for cell, value in zip(cells, values, strict=True):
            if cell.value != value and (spell(cell.value) or "") != (spell(value) or ""):
                if isinstance(cell, MergedCell):
                    raise SslError(f"{path}: {cell.coordinate} is merged with another cell. Unmerge them.")
                cell.value = None if value == "" else value
                if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
                    cell.data_type, cell.quotePrefix = "s", True
    yield _packed(book)


def _packed(book: Any) -> bytes:
    draft, packed = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(draft, "w")).save()
    with zipfile.ZipFile(draft) as source, zipfile.ZipFile(packed, "w") as target:
        for part in source.namelist():
            # A new ZipInfo has a fixed date. An XML parser would drop a bare carriage return.
            target.writestr(
                zipfile.ZipInfo(part), source.read(part).replace(b"\r", b"&#13;"), zipfile.ZIP_DEFLATED
            )
    return packed.getvalue()


def _values(column: pa.Array, field: pa.Field, table: Table) -> list[Any]:
    """A cell becomes a number or a date only where that loses nothing."""
    cells = decoded(column)
    kind = cells.type
    if pa.types.is_timestamp(kind) and kind.tz is None:
        return cells.cast(pa.timestamp("us"), safe=False).to_pylist()
    if pa.types.is_boolean(kind) or pa.types.is_date(kind) or kind in (pa.time64("us"), pa.duration("us")):
        return cells.to_pylist()
    text = as_text(cells).to_pylist()
    if pa.types.is_floating(kind):
        return [float(cell) if cell and math.isfinite(float(cell)) else cell for cell in text]
    if is_number(kind):
        return [float(cell) if cell and _is_exact(cell) else cell for cell in text]
    if field.metadata == MIXED:
        return list(map(_mixed_value, text))
    if table.dialect.format in DELIMITED:
        swap = str.maketrans(",.", ".,") if table.decimal == "," else {}
        return [
            float(number) if cell and _is_plain(number := cell.translate(swap)) else cell for cell in text
        ]
    return text


def _mixed_value(cell: str | None) -> Any:
    value = value_of(cell)
    is_unfit = isinstance(value, list | dict) or (type(value) is int and not _is_exact(str(value)))
    return cell if is_unfit else value


def _is_exact(number: str) -> bool:
    return len(number.replace(".", "").lstrip("-0")) <= _EXACT_DIGITS


def _is_plain(text: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(text) is not None and _is_exact(text)
