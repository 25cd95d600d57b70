"""Excel workbooks. openpyxl takes a while to load, so this module is imported only when needed."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from sslcli.errors import SslError
from sslcli.options import ReadOptions
from sslcli.resources import require_memory
from sslcli.tables import header
from sslcli.tables.cells import MIXED, as_mask, as_text, decoded, is_number, spell, table_of_values
from sslcli.tables.margins import holds_totals, holds_units
from sslcli.tables.table import DELIMITED, Dialect, Origin, Table

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_MORE_THAN_NOTES = 20  # rows of several cells
_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
_FIXED_TIME = datetime.datetime(1980, 1, 1)


def read_xlsx(content: bytes, name: str, options: ReadOptions) -> Table:
    """Read the first visible sheet that holds a table. A formula gives the value that was saved with it."""
    try:
        title, rows, other_sheets = _load(content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sheets = [part for part in archive.namelist() if part.startswith("xl/worksheets/")]
            formulas = any(re.search(rb"<(\w+:)?f[ >]", archive.read(part)) for part in sheets)
    # openpyxl lets through whatever its zip and XML parsers raise.
    except Exception as error:
        raise SslError(f"{name} is not a whole .xlsx workbook. Save it again, as .xlsx or CSV.") from error
    width = max(map(len, rows), default=0)
    require_memory(24 * width * len(rows), f"Reading {name}", "Clear the cells outside its table.")
    rows = [row + [None] * (width - len(row)) for row in rows]
    sample = list(map(_spelled, rows[: header.SAMPLE_ROWS]))
    start, data_start, names = header.split_header(sample, name, options.no_header)
    kept = [position for position in range(data_start, len(rows)) if width == 1 or _is_filled(rows[position])]
    counts = header.rows_above(sample[:start])
    counts["empty row"] += len(rows) - data_start - len(kept)
    if kept and not options.no_header and holds_units(_spelled(rows[kept[0]]), sample[kept[0] + 1 :]):
        kept, counts["row of units"] = kept[1:], 1
    if kept and holds_totals(_spelled(rows[kept[-1]]), sample[kept[0] :]):
        kept, counts["row of totals"] = kept[:-1], 1
    data = table_of_values(names, [[rows[position][column] for position in kept] for column in range(width)])

    left_out = header.skipped(counts)
    left_out += tuple(f"the sheet {other!r}" for other in other_sheets)
    notes = tuple(f"Skipped {what}." for what in left_out)
    origin = Origin(positions=np.array(kept) + 1, left_out=left_out + ("formulas",) * formulas)
    return Table(data, name, notes=notes, dialect=Dialect("xlsx", sheet=title), origin=origin)


def _load(content: bytes) -> tuple[str, list[list[Any]], list[str]]:
    """The chosen sheet's title and rows, and the titles of the other sheets."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
            title, best, most = "", [], (0, 0)
            for sheet in [each for each in book.worksheets if each.sheet_state == "visible"]:
                rows = _rows(sheet)
                if (size := (sum(len(row) > 1 for row in rows), len(rows))) > most:
                    title, best, most = sheet.title, rows, size
                if most[0] >= _MORE_THAN_NOTES:
                    break
            return title, best, [other for other in book.sheetnames if other != title]


def _rows(sheet: Any) -> list[list[Any]]:
    """Without the empty cells at the right and the empty rows at the foot."""
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    rows = []
    for cells in sheet.iter_rows(values_only=True):
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
    while rows and not _is_filled(rows[-1]):
        rows.pop()
    return rows


def _spelled(row: list[Any]) -> list[str]:
    return [spell(cell) or "" for cell in row]


def _is_filled(row: list[Any]) -> bool:
    return any(cell is not None and str(cell).strip() for cell in row)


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
        if not (isinstance(value, str) and value.startswith(("=", "#", "+", "-", "@"))):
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
    draft, packed = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(draft, "w")).save()
    with zipfile.ZipFile(draft) as source, zipfile.ZipFile(packed, "w") as target:
        for part in source.namelist():
            # A new ZipInfo has a fixed date. An XML parser would drop a bare carriage return.
            target.writestr(
                zipfile.ZipInfo(part), source.read(part).replace(b"\r", b"&#13;"), zipfile.ZIP_DEFLATED
            )
    yield packed.getvalue()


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
        return [float(cell) if cell and _is_plain(cell, exact="." not in cell) else cell for cell in text]
    if table.dialect.format in DELIMITED:
        swap = str.maketrans(",.", ".,") if table.decimal == "," else {}
        return [
            float(number) if cell and _is_plain(number := cell.translate(swap)) else cell for cell in text
        ]
    return text


def _is_exact(number: str) -> bool:
    return len(number.replace(".", "").lstrip("-0")) <= _EXACT_DIGITS


def _is_plain(text: str, exact: bool = True) -> bool:
    return _PLAIN_NUMBER.fullmatch(text) is not None and (not exact or _is_exact(text))
