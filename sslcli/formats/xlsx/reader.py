"""Reading workbooks."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
from openpyxl.utils import range_boundaries

from sslcli.arrays import Ints
from sslcli.dataset.cells import spell
from sslcli.dataset.columns import fold, listing
from sslcli.dataset.recipe import RECIPE_COLUMN
from sslcli.dataset.table import Dialect, Origin, Table, not_calculated
from sslcli.errors import SslError
from sslcli.formats import header
from sslcli.formats.foreign import refuse_foreign_zip
from sslcli.formats.margins import UNCALCULATED, find_layout, holds_totals, skipped_rows
from sslcli.formats.xlsx.cell_values import CellReader, Values
from sslcli.formats.xlsx.package import Package
from sslcli.formats.xlsx.sheet import Sheet, cell_name
from sslcli.options import ReadOptions
from sslcli.resources import require_memory

# A workbook that is written from another has this, and the other's digest, as its zip comment.
SOURCE_MARK = b"sslcli source "
_TABLE_ROWS = 20  # a sheet with so many rows of several cells holds a table, and not just notes
_BAD_ARCHIVE = (BadZipFile, zlib.error, EOFError, RuntimeError)
_BAD_XML = (LookupError, StopIteration, SyntaxError, ValueError)


@dataclass(frozen=True)
class SheetLayout:
    """A table and where it lies in its workbook. Its columns are the sheet's, from the first on."""

    table: Table
    reader: CellReader
    sheet: Sheet
    header_row: int


def read_xlsx(blocks: Iterable[bytes], name: str, options: ReadOptions, _: int | None) -> Iterator[Table]:
    refuse_foreign_zip(content := b"".join(blocks), name)
    yield read_layout(content, name, options).table


def read_layout(content: bytes, name: str, options: ReadOptions) -> SheetLayout:
    try:
        reader = CellReader(package := Package(content))
        title, name, notes = _choose_sheet(reader, name, options)
        sheet = Sheet(package.read(package.sheets[title]))
        values = reader.values(sheet)
        totals, merged = _totals_rows(package, title), sheet.merged
    except _BAD_ARCHIVE + _BAD_XML as error:
        raise SslError(f"{name} is not a whole .xlsx workbook. Save it again, as .xlsx or CSV.") from error
    unsaved = reader.unsaved(sheet, values)
    values.assign(unsaved, [UNCALCULATED], 0)
    grid, shown = _grid(sheet, values, name)
    width = grid.shape[1]

    sample = _spelled(values, grid[: header.SAMPLE_ROWS])
    if len(unsaved) and all(cell in ("", UNCALCULATED) for row in sample for cell in row):
        raise not_calculated(name, _name_of(sheet, unsaved[0]))
    start, data_start, names, counts = find_layout(sample, name, options.no_header)
    kept = np.arange(data_start, len(grid)) if width == 1 else shown[shown >= data_start]
    counts["empty row"] += len(grid) - data_start - len(kept)
    if len(kept) and (
        kept[-1] in totals or holds_totals(_spelled(values, grid[kept[-1:]])[0], sample[kept[0] :])
    ):
        kept, counts["row of totals"] = kept[:-1], 1

    if len(in_header := unsaved[sheet.rows[unsaved] == start]) and not options.no_header:
        raise not_calculated(name, _name_of(sheet, in_header[0]))
    in_table, tidy = unsaved[np.isin(sheet.rows[unsaved], kept)], header.tidy_names(names, name)[0]
    firsts = in_table[np.unique(sheet.columns[in_table], return_index=True)[1]]
    uncalculated = {tidy[sheet.columns[cell]]: _name_of(sheet, cell) for cell in firsts}
    if uncalculated:
        notes += (f"The formulas in {listing(uncalculated)} have no saved values, and are read as empty.",)
    grid[sheet.rows[unsaved], sheet.columns[unsaved]] = -1
    for left, top, _, bottom in merged:
        if data_start <= top < len(grid) and left < width:
            grid[top : bottom + 1, left] = grid[top, left]

    columns = [values.column(each, grid[kept, at]) for at, each in enumerate(names)]
    data = pa.table([each[0] for each in columns], pa.schema(each.field(0) for each in columns))
    notes += tuple(f"Skipped {what}." for what in skipped_rows(counts))
    mark, _, digest = package.archive.comment.partition(SOURCE_MARK)
    # Nothing counts as left out, as filling a workbook in place keeps all that is not the table.
    origin = Origin(positions=kept + 1, digest="" if mark else digest.decode("latin-1"))
    origin = replace(origin, uncalculated=uncalculated)
    table = Table(data, name, notes=notes, dialect=Dialect("xlsx", sheet=title), origin=origin)
    return SheetLayout(table, reader, sheet, start)


def _choose_sheet(reader: CellReader, name: str, options: ReadOptions) -> tuple[str, str, tuple[str, ...]]:
    """The sheet's title, what messages should call the table, and notes on the choice."""
    package = reader.package
    if options.sheet is not None:
        for title in (options.sheet, *package.sheets):
            if title in package.sheets and fold(title) == fold(options.sheet):
                return title, name, ()
        raise SslError(f"--sheet: {name} has no sheet {options.sheet!r}, only {listing(package.sheets)}.")
    sizes, labeled, legends = {}, [], []
    for title in package.visible if len(package.visible) > 1 else ():
        sheet = Sheet(package.read(package.sheets[title]), header.SAMPLE_ROWS)
        grid, shown = _grid(sheet, values := reader.values(sheet), name)
        if rows := _spelled(values, grid[shown]):
            sizes[title] = (min(_TABLE_ROWS, sum(any(row[1:]) for row in rows)), len(rows))
            start = header.find_header(rows)
            names, wanted = list(map(fold, rows[start])), list(map(fold, options.label or ["label"]))
            # A recipe or a batch's key shows the table, whatever its label column is called.
            is_ours = not {RECIPE_COLUMN, "ssl_key"}.isdisjoint(names)
            if (is_ours and not options.label) or set(names) >= set(wanted):
                labeled.append(title)
                if not is_ours and _names_each_once(
                    [row[names.index(wanted[0])] for row in rows[start + 1 :]]
                ):
                    legends.append(title)
    # A legend of the classes has the label column too. It yields to a longer sheet that holds a table.
    longest = max(sizes.values(), default=(0, 0))
    if longest[0] == _TABLE_ROWS or len(legends) < len(labeled):
        labeled = [title for title in labeled if title not in legends or sizes[title] == longest]
    among = labeled or list(sizes) or package.visible
    among = [title for title in among if title not in legends] or among
    full = [title for title in among if sizes.get(title, (0,))[0] == _TABLE_ROWS]
    title = full[0] if full else max(among, key=lambda title: sizes.get(title, (0, 0)))
    notes = tuple(f"Skipped the sheet {other!r}." for other in package.visible if other != title)
    if len(labeled) > 1:
        notes += (
            f"The sheets {listing(labeled)} have the label column. Read {title!r}; --sheet names another.",
        )
    elif len(sizes) > 1 and (not labeled or sizes[title] < longest):
        others = listing(each for each in sizes if each != title)
        name = f"{name} (sheet {title!r}; --sheet can name {others})"
    return title, name, notes


def _names_each_once(cells: list[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _grid(sheet: Sheet, values: Values, name: str) -> tuple[Ints, Ints]:
    """The filled cell in each row and column, or -1; and the rows that show anything.

    The empty columns at the right and the empty rows at the foot are left out.
    """
    filled = np.flatnonzero(values.is_filled())
    rows, columns = sheet.rows[filled], sheet.columns[filled]
    shape = (int(rows.max(initial=-1)) + 1, int(columns.max(initial=-1)) + 1)
    require_memory(24 * shape[0] * shape[1], f"Reading {name}", "Clear the cells outside its table.")
    grid = np.full(shape, -1)
    grid[rows, columns] = filled
    shown = np.flatnonzero(values.is_visible()[grid].any(axis=1))
    return grid[: shown.max(initial=-1) + 1], shown


def _totals_rows(package: Package, title: str) -> set[int]:
    """The rows that the sheet's Tables declare to be totals."""
    tables = map(package.tree, package.related(package.sheets[title], "table"))
    return {
        range_boundaries(each.attrib["ref"])[3] - 1 for each in tables if each.get("totalsRowCount") == "1"
    }


def _name_of(sheet: Sheet, cell: int) -> str:
    return cell_name(sheet.rows[cell], sheet.columns[cell])


def _spelled(values: Values, rows: Ints) -> list[list[str]]:
    return [[spell(value) or "" for value in values.at(row)] for row in rows]
