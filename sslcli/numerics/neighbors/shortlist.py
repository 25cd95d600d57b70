"""The nearest points seen so far for each of a batch of queries: the inner loop of every search."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.numerics.neighbors.distances import (
    CACHED_VALUES,
    NO_KEY,
    lift_points,
    lift_queries,
    lost_in_rounding,
    pack,
    unpack,
)

MOST_QUERIES = 1 << 16  # so that hits can be grouped by a radix sort of 16-bit row numbers
_BLOCK_POINTS = 1024
SHUFFLE = 2654435761  # multiplying by an odd number permutes the integers below 2^31
BEYOND_TIES = 1 - 1e-5  # a point must beat the worst one kept by more than rounding, or ties would flood in


class PointBlock:
    """Some of the points, made ready for products the first time that a precision is asked for."""

    def __init__(self, points: Floats, indices: Ints) -> None:
        self.indices = indices
        self._points = points
        self._lifted: dict[np.dtype[Any], Floats] = {}

    def lifted(self, center: Floats) -> Floats:
        if center.dtype not in self._lifted:
            columns = lift_points(self._points.take(self.indices, axis=0), center).T
            # BLAS has quicker kernels for small products, if neither side is transposed.
            self._lifted[center.dtype] = np.ascontiguousarray(columns) if len(columns) < 100 else columns
        return self._lifted[center.dtype]


def blocks_of(points: Floats, indices: Ints, k: int) -> list[PointBlock]:
    """Strided blocks each span all of `indices`, so limits tighten early even on sorted data."""
    count = max(1, len(indices) // max(_BLOCK_POINTS, 2 * k))
    return [PointBlock(points, indices[start::count].astype(np.int32)) for start in range(count)]


class Shortlist:
    """Keeps the k nearest of the points offered to each query.

    Each query's current k-th distance is folded into the matrix product, so the few points that beat it
    are the negative entries, and only those are ever sorted.
    """

    def __init__(self, queries: Floats, k: int, center: Floats) -> None:
        self._k, self._center = k, center
        self._keys = np.full((len(queries), k), NO_KEY)
        self._lifted = lift_queries(queries, center)
        self._norms = self._lifted[:, -2].copy()
        self._limits = np.zeros(len(queries), center.dtype)
        self._has_limit = np.zeros(len(queries), bool)
        self._hits: list[tuple[Ints, Ints, Floats]] = []
        self._hit_count = 0
        # Each query scrambles the indices in its own way. Were ties won by the lowest index, the first rows
        # of a table of categories would become hubs, and a table sorted by class would favor its first class.
        mixture = np.einsum("ij,j->i", queries, np.sin(np.arange(1, queries.shape[1] + 1, dtype=np.float32)))
        self._salts = (mixture.view(np.uint32) * np.uint32(SHUFFLE) >> 1).astype(np.int32)

    def offer(self, rows: Ints, block: PointBlock) -> None:
        """Show a block to the queries `rows`. The first block that a query sees has at least k points."""
        lifted = block.lifted(self._center)
        for part in chunks(len(rows), max(256, CACHED_VALUES // len(block.indices))):
            batch = rows[part]
            excess = self._lifted.take(batch, axis=0) @ lifted
            if self._has_limit[batch[0]]:
                hits, places, columns = where(excess < 0)
            else:
                bounds = kth_at_most(excess, self._k)
                hits, places, columns = where(excess <= bounds[:, None])
            hit_rows, indices = batch[places], block.indices[columns]
            self._hits.append((hit_rows, indices, excess.take(hits) + self._limits[hit_rows]))
            if not self._has_limit[batch[0]]:
                self._tighten(batch, bounds)
            self._hit_count += len(hits)
            if self._hit_count > 3 * self._keys.size:
                self._settle()

    def indices(self) -> Ints:
        self._settle()
        return _times(unpack(self._keys)[1] ^ self._salts[:, None], pow(SHUFFLE, -1, 1 << 31))

    def radii(self, share: float) -> Floats:
        """That share of the distance that a point must beat, or minus infinity for a doubtful query."""
        self._settle()
        return np.where(self.doubtful(), -np.inf, share * np.sqrt(np.abs(self._limits)))

    def doubtful(self) -> Mask:
        """The queries whose distances have sunk into the rounding noise of this precision."""
        return self._limits <= 0

    def _tighten(self, rows: Ints, kth: Floats) -> None:
        norms = self._norms[rows]
        self._limits[rows] = np.where(lost_in_rounding(kth, norms), -norms, kth * BEYOND_TIES)
        self._lifted[rows, -2] = norms - self._limits[rows]
        self._has_limit[rows] = True

    def _settle(self) -> None:
        if not self._hit_count:
            return
        rows, indices, squared = (np.concatenate(parts) for parts in zip(*self._hits, strict=True))
        self._hits, self._hit_count = [], 0
        keys = pack(np.abs(squared), _times(indices, SHUFFLE) ^ self._salts[rows])
        keys = np.append(keys[np.argsort(rows.astype(np.uint16), kind="stable")], NO_KEY)
        counts = np.bincount(rows)
        starts = np.cumsum(counts) - counts
        waiting, width = np.flatnonzero(counts), 4
        # Sorting short rows of equal length is many times quicker than one long sort.
        while len(waiting):
            fits = counts[waiting] <= width
            batch, waiting = waiting[fits], waiting[~fits]
            slots = np.arange(width)
            padded = keys.take(np.where(slots < counts[batch, None], starts[batch, None] + slots, -1))
            merged = np.hstack([self._keys[batch], padded])
            merged.sort(axis=1)
            self._keys[batch] = merged[:, : self._k]
            self._tighten(batch, unpack(merged[:, self._k - 1])[0])
            width *= 2


def where(is_hit: Mask) -> tuple[Ints, Ints, Ints]:
    """Flat positions, rows and columns. Many times quicker than `nonzero` on two axes."""
    hits = is_hit.ravel().nonzero()[0]
    rows = hits // is_hit.shape[1]
    return hits, rows, hits - rows * is_hit.shape[1]


def _times(indices: Ints, factor: int) -> Ints:
    return (indices.view(np.uint32) * np.uint32(factor) & np.uint32(0x7FFFFFFF)).view(np.int32)


def kth_at_most(values: Floats, k: int) -> Floats:
    """A close upper bound on each row's k-th least value: the k-th least among the minima of its parts."""
    while values.shape[1] >= 8 * k:
        half = values.shape[1] // 2
        values = np.minimum(values[:, :half], values[:, half : 2 * half])
    return np.sort(values, axis=1)[:, k - 1].copy()


def nearest_offered(
    queries: Floats, k: int, center: Floats, make_offers: Callable[[Shortlist, Ints], None]
) -> Ints:
    """The k nearest of what `make_offers(shortlist, which queries it holds)` shows each query.

    The work is done in float32, and again in float64 for the queries that need it. A block must always be
    offered with the same `center`.
    """
    indices = np.empty((len(queries), k), np.int32)
    remaining = np.arange(len(queries))
    for dtype in (np.float32, np.float64):
        if len(remaining):
            shortlist = Shortlist(queries[remaining], k, center.astype(dtype))
            make_offers(shortlist, remaining)
            indices[remaining] = shortlist.indices()
            remaining = remaining[shortlist.doubtful()]
    return indices
