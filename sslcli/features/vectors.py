"""Lists of numbers, stored as lists or written as JSON arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Floats, Ints, chunks
from sslcli.features.cells import GAPS, among, is_string, matches, replace, strings
from sslcli.tables.cells import is_list

_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Lists:
    values: Floats  # float32, all rows end to end
    lengths: Ints  # 0 for a gap

    def matrix(self, width: int) -> Floats:
        """NaN for gaps. Every length must be 0 or `width`."""
        if self.lengths.all():
            return self.values.reshape(-1, width)
        matrix = np.full((len(self.lengths), width), np.nan, np.float32)
        matrix[self.lengths > 0] = self.values.reshape(-1, width)
        return matrix


def number_lists(column: pa.ChunkedArray) -> Lists | None:
    """None unless every cell is a list of numbers or a gap."""
    if not (is_list(column.type) or is_string(column)):
        return None
    values, lengths = [np.zeros(0, np.float32)], [np.zeros(0, np.int64)]
    for rows in chunks(len(column), _CHUNK_ROWS):
        lists = column[rows].combine_chunks() if is_list(column.type) else _split(strings(column[rows]))
        if lists is None:
            return None
        try:
            numbers = _numbers(lists.flatten())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        values.append(np.where(np.isinf(numbers), np.nan, np.clip(numbers, -1e30, 1e30)).astype(np.float32))
        lengths.append(pc.list_value_length(lists).fill_null(0).to_numpy())
    return Lists(np.concatenate(values), np.concatenate(lengths))


def _split(cells: pa.Array) -> pa.Array | None:
    cells = pc.ascii_lower(pc.ascii_trim_whitespace(cells))
    bracketed = pc.and_(pc.starts_with(cells, "["), pc.ends_with(cells, "]")).to_numpy(zero_copy_only=False)
    if not (bracketed | among(cells, GAPS)).all():
        return None
    cells = pc.ascii_trim(cells, "[] \t\r\n")
    cells = pc.if_else(pa.array(bracketed & matches(cells, r"^\S")), cells, None)
    # numpy prints arrays with spaces and no commas.
    if not pc.all(pc.match_substring(cells, ","), min_count=0).as_py():
        cells = replace(cells, r"\s*,\s*|\s+", ",")
    return pc.split_pattern(cells, ",")


def _numbers(items: pa.Array) -> Floats:
    if is_string(items):
        items = pc.ascii_trim_whitespace(items)
        items = pc.if_else(pc.equal(items, "null"), None, items)
    return items.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
