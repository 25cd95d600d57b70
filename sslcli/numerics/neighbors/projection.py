"""A narrow stand-in for wide rows, in which to look for candidate neighbors."""

import numpy as np

from sslcli.arrays import Floats, chunks
from sslcli.numerics.neighbors.distances import middle, squared_norms
from sslcli.resources import parallel_map

WIDE_COLUMNS = 192  # from here a projection can save more than it costs
_MOST_AXES = 112
_SAMPLE_ROWS = 2000


def project(points: Floats, rng: np.random.Generator) -> Floats:
    """Principal components, then the length of what is left. Distances there never exceed the true ones."""
    width = min(_MOST_AXES, points.shape[1] // 3)
    sample = points[rng.choice(len(points), min(len(points), _SAMPLE_ROWS), replace=False)]
    center = middle(sample, np.float32)
    sample -= center
    sample /= np.abs(sample).max() or 1
    axes = sample[: width + 16].T
    for _ in range(2):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    scores = sample @ axes
    axes = axes @ np.linalg.eigh(scores.T @ scores)[1][:, -width:]
    projected = np.empty((len(points), width + 1), np.float32)

    def project_part(part: slice) -> None:
        centered = points[part] - center
        projected[part, :-1] = kept = centered @ axes
        projected[part, -1] = np.sqrt(np.maximum(squared_norms(centered) - squared_norms(kept), 0))

    parallel_map(project_part, chunks(len(points), 512))
    return projected


def estimating(projected: Floats, cosine: float) -> Floats:
    """Rows whose distances to their `as_queries` rank more like the true ones.

    `cosine` is the typical one between what the projection drops of two neighbors.
    """
    shares = np.sqrt([cosine, 1 - cosine, 0], dtype=np.float32)
    return np.hstack([projected[:, :-1], projected[:, -1:] * shares])


def as_queries(rows: Floats) -> Floats:
    """Swap the last two columns in place, which sets what two rows do not share at right angles."""
    rows[:, -2:] = rows[:, [-1, -2]]
    return rows
