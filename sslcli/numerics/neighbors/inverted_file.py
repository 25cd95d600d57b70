"""An inverted-file index: points in k-means cells, so that a row is compared only with nearby cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.numerics.neighbors.distances import squared_distances, squared_norms
from sslcli.numerics.neighbors.kmeans import assign, refine_centers
from sslcli.numerics.neighbors.shortlist import MOST_QUERIES
from sslcli.resources import parallel_map

_LEAST_CELL_ROWS = 250
# The number of cells over the root of the rows. It balances assigning rows against probing.
_CELLS_PER_ROOT = 2.0
_MOST_CELLS = 4096
_SAMPLE_PER_CELL = 30
_LLOYD_STEPS = 3
_ROUGH_CHOICES = 256
_MOST_VISITS = 1 << 21  # held at once


@dataclass(frozen=True)
class Cells:
    points: Floats
    centers: Floats
    homes: Ints  # each row's cell
    members: list[Ints]  # each cell's rows
    around: Ints  # for each cell, all cells from the nearest to the farthest

    def groups(self) -> list[Ints]:
        """All rows, cell by cell, in runs that lie together. Each is a task for one thread."""
        rows = len(self.points)
        count = max(-(-rows // MOST_QUERIES), min(8, -(-rows // 2048)))
        return np.array_split(np.concatenate(self.members), count + count % 2 if count > 1 else 1)

    def by_home(self, rows: Ints) -> Iterator[tuple[int, slice]]:
        """Cut `rows` into runs that share a cell."""
        homes = self.homes[rows]
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(homes)) + 1), len(rows)]):
            yield int(homes[start]), slice(start, stop)

    def clearances(self, home: int, rows: Ints, others: Ints) -> Floats:
        """Others x rows: the way from each row of `home` to the plane halfway to each other cell's center.

        No point of that cell can be nearer to the row.
        """
        directions, halfway = _borders(self.centers[home], self.centers[others])
        clearances = directions @ (self.points.take(rows, axis=0) - self.centers[home]).T
        clearances += halfway[:, None]
        return clearances

    def own_clearances(self, rows: Ints, others: Ints) -> Floats:
        """The same for rows of any cells, each with its own row of `others`."""
        centers = self.centers[self.homes[rows], None]
        directions, halfway = _borders(centers, self.centers[others])
        return np.vecdot(directions, self.points[rows, None] - centers) + halfway

    def visits(self, rows: Ints, radii: Floats, breadth: int | None = None) -> Iterator[tuple[int, Ints]]:
        """Each cell, with those of `rows` (as places in it) from other cells whose ball crosses into it.

        A row considers only the `breadth` cells nearest to its own.
        """
        cells, places, waiting = [], [], 0
        for home, run in self.by_home(rows):
            others = self.around[home, :breadth]
            others = others[others != home]
            pairs = np.flatnonzero(self.clearances(home, rows[run], others) <= radii[run]).astype(np.int32)
            reached = pairs // (run.stop - run.start)
            cells.append(others.take(reached))
            places.append(pairs - reached * (run.stop - run.start) + run.start)
            if (waiting := waiting + len(pairs)) > _MOST_VISITS or run.stop == len(rows):
                yield from _by_cell(np.concatenate(cells), np.concatenate(places))
                cells, places, waiting = [], [], 0


def _by_cell(cells: Ints, places: Ints) -> Iterator[tuple[int, Ints]]:
    places, counts = places[np.argsort(cells, kind="stable")].astype(np.intp), np.bincount(cells)
    stops = np.cumsum(counts)
    for cell in np.flatnonzero(counts):
        yield int(cell), places[stops[cell] - counts[cell] : stops[cell]]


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
    centers = refine_centers(sample, sample[:count], np.ones(len(sample)), _LLOYD_STEPS)
    centers = centers[np.concatenate(even_parts(centers, -(-count // 8)))]
    homes = (_assign_roughly if rough and count > 2 * _ROUGH_CHOICES else assign)(points, centers)
    is_kept = np.bincount(homes, minlength=count) >= min(least_rows, len(points))
    moved = np.flatnonzero(~is_kept[homes])
    centers, homes = centers[is_kept], (np.cumsum(is_kept) - 1)[homes].astype(np.int16)
    homes[moved] = assign(points[moved], centers)
    around = np.argsort(squared_distances(centers, centers), axis=1).astype(np.int16)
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
