"""Nearest neighbors by Euclidean distance, exact where that is quick. No rows-by-rows matrix is formed."""

import numpy as np

from sslcli.arrays import Floats
from sslcli.errors import SslError
from sslcli.numerics.neighbors.approximate import LEAST_RECALL, approximate_neighbors
from sslcli.numerics.neighbors.exact import Neighbors, rank, rank_rows, scan
from sslcli.numerics.neighbors.inverted_file import split_into_cells
from sslcli.numerics.neighbors.probing import probe

__all__ = ["Neighbors", "nearest_among", "nearest_neighbors"]

_QUICK_PRODUCTS = 2e10  # multiplications that an exact search may spend
_FEW_COLUMNS = 4  # up to here cells rule out nearly everything, so exactness costs nothing
_FEW_ROWS = 5000  # up to here cells do not pay for themselves
_LARGEST_VALUE = 1e15  # sums of squares must stay within float32


def nearest_neighbors(
    points: Floats, k: int, *, exact: bool = False, recall: float = LEAST_RECALL, seed: int = 0
) -> Neighbors:
    """Each row's k nearest other rows, or all of them where there are fewer."""
    points = searchable(points)
    rows, columns = points.shape
    k = min(k, rows - 1)
    if k < 1:
        return _no_neighbors(rows)
    if rows <= max(_FEW_ROWS, 8 * k):
        return rank_rows(np.arange(rows), points, scan(points, points, k + 1), k)
    rng = np.random.default_rng(seed)
    is_quick = columns <= _FEW_COLUMNS or rows * rows * (columns + 16) <= _QUICK_PRODUCTS
    if not (exact or is_quick) and (found := approximate_neighbors(points, k, rng, recall)) is not None:
        return found
    return probe(split_into_cells(points, k + 1, rng), k)


def nearest_among(queries: Floats, points: Floats, k: int) -> Neighbors:
    """Each query's k nearest `points`, or all of them where there are fewer. Always exact."""
    queries, points = searchable(queries), searchable(points)
    k = min(k, len(points))
    if k < 1:
        return _no_neighbors(len(queries))
    return rank(queries, points, scan(queries, points, k), k)


def searchable(points: Floats) -> Floats:
    """The points as contiguous float32, checked to have distances."""
    if not -_LARGEST_VALUE < float(points.min(initial=0)) <= float(points.max(initial=0)) < _LARGEST_VALUE:
        row = np.argmin((np.abs(points) < _LARGEST_VALUE).all(axis=1))
        raise SslError(
            f"Row {row + 1:,} has a feature that is not a number or is too large to measure distances with. "
            "Correct the cell, or leave its column out with --ignore."
        )
    return np.ascontiguousarray(points, np.float32)


def _no_neighbors(rows: int) -> Neighbors:
    return Neighbors(np.empty((rows, 0), np.int32), np.empty((rows, 0), np.float32))
