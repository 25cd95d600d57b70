"""Rows around a table's data: titles, a survey's further headers, a row of units, and totals at the foot."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sslcli.errors import SslError
from sslcli.formats import header
from sslcli.formats.header import RESPONDENT, Row, filled_cells, is_numeric
from sslcli.wording import counted

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計|总计):?")
_GAP = re.compile(r"n/?a|nan|null|none|missing|unknown|[-?.]*|#.+")
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']\s*:""")
UNCALCULATED = "="  # stands for a formula that has no saved value
_LEAST_ROWS = 4  # of numbers, before a row counts as their units or their total


class Layout(NamedTuple):
    """Where the table lies among a file's first rows."""

    header: int
    first_row: int
    names: list[str]
    skipped: Counter[str]  # the other rows above `first_row`, by kind


def find_layout(rows: Sequence[Row], name: str, no_header: bool) -> Layout:
    filled = [position for position, row in enumerate(rows) if not header.is_empty(row)]
    if not filled:
        raise SslError(f"{name} has no rows. Check the step that wrote it.")
    header.check_width(max(map(len, rows)), name)
    if no_header:
        names = [f"column_{number + 1}" for number in range(len(rows[filled[0]]))]
        return Layout(filled[0], filled[0], names, Counter(["empty row"] * filled[0]))
    start = header.find_header(rows)
    if header.looks_like_data(rows[start], rows[start + 1 :]):
        shown = ", ".join(rows[start][:4])[:60]
        raise SslError(
            f"{name} seems to have no header: its first row ({shown!r}...) looks like data. "
            "Pass --no-header, or add a row of column names."
        )
    below = [position for position in filled if position > start]
    further = _survey_headers(rows[start], [rows[position] for position in below]) if below else 0
    first_row = [start, *below][further] + 1
    skipped = Counter(
        "empty row" if position not in filled else "title row" if position < start else "survey header row"
        for position in range(first_row)
        if position != start
    )
    if rows[first_row:] and _holds_units(rows[first_row], rows[first_row + 1 :]):
        first_row, skipped["row of units"] = first_row + 1, 1
    return Layout(start, first_row, list(rows[start]), skipped)


def skipped_rows(counts: Counter[str]) -> tuple[str, ...]:
    """Such as "2 title rows", for each kind of row that is no row of the table."""
    return tuple(counted(count, kind) for kind, count in counts.items() if count > 0)


def _survey_headers(names: Row, below: Sequence[Row]) -> int:
    """How many of the rows under the header describe a survey's questions."""
    # Qualtrics adds the questions' text, and then their ids.
    for count, row in enumerate(below[:2], 1):
        if sum(_IMPORT_ID.match(cell) is not None for cell in row) > 1:
            return count
    row = below[0]
    if (names[0], row[0]) == ("V1", "ResponseID") or _holds_questions(names, row, below[1:]):
        return 1
    # SurveyMonkey adds each question's kind or options, and nothing under the respondent's details.
    is_named = RESPONDENT.fullmatch(names[0]) and len(below) > 1 and all(each[0] for each in below[1:])
    return int(not row[0] and bool(is_named or "Open-Ended Response" in row))


def _holds_questions(names: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has no number, and phrases that describe their columns and do not belong in them."""
    if any(is_numeric([cell]) for cell in row):
        return False
    misfits = set()
    for name, cell, column in zip(names, map(str.strip, row), filled_cells(below, len(row)), strict=False):
        if " " not in cell or cell in column or cell == name.strip():
            continue
        if cell.replace(" ", "").casefold() == name.strip().replace("_", "").casefold():
            return True  # "Start Date" under "StartDate"
        is_question = "?" in cell and not any("?" in other for other in column)
        if len(column) >= _LEAST_ROWS and (is_question or is_numeric(column)):
            misfits.add(cell)
    return len(misfits) > 1


def is_gap(cell: str) -> bool:
    return _GAP.fullmatch(cell.strip().casefold()) is not None


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has only words such as "kg" or "$", each once, and only above columns of numbers."""
    cells = [cell.strip() for cell in row]
    if all(map(is_gap, cells)) or any(is_numeric([cell]) for cell in cells):
        return False
    return all(
        len(column) >= _LEAST_ROWS and is_numeric(column) and cell not in column
        for cell, column in zip(cells, filled_cells(below, len(row)), strict=True)
        if cell
    )


def holds_totals(row: Row, above: Sequence[Row]) -> bool:
    """Whether the row is named as a total, and one of its numbers is the sum of those above it."""
    if not _TOTAL.fullmatch(next((cell.strip().casefold() for cell in row if cell.strip()), "")):
        return False
    if UNCALCULATED in row:
        return True
    others = filled_cells([other for other in above if list(other) != list(row)], len(row))
    return any(
        len(column) >= _LEAST_ROWS and _covers(cell, column, mark)
        for cell, column in zip(row, others, strict=True)
        for mark in ".,"
    )


def _covers(total: str, cells: list[str], decimal: str) -> bool:
    digits = (re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", ".") for cell in [total, *cells])
    with suppress(ValueError):
        first, *parts = map(float, digits)
        if min(parts) < 0:
            return first not in (0, *parts) and math.isclose(first, sum(parts), rel_tol=1e-4)
        # `cells` may be only the first of a long column.
        return first >= 0.999 * sum(parts) > max(parts)
    return False
