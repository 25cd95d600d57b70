"""Nearest neighbors."""

import numpy as np

from sslcli.arrays import Floats
from sslcli.neighbors.exact import Neighbors, rank, scan

__all__ = ["Neighbors", "nearest_among", "nearest_neighbors"]


def nearest_neighbors(points: Floats, k: int, *, exact: bool = False, seed: int = 0) -> Neighbors:
    points = np.ascontiguousarray(points, np.float32)
    k = min(k, len(points) - 1)
    return rank(points, points, scan(points, points, k + 1), k, np.arange(len(points)))


def nearest_among(queries: Floats, points: Floats, k: int) -> Neighbors:
    queries, points = np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(points, np.float32)
    k = min(k, len(points))
    return rank(queries, points, scan(queries, points, k), k)
