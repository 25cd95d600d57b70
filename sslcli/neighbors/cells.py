"""Points sorted into k-means cells, so that a row need only be compared with the cells around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.neighbors.distances import squared_norms
from sslcli.neighbors.kmeans import assign, refine_centers

_CELL_ROWS = 500
_MOST_CELLS = 4096
_SAMPLE_PER_CELL = 40
_LLOYD_STEPS = 4
_GROUP_ROWS = 32_768


@dataclass(frozen=True)
class Cells:
    """Rows are numbered in cell order here; `order` gives their original positions."""

    points: Floats
    order: Ints
    homes: Ints  # each row's cell
    starts: Ints  # where each cell begins, and the last one ends
    centers: Floats

    def members(self, cell: int) -> slice:
        return slice(self.starts[cell], self.starts[cell + 1])

    def groups(self) -> list[Ints]:
        """Runs of rows that lie together, each a task for one thread."""
        rows = len(self.points)
        count = max(-(-rows // _GROUP_ROWS), min(8, -(-rows // 2048)))
        return np.array_split(np.arange(rows), count)

    def by_home(self, rows: Ints) -> Iterator[tuple[int, slice]]:
        """Cut ascending `rows` into runs that share a cell."""
        homes = self.homes[rows]
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(homes)) + 1), len(rows)]):
            yield int(homes[start]), slice(start, stop)

    def clearances(self, home: int, rows: Ints) -> Floats:
        """Cells x rows: the way from each row of `home` to the plane halfway to each other cell's center.

        No point of that cell can be nearer to the row.
        """
        directions = self.centers - self.centers[home]
        gaps = np.sqrt(squared_norms(directions))
        planes = np.column_stack([directions / -np.where(gaps > 0, gaps, 1)[:, None], gaps / 2])
        offsets = np.ones((planes.shape[1], len(rows)), np.float32)
        offsets[:-1] = (self.points[rows] - self.centers[home]).T
        return planes @ offsets

    def visits(self, rows: Ints, radii: Floats) -> Iterator[tuple[int, Ints]]:
        """Each cell, with those of `rows` (as places in it) from other cells whose ball crosses into it."""
        crosses = np.empty((len(self.centers), len(rows)), bool)
        for home, run in self.by_home(rows):
            np.less_equal(self.clearances(home, rows[run]), radii[run], out=crosses[:, run])
            crosses[home, run] = False
        for cell in np.flatnonzero(crosses.any(axis=1)):
            yield int(cell), np.flatnonzero(crosses[cell])


def split_into_cells(points: Floats, least_rows: int, rng: np.random.Generator) -> Cells:
    """Cells of at least `least_rows` rows each."""
    count = int(np.clip(len(points) // max(_CELL_ROWS, 4 * least_rows), 1, _MOST_CELLS))
    sample = points[rng.choice(len(points), min(len(points), _SAMPLE_PER_CELL * count), replace=False)]
    # Random seeds follow the density, which evens out the cells; k-means++ would spend them on outliers.
    centers = refine_centers(sample, sample[:count], np.ones(len(sample)), _LLOYD_STEPS)
    centers = centers[_spatial_order(centers)]
    homes = assign(points, centers)
    is_kept = np.bincount(homes, minlength=count) >= min(least_rows, len(points))
    moved = np.flatnonzero(~is_kept[homes])
    centers, homes = centers[is_kept], (np.cumsum(is_kept) - 1)[homes].astype(np.int16)
    homes[moved] = assign(points[moved], centers)
    order = np.argsort(homes, kind="stable").astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(np.bincount(homes))])
    return Cells(points.take(order, axis=0), order, homes[order], starts, centers)


def _spatial_order(centers: Floats) -> Ints:
    """Halve the centers along their widest direction, again and again, so that runs of them lie together."""
    if len(centers) <= 8:
        return np.arange(len(centers))
    centered = centers - centers.mean(axis=0, dtype=np.float64)
    positions = centered @ centered[squared_norms(centered).argmax()]
    for _ in range(3):
        positions = centered @ (positions / (np.abs(positions).max() or 1) @ centered)
    halves = np.array_split(np.argsort(positions), 2)
    return np.concatenate([half[_spatial_order(centers[half])] for half in halves])
