"""k-means: greedy k-means++ seeding (Arthur and Vassilvitskii, 2007) and Lloyd's steps, on a sample."""

import numpy as np
from scipy.sparse import csc_array

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.neighbors.distances import (
    CACHED_VALUES,
    lift_points,
    lift_queries,
    lost_in_rounding,
    middle,
)
from sslcli.numerics.sampling import priority_sample
from sslcli.resources import parallel_map

_LEAST_SAMPLE = 20_000
_SAMPLE_PER_CENTER, _SEEDING_PER_CENTER = 40, 20
_STEPS = 50


def fit_centers(points: Floats, count: int, seed: int) -> Floats:
    """Float32 centers: `count` of them, or one per distinct row where those are fewer."""
    rng, size = np.random.default_rng(seed), max(_LEAST_SAMPLE, _SAMPLE_PER_CENTER * count)
    mass = np.ones(len(points))
    if len(points) > size:
        rows, threshold = priority_sample(mass, size, rng)
        points, mass = points[np.sort(rows)], np.full(size, threshold)
    sample = np.ascontiguousarray(points, np.float32)
    # Seeding reads its rows once for each center, and needs fewer of them than Lloyd's steps do.
    some = slice(None, None, max(1, len(sample) // max(_LEAST_SAMPLE, _SEEDING_PER_CENTER * count)))
    seeds = sample[some][_spread_seeds(sample[some], mass[some], count, rng)]
    return refine_centers(sample, seeds, mass, _STEPS)


def _spread_seeds(points: Floats, mass: Floats, count: int, rng: np.random.Generator) -> list[int]:
    center = middle(points, np.float64)
    queries, targets = lift_queries(points, center), np.ascontiguousarray(lift_points(points, center).T)
    noise = 1e-13 * queries[:, -2]
    trials = 2 + int(2 * np.log(max(count, 1)))
    nearest = np.full(len(points), np.inf)
    chances = np.cumsum(mass)
    seeds: list[int] = []
    while len(seeds) < count and chances[-1] > 0:
        drawn = np.searchsorted(chances, rng.random(trials if seeds else 1) * chances[-1], side="right")
        outcomes = np.minimum(queries[drawn] @ targets, nearest)
        best = np.argmin(outcomes @ mass)
        seeds.append(int(drawn[best]))
        nearest = np.where(outcomes[best] > noise, outcomes[best], 0)
        chances = np.cumsum(nearest * mass)
    return seeds


def refine_centers(points: Floats, centers: Floats, mass: Floats, steps: int) -> Floats:
    """Lloyd's steps, until hardly a row changes its center. A center left with no rows stays put."""
    centers = centers.astype(np.float32)
    precise = points.astype(np.float64)
    previous = np.full(len(points), -1)
    for _ in range(steps):
        nearest = assign(points, centers)
        members = csc_array((mass, nearest, np.arange(len(points) + 1)), shape=(len(centers), len(points)))
        totals = np.bincount(nearest, mass, len(centers))
        np.divide(members @ precise, totals[:, None], out=centers, where=totals[:, None] > 0)
        if np.mean(nearest != previous) < 1e-3:
            break
        previous = nearest
    return centers


def assign(points: Floats, centers: Floats) -> Ints:
    """The position of each row's nearest center."""
    origins = [middle(centers, np.float32), middle(centers, np.float64)]
    targets = [np.ascontiguousarray(lift_points(centers, origin).T) for origin in origins]
    nearest = np.empty(len(points), np.intp)

    def assign_part(part: slice) -> None:
        remaining = np.arange(part.start, part.stop)
        for origin, lifted_centers in zip(origins, targets, strict=True):
            lifted = lift_queries(points.take(remaining, axis=0), origin)
            least = np.empty(len(remaining), origin.dtype)
            for rows in chunks(len(remaining), max(128, CACHED_VALUES // len(centers))):
                squared = lifted[rows] @ lifted_centers
                nearest[remaining[rows]] = best = squared.argmin(axis=1)
                least[rows] = squared[np.arange(len(best)), best]
            remaining = remaining[lost_in_rounding(least, lifted[:, -2])]

    parallel_map(assign_part, chunks(len(points), min(8192, max(2048, len(points) // 16))))
    return nearest
