"""Approximate search that tunes itself on a sample of rows whose true neighbors it has looked up."""

from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.numerics.neighbors.distances import lost_in_rounding, squared_norms
from sslcli.numerics.neighbors.exact import LEAST_PRECISE, Neighbors, rank_rows, scan
from sslcli.numerics.neighbors.inverted_file import Cells, split_into_cells
from sslcli.numerics.neighbors.joining import Found, Join, Reach
from sslcli.numerics.neighbors.probing import WHOLE_RADIUS, probe
from sslcli.numerics.neighbors.projection import WIDE_COLUMNS, estimating, project
from sslcli.numerics.neighbors.shortlist import kth_at_most
from sslcli.progress import step
from sslcli.resources import parallel_map, side_by_side

LEAST_RECALL = 0.95
_RECALL_MARGIN = 0.3  # about three times the standard deviation of a row's recall
_BORDER_RECALL = 0.75  # of the neighbors in other cells
_PROJECTION_RECALL = 0.982
_RESIDUAL_COSINES = (0.5, 1.0)  # what a projection drops may be mostly noise, or vary smoothly
_SPARE_CANDIDATES = 200
_MOST_PROJECTED_K = 100
_SAMPLE_ROWS = 1024  # half as many where they are wide, or the search is rough
_MOST_BOUNDS = 1 << 24  # distances held at once


class _Projection(NamedTuple):
    view: Floats  # where to search
    kept: int  # candidates per row, itself included
    truth: Neighbors  # of the sample
    attainable: Neighbors  # the best that the sample can get from its candidates


def approximate_neighbors(
    points: Floats, k: int, rng: np.random.Generator, least_recall: float = LEAST_RECALL
) -> Neighbors | None:
    """Neighbors with a recall of at least `least_recall` on the sample, or None if it cannot be reached."""
    is_wide = points.shape[1] >= WIDE_COLUMNS and k <= _MOST_PROJECTED_K
    size = _SAMPLE_ROWS // 2 if is_wide or least_recall < LEAST_RECALL else _SAMPLE_ROWS
    sample = rng.choice(len(points), min(len(points), size), replace=False)
    # Products outside `parallel_map` are too small for more threads, which would only wait on each other.
    with step("Tuning the neighbor search"), threadpool_limits(1, "blas"):
        plan = _projected(points, k, sample, rng) if is_wide else None
        view, kept = (plan.view, plan.kept - 1) if plan else (points, k)
        cells = split_into_cells(view, kept + 1, rng, rough=True)
        start = partial(Join, cells, kept, view is not points, rng)
        if plan:
            join, truth, attainable = start(), plan.truth, plan.attainable
        else:
            # Rough cells could hide a neighbor even from the whole radius, but fewer than one in 10,000.
            join, truth = side_by_side(start, partial(probe, cells, k, sample))
            attainable = truth
        needs = _needs(join, sample, truth, attainable)
    for aim in (least_recall + _RECALL_MARGIN / len(sample) ** 0.5, 0.99):
        found = _ranked(points, cells, k, join, _reach(*needs, aim))
        checked = rank_rows(sample, points, found.indices[sample], k)
        if (recall := float(_is_true(checked.distances, truth).mean())) >= least_recall:
            return found._replace(recall=recall)
        join = start()
    return None


def _ranked(points: Floats, cells: Cells, k: int, join: Join, reach: Reach) -> Neighbors:
    """Measure again what was estimated or has too few digits, and search again where rounding has misled."""
    found = Neighbors(np.empty((len(points), k), np.int32), np.empty((len(points), k), np.float32))
    is_estimate, is_lost = cells.points is not points, np.zeros(len(points), bool)
    norms = squared_norms(points) if is_estimate else None

    def keep(part: Found) -> None:
        rows, indices, distances = part.rows, part.indices[:, :k], np.sqrt(part.squared[:, :k])
        again = np.flatnonzero(is_estimate | (part.squared[:, 0] <= 2 * LEAST_PRECISE * part.norms))
        indices[again], distances[again], _ = rank_rows(rows[again], points, part.indices[again], k, norms)
        found.indices[rows], found.distances[rows] = indices, distances
        is_lost[rows] = lost_in_rounding(part.squared[:, -1], part.norms) & (distances[:, -1] > 0)

    join.search(reach, keep)
    if len(lost := np.flatnonzero(is_lost)):
        candidates = probe(cells, join.k, lost).indices
        found.indices[lost], found.distances[lost], _ = rank_rows(lost, points, candidates, k)
    return found


def _needs(join: Join, sample: Ints, truth: Neighbors, attainable: Neighbors) -> tuple[Floats, Ints]:
    """The reach that finds each true neighbor of the sample, from the easier end of the pair."""
    ends = np.repeat(sample, truth.indices.shape[1]), truth.indices.ravel()
    (shares, breadths), (back_shares, back_breadths) = join.needs(*ends), join.needs(*ends[::-1])
    is_easier = back_shares < shares
    shares[is_easier], breadths[is_easier] = back_shares[is_easier], back_breadths[is_easier]
    # A row tied with the k-th is as good, so the reach that meets an attainable one is enough.
    is_missed = ~(truth.indices[:, :, None] == attainable.indices[:, None]).any(axis=2)
    shares[(is_missed & ~_is_true(attainable.distances, truth).all(axis=1, keepdims=True)).ravel()] = np.inf
    return shares, breadths


def _reach(shares: Floats, breadths: Ints, recall: float) -> Reach:
    """On a curve or a sheet, own cells alone can give the recall, and the graph would end at each border."""
    reach = _least_reach(shares, breadths, recall)
    if not (is_across := (breadths > 1) & np.isfinite(shares)).any():
        return reach
    across = _least_reach(shares[is_across], breadths[is_across], _BORDER_RECALL)
    return Reach(max(reach.share, across.share), max(reach.breadth, across.breadth))


def _least_reach(shares: Floats, breadths: Ints, recall: float) -> Reach:
    # The breadth may lose a tenth of the misses that the recall allows.
    breadth = int(np.quantile(breadths, 1 - (1 - recall) / 10, method="higher"))
    share = np.quantile(np.where(breadths > breadth, np.inf, shares), recall, method="higher")
    return Reach(float(np.clip(share, 0, WHOLE_RADIUS)), breadth)


def _projected(points: Floats, k: int, sample: Ints, rng: np.random.Generator) -> _Projection:
    """Search a projection, if a modest number of its candidates holds nearly all true neighbors."""
    projected = project(points, rng)
    affordable = min(k + min(_SPARE_CANDIDATES, points.shape[1] // 4), len(points))
    nearby, bounds, truth = _bounded_neighbors(points, projected, k, sample, affordable)
    if len(unsure := np.flatnonzero(np.isinf(truth.distances[:, -1]))):
        truth.indices[unsure], truth.distances[unsure], _ = _true_neighbors(points, k, sample[unsure])

    best, products = None, projected[sample, -1:] * projected[nearby, -1]
    for cosine in _RESIDUAL_COSINES:
        # As the distances between `estimating` rows, up to a constant for each query.
        order = np.argsort(bounds + 2 * (1 - cosine) * products, axis=1)[:, :affordable]
        ordered = np.take_along_axis(nearby, order, axis=1)
        found_by = np.cumsum((ordered[:, :, None] == truth.indices[:, None]).sum(axis=(0, 2)))
        if found_by[-1] >= (wanted := _PROJECTION_RECALL * truth.indices.size):
            affordable = max(k + 1, int(np.searchsorted(found_by, wanted)) + 1)
            best = cosine, ordered[:, :affordable]
    if best is None:
        return _Projection(points, k + 1, truth, truth)
    return _Projection(
        estimating(projected, best[0]), affordable, truth, rank_rows(sample, points, best[1], k)
    )


def _bounded_neighbors(
    points: Floats, projected: Floats, k: int, rows: Ints, count: int
) -> tuple[Ints, Floats, Neighbors]:
    """For each of `rows`, the `count` nearest in the projection, their bounds, and the row's true neighbors.

    A bound is a squared distance in the projection, less the row's own squared norm.
    Only points within a row's radius in the projection can be within it in truth. Where too many are,
    the distances are left infinite.
    """
    norms = squared_norms(projected)
    nearby, nearby_bounds = np.empty((len(rows), count), np.int32), np.empty((len(rows), count), np.float32)
    found = Neighbors(np.empty((len(rows), k), np.int32), np.full((len(rows), k), np.inf, np.float32))

    def settle(part: slice) -> None:
        batch = rows[part]
        bounds = -2 * projected[batch] @ projected.T
        bounds += norms
        for bound, limit, nearest in zip(bounds, kth_at_most(bounds, count), nearby[part], strict=True):
            near = np.flatnonzero(bound <= limit)
            nearest[:] = near[np.argsort(bound[near])[:count]]
        nearby_bounds[part] = np.take_along_axis(bounds, nearby[part], axis=1)
        radii = rank_rows(batch, points, nearby[part, : 4 * k], k).distances[:, -1]
        is_inside = bounds <= (1.01 * radii**2 - (1 - 1e-5) * norms[batch])[:, None]
        if np.count_nonzero(is_inside) <= is_inside.size // 20:
            for at, inside in enumerate(is_inside, part.start):
                row, candidates = rows[at : at + 1], np.flatnonzero(inside)[None]
                found.indices[at], found.distances[at], _ = rank_rows(row, points, candidates, k)

    parallel_map(settle, chunks(len(rows), min(64, _MOST_BOUNDS // len(points))))
    return nearby, nearby_bounds, found


def _true_neighbors(points: Floats, k: int, rows: Ints) -> Neighbors:
    return rank_rows(rows, points, scan(points[rows], points, k + 1), k)


def _is_true(distances: Floats, truth: Neighbors) -> Mask:
    """A row that ties with the k-th true neighbor is as good as it."""
    return distances <= truth.distances[:, -1:] * (1 + 1e-5)
