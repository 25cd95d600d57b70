"""Searching cells: each row's own, and then those that its neighbors may lie in.

A row's own cell gives it a radius, that of its k-th neighbor there. It then probes each cell whose border
is within `reach` times that radius. A reach of 1 misses nothing; a shorter one is quicker.
"""

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.neighbors.cells import Cells
from sslcli.neighbors.exact import rank
from sslcli.neighbors.shortlist import Shortlist, nearest_offered
from sslcli.progress import step
from sslcli.resources import parallel_map

FULL_REACH = 1.01  # with room for rounding


def probe(cells: Cells, k: int, reach: float) -> Ints:
    """Each row's k nearest rows within reach, itself included, all by their original positions."""
    found = np.empty((len(cells.points), k), np.int32)
    with step("Finding neighbors", len(found)) as advance:

        def probe_group(rows: Ints) -> None:
            found[cells.order[rows]] = _probe_rows(cells, rows, k, reach)
            advance(len(rows))

        parallel_map(probe_group, cells.groups())
    return found


def _probe_rows(cells: Cells, rows: Ints, k: int, reach: float | None) -> Ints:
    """With no reach, only the rows' own cells are searched."""

    def offer_cells(shortlist: Shortlist, held: Ints) -> None:
        def offer(cell: int, places: Ints) -> None:
            shortlist.offer(places, cells.points[cells.members(cell)], cells.order[cells.members(cell)])

        for home, run in cells.by_home(rows[held]):
            offer(home, np.arange(run.start, run.stop))
        if reach is not None:
            shortlist.settle()
            radii = np.where(shortlist.doubtful(), -np.inf, reach * np.sqrt(shortlist.squared[:, -1]))
            for cell, places in cells.visits(rows[held], radii):
                offer(cell, places)

    return nearest_offered(cells.points[rows], k, offer_cells)


def reaches_needed(cells: Cells, k: int, rows: Ints, targets: Ints) -> Floats:
    """The least reach at which `probe` compares each of `rows` with each of its `targets`."""
    places = np.empty_like(cells.order)
    places[cells.order] = np.arange(len(places))
    ascending = np.argsort(places[rows])
    rows, targets = places[rows[ascending]], places[targets[ascending]]
    queries = cells.points[rows]
    radii = rank(queries, cells.points, places[_probe_rows(cells, rows, k, None)], k).distances[:, -1:]
    clearances = np.empty(targets.shape, np.float32)
    for home, run in cells.by_home(rows):
        clearances[run] = np.take_along_axis(
            cells.clearances(home, rows[run]).T, cells.homes[targets[run]], 1
        )
    needed = np.empty_like(clearances)
    needed[ascending] = np.divide(clearances, radii, out=np.zeros_like(clearances), where=radii > 0)
    return needed
