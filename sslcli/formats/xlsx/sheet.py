"""A sheet's XML cut into cells, so that some can change and the rest stay.

An XML parser takes microseconds a cell. So the tags are found with array operations, and a parser sees only
what has text in it.
"""

import re
from collections.abc import Callable
from functools import cached_property, partial
from itertools import islice
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from sslcli.arrays import Ints, Mask
from sslcli.dataset.arrow import as_arrow, as_numpy, fill_null
from sslcli.dataset.cells import joined, text_bytes

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
# A row's start tag sorts before its cells, and its end tag after them.
_ROW_START, _ROW_END = -1, MAX_COLUMNS
_ROW_STEP = MAX_COLUMNS + 2
_ATTRIBUTES = r"""^<[\w:]+(?:\s|r\s*=\s*["'](?P<r>[A-Z]*)\d+["']|s\s*=\s*["'](?P<s>\d*)["']
|t\s*=\s*["'](?P<t>\w*)["']|[^rst\s/>][^=]*=\s*["'][^"']*["'])*/?>""".replace("\n", "")
_ENDS_NAME = np.isin(np.arange(256), list(b" \t\r\n/>"))

joined_xml = partial(joined, kind=pa.large_string())


class Sheet:
    """A sheet's cells, as arrays in the order of its XML. Rows and columns count from 0."""

    def __init__(self, xml: bytes, most_rows: int | None = None) -> None:
        found = re.search(rb"<([\w.-]+:|)sheetData(?:\s[^>]*?)?(/?)>", xml)
        if found is None:
            raise ValueError("no sheetData")
        self.prefix = prefix = found[1].decode()
        start = found.end()
        stop = start if found[2] else xml.rindex(f"</{prefix}sheetData".encode())
        self.head = f"{xml[: found.start(2)].decode()}>"
        self.foot = f"</{prefix}sheetData>" * len(found[2]) + xml[stop:].decode()
        if most_rows:
            row_tags = re.compile(rb"<%brow[\s/>]" % re.escape(found[1])).finditer(xml, start, stop)
            stop = next((tag.start() for tag in islice(row_tags, most_rows, None)), stop)

        self._xml = pa.py_buffer(xml)
        self._cut(np.array([start, stop])).validate(full=True)
        # Where each tag starts, and the last one ends. Other arrays give a tag by its place in this one.
        data = np.frombuffer(xml, np.uint8)
        self._tags = np.append(start + np.flatnonzero(data[start:stop] == ord("<")), stop)
        names = [f"{prefix}row", f"/{prefix}row", f"{prefix}c", f"{prefix}v", f"{prefix}f"]
        opens, closes, cells, values, formulas = _named(data, self._tags[:-1], names)
        # Each piece runs from the tag of a cell or a row to the next such tag.
        self._pieces = np.sort(np.concatenate([opens, cells, closes, [len(self._tags) - 1]]), kind="stable")
        self._opens, self._cells = self._pieces.searchsorted(opens), self._pieces.searchsorted(cells)
        self.formulas: Ints = _holders(cells, formulas)  # which cells have one
        self._values = np.full(len(cells), -1)  # each cell's `v` tag
        self._values[_holders(cells, values)] = values

        numbers = pc.extract_regex(self._tag_texts(opens), r"""^[^>]*\sr\s*=\s*["'](?P<r>\d+)""")
        row_numbers = _counted(_decoded(numbers.flatten()[0], int), np.arange(len(opens)) == 0)
        self._piece_rows = row_numbers[opens.searchsorted(self._pieces[:-1], "right") - 1]
        self.rows: Ints = self._piece_rows[self._cells]

        distinct = _without_rows(self._tag_texts(cells), len(f'<{prefix}c r="')).dictionary_encode()
        attributes = pc.extract_regex(distinct.dictionary, _ATTRIBUTES)
        if attributes.null_count:
            raise ValueError("a malformed cell")
        (letters, styles, types), codes = attributes.flatten(), as_numpy(distinct.indices)
        is_first = np.diff(self.rows, prepend=-1) != 0
        self.columns: Ints = _counted(_decoded(letters, column_index_from_string)[codes], is_first)
        self.styles: Ints = _decoded(styles, int)[codes]
        self.types: pa.DictionaryArray = types.dictionary_encode().take(distinct.indices)

    def saved(self, cells: Ints) -> tuple[Ints, pa.Array]:
        """Those of `cells` that have a saved value, and its text, which must need no unescaping."""
        cells = cells[self._values[cells] >= 0]
        tags = self._values[cells]
        starts = self._tags[tags] + as_numpy(pc.find_substring(self._tag_texts(tags), ">")) + 1
        texts = pc.ascii_trim_whitespace(self._between(starts, self._tags[tags + 1]))
        is_filled = as_numpy(pc.binary_length(texts)) > 0
        return cells[is_filled], texts.filter(as_arrow(is_filled))

    def contents(self, cells: Ints) -> tuple[list[ElementTree.Element], Ints]:
        """The different contents of `cells`, each in a bare `c` element, and which one each cell has."""
        pieces = self._cells[cells]
        bodies = self._between(self._tags[self._pieces[pieces] + 1], self._tags[self._pieces[pieces + 1]])
        distinct, start, end = bodies.dictionary_encode(), f"<{self.prefix}c>", f"</{self.prefix}c>"
        xml = "".join(start + (body or end) for body in distinct.dictionary.to_pylist())
        return self._parsed(xml).findall("{*}sheetData/{*}c"), as_numpy(distinct.indices)

    @cached_property
    def merged(self) -> list[tuple[int, ...]]:
        """The first column, first row, last column and last row of each merged range."""
        ranges = (range_boundaries(each.attrib["ref"]) for each in self._parsed().iterfind("*/{*}mergeCell"))
        return [tuple(edge - 1 for edge in edges) for edges in ranges if None not in edges]

    def find(self, rows: Ints, column: int) -> Ints:
        """The cell in each of these rows of the column, or -1."""
        cells = np.flatnonzero(self.columns == column)
        return np.append(cells, -1)[_positions(rows, self.rows[cells])]

    def rows_with(self, rows: Ints, columns: Ints, cells: pa.Array) -> pa.Buffer:
        """The XML of all rows, with the XML of `cells` at the given places."""
        old = self._cut(self._tags[self._pieces])
        old_columns = np.full(len(old), _ROW_END)
        old_columns[self._opens], old_columns[self._cells] = _ROW_START, self.columns
        touched = np.unique(rows)
        found = _positions(touched, self._piece_rows[self._opens])
        starts = pc.coalesce(
            old.take(as_arrow(self._opens)).take(as_arrow(found, mask=found < 0)),
            joined_xml(f'<{self.prefix}row r="', as_arrow(touched + 1), '">'),
        )
        # `spans` is an optional hint at the columns that a row uses.
        starts = pc.replace_substring_regex(starts, r"""\sspans=["'][^"']*["']|/(>)""", r"\1")
        ends = pa.repeat(as_arrow(f"</{self.prefix}row>", pa.large_string()), len(touched))
        edges = (touched * _ROW_STEP + edge for edge in (_ROW_START, _ROW_END))
        places = [rows * _ROW_STEP + columns, *edges, self._piece_rows * _ROW_STEP + old_columns]
        # Of two pieces for one place, the new one comes first.
        chosen = np.unique(np.concatenate(places), return_index=True)[1]
        return text_bytes(pa.concat_arrays([cells, starts, ends, old]).take(as_arrow(chosen)))

    def _parsed(self, xml: str = "") -> ElementTree.Element:
        """The sheet with `xml` in place of its rows."""
        return ElementTree.fromstring(self.head + xml + self.foot)

    def _cut(self, offsets: Ints) -> pa.Array:
        """The XML from each offset to the next, without a copy."""
        return pa.LargeStringArray.from_buffers(max(0, len(offsets) - 1), pa.py_buffer(offsets), self._xml)

    def _between(self, starts: Ints, stops: Ints) -> pa.Array:
        offsets = np.column_stack([starts, stops]).ravel()
        return self._cut(offsets).take(as_arrow(np.arange(0, len(offsets), 2)))

    def _tag_texts(self, tags: Ints) -> pa.Array:
        """These tags, each with the text up to the next tag."""
        return self._cut(self._tags).take(as_arrow(tags))


def cell_name(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"


def _named(data: NDArray[np.uint8], tags: Ints, names: list[str]) -> list[Ints]:
    """For each name, which of the tags that start at these offsets have it."""
    initials, second = data[1:][tags], data[2:][tags]
    found: list[Ints] = []
    for name in map(str.encode, names):
        chosen = np.flatnonzero((initials == name[0]) & (second == name[1] if name[1:] else True))
        for offset, byte in enumerate(name[2:], 3):
            chosen = chosen[data[offset:][tags[chosen]] == byte]
        found.append(chosen[_ENDS_NAME[data[len(name) + 1 :][tags[chosen]]]])
    return found


def _holders(cells: Ints, tags: Ints) -> Ints:
    """The cell that each of these tags lies in."""
    holders = cells.searchsorted(tags) - 1
    if (np.diff(holders, prepend=-1) < 1).any():
        raise ValueError("a value or formula with no cell of its own")
    return holders


def _without_rows(tags: pa.Array, skipped: int) -> pa.Array:
    """Cells' tags with the `B12` at offset `skipped` made `B00`, which leaves few different ones."""
    offsets = np.frombuffer(tags.buffers()[1], np.int64, len(tags) + 1)
    data = np.append(text_bytes(tags), np.zeros(1, np.int8)).view(np.uint8)
    at = (offsets[:-1] + skipped)[np.diff(offsets) > skipped]
    at = at[data[at] - ord("A") < 26]
    for _ in range(len("XFD1048576") - 1):
        at += 1
        byte = data[at]
        is_digit = byte - ord("0") < 10
        data[at] = np.where(is_digit, ord("0"), byte)
        at = at[is_digit | (byte - ord("A") < 26)]
    return pa.LargeStringArray.from_buffers(len(tags), pa.py_buffer(offsets), pa.py_buffer(data))


def _positions(wanted: Ints, known: Ints) -> Ints:
    return as_numpy(fill_null(pc.index_in(as_arrow(wanted), as_arrow(known)), -1))


def _decoded(texts: pa.Array, number: Callable[[str], int]) -> Ints:
    coded = fill_null(texts, "").dictionary_encode()
    numbers = [number(text) if text else 0 for text in coded.dictionary.to_pylist()]
    return np.array(numbers, np.int64)[as_numpy(coded.indices)]


def _counted(numbers: Ints, is_first: Mask) -> Ints:
    """Positions from 0. A row or cell that states no number (0) follows the one before it."""
    order = np.arange(len(numbers))
    anchors = np.maximum.accumulate(np.where(is_first | (numbers > 0), order, 0))
    return np.maximum(numbers[anchors], 1) - 1 + order - anchors
