"""Every row's nearest so far, kept so that one sort of plain integers updates the lists of many rows."""

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.numerics.neighbors.shortlist import SHUFFLE

_ROW_SHIFT = 48


class PackedLists:
    """A key holds, from the top, a row's place in its task, a squared distance, and the other row.

    Past 131,072 rows the distance loses a bit of its 24 for each doubling. Each row scrambles the others'
    numbers in its own way, so that ties make no hubs.
    """

    def __init__(self, names: Ints, k: int, task_rows: int, rng: np.random.Generator) -> None:
        """`names` has the number by which the others list each row. A task has at most 32,768 rows."""
        self._bits = len(names).bit_length()
        self._mask, self._dropped = (1 << self._bits) - 1, max(0, 31 + self._bits - _ROW_SHIFT)
        self._heads = np.arange(len(names)) % task_rows << _ROW_SHIFT
        self._heads |= rng.integers(self._mask + 1, size=len(names))
        self._names = names.astype(np.int64) * SHUFFLE & self._mask
        self._keys = np.empty((len(names), k), np.int64)

    def pack(self, rows: Ints, others: Ints, squared: Floats) -> Ints:
        keys = np.left_shift(np.abs(squared).view(np.int32) >> self._dropped, self._bits, dtype=np.int64)
        keys ^= self._heads.take(rows)
        keys ^= self._names.take(others)
        return keys

    def start(self, rows: slice, offers: list[Ints]) -> None:
        """Keep the k least keys of each of these rows, which lie in one task. No pair may be there twice."""
        keys = np.concatenate(offers)
        keys.sort()
        firsts = np.searchsorted(keys, self._heads[rows] & ~self._mask)
        self._keys[rows] = keys.take(firsts[:, None] + np.arange(self._keys.shape[1]))

    def update(self, rows: slice, offers: list[Ints]) -> None:
        self.start(rows, [self._keys[rows].ravel(), *offers])

    def squared(self, rows: slice, place: int | slice = slice(None)) -> Floats:
        bits = (self._keys[rows, place] & (1 << _ROW_SHIFT) - 1) >> self._bits << self._dropped
        return bits.astype(np.int32).view(np.float32)

    def names(self, rows: slice) -> Ints:
        scrambled = (self._keys[rows] ^ self._heads[rows, None]).astype(np.uint32)
        return (scrambled * np.uint32(pow(SHUFFLE, -1, 1 << 32)) & np.uint32(self._mask)).view(np.int32)
