"""Writing workbooks."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from sslcli.dataset.arrow import as_arrow, fill_null
from sslcli.dataset.cells import as_mask, as_text, is_number, text_bytes
from sslcli.dataset.table import Dialect, Table
from sslcli.errors import SslError
from sslcli.formats.xlsx.cell_xml import Styles, cell_ends
from sslcli.formats.xlsx.filling import filled
from sslcli.formats.xlsx.package import Package
from sslcli.formats.xlsx.reader import SOURCE_MARK
from sslcli.formats.xlsx.sheet import MAX_COLUMNS, MAX_ROWS, Sheet, joined_xml
from sslcli.resources import parallel_map

MAX_CELL_CHARACTERS = 32_767
_FIXED_TIME = datetime.datetime(1980, 1, 1)
_AS_TYPED = Table(pa.table({}), "", dialect=Dialect("xlsx"))  # its text is never taken for a number


def check_fits(table: Table, rows_above: int = 0) -> None:
    """Refuse a table that Excel would cut short or fail to open."""
    way_out = "Write CSV or Parquet instead."
    rows, columns = rows_above + table.data.num_rows, table.data.num_columns
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise SslError(
            f"{table.name} has {rows:,} rows and {columns:,} columns; "
            f"a sheet holds {MAX_ROWS:,} and {MAX_COLUMNS:,}. {way_out}"
        )
    for name, column in zip(table.data.column_names, table.data.columns, strict=True):
        if is_number(column.type):
            continue
        too_long = as_mask(pc.greater(pc.utf8_length(as_text(column)), as_arrow(MAX_CELL_CHARACTERS)))
        if too_long.any():
            raise SslError(
                f"{table.name}, {table.place(int(too_long.argmax()))}, column {name!r}: "
                f"a sheet's cell cannot hold over {MAX_CELL_CHARACTERS:,} characters. {way_out}"
            )


def write_xlsx(table: Table, slices: Iterable[Table], output: Path | None) -> Iterator[bytes]:
    """A new workbook, or the one that the table came from with only the changed cells set."""
    batches = (each.data for each in slices)
    if output and table.dialect.format == "xlsx" and table.origin.is_from(output):
        yield filled(output, replace(table, data=pa.concat_tables(batches)))
    else:
        yield from xlsx_bytes(table, batches)


def xlsx_bytes(
    table: Table, batches: Iterable[pa.Table], prepare: Callable[[Any, Any], None] | None = None
) -> Iterator[bytes]:
    """A new workbook. `prepare` gets openpyxl's book and its sheet, which has no rows.

    In a column that it formats as Text, every cell is text and has that format.
    """
    package, styles = _empty_workbook(table.dialect.sheet, prepare)
    part = next(iter(package.sheets.values()))
    sheet = Sheet(package.read(part))
    headers = [table.dialect.headers.get(name, name) for name in table.data.column_names]
    names = pa.table([as_arrow([name]) for name in headers], names=headers)
    pieces, count = [_rows(names, _AS_TYPED, styles, 0)], 1
    for data in batches:
        pieces.append(_rows(data, table, styles, count))
        count += data.num_rows
    xml = [sheet.head.encode(), *pieces, sheet.foot.encode()]
    # With this, the last stage of a pipeline knows the workbook that entered it, and can fill it in place.
    is_copy = table.dialect.format == "xlsx" and not prepare
    yield package.packed({part: xml}, SOURCE_MARK + table.origin.digest.encode() if is_copy else b"")


def _empty_workbook(title: str, prepare: Callable[[Any, Any], None] | None) -> tuple[Package, Styles]:
    """Also the styles that `cell_ends` needs."""
    book = openpyxl.Workbook(write_only=True)
    book.properties.created = book.properties.modified = _FIXED_TIME
    sheet = book.create_sheet(re.sub(r"[\\*?:/\[\]\x00-\x1f]", "_", title)[:31])
    if prepare:
        prepare(book, sheet)
    moments = [_FIXED_TIME, _FIXED_TIME.date(), _FIXED_TIME.time(), datetime.timedelta()]
    styles: Styles = {type(each): WriteOnlyCell(sheet, each).style_id for each in moments}
    quoted = WriteOnlyCell(sheet)
    quoted.quotePrefix = True
    styles[str] = quoted.style_id
    styles |= {at: each.style_id for at, each in sheet.column_dimensions.items() if each.number_format == "@"}
    draft = io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(draft, "w")).save()
    return Package(draft.getvalue()), styles


def _rows(data: pa.Table, table: Table, styles: Styles, rows_above: int) -> pa.Buffer:
    numbers = as_arrow(rows_above + 1 + np.arange(data.num_rows)).cast(pa.large_string())

    def cells(at: int) -> pa.Array:
        field = data.field(at)
        if (letter := get_column_letter(at + 1)) in styles:
            ends = cell_ends(as_text(data[at]), field.remove_metadata(), _AS_TYPED, {})
            ends = joined_xml(f' s="{styles[letter]}"', fill_null(ends, "/>"))
        else:
            ends = cell_ends(data[at], field, table, styles)
        return fill_null(joined_xml(f'<c r="{letter}', numbers, '"', ends), "")

    columns = parallel_map(cells, range(data.num_columns))
    return text_bytes(joined_xml('<row r="', numbers, '">', *columns, "</row>"))
