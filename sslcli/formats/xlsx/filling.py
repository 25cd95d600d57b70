"""Filling a workbook in place: the changed cells are set in the sheet's XML, and all else is copied."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils import get_column_letter

from sslcli.arrays import Ints
from sslcli.dataset.arrow import as_arrow, fill_null
from sslcli.dataset.cells import as_mask, as_text
from sslcli.dataset.mixed import as_plain_text
from sslcli.dataset.recipe import RECIPE_COLUMN
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.formats.header import tidy_names
from sslcli.formats.xlsx import ranges
from sslcli.formats.xlsx.cell_xml import cell_ends, text_ends
from sslcli.formats.xlsx.ranges import cannot_fill
from sslcli.formats.xlsx.reader import SheetLayout, read_layout
from sslcli.formats.xlsx.sheet import cell_name, joined_xml
from sslcli.options import ReadOptions

# The tag `f`, with any prefix. A search that starts at the letter, and not at each "<", is much quicker.
_FORMULA = re.compile(rb"f(?<=[<:]f)[ >]")


def filled(path: Path, table: Table) -> bytes:
    """`table` has the rows that were read from the workbook at `path`, in their order."""
    layout = read_layout(path.read_bytes(), str(path), ReadOptions(sheet=table.dialect.sheet))
    package, sheet, old = layout.reader.package, layout.sheet, layout.table.data
    if table.data.num_rows != old.num_rows:
        raise cannot_fill(layout, "the output has other rows than its sheet", "Keep all the rows")
    old_names = tidy_names(old.column_names, str(path))[0]
    names = _placed(layout, old_names, table.data.column_names)
    width = len(names)
    spellings = table.dialect.headers | dict(zip(old_names, old.column_names, strict=True))
    headers = [spellings.get(name, name) for name in names]

    changes = []
    for column in range(max(width, old.num_columns)):
        name = names[column] if column < width else None
        rows, ends = _changed_cells(layout, column, table, name)
        if [name] != old_names[column : column + 1]:
            end = text_ends(as_arrow([headers[column] if name else None], pa.string()), {}, sheet.prefix)
            rows = np.append(rows, layout.header_row)
            ends = pa.concat_arrays([ends, end])
        if len(rows):
            xml = _cells(layout, rows, column, ends, name is None)
            changes.append((rows, np.full(len(rows), column), xml))
    if not changes:
        return path.read_bytes()
    all_rows, all_columns, cells = zip(*changes, strict=True)
    body = sheet.rows_with(np.concatenate(all_rows), np.concatenate(all_columns), pa.concat_arrays(cells))

    head, foot, book = sheet.head, sheet.foot, package.read(package.main).decode()
    parts = {}
    if names != old_names:
        head, foot = ranges.with_dimension(head, width, old.num_columns), ranges.resized(foot, width)
        head = ranges.with_columns_shown(head, old.num_columns + 1, width)
        book, parts = ranges.with_filter_name(book, layout, width), ranges.resized_tables(layout, headers)
    own = package.sheets[table.dialect.sheet]
    others = (package.read(part) for part in package.sheets.values() if part != own)
    if len(sheet.formulas) or any(map(_FORMULA.search, others)):
        book = ranges.with_recalculation(book)
    changed = {part: [xml.encode()] for part, xml in (parts | {package.main: book}).items()}
    return package.packed(changed | {own: [head.encode(), body, foot.encode()]})


def _placed(layout: SheetLayout, old: list[str], new: list[str]) -> list[str]:
    """The columns in the sheet's order. Formulas may refer to a column, so it stays where it is if it can."""
    staying = set(old[: len(new)]).intersection(new) - {RECIPE_COLUMN}
    ours = our_columns(replace(layout.table, data=layout.table.data.rename_columns(old)))
    for name in old:
        if name in {*staying, *ours, RECIPE_COLUMN}:
            continue
        if name not in new:
            raise cannot_fill(layout, f"it would lose the column {name!r}", "Keep all the columns")
        gone = next(each for each in old if each not in new)
        raise cannot_fill(layout, f"dropping {gone!r} would move {name!r}", f"Delete the column {gone!r}")
    others = (name for name in new if name not in staying)
    return [old[at] if at < len(old) and old[at] in staying else next(others) for at in range(len(new))]


def _changed_cells(layout: SheetLayout, column: int, table: Table, name: str | None) -> tuple[Ints, pa.Array]:
    """The rows in which the sheet's column differs from the table's column `name`, and their `cell_ends`."""
    old, rows = layout.table.data, layout.table.positions - 1
    blank = pa.table({"": pa.nulls(len(rows), pa.string())})
    before = old.select([column]) if column < old.num_columns else blank
    after = table.data.select([name]) if name else blank
    if before[0].equals(after[0]):
        return rows[:0], pa.nulls(0, pa.large_string())
    texts = (fill_null(as_text(as_plain_text(each)[0]), "") for each in (before, after))
    differs = as_mask(pc.not_equal(*texts))
    cells = after[0].filter(as_arrow(differs))
    return rows[differs], cell_ends(cells, after.field(0), table, {}, layout.sheet.prefix)


def _cells(layout: SheetLayout, rows: Ints, column: int, ends: pa.Array, is_dropped: bool) -> pa.Array:
    """The XML of cells that take the place, and the style, of those in the sheet."""
    sheet = layout.sheet
    found = sheet.find(rows, column)
    if len(formulas := rows[np.isin(found, sheet.formulas)]):
        raise cannot_fill(layout, f"{cell_name(formulas[0], column)} holds a formula", "Clear it")
    ordered = np.sort(rows)
    for left, top, right, bottom in sheet.merged:
        if left <= column <= right and ordered.searchsorted(top) < ordered.searchsorted(bottom, "right"):
            cells = f"{cell_name(top, left)}:{cell_name(bottom, right)}"
            raise cannot_fill(layout, f"the cells {cells} are merged", "Unmerge them")
    styles = np.where(found < 0, 0, sheet.styles[found])
    # Under the format of a date or a code, a number would be read as another value.
    is_number = as_mask(pc.starts_with(ends, ">"))
    styles[is_number & np.isin(styles, list(layout.reader.meanings))] = 0
    style = fill_null(joined_xml(' s="', as_arrow(styles, mask=styles == 0), '"'), "")
    start = f'<{sheet.prefix}c r="{get_column_letter(column + 1)}'
    xml = joined_xml(start, as_arrow(rows + 1), '"', style, fill_null(ends, "/>"))
    return pc.if_else(as_arrow(is_dropped & (styles == 0)), as_arrow("", xml.type), xml)
