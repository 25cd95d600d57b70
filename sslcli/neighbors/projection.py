"""Narrow stand-ins for wide rows, in which to look for candidate neighbors."""

from collections.abc import Iterator

import numpy as np

from sslcli.arrays import Floats, chunks
from sslcli.neighbors.distances import middle, squared_norms
from sslcli.resources import parallel_map

_WIDTHS = (64, 128, 256)
_SAMPLE_ROWS = 3000


def projections(points: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Ever wider views of the rows: their leading principal components, and the length of what is left."""
    widths = [width for width in _WIDTHS if 3 * width <= points.shape[1]]
    if not widths:
        return
    sample = points[rng.choice(len(points), min(len(points), _SAMPLE_ROWS), replace=False)]
    center = middle(sample, np.float32)
    sample -= center
    sample /= np.abs(sample).max() or 1
    axes = sample[: widths[-1] + 16].T
    for _ in range(2):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    scores = sample @ axes
    variances, rotation = np.linalg.eigh(scores.T @ scores)
    axes = axes @ rotation[:, ::-1]
    for width in widths:
        if variances[-width:].sum() >= 0.9 * squared_norms(sample).sum():
            yield _project(points, center, np.ascontiguousarray(axes[:, :width]))


def _project(points: Floats, center: Floats, axes: Floats) -> Floats:
    projected = np.empty((len(points), axes.shape[1] + 1), np.float32)

    def project_part(part: slice) -> None:
        centered = points[part] - center
        projected[part, :-1] = kept = centered @ axes
        projected[part, -1] = np.sqrt(np.maximum(squared_norms(centered) - squared_norms(kept), 0))

    parallel_map(project_part, chunks(len(points), 512))
    return projected
