"""Approximate search that tunes itself on a sample of rows whose true neighbors it has looked up."""

from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.neighbors.cells import split_into_cells
from sslcli.neighbors.distances import lift_points, lift_queries, middle
from sslcli.neighbors.exact import Neighbors, rank, scan
from sslcli.neighbors.probing import FULL_REACH, Prober, Reach
from sslcli.neighbors.projection import WIDE_COLUMNS, as_queries, estimating, project
from sslcli.neighbors.reverse import add_reverse_neighbors
from sslcli.progress import step
from sslcli.resources import parallel_map

LEAST_RECALL = 0.95
_AIMED_RECALL = 0.963  # above the least by a few times the sample's standard error
_PROJECTION_RECALL = 0.982
_RESIDUAL_COSINES = (0.5, 1.0)  # what a projection drops may be mostly noise, or vary smoothly
_SPARE_CANDIDATES = 200
_MOST_PROJECTED_K = 100
_SAMPLE_ROWS = 512


class _Plan(NamedTuple):
    view: Floats  # where to search
    kept: int  # candidates per row
    truth: Neighbors  # of the sample
    attainable: Neighbors  # the best that the sample can get from its candidates


def approximate_neighbors(points: Floats, k: int, rng: np.random.Generator) -> Neighbors | None:
    """Neighbors with a recall of at least LEAST_RECALL on the sample, or None if it cannot be reached."""
    with step("Tuning the neighbor search"):
        sample = rng.choice(len(points), min(len(points), _SAMPLE_ROWS), replace=False)
        is_wide = points.shape[1] >= WIDE_COLUMNS and k <= _MOST_PROJECTED_K
        view, kept, truth, attainable = (_projected if is_wide else _unprojected)(points, k, sample, rng)
        prober = Prober(split_into_cells(view, kept, rng, rough=True), kept, is_estimate=view is not points)
        shares, breadths = _needs(prober, points, sample, truth, attainable)
    for aim in (_AIMED_RECALL, 0.99):
        found = prober.search(points, k, _reach(shares, breadths, aim))
        add_reverse_neighbors(found)
        if (recall := float(_is_true(found.distances[sample], truth).mean())) >= LEAST_RECALL:
            return found._replace(recall=recall)
    return None


def _needs(
    prober: Prober, points: Floats, sample: Ints, truth: Neighbors, attainable: Neighbors
) -> tuple[Floats, Ints]:
    """The reach that finds each true neighbor of the sample, from either end of the pair."""
    k = truth.indices.shape[1]
    shares, breadths = prober.needs(sample, truth.indices)
    # A row tied with the k-th is as good, so the reach that meets an attainable one is enough.
    is_missed = ~(truth.indices[:, :, None] == attainable.indices[:, None]).any(axis=2)
    shares[is_missed & ~_is_true(attainable.distances, truth).all(axis=1, keepdims=True)] = np.inf
    hard = np.nonzero(shares > np.quantile(shares, 0.7, method="lower"))
    if len(ends := truth.indices[hard]):
        starts = sample[hard[0], None]
        seen = prober.neighbors_of(ends, points, k, _reach(shares, breadths, 0.9)).indices
        back_shares, back_breadths = (each[:, 0] for each in prober.needs(ends, starts))
        is_easier = (seen == starts).any(axis=1) & (back_shares < shares[hard])
        easier = hard[0][is_easier], hard[1][is_easier]
        shares[easier], breadths[easier] = back_shares[is_easier], back_breadths[is_easier]
    return shares, breadths


def _reach(shares: Floats, breadths: Ints, recall: float) -> Reach:
    # The breadth may lose a tenth of the misses that the recall allows.
    breadth = int(np.quantile(breadths, 1 - (1 - recall) / 10, method="higher"))
    share = np.quantile(np.where(breadths > breadth, np.inf, shares), recall, method="higher")
    return Reach(float(np.clip(share, 0, FULL_REACH.share)), breadth)


def _unprojected(points: Floats, k: int, sample: Ints, rng: np.random.Generator) -> _Plan:
    truth = _true_neighbors(points, k, sample)
    return _Plan(points, k + 1, truth, truth)


def _projected(points: Floats, k: int, sample: Ints, rng: np.random.Generator) -> _Plan:
    """Search a projection, if a modest number of its candidates holds nearly all true neighbors."""
    projected, most = project(points, rng), min(2 * k + _SPARE_CANDIDATES, len(points))
    bounds = rank(projected[sample], projected, scan(projected[sample], projected, most), most)
    truth = rank(points[sample], points, bounds.indices, k, sample)
    # A row beyond these candidates is at least as far as the last of them, so only some need a second look.
    unsure = np.flatnonzero(truth.distances[:, -1] >= bounds.distances[:, -1])
    truth.indices[unsure], truth.distances[unsure], _ = _bounded_neighbors(
        points, projected, k, sample[unsure], truth.distances[unsure, -1]
    )

    best = _Plan(points, k + 1, truth, truth)
    affordable = min(most, k + points.shape[1] // 4)
    for cosine in _RESIDUAL_COSINES:
        view = estimating(projected, cosine)
        ordered = rank(as_queries(view[sample]), view, bounds.indices, affordable).indices
        found_by = np.cumsum((ordered[:, :, None] == truth.indices[:, None]).sum(axis=(0, 2)))
        if found_by[-1] >= (wanted := _PROJECTION_RECALL * truth.indices.size):
            affordable = max(k + 1, int(np.searchsorted(found_by, wanted)) + 1)
            best = _Plan(
                view, affordable, truth, rank(points[sample], points, ordered[:, :affordable], k, sample)
            )
    return best


def _bounded_neighbors(points: Floats, projected: Floats, k: int, rows: Ints, radii: Floats) -> Neighbors:
    """The true neighbors of `rows`, each known to have k within its radius."""
    center = middle(projected, np.float32)
    queries = lift_queries(projected[rows], center)
    limits = (1.01 * radii**2 + 1e-5 * queries[:, -2])[:, None]

    def inside(part: slice) -> Mask:
        return queries @ lift_points(projected[part], center).T <= limits

    is_inside = np.hstack(parallel_map(inside, chunks(len(points), 2048)))
    if np.count_nonzero(is_inside) > is_inside.size // 20:
        return _true_neighbors(points, k, rows)
    found = Neighbors(np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32))

    def settle(at: int) -> None:
        row, candidates = rows[at : at + 1], np.flatnonzero(is_inside[at])[None]
        found.indices[at], found.distances[at], _ = rank(points[row], points, candidates, k, row)

    parallel_map(settle, range(len(rows)))
    return found


def _true_neighbors(points: Floats, k: int, rows: Ints) -> Neighbors:
    return rank(points[rows], points, scan(points[rows], points, k + 1), k, rows)


def _is_true(distances: Floats, truth: Neighbors) -> Mask:
    """A row that ties with the k-th true neighbor is as good as it."""
    return distances <= truth.distances[:, -1:] * (1 + 1e-5)
