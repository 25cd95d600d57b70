"""Every pair of rows within a fixed distance."""

from collections.abc import Iterator

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.neighbors.distances import CACHED_VALUES, lift_points, lift_queries, middle
from sslcli.numerics.neighbors.inverted_file import split_into_cells
from sslcli.numerics.neighbors.probing import WHOLE_RADIUS
from sslcli.numerics.neighbors.search import searchable
from sslcli.progress import step
from sslcli.resources import parallel_map

_ON_THE_EDGE = 1 + 1e-6  # a pair at exactly the radius counts, however float32 rounded it
_SAMPLE_ROWS = 256

Pairs = tuple[Ints, Ints, Floats]


def pairs_within(points: Floats, radius: float, seed: int = 0) -> Pairs:
    """The two rows and the distance of each pair at most `radius` apart. Exact; each pair comes once."""
    cells = split_into_cells(searchable(points), 1, np.random.default_rng(seed))
    with step("Finding neighbors", len(points)) as advance:

        def pairs_of_group(rows: Ints) -> Pairs:
            homes = [(home, np.arange(run.start, run.stop)) for home, run in cells.by_home(rows)]
            found = []
            for cell, places in (*homes, *cells.visits(rows, np.full(len(rows), radius * WHOLE_RADIUS))):
                visitors, members = rows[places], cells.members[cell]
                for near, far, distances in _close(cells.points[visitors], cells.points[members], radius):
                    once = visitors[near] < members[far]
                    found.append((visitors[near[once]], members[far[once]], distances[once]))
            advance(len(rows))
            return _joined(found)

        return _joined(parallel_map(pairs_of_group, cells.groups(np.arange(len(points)))))


def estimate_pairs_within(points: Floats, radius: float, seed: int = 0) -> float:
    """About how many pairs `pairs_within` would return, from a sample of rows."""
    points = searchable(points)
    rng = np.random.default_rng(seed)
    sample = points[rng.choice(len(points), min(len(points), _SAMPLE_ROWS), replace=False)]
    center = middle(sample, np.float64)
    lifted = lift_queries(sample, center)
    limit = _squared_limit(radius)

    def count(part: slice) -> int:
        return int(np.count_nonzero(lifted @ lift_points(points[part], center).T <= limit))

    within = sum(parallel_map(count, chunks(len(points), 2048)))
    return max(0, within / len(sample) - 1) * len(points) / 2


def _close(queries: Floats, points: Floats, radius: float) -> Iterator[Pairs]:
    center = middle(points, np.float64)
    lifted = lift_points(points, center).T
    for part in chunks(len(queries), max(16, CACHED_VALUES // len(points))):
        squared = lift_queries(queries[part], center) @ lifted
        hits = np.flatnonzero(squared <= _squared_limit(radius))
        near, far = np.divmod(hits, len(points))
        yield near + part.start, far, np.sqrt(np.abs(squared.take(hits))).astype(np.float32)


def _squared_limit(radius: float) -> float:
    return (radius * _ON_THE_EDGE) * (radius * _ON_THE_EDGE)


def _joined(found: list[Pairs]) -> Pairs:
    first, second, distances = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return first, second, distances
