"""Searching cells: each row's own, and then those that its neighbors may lie in.

A row's own cell gives it a radius, that of its k-th neighbor there. It then probes each cell whose border
lies within some share of that radius. The whole radius misses nothing; a part of it is quicker.
"""

from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.neighbors.distances import CACHED_VALUES, middle, squared_norms
from sslcli.numerics.neighbors.exact import Neighbors, rank, rank_rows
from sslcli.numerics.neighbors.inverted_file import Cells
from sslcli.numerics.neighbors.projection import as_queries
from sslcli.numerics.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.progress import step
from sslcli.resources import parallel_map


class Reach(NamedTuple):
    share: float  # of a row's radius
    breadth: int | None  # how many of the cells around a row's own are considered at all


FULL_REACH = Reach(1.01, None)  # with room for rounding


class Prober:
    """Finds each row's `kept` nearest rows in the cells, itself included, and ranks those as `points`.

    The cells hold either the points themselves or their `estimating` rows.
    """

    def __init__(self, points: Floats, cells: Cells, kept: int) -> None:
        self._points, self._cells, self._kept = points, cells, kept
        self._is_estimate = cells.points is not points
        self._norms = squared_norms(points) if self._is_estimate else None
        self._center = middle(cells.points, np.float32)
        self._blocks = [blocks_of(cells.points, members, kept) for members in cells.members]
        every = [block for blocks in self._blocks for block in blocks]
        # Otherwise the first few queries would lift them all, on one core.
        parallel_map(
            lambda part: [block.lifted(self._center) for block in every[part]], chunks(len(every), 64)
        )

    def search(self, k: int, reach: Reach) -> Neighbors:
        count = len(self._points)
        found = Neighbors(np.empty((count, k), np.int32), np.empty((count, k), np.float32))
        with step("Finding neighbors", count) as advance:

            def search_group(rows: Ints) -> None:
                ranked = self.neighbors_of(rows, k, reach)
                found.indices[rows], found.distances[rows] = ranked.indices, ranked.distances
                advance(len(rows))

            parallel_map(search_group, self._cells.groups())
        return found

    def neighbors_of(self, rows: Ints, k: int, reach: Reach) -> Neighbors:
        return rank_rows(rows, self._points, self._candidates(rows, reach), k, self._norms)

    def needs(self, rows: Ints, targets: Ints) -> tuple[Floats, Ints]:
        """The least share and breadth with which each of `rows` meets each of its `targets`."""
        cells = self._cells
        at_home = rank(self._queries(rows), cells.points, self._candidates(rows, None), self._kept)
        homes, others = cells.homes[rows], cells.homes[targets]
        clearances, breadths = np.empty(targets.shape), np.empty(targets.shape, int)
        for part in chunks(len(rows), CACHED_VALUES // (targets.shape[1] * max(cells.centers.shape))):
            clearances[part] = cells.own_clearances(rows[part], others[part])
            breadths[part] = 1 + (cells.around[homes[part], None] == others[part, :, None]).argmax(axis=2)
        radii = at_home.distances[:, -1:]
        return np.divide(clearances, radii, out=np.zeros_like(clearances), where=radii > 0), breadths

    def _candidates(self, rows: Ints, reach: Reach | None) -> Ints:
        """With no reach, only the rows' own cells are searched."""
        order = np.argsort(self._cells.homes[rows], kind="stable")
        rows, candidates = rows[order], np.empty((len(rows), self._kept), np.int32)

        def offer_cells(shortlist: Shortlist, held: Ints) -> None:
            def offer(cell: int, places: Ints) -> None:
                for block in self._blocks[cell]:
                    shortlist.offer(places, block)

            for home, run in self._cells.by_home(rows[held]):
                offer(home, np.arange(run.start, run.stop))
            if reach is not None:
                radii = shortlist.radii(reach.share)
                for cell, places in self._cells.visits(rows[held], radii, reach.breadth):
                    offer(cell, places)

        candidates[order] = nearest_offered(self._queries(rows), self._kept, self._center, offer_cells)
        return candidates

    def _queries(self, rows: Ints) -> Floats:
        queries = self._cells.points.take(rows, axis=0)
        return as_queries(queries) if self._is_estimate else queries
