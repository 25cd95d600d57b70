"""From a sheet's cells to values."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from sslcli.arrays import Ints, Mask
from sslcli.dataset.arrow import as_arrow, as_numpy
from sslcli.dataset.cells import as_mask, cells_of, field_of, table_of_values
from sslcli.formats.xlsx.package import Package
from sslcli.formats.xlsx.sheet import Sheet

# The built-in date and time formats of East Asian and Thai editions, which openpyxl does not list.
_LOCAL_DATES = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd")
_PADDED = re.compile(r'(?=.*0.*0)(0|[- ()]|\\.|"[^"]*")*0')  # as in 00000 or 000\-0000


class Values:
    """The value of each of a sheet's cells. Cell -1 stands for a place that has none."""

    def __init__(self, count: int) -> None:
        # Plain numbers fill most large sheets, and never become Python objects.
        self.numbers = np.full(count + 1, np.nan)
        self.is_whole = np.zeros(count + 1, bool)  # whether it is spelled as an integer
        self._others: list[Any] = [None, ""]
        self._codes = np.zeros(count + 1, np.int32)  # into `_others`

    def assign(self, cells: Ints, distinct: list[Any], codes: Ints | int) -> None:
        """Give each of `cells` the value that its code picks from `distinct`."""
        is_blank, is_empty = (np.array([each == what for each in distinct], bool) for what in (None, ""))
        targets = np.select([is_blank, is_empty], [0, 1], len(self._others) + np.arange(len(distinct)))
        self._codes[cells], self.numbers[cells] = targets[codes], np.nan
        self._others += distinct

    def is_missing(self) -> Mask:
        """Which cells have no value, not even an empty text."""
        return (self._codes == 0) & np.isnan(self.numbers)

    def is_filled(self) -> Mask:
        return (self._codes > 1) | ~np.isnan(self.numbers)

    def is_visible(self) -> Mask:
        """Which cells show more than spaces."""
        shows = [bool(each.strip()) if isinstance(each, str) else each is not None for each in self._others]
        return np.array(shows)[self._codes] | ~np.isnan(self.numbers)

    def at(self, cells: Ints) -> list[Any]:
        values = np.array([self._others[code] for code in self._codes[cells].tolist()], object)
        numbers = self.numbers[cells]
        is_number = ~np.isnan(numbers)
        is_whole = is_number & self.is_whole[cells]
        values[is_number], values[is_whole] = numbers[is_number], numbers[is_whole].astype(np.int64)
        return values.tolist()

    def column(self, name: str, cells: Ints) -> pa.Table:
        """As `table_of_values` would type these cells."""
        numbers, is_whole = self.numbers[cells], self.is_whole[cells]
        is_number = ~np.isnan(numbers)
        _, firsts, codes = np.unique(self._codes[cells[~is_number]], return_index=True, return_inverse=True)
        others = self.at(cells[~is_number][firsts])
        kinds = set(map(type, others)) - {type(None)}
        if not is_number.any():
            # `table_of_values` loads pandas, which takes longer than reading a small workbook.
            is_text = kinds <= {str}
            distinct = (
                pa.table({name: as_arrow(others, pa.string())})
                if is_text
                else table_of_values([name], [others])
            )
            return distinct.take(as_arrow(codes))
        if not kinds:
            kind = np.int64 if is_whole[is_number].all() else np.float64
            return pa.table({name: as_arrow(np.where(is_number, numbers, 0).astype(kind), mask=~is_number)})
        if kinds <= {int, float}:
            return table_of_values([name], [self.at(cells)])
        # Numbers among other values. Arrow spells most of them as Python does, and much faster.
        field, size = field_of(name, None), np.abs(numbers)
        is_alike = (size < 1e10) & (is_whole | ((size >= 1e-4) & (numbers != np.round(numbers))))
        spelled = as_arrow(numbers).cast(pa.string())
        for chosen, texts in [
            (is_number & ~is_alike, cells_of(self.at(cells[is_number & ~is_alike]), field)),
            (~is_number, cells_of(others, field).take(as_arrow(codes))),
        ]:
            spelled = pc.replace_with_mask(spelled, as_arrow(chosen), texts)
        return pa.table([spelled], pa.schema([field]))


class CellReader:
    """Gives cells their values, by the strings and number formats that a workbook's sheets share."""

    def __init__(self, package: Package) -> None:
        self.package = package
        settings = package.book.iterfind("{*}workbookPr")
        is_1904 = any(each.get("date1904") in ("1", "true") for each in settings)
        self.epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        # What a number stands for, in each style where that is not the number itself.
        self.meanings: dict[int, Callable[[Any], Any]] = {}
        for styles in map(package.tree, package.related(package.main, "styles")):
            codes = BUILTIN_FORMATS | _LOCAL_DATES
            for each in styles.iterfind("{*}numFmts/{*}numFmt"):
                codes[int(each.attrib["numFmtId"])] = each.get("formatCode", "")
            for style, each in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                code = codes.get(int(each.get("numFmtId", 0)), "")
                if is_date_format(code):
                    self.meanings[style] = partial(self._moment, is_timedelta_format(code))
                elif zeros := _PADDED.fullmatch(re.sub(r"\[[^]]*]", "", code.split(";")[0])):
                    self.meanings[style] = partial(_padded, re.findall(r'"[^"]*"|\\?.', zeros[0]))

    @cached_property
    def _strings(self) -> list[str]:
        parts = map(self.package.tree, self.package.related(self.package.main, "sharedStrings"))
        return [_text(item) for part in parts for item in part.iterfind("{*}si")]

    def values(self, sheet: Sheet) -> Values:
        """A formula gives the value that was saved with it."""
        values, types = Values(len(sheet.rows)), as_numpy(sheet.types.indices)
        for code, kind in enumerate(sheet.types.dictionary.to_pylist()):
            cells: Ints = np.flatnonzero(types == code)
            if kind in ("", "n"):
                self._read_numbers(sheet, cells, values)
            elif kind == "s":
                cells, texts = sheet.saved(cells)
                used = texts.cast(pa.int64()).dictionary_encode()
                strings = [self._strings[at] for at in used.dictionary.to_pylist()]
                values.assign(cells, strings, as_numpy(used.indices))
            else:
                contents, codes = sheet.contents(cells)
                values.assign(cells, [_value(content, kind) for content in contents], codes)
        return values

    def _read_numbers(self, sheet: Sheet, cells: Ints, values: Values) -> None:
        cells, texts = sheet.saved(cells)
        values.numbers[cells] = numbers = as_numpy(texts.cast(pa.float64())) + 0.0  # a sheet has no -0
        values.is_whole[cells] = is_whole = as_mask(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")))
        # A float would round these.
        is_long = is_whole & (np.abs(numbers) >= 2**53)
        exact = zip(
            sheet.styles[cells[is_long]], map(int, texts.filter(as_arrow(is_long)).to_pylist()), strict=True
        )
        meant = [self.meanings.get(style, int)(number) for style, number in exact]
        values.assign(cells[is_long], meant, np.arange(len(meant)))

        cells = cells[np.isin(sheet.styles[cells], list(self.meanings))]
        cells = cells[np.isfinite(values.numbers[cells])]
        # One complex number pairs a cell's style with its value.
        pairs = sheet.styles[cells] + 1j * values.numbers[cells]
        _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
        distinct = zip(sheet.styles[cells[firsts]].tolist(), values.at(cells[firsts]), strict=True)
        values.assign(cells, [self.meanings[style](number) for style, number in distinct], codes)

    def unsaved(self, sheet: Sheet, values: Values) -> Ints:
        """Which cells hold a formula that no spreadsheet has calculated."""
        # XlsxWriter, known by these settings, saves 0 for every formula.
        settings = [each.attrib for each in self.package.book.iterfind("{*}calcPr")]
        if settings == [{"calcId": "124519", "fullCalcOnLoad": "1"}]:
            cells, texts = sheet.saved(sheet.formulas)
            if len(cells) == len(sheet.formulas) and texts.unique().to_pylist() == ["0"]:
                return cells
        return sheet.formulas[values.is_missing()[sheet.formulas]]

    def _moment(self, is_duration: bool, number: float) -> Any:
        with suppress(OverflowError, ValueError):
            return from_excel(number, self.epoch, is_duration)
        return number


def _padded(code: list[str], number: float) -> Any:
    """A code such as 02134, as the sheet shows it."""
    if number < 0 or number % 1:
        return number
    count = code.count("0")
    digits = f"{int(number):0{count}}"
    places = iter([digits[: 1 - count or None], *digits[len(digits) + 1 - count :]])
    return "".join(next(places) if mark == "0" else mark.strip('"').removeprefix("\\") for mark in code)


def _value(cell: Element, kind: str) -> Any:
    text = None
    for child in cell:
        if child.tag.endswith("}is"):
            return _text(child)
        if child.tag.endswith("}v"):
            text = child.text or ""
    if not text:
        return text if kind == "str" else None
    if kind == "b":
        return text.strip() in ("1", "true")
    return from_ISO8601(text) if kind == "d" else unescaped(text)


def _text(item: Element) -> str:
    """A string's runs, without its phonetic guides."""
    text = ""
    for part in item:
        if part.tag.endswith("}t"):
            text += unescaped(part.text or "")
        elif part.tag.endswith("}r"):
            text += _text(part)
    return text


def unescaped(text: str) -> str:
    """Workbooks spell a character that XML cannot hold by its UTF-16 code, as in _x000D_."""
    if "_x" not in text:
        return text
    text = re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
