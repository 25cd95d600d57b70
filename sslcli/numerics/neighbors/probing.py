"""Exact search in cells: each row's own, and then those that its neighbors may lie in.

A row's own cell gives it a radius, that of its k-th neighbor there. It then probes each cell whose border
lies within that radius.
"""

import numpy as np

from sslcli.arrays import Ints
from sslcli.numerics.neighbors.distances import middle
from sslcli.numerics.neighbors.exact import Neighbors, rank_rows
from sslcli.numerics.neighbors.inverted_file import Cells
from sslcli.numerics.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.progress import step
from sslcli.resources import parallel_map

WHOLE_RADIUS = 1.01  # with room for rounding


def probe(cells: Cells, k: int, rows: Ints | None = None) -> Neighbors:
    """The k nearest others of each of `rows` (default: all). Every cell holds more than k."""
    points, center = cells.points, middle(cells.points, np.float32)
    blocks = [blocks_of(points, members, k + 1) for members in cells.members]
    wanted = np.arange(len(points)) if rows is None else rows
    found = Neighbors(np.empty((len(wanted), k), np.int32), np.empty((len(wanted), k), np.float32))
    with step("Finding neighbors", len(wanted)) as advance:

        def search_group(places: Ints) -> None:
            group = wanted[places]

            def offer_cells(shortlist: Shortlist, held: Ints) -> None:
                def offer(cell: int, places: Ints) -> None:
                    for block in blocks[cell]:
                        shortlist.offer(places, block)

                for home, run in cells.by_home(group[held]):
                    offer(home, np.arange(run.start, run.stop))
                for cell, visitors in cells.visits(group[held], shortlist.radii(WHOLE_RADIUS)):
                    offer(cell, visitors)

            candidates = nearest_offered(points.take(group, axis=0), k + 1, center, offer_cells)
            found.indices[places], found.distances[places], _ = rank_rows(group, points, candidates, k)
            advance(len(group))

        parallel_map(search_group, cells.groups(wanted))
    return found
