"""From a table's columns to the XML of cells."""

import re
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils.datetime import to_excel

from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import as_text, decoded, is_number, matches, python_values, spell
from sslcli.dataset.mixed import MIXED, value_of
from sslcli.dataset.table import DELIMITED, Table
from sslcli.formats.xlsx.sheet import joined_xml

Styles: TypeAlias = dict[type | str, int]  # by a value's type, or by a column's letter

_EXACT_DIGITS = 15
_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$"
_UNWRITABLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_LIKE_A_CODE = "x[0-9A-Fa-f]{4}"
# An XML parser would turn a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def cell_ends(column: pa.Array, field: pa.Field, table: Table, styles: Styles, prefix: str = "") -> pa.Array:
    """The XML of each cell from behind its `r` attribute, or null for a blank.

    A cell becomes a number or a date only where that loses nothing. `styles` has the style for each type
    of date, and for text that looks like a formula. A date without a style is written as text.
    """
    cells = decoded(column)
    kind, text = cells.type, as_text(cells)
    numbers = pa.nulls(len(cells), pa.string())
    if pa.types.is_floating(kind):
        numbers = _only(pc.is_finite(cells.cast(pa.float64())), text)
    elif is_number(kind):
        numbers = _exact(text)
    elif field.metadata == MIXED:
        # Smaller numbers are held as 1e-05, so 0.00001 is a text. What is left out here is judged below.
        is_plain = matches(text, _PLAIN_NUMBER) & ~matches(text, r"^-?0\.0000")
        numbers = _exact(_only(as_arrow(is_plain), text))
    elif table.dialect.format in DELIMITED:
        plain = text
        if table.decimal == ",":
            plain = pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
        numbers = _exact(_only(pc.match_substring_regex(plain, _PLAIN_NUMBER), plain))
    number_ends = joined_xml(f"><{prefix}v>", numbers, f"</{prefix}v></{prefix}c>")
    if numbers.null_count == text.null_count:
        return number_ends

    others = _only(numbers.is_null(), text)
    if pa.types.is_timestamp(kind) and kind.tz is None:
        others = cells.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_boolean(kind) or pa.types.is_date(kind) or kind in (pa.time64("us"), pa.duration("us")):
        others = cells
    distinct = others.dictionary_encode()
    if others.type == text.type and field.metadata != MIXED:
        ends = text_ends(distinct.dictionary, styles, prefix)
    else:
        values = python_values(distinct.dictionary)
        values = list(map(_mixed_value, values)) if field.metadata == MIXED else values
        typed = [_typed_end(value, styles, prefix) for value in values]
        texts = [None if end else spell(value) for end, value in zip(typed, values, strict=True)]
        ends = pc.coalesce(
            as_arrow(typed, pa.large_string()), text_ends(as_arrow(texts, pa.string()), styles, prefix)
        )
    return pc.coalesce(number_ends, ends.take(distinct.indices))


def text_ends(texts: pa.Array, styles: Styles, prefix: str = "") -> pa.Array:
    """As `cell_ends`, for cells that are text whatever they look like."""
    texts = _only(pc.not_equal(texts, as_arrow("")), texts)
    quoted = f' s="{styles[str]}"' if str in styles else ""
    mark = pc.if_else(pc.match_substring_regex(texts, "^[-=#+@]"), as_arrow(quoted), as_arrow(""))
    is_spaced = pc.match_substring_regex(texts, r"^[\s\pZ]|[\s\pZ]$|\n")
    space = pc.if_else(is_spaced, as_arrow(' xml:space="preserve"'), as_arrow(""))
    start, end = f' t="inlineStr"><{prefix}is><{prefix}t', f"</{prefix}t></{prefix}is></{prefix}c>"
    return joined_xml(mark, start, space, ">", escaped(texts), end)


def escaped(texts: pa.Array) -> pa.Array:
    """Workbooks spell a character that XML cannot hold by its UTF-16 code, as in _x0007_."""
    if (needs_codes := matches(texts, f"{_UNWRITABLE}|_{_LIKE_A_CODE}")).any():
        pattern, chosen = re.compile(f"{_UNWRITABLE}|_(?={_LIKE_A_CODE})"), as_arrow(needs_codes)
        coded = [
            pattern.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
            for text in texts.filter(chosen).to_pylist()
        ]
        texts = pc.replace_with_mask(texts, chosen, as_arrow(coded, texts.type))
    for character, entity in _ENTITIES.items():
        texts = pc.replace_substring(texts, character, entity)
    return texts


def _typed_end(value: Any, styles: Styles, prefix: str) -> str | None:
    """None for a value that is written as text."""
    mark = ""
    if isinstance(value, bool):
        mark, value = ' t="b"', int(value)
    elif type(value) in styles and not isinstance(value, str) and _fits_calendar(value):
        mark, value = f' s="{styles[type(value)]}"', to_excel(value)
    return f"{mark}><{prefix}v>{value}</{prefix}v></{prefix}c>" if isinstance(value, int | float) else None


def _fits_calendar(value: Any) -> bool:
    """A sheet's calendar starts in 1900, and the last moments of 9999 would be rounded past its end."""
    year = getattr(value, "year", 1900)
    return year >= 1900 and (year < 9999 or not str(value).startswith("9999-12-31 23:59:59."))


def _mixed_value(cell: str) -> Any:
    value = value_of(cell)
    is_unfit = isinstance(value, list | dict) or (type(value) is int and abs(value) >= 10**_EXACT_DIGITS)
    return cell if is_unfit else value


def _exact(numbers: pa.Array) -> pa.Array:
    """Null for those that a spreadsheet would round."""
    if (pc.max(pc.binary_length(numbers)).as_py() or 0) <= _EXACT_DIGITS:
        return numbers
    digits = pc.ascii_ltrim(pc.replace_substring(numbers, ".", ""), "-0")
    is_short = pc.less_equal(pc.binary_length(digits), as_arrow(_EXACT_DIGITS))
    # A sheet holds floats, and so a float that was printed in full. But 1512085950.000216 may be an id.
    floats = _only(pc.invert(is_short), numbers).cast(pa.float64())
    is_float = pc.and_(pc.less(pc.abs(floats), as_arrow(1e6)), pc.equal(floats.cast(pa.string()), numbers))
    return _only(pc.or_kleene(is_short, is_float), numbers)


def _only(is_kept: pa.Array, texts: pa.Array) -> pa.Array:
    return pc.if_else(is_kept, texts, as_arrow(None))
