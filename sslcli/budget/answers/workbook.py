"""A batch as an Excel workbook, with a drop-down of the classes."""

import re
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from sslcli.budget.answers.batch import Batch
from sslcli.dataset.cells import as_text
from sslcli.dataset.recipe import RECIPE_COLUMN, with_recipe_column
from sslcli.formats.xlsx.writer import MAX_CELL_CHARACTERS, check_fits, xlsx_bytes

_CLASS_SHEET = "Classes"
_WIDEST = 80
_UNWRITABLE = re.compile(f"{ILLEGAL_CHARACTERS_RE.pattern}|[\ufffe\uffff]")


def workbook_bytes(batch: Batch[object]) -> bytes:
    data, recipe = batch.table.data, batch.table.recipe
    data = with_recipe_column(data, recipe) if recipe.departs else data
    label = get_column_letter(data.num_columns)
    for position, name in enumerate(data.column_names):
        # A batch only shows its cells, so one that no sheet can hold is trimmed rather than refused.
        cells = as_text(data[name]).to_pylist()
        fitting = [cell and _UNWRITABLE.sub(" ", cell)[:MAX_CELL_CHARACTERS] for cell in cells]
        if fitting != cells:
            data = data.set_column(position, name, pa.array(fitting, pa.string()))
    table = replace(batch.table, data=data)
    check_fits(table)

    def prepare(book: Any, sheet: Any) -> None:
        sheet.freeze_panes = "A2"
        for position, name in enumerate(data.column_names, 1):
            longest = pc.max(pc.utf8_length(as_text(data[name]))).as_py() or 0
            column = sheet.column_dimensions[get_column_letter(position)]
            column.width, column.hidden = min(_WIDEST, max(longest, len(name)) + 2), name == RECIPE_COLUMN
        answers = sheet.column_dimensions[label]
        answers.width = min(_WIDEST, max([16, *map(len, batch.classes)]) + 4)
        # As text, a typed 01 or 1-2 is not turned into a number or a date.
        answers.number_format = "@"
        if batch.classes:
            _add_drop_down(book, sheet, f"{label}2:{label}{data.num_rows + 1}", batch.classes)

    return b"".join(xlsx_bytes(table, [data], prepare))


def _add_drop_down(book: Any, sheet: Any, cells: str, classes: tuple[str, ...]) -> None:
    # A list written into the rule itself could hold no comma, and only 255 characters.
    listing = book.create_sheet(_CLASS_SHEET)
    listing.sheet_state = "hidden"
    for name in classes:
        cell = WriteOnlyCell(listing, _UNWRITABLE.sub(" ", name))
        cell.data_type, cell.quotePrefix = "s", True
        listing.append([cell])
    source = f"{_CLASS_SHEET}!$A$1:$A${len(classes)}"
    # With no error message, Excel accepts a class that is not in the list.
    sheet.data_validations.append(
        DataValidation("list", formula1=source, allow_blank=True, showErrorMessage=False, sqref=cells)
    )
