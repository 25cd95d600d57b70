"""Row keys: a letter and a hash of what a row says, however a format or a spreadsheet spells it."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sslcli.arrays import Floats, Ints, chunks
from sslcli.dataset.arrow import as_arrow, as_numpy, fill_null
from sslcli.dataset.cells import as_text, is_number, matches, whole
from sslcli.dataset.columns import fold
from sslcli.dataset.table import Table
from sslcli.resources import parallel_map

Hashes = NDArray[np.uint64]

# Hashing every column of a large table would take longer than labeling it.
_MOST_ORDERING_COLUMNS, _ENOUGH_DISTINCT = 16, 0.99
_CHUNK_ROWS = 1 << 17
# Spreadsheets keep 15 digits, and programs disagree about the last few of those.
_SIGNIFICANT_DIGITS = 12
# Longer runs of digits are identifiers, which a float would round into each other.
_NUMBER = r"^[-+]?(?:0*\d{1,15}|(?:\d+\.\d*|\.\d+)|(?:\d+\.?\d*|\.\d+)[eE][-+]?\d{1,2})$"
_MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::00(?:\.0+)?|(:\d\d)(?:\.0+|(\.\d*[1-9])0*)?)?)?(Z|\+00:?00)?"
)


def row_keys(table: Table, id_column: str | None, columns: list[str], rows: Ints | None = None) -> list[str]:
    """The key of each of `rows` (default: all), from its id, else from its cells in `columns`.

    Rows that say the same have the same key. The order of columns and empty cells play no part.
    """
    if id_column is not None:
        table.require_values(id_column)
        hashes = _id_hashes(table.data[id_column], table.decimal == ",")
        return _spelled(hashes if rows is None else hashes[rows])

    total = np.zeros(table.data.num_rows if rows is None else len(rows), np.uint64)
    for start in range(0, len(columns), 8):
        for hashes in parallel_map(partial(_column_hashes, table, rows=rows), columns[start : start + 8]):
            total += hashes
    return _spelled(total)


def random_order(table: Table, columns: list[str]) -> Ints:
    """The rows in an order that is random, and that stays as it is when rows are sorted, added or removed.

    It comes from a hash of as few of `columns` as tell the rows apart. Equal rows are told apart by count.
    """
    count = table.data.num_rows
    hashes = np.zeros(count, np.uint64)
    for at in np.argsort(_text_hashes(map(fold, columns)))[:_MOST_ORDERING_COLUMNS]:
        hashes += _column_hashes(table, columns[at])
        if np.count_nonzero(np.diff(np.sort(hashes))) + 1 >= _ENOUGH_DISTINCT * count:
            break
    order = np.argsort(hashes, kind="stable")
    earlier_copies = np.arange(count) - np.searchsorted(hashes[order], hashes[order])
    return order[np.argsort(_mix(hashes[order] + _mix(earlier_copies.astype(np.uint64) + np.uint64(1))))]


def _column_hashes(table: Table, column: str, rows: Ints | None = None) -> Hashes:
    cells = table.data[column] if rows is None else table.data[column].take(as_arrow(rows))
    comma = table.decimal == "," and not is_number(cells.type)

    def hashes_of(part: slice) -> Hashes:
        # Each different cell is spelled and hashed once.
        repeatable = whole(cells[part]) if pa.types.is_integer(cells.type) else as_text(cells[part])
        distinct = repeatable.dictionary_encode(null_encoding="encode")
        hashes = _cell_hashes(as_text(distinct.dictionary), comma)
        hashes = np.where(hashes == 0, hashes, _mix(hashes + _text_hashes([fold(column)])))
        return hashes[as_numpy(distinct.indices)]

    return np.concatenate(parallel_map(hashes_of, chunks(len(cells), _CHUNK_ROWS) or [slice(0, 0)]))


def _id_hashes(cells: pa.ChunkedArray, comma: bool) -> Hashes:
    """`007` and `7` are one id, as a spreadsheet makes them, unless the table itself tells them apart."""
    ids = pc.utf8_trim_whitespace(fill_null(as_text(cells), "")).dictionary_encode()
    hashes = _cell_hashes(ids.dictionary, comma and not is_number(cells.type)).copy()
    _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[group] > 1)
    hashes[shared] = _text_hashes(ids.dictionary.take(as_arrow(shared)).to_pylist())
    return hashes[as_numpy(ids.indices)]


def _cell_hashes(text: pa.Array, comma: bool) -> Hashes:
    """A hash of each cell's meaning; 0 for an empty one."""
    text = pc.utf8_trim_whitespace(fill_null(text, ""))
    with_points = pc.replace_substring(text, ",", ".") if comma else text
    numeric = matches(with_points, _NUMBER)
    hashes = np.empty(len(text), np.uint64)
    hashes[numeric] = _number_hashes(as_numpy(with_points.filter(as_arrow(numeric)).cast(pa.float64())))
    words = text.filter(as_arrow(~numeric)).dictionary_encode()
    hashes[~numeric] = _text_hashes(map(_plain, words.dictionary.to_pylist()))[as_numpy(words.indices)]
    return hashes


def _number_hashes(numbers: Floats) -> Hashes:
    values = numbers + 0.0  # no negative zero
    rounded = np.flatnonzero((values != np.rint(values)) & (np.abs(values) > 1e-200))
    scales = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values[rounded]))))
    # The offset moves the point where rounding tips away from the digits that people write.
    values[rounded] = np.floor(values[rounded] * scales + 0.4444) / scales
    return _mix(values.view(np.uint64) + np.uint64(1))


def _plain(text: str) -> str:
    """One spelling for booleans, ISO dates, lists and line breaks."""
    if text.lower() in ("true", "false"):
        return text.lower()
    if moment := _MOMENT.fullmatch(text):
        day, minute, second, fraction, _ = moment.groups("")
        return f"{day} {minute or '00:00'}{second}{fraction}"
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text, parse_int=float), sort_keys=True)
    return normalize("NFC", text.replace("\r\n", "\n"))


def _text_hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() if text else bytes(8) for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _mix(values: Hashes) -> Hashes:
    """The finalizer of SplitMix64: every input bit affects every output bit."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _spelled(hashes: Hashes) -> list[str]:
    # The letter keeps a spreadsheet from reading a key as a number.
    digits = hashes.astype(">u8").tobytes().hex()
    return ["k" + digits[start : start + 16] for start in range(0, len(digits), 16)]
