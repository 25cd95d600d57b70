"""An inverted-file index: points in k-means cells, so that a row is compared only with nearby cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.neighbors.distances import CACHED_VALUES, squared_distances, squared_norms
from sslcli.numerics.neighbors.kmeans import assign, refine_centers
from sslcli.numerics.neighbors.shortlist import MOST_QUERIES, where
from sslcli.resources import parallel_map

_LEAST_CELL_ROWS = 250
# The number of cells over the root of the rows. It balances assigning rows against probing.
_CELLS_PER_ROOT = 1.6
_MOST_CELLS = 4096
_SAMPLE_PER_CELL = 30
_LLOYD_STEPS = 3
_ROUGH_CHOICES = 256
_FAR = 1e30  # beyond any distance, and yet finite in a product
_MOST_VISITS = 1 << 21  # held at once


@dataclass(frozen=True)
class Cells:
    points: Floats
    centers: Floats
    homes: Ints  # each row's cell
    members: list[Ints]  # each cell's rows
    around: Ints  # for each cell, all cells from the nearest to the farthest

    def groups(self, rows: Ints) -> list[Ints]:
        """The places in `rows`, cell by cell, in runs that lie together. Each is a task for one thread."""
        order = np.argsort(self.homes[rows], kind="stable")
        return [order[part] for part in tasks_of(len(rows), MOST_QUERIES)]

    def by_home(self, rows: Ints) -> Iterator[tuple[int, slice]]:
        """Cut `rows` into runs that share a cell."""
        homes = self.homes.take(rows)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(homes)) + 1).tolist(), len(rows)]):
            yield int(homes[start]), slice(start, stop)

    def clearances(self, rows: Ints, others: Ints) -> Floats:
        """The way from each row to the plane halfway between its cell's center and that of its `others` cell.

        No point of that cell can be nearer to the row.
        """
        centers = self.centers[self.homes[rows]]
        directions, halfway = _borders(centers, self.centers[others])
        return np.vecdot(directions, self.points[rows] - centers) + halfway

    def crossings(self, rows: Ints, radii: Floats, others: Callable[[Ints], Ints]) -> tuple[Ints, Ints]:
        """Where a row's clearance is within its radius: the cells, and places in `rows`, home by home.

        `others` gives each of some homes a row of cells to consider. The home itself counts for none.
        """
        homes, runs = zip(*self.by_home(rows), strict=True)
        around, own = others(np.array(homes)), self.centers[list(homes)]
        points = np.ones((len(rows), own.shape[1] + 2), np.float32)
        points[:, :-2] = self.points.take(rows, axis=0) - self.centers.take(self.homes.take(rows), axis=0)
        points[:, -1] = -radii.clip(-_FAR)
        cells, places = [], []
        for part in chunks(len(homes), CACHED_VALUES // (around.shape[1] * points.shape[1])):
            directions, halfway = _borders(own[part, None], self.centers.take(around[part], axis=0))
            halfway[around[part] == np.array(homes[part])[:, None]] = _FAR
            planes = np.dstack([directions, halfway, np.ones_like(halfway)])
            for own_planes, beyond, run in zip(planes, around[part], runs[part], strict=True):
                _, reached, inside = where(own_planes @ points[run].T <= 0)
                cells.append(beyond.take(reached))
                places.append(inside + run.start)
        return np.concatenate(cells), np.concatenate(places, dtype=np.int32)

    def visits(self, rows: Ints, radii: Floats) -> Iterator[tuple[int, Ints]]:
        """Each cell, with those of `rows` (as places in it) from other cells whose ball crosses into it."""
        cells, places, waiting = [], [], 0
        for part in chunks(len(rows), _MOST_VISITS // len(self.centers)):
            reached, inside = self.crossings(rows[part], radii[part], self.around.__getitem__)
            cells.append(reached)
            places.append(inside + part.start)
            if (waiting := waiting + len(reached)) > _MOST_VISITS or part.stop == len(rows):
                yield from by_number(np.concatenate(cells), np.concatenate(places, dtype=np.intp))
                cells, places, waiting = [], [], 0


def tasks_of(rows: int, most: int) -> list[slice]:
    """Runs of equal length: enough to keep the threads busy, and the same however many there are."""
    count = max(-(-rows // most), min(8, -(-rows // 2048)))
    return chunks(rows, -(-rows // (count + count % 2 if count > 1 else 1)))


def by_number(numbers: Ints, values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each number that occurs, with its values in their order. 16-bit numbers sort in linear time."""
    values, counts = values.take(np.argsort(numbers, kind="stable")), np.bincount(numbers)
    present = np.flatnonzero(counts)
    for number, (start, stop) in zip(
        present.tolist(), pairwise([0, *np.cumsum(counts[present])]), strict=True
    ):
        yield number, values[start:stop]


def _borders(center: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The unit vector from each other center toward `center`, and half the way between them."""
    directions = center - others
    gaps = np.sqrt(squared_norms(directions))
    directions /= np.where(gaps > 0, gaps, 1)[..., None]
    return directions, gaps / 2


def split_into_cells(
    points: Floats, least_rows: int, rng: np.random.Generator, *, rough: bool = False
) -> Cells:
    """Cells of at least `least_rows` rows each. In `rough` ones a few rows miss their nearest center."""
    count = min(_CELLS_PER_ROOT * len(points) ** 0.5, len(points) / max(_LEAST_CELL_ROWS, 4 * least_rows))
    count = int(np.clip(count, 1, _MOST_CELLS))
    sample = points[rng.choice(len(points), min(len(points), _SAMPLE_PER_CELL * count), replace=False)]
    # Random seeds follow the density, which evens out the cells; k-means++ would spend them on outliers.
    centers = refine_centers(sample, sample[:count], np.ones(len(sample)), 1 if rough else _LLOYD_STEPS)
    centers = centers[np.concatenate(even_parts(centers, -(-count // 8)))]
    homes = (_assign_roughly if rough and count > 2 * _ROUGH_CHOICES else assign)(points, centers)
    is_kept = np.bincount(homes, minlength=count) >= min(least_rows, len(points))
    moved = np.flatnonzero(~is_kept[homes])
    centers, homes = centers[is_kept], (np.cumsum(is_kept) - 1)[homes].astype(np.int16)
    homes[moved] = assign(points[moved], centers)
    around = np.vstack(
        parallel_map(
            lambda part: np.argsort(squared_distances(centers[part], centers), axis=1).astype(np.int16),
            chunks(len(centers), 256),
        )
    )
    return Cells(points, centers, homes, _members(homes), around)


def _assign_roughly(points: Floats, centers: Floats) -> Ints:
    """The nearest of a few pivots, and then the nearest of the centers around that pivot."""
    pivots = centers[:: _ROUGH_CHOICES // 16]
    choices = np.argpartition(squared_distances(pivots, centers), _ROUGH_CHOICES, axis=1)[:, :_ROUGH_CHOICES]
    homes = assign(points, pivots)
    members = _members(homes)

    def refine(pivot: int) -> None:
        rows = members[pivot]
        homes[rows] = choices[pivot, assign(points.take(rows, axis=0), centers[choices[pivot]])]

    parallel_map(refine, range(len(members)))
    return homes


def _members(homes: Ints) -> list[Ints]:
    order = np.argsort(homes.astype(np.int16), kind="stable").astype(np.int32)
    return np.split(order, np.cumsum(np.bincount(homes))[:-1])


def even_parts(points: Floats, count: int) -> list[Ints]:
    """Cut the rows across their widest direction, again and again, into compact parts of equal size."""
    if count <= 1:
        return [np.arange(len(points))]
    centered = points - points.mean(axis=0)
    positions = centered @ centered[squared_norms(centered).argmax()]
    for _ in range(3):
        direction = positions / (np.abs(positions).max() or 1) @ centered
        positions = centered @ (direction / (np.abs(direction).max() or 1))
    halves = np.split(np.argsort(positions), [len(points) * (count // 2) // count])
    shares = (count // 2, count - count // 2)
    return [
        half[part]
        for half, share in zip(halves, shares, strict=True)
        for part in even_parts(points[half], share)
    ]
