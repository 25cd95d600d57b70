"""Rows that people put around a table's data: a row of units under the header, and totals at the foot."""

import re
from collections.abc import Sequence
from contextlib import suppress

from sslcli.tables.header import Row, filled_cells, is_numeric

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計|总计):?")
_GAP = re.compile(r"n/?a|nan|null|none|missing|unknown|[-?.]*|#.+")
_LEAST_ROWS = 4


def holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has only words such as "kg" or "$", each once, and only above columns of numbers."""
    cells = [cell.strip() for cell in row]
    if all(_GAP.fullmatch(cell.casefold()) for cell in cells) or any(is_numeric([cell]) for cell in cells):
        return False
    return all(
        len(column) >= _LEAST_ROWS and is_numeric(column) and cell not in column
        for cell, column in zip(cells, filled_cells(below, len(row)), strict=True)
        if cell
    )


def holds_totals(row: Row, above: Sequence[Row]) -> bool:
    """Whether the row is named as a total, and one of its numbers is at least the sum of those above it."""
    if not _TOTAL.fullmatch(next((cell.strip().casefold() for cell in row if cell.strip()), "")):
        return False
    others = filled_cells([other for other in above if list(other) != list(row)], len(row))
    return any(
        len(column) >= _LEAST_ROWS and _covers(cell, column, mark)
        for cell, column in zip(row, others, strict=True)
        for mark in ".,"
    )


def _covers(total: str, cells: list[str], decimal: str) -> bool:
    with suppress(ValueError):
        first, *parts = (
            float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", ".")) for cell in [total, *cells]
        )
        return first >= 0.999 * sum(parts) > max(0, *parts) and min(parts) >= 0
    return False
