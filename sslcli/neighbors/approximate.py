"""Approximate search that tunes itself on a sample of rows whose true neighbors it has looked up."""

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.neighbors.cells import split_into_cells
from sslcli.neighbors.exact import Neighbors, rank, scan
from sslcli.neighbors.probing import Prober
from sslcli.neighbors.projection import projections
from sslcli.progress import step

LEAST_RECALL = 0.95
_AIMED_RECALL = 0.965  # above the least by a few times the sample's standard error
_PROJECTION_RECALL = 0.98
_SAMPLE_ROWS = 512


def approximate_neighbors(points: Floats, k: int, rng: np.random.Generator) -> Neighbors | None:
    """Neighbors with a recall of at least LEAST_RECALL on the sample, or None if it cannot be reached."""
    with step("Tuning the neighbor search"):
        sample = rng.choice(len(points), min(len(points), _SAMPLE_ROWS), replace=False)
        truth = rank(points[sample], points, scan(points[sample], points, k + 1), k, sample)
        view, kept, attainable = _narrowest_view(points, k, sample, truth, rng)
        prober = Prober(split_into_cells(view, kept, rng), kept)
    for aim in (_AIMED_RECALL, 0.99):
        reach = prober.reach_for(sample, attainable.indices, _is_true(attainable.distances, truth), aim)
        found = prober.search(points, k, reach)
        if (recall := float(_is_true(found.distances[sample], truth).mean())) >= LEAST_RECALL:
            return found._replace(recall=recall)
    return None


def _narrowest_view(
    points: Floats, k: int, sample: Ints, truth: Neighbors, rng: np.random.Generator
) -> tuple[Floats, int, Neighbors]:
    """The view to search, how many candidates to keep, and the best that the sample can get from them."""
    kept = min(2 * k + 5, len(points))
    for view in projections(points, rng):
        attainable = rank(points[sample], points, scan(view[sample], view, kept), k, sample)
        if _is_true(attainable.distances, truth).mean() >= _PROJECTION_RECALL:
            return view, kept, attainable
    return points, k + 1, truth


def _is_true(distances: Floats, truth: Neighbors) -> Mask:
    """A row that ties with the k-th true neighbor is as good as it."""
    return distances <= truth.distances[:, -1:] * (1 + 1e-5)
