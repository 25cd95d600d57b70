"""Reading workbooks. openpyxl takes a while to load, so this module is imported only when needed."""

import io
import re
import warnings
import zipfile
from contextlib import closing
from typing import Any

import numpy as np
import openpyxl

from sslcli.errors import SslError
from sslcli.options import ReadOptions
from sslcli.resources import require_memory
from sslcli.tables import header
from sslcli.tables.cells import spell, table_of_values
from sslcli.tables.margins import holds_totals, holds_units
from sslcli.tables.table import Dialect, Origin, Table

_MORE_THAN_NOTES = 20  # rows of several cells
# The parts that openpyxl drops or alters when it saves a workbook again.
_FRAGILE_PARTS = {
    "xl/drawings/drawing": "charts or pictures",
    "xl/richData/": "charts or pictures",
    "xl/threadedComments/": "comment threads",
    "xl/vbaProject": "macros",
    "xl/connections": "data connections",
}


def read_xlsx(content: bytes, name: str, options: ReadOptions) -> Table:
    """Read the first visible sheet that holds a table. A formula gives the value that was saved with it."""
    try:
        title, rows, other_sheets = _load(content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sheets = [part for part in archive.namelist() if part.startswith("xl/worksheets/")]
            formulas = any(re.search(rb"<(\w+:)?f[ >]", archive.read(part)) for part in sheets)
            fragile = _fragile_contents(archive)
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
    origin = Origin(positions=np.array(kept) + 1, left_out=left_out + ("formulas",) * formulas + fragile)
    return Table(data, name, notes=notes, dialect=Dialect("xlsx", sheet=title), origin=origin)


def _fragile_contents(archive: zipfile.ZipFile) -> tuple[str, ...]:
    # Some programs save an empty drawing with every sheet.
    parts = [part for part in archive.namelist() if "/drawing" not in part or b"Anchor" in archive.read(part)]
    found = (what for start, what in _FRAGILE_PARTS.items() for part in parts if part.startswith(start))
    return tuple(dict.fromkeys(found))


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
