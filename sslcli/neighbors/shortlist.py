"""The nearest points seen so far for each of a batch of queries: the inner loop of every search."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.neighbors.distances import CACHED_VALUES, lift_points, lift_queries, lost_in_rounding, middle

_BLOCK_POINTS = 1024
_BEYOND_TIES = 1 - 1e-5  # a point must beat the worst one kept by more than rounding, or ties would flood in


class Shortlist:
    """Keeps the k nearest of the points offered to each query.

    Each query's current k-th distance is folded into the matrix product, so the few points that beat it
    are the negative entries, and only those are ever sorted.
    """

    def __init__(self, queries: Floats, k: int, dtype: type[np.floating[Any]] = np.float32) -> None:
        self.k = k
        self.indices = np.zeros((len(queries), k), np.int32)
        self.squared = np.full((len(queries), k), np.inf, np.float32)
        self._center = middle(queries, dtype)
        self._lifted = lift_queries(queries, self._center)
        self._norms = self._lifted[:, -2].copy()
        self._limits = np.zeros(len(queries), dtype)
        self._has_limit = np.zeros(len(queries), bool)
        self._hits: list[tuple[Ints, Ints, Floats]] = []
        self._hit_count = 0

    def offer(self, rows: Ints, points: Floats, indices: Ints) -> None:
        """Show `points`, known as `indices`, to the queries `rows`. A first offer has at least k points."""
        pieces = max(1, len(points) // max(_BLOCK_POINTS, 2 * self.k))
        for piece in range(pieces):
            # Strided pieces each span all the points, so limits tighten early even on sorted data.
            lifted = np.ascontiguousarray(lift_points(points[piece::pieces], self._center).T)
            for part in chunks(len(rows), max(128, CACHED_VALUES // lifted.shape[1])):
                self._collect(rows[part], lifted, indices[piece::pieces])
                if self._hit_count > 3 * self.indices.size:
                    self.settle()

    def _collect(self, rows: Ints, lifted_points: Floats, indices: Ints) -> None:
        excess = self._lifted.take(rows, axis=0) @ lifted_points
        if self._has_limit[rows[0]]:
            hits = np.flatnonzero(excess < 0)
            limits = self._limits[rows]
        else:
            kth = np.partition(excess, self.k - 1, axis=1)[:, self.k - 1]
            hits = np.flatnonzero(excess <= kth[:, None])
            limits = np.zeros_like(kth)
            self._tighten(rows, kth)
        hit_rows = hits // excess.shape[1]
        columns = hits - hit_rows * excess.shape[1]
        self._hits.append((rows[hit_rows], indices[columns], excess.take(hits) + limits[hit_rows]))
        self._hit_count += len(hits)

    def _tighten(self, rows: Ints, kth: Floats) -> None:
        norms = self._norms[rows]
        # A query whose distances have sunk into rounding noise gets a limit that nothing beats.
        self._limits[rows] = np.where(lost_in_rounding(kth, norms), -norms, kth * _BEYOND_TIES)
        self._lifted[rows, -2] = norms - self._limits[rows]
        self._has_limit[rows] = True

    def settle(self) -> None:
        """Merge what was offered into `indices` and `squared`, nearest first."""
        if not self._hit_count:
            return
        kept = np.flatnonzero(self.squared[:, 0] < np.inf)
        self._hits.append((kept.repeat(self.k), self.indices[kept].ravel(), self.squared[kept].ravel()))
        rows, indices, squared = (np.concatenate(parts) for parts in zip(*self._hits, strict=True))
        self._hits, self._hit_count = [], 0
        squared = np.abs(squared).astype(np.float32, copy=False)
        # The bits of a non-negative float sort as the float does.
        order = np.argsort((rows.astype(np.int64, copy=False) << 32) | squared.view(np.int32))
        counts = np.bincount(rows)
        seen = np.flatnonzero(counts)
        best = order[(np.cumsum(counts) - counts)[seen, None] + np.arange(self.k)]
        self.indices[seen], self.squared[seen] = indices[best], squared[best]
        self._tighten(seen, self.squared[seen, -1])

    def doubtful(self) -> Mask:
        """The queries that this precision cannot answer."""
        return self._limits <= 0


def nearest_offered(queries: Floats, k: int, make_offers: Callable[[Shortlist, Ints], None]) -> Ints:
    """The k nearest of what `make_offers(shortlist, which queries it holds)` shows each query.

    The work is done in float32, and again in float64 for the queries that need it.
    """
    indices = np.empty((len(queries), k), np.int32)
    remaining = np.arange(len(queries))
    for dtype in (np.float32, np.float64):
        if len(remaining):
            shortlist = Shortlist(queries[remaining], k, dtype)
            make_offers(shortlist, remaining)
            shortlist.settle()
            indices[remaining] = shortlist.indices
            remaining = remaining[shortlist.doubtful()]
    return indices
