"""Searching cells: each row's own, and then those that its neighbors may lie in.

A row's own cell gives it a radius, that of its k-th neighbor there. It then probes each cell whose border
lies within some share of that radius. The whole radius misses nothing; a part of it is quicker.
"""

from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.neighbors.cells import Cells
from sslcli.neighbors.distances import middle
from sslcli.neighbors.exact import Neighbors, rank
from sslcli.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.progress import step
from sslcli.resources import parallel_map


class Reach(NamedTuple):
    share: float  # of a row's radius
    breadth: int | None  # how many of the cells around a row's own are considered at all


FULL_REACH = Reach(1.01, None)  # with room for rounding


class Prober:
    """Finds each row's `kept` nearest rows in the cells, itself included."""

    def __init__(self, cells: Cells, kept: int) -> None:
        self._cells, self._kept = cells, kept
        self._center = middle(cells.points, np.float32)
        self._blocks = [blocks_of(cells.points, members, kept) for members in cells.members]

    def search(self, points: Floats, k: int, reach: Reach) -> Neighbors:
        """The k nearest of what each row finds, measured in `points`, of which the cells may hold a view."""
        found = Neighbors(np.empty((len(points), k), np.int32), np.empty((len(points), k), np.float32))
        with step("Finding neighbors", len(points)) as advance:

            def search_group(rows: Ints) -> None:
                ranked = rank(points.take(rows, axis=0), points, self._candidates(rows, reach), k, rows)
                found.indices[rows], found.distances[rows] = ranked.indices, ranked.distances
                advance(len(rows))

            parallel_map(search_group, self._cells.groups())
        return found

    def reach_for(self, rows: Ints, targets: Ints, wanted: Mask, recall: float) -> Reach:
        """The least reach at which `rows` meet enough wanted targets to make `recall` of all `targets`."""
        cells = self._cells
        by_cell = np.argsort(cells.homes[rows], kind="stable")
        rows, target_cells, wanted = rows[by_cell], cells.homes[targets[by_cell]], wanted[by_cell]
        at_home = rank(cells.points[rows], cells.points, self._candidates(rows, None), self._kept)
        radii = at_home.distances[:, -1:]
        clearances, breadths = np.empty((2, *targets.shape))
        for place, (home, others) in enumerate(zip(cells.homes[rows], target_cells, strict=True)):
            clearances[place] = cells.clearances(home, rows[place : place + 1], others)[:, 0]
            breadths[place] = 1 + (cells.around[home] == others[:, None]).argmax(axis=1)
        shares = np.divide(clearances, radii, out=np.zeros_like(clearances), where=radii > 0)
        # The breadth may lose a tenth of the misses that the recall allows.
        breadth = int(np.quantile(breadths, 1 - (1 - recall) / 10, method="higher"))
        shares[~wanted | (breadths > breadth)] = np.inf
        return Reach(
            float(np.clip(np.quantile(shares, recall, method="higher"), 0, FULL_REACH.share)), breadth
        )

    def _candidates(self, rows: Ints, reach: Reach | None) -> Ints:
        """With no reach, only the rows' own cells are searched."""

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

        return nearest_offered(self._cells.points.take(rows, axis=0), self._kept, self._center, offer_cells)
