"""Squared distances as matrix products, and the care that takes in float32."""

from typing import Any

import numpy as np

from sslcli.arrays import Floats, Mask

CACHED_VALUES = 1 << 17  # a block of this many float32 values stays in a core's cache


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Every row of `a` against every row of `b`, never negative, in the precision of the inputs."""
    center = b.mean(axis=0, dtype=np.float64) if len(b) else np.zeros(b.shape[1])
    squared = lift_queries(a, center) @ lift_points(b, center).T
    return np.maximum(squared, 0, out=squared).astype(np.result_type(a, b, np.float32), copy=False)


def squared_norms(rows: Floats) -> Floats:
    return np.einsum("...i,...i->...", rows, rows)


def lift_queries(queries: Floats, center: Floats) -> Floats:
    """Rows (q, |q|^2, 1) about `center`, in its precision. Times `lift_points` they give |q - p|^2."""
    lifted = np.ones((len(queries), queries.shape[1] + 2), center.dtype)
    lifted[:, :-2] = centered = queries - center
    lifted[:, -2] = squared_norms(centered)
    return lifted


def lift_points(points: Floats, center: Floats) -> Floats:
    """Rows (-2p, 1, |p|^2) about `center`, in its precision."""
    lifted = np.ones((len(points), points.shape[1] + 2), center.dtype)
    centered = points - center
    lifted[:, -1] = squared_norms(centered)
    np.multiply(centered, -2, out=lifted[:, :-2])
    return lifted


def middle(points: Floats, dtype: type[np.floating[Any]]) -> Floats:
    """A point amid the rows that outliers cannot drag away."""
    return np.median(points[:: len(points) // 64 + 1], axis=0).astype(dtype)


def lost_in_rounding(squared: Floats, query_norms: Floats) -> Mask:
    """Which squared distances are too small, beside their query's squared norm, for a product to rank."""
    return squared <= query_norms * (1e-3 if query_norms.dtype == np.float32 else 1e-15)
