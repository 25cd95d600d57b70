"""Searching cells: each row's own, and then those that its neighbors may lie in.

A row's own cell gives it a radius, that of its k-th neighbor there. It then probes each cell whose border
lies within some share of that radius. The whole radius misses nothing; a part of it is quicker.
"""

from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.neighbors.cells import Cells
from sslcli.neighbors.distances import middle
from sslcli.neighbors.exact import Neighbors, rank
from sslcli.neighbors.projection import as_queries
from sslcli.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.progress import step
from sslcli.resources import parallel_map


class Reach(NamedTuple):
    share: float  # of a row's radius
    breadth: int | None  # how many of the cells around a row's own are considered at all


FULL_REACH = Reach(1.01, None)  # with room for rounding


class Prober:
    """Finds each row's `kept` nearest rows in the cells, itself included."""

    def __init__(self, cells: Cells, kept: int, *, is_estimate: bool = False) -> None:
        self._cells, self._kept, self._is_estimate = cells, kept, is_estimate
        self._center = middle(cells.points, np.float32)
        self._blocks = [blocks_of(cells.points, members, kept) for members in cells.members]

    def search(self, points: Floats, k: int, reach: Reach) -> Neighbors:
        """The k nearest of what each row finds, measured in `points`, of which the cells may hold a view."""
        found = Neighbors(np.empty((len(points), k), np.int32), np.empty((len(points), k), np.float32))
        with step("Finding neighbors", len(points)) as advance:

            def search_group(rows: Ints) -> None:
                ranked = self.neighbors_of(rows, points, k, reach)
                found.indices[rows], found.distances[rows] = ranked.indices, ranked.distances
                advance(len(rows))

            parallel_map(search_group, self._cells.groups())
        return found

    def neighbors_of(self, rows: Ints, points: Floats, k: int, reach: Reach) -> Neighbors:
        return rank(points.take(rows, axis=0), points, self._candidates(rows, reach), k, rows)

    def needs(self, rows: Ints, targets: Ints) -> tuple[Floats, Ints]:
        """The least share and breadth with which each of `rows` meets each of its `targets`."""
        cells = self._cells
        at_home = rank(self._queries(rows), cells.points, self._candidates(rows, None), self._kept)
        homes, others = cells.homes[rows], cells.homes[targets]
        clearances, breadths = np.empty(targets.shape), np.empty(targets.shape, int)
        for place, home in enumerate(homes):
            clearances[place] = cells.clearances(home, rows[place : place + 1], others[place])[:, 0]
            breadths[place] = 1 + (cells.around[home] == others[place, :, None]).argmax(axis=1)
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
