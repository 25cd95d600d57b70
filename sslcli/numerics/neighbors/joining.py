"""Approximate search in cells, in which a distance serves both of its rows.

A row's own cell gives it a radius, and it visits each cell whose border lies within some share of that. Of
two neighbors in different cells, one is usually close to the border. It is enough that this one visits, so
the share can be small, and a third of the distances will do.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.numerics.neighbors.distances import CACHED_VALUES, lift_points, lift_queries, lost_in_rounding
from sslcli.numerics.neighbors.inverted_file import Cells, by_number, tasks_of
from sslcli.numerics.neighbors.packed_lists import PackedLists
from sslcli.numerics.neighbors.projection import as_queries
from sslcli.numerics.neighbors.shortlist import BEYOND_TIES, kth_at_most, where
from sslcli.progress import step
from sslcli.resources import parallel_map

_VISITS_PER_TURN = 8  # for a row. What a turn finds is all held at once.
_TASK_ROWS = 16_384
_BLOCK_VALUES = 4 * CACHED_VALUES


_Trips = tuple[Ints, Ints]  # cells, and the rows that visit them
_Pairs = tuple[Ints, Ints, Floats]  # rows, those that they may list, and the squared distances


class Reach(NamedTuple):
    share: float  # of a row's radius
    breadth: int  # how many of the cells around a row's own are considered at all


class Found(NamedTuple):
    rows: Ints
    indices: Ints  # each row's nearest others
    squared: Floats  # ascending
    norms: Floats  # squared, about the row's center: what the rounding errors are in proportion to


class Join:
    """Starts with each row's k nearest in its own cell. Inside, a row goes by its position in cell order.

    With `is_estimate`, the cells hold `estimating` rows.
    """

    def __init__(self, cells: Cells, k: int, is_estimate: bool, rng: np.random.Generator) -> None:
        self._cells, self.k, self._is_estimate = cells, k, is_estimate
        self._rows = np.concatenate(cells.members)
        self._homes, self._starts = cells.homes.take(self._rows), np.cumsum([0, *map(len, cells.members)])
        self._tasks = tasks_of(len(self._rows), _TASK_ROWS)
        self._lists = PackedLists(self._rows, k, self._tasks[0].stop, rng)
        self._norms, self._radii = np.empty((2, len(self._rows)), np.float32)  # the radii in table order
        parallel_map(self._search_at_home, self._tasks)

    def needs(self, rows: Ints, targets: Ints) -> tuple[Floats, Ints]:
        """The least share and breadth with which each of `rows` meets its target."""
        cells, radii = self._cells, self._radii[rows]
        homes, others = cells.homes[rows], cells.homes[targets]
        clearances, breadths = np.empty(len(rows)), np.empty(len(rows), int)
        for part in chunks(len(rows), CACHED_VALUES // max(cells.centers.shape)):
            clearances[part] = cells.clearances(rows[part], others[part])
            breadths[part] = 1 + (cells.around[homes[part]] == others[part, None]).argmax(axis=1)
        return np.divide(clearances, radii, out=np.zeros_like(clearances), where=radii > 0), breadths

    def search(self, reach: Reach, keep: Callable[[Found], None]) -> None:
        """Make the visits, and hand each task's lists to `keep`. This can be done only once."""
        tried = self._rows[:: len(self._rows) // 32 + 1]
        turns = 1 + len(self._trips(reach, 0, 1, tried)[0]) // (_VISITS_PER_TURN * len(tried))
        with step("Finding neighbors", turns * len(self._rows)) as advance:
            for turn in range(turns):
                self._take_turn(partial(self._trips, reach, turn, turns), advance)

            def finish(task: slice) -> None:
                lists = self._lists
                keep(Found(self._rows[task], lists.names(task), lists.squared(task), self._norms[task]))

            parallel_map(finish, self._tasks)

    def _lifted(self, positions: Ints | slice, centers: Floats, *, as_query: bool) -> Floats:
        """About a nearby center, so that distances keep their digits."""
        points = self._cells.points.take(self._rows[positions], axis=0)
        if not as_query:
            return lift_points(points, centers)
        return lift_queries(as_queries(points) if self._is_estimate else points, centers)

    def _at_home(self, positions: slice, *, as_query: bool) -> Floats:
        return self._lifted(
            positions, self._cells.centers.take(self._homes[positions], axis=0), as_query=as_query
        )

    def _search_at_home(self, task: slice) -> None:
        whole = slice(self._starts[self._homes[task.start]], self._starts[self._homes[task.stop - 1] + 1])
        queries, points = self._at_home(task, as_query=True), self._at_home(whole, as_query=False)
        self._norms[task], pairs = queries[:, -2], []
        for cell, run in self._cells.by_home(self._rows[task]):
            first, last = self._starts[cell : cell + 2]
            for part in chunks(run.stop - run.start, max(32, _BLOCK_VALUES // (last - first))):
                start = task.start + run.start + part.start
                squared = points[first - whole.start : last - whole.start] @ queries[run][part].T
                np.fill_diagonal(squared[start - first :], np.inf)
                hits, there, here = where(_among_least(squared, self.k, start))
                pairs.append((here + start, there + first, squared.take(hits)))
        self._lists.start(task, [self._lists.pack(*map(np.concatenate, zip(*pairs, strict=True)))])
        # A row's own radius is noisy, and too wide in a corner, so its cell's mean has half the say.
        radii, homes = np.sqrt(self._lists.squared(task, -1)), self._homes[task] - self._homes[task.start]
        means = np.bincount(homes, radii) / np.bincount(homes)
        self._radii[self._rows[task]] = np.sqrt(radii * means.take(homes))

    def _trips(self, reach: Reach, turn: int, turns: int, rows: Ints) -> _Trips:
        def others(homes: Ints) -> Ints:
            """Two cells visit each other in the same turn."""
            around = self._cells.around[homes, : reach.breadth]
            is_off = (around + homes[:, None]) % turns != turn
            order = np.argsort(is_off, axis=1, kind="stable")[:, : max(1, (~is_off).sum(axis=1).max())]
            return np.take_along_axis(
                np.where(is_off, homes[:, None].astype(np.int16), around), order, axis=1
            )

        return self._cells.crossings(rows, reach.share * self._radii.take(rows), others)

    def _take_turn(self, trips_of: Callable[[Ints], _Trips], advance: Callable[[int], None]) -> None:
        tasks, limits = self._tasks, np.empty(len(self._rows), np.float32)

        def plan(task: slice) -> _Trips:
            kth = self._lists.squared(task, -1)
            limits[task] = np.where(lost_in_rounding(kth, self._norms[task]), -np.inf, kth * BEYOND_TIES)
            hosts, places = trips_of(self._rows[task])
            return hosts, places + task.start

        trips = parallel_map(plan, tasks)
        guests = dict(by_number(*map(np.concatenate, zip(*trips, strict=True))))
        mail = [list[Ints]() for _ in tasks]

        def host(number: int) -> None:
            if pairs := list(self._meetings(tasks[number], trips[number], guests, limits)):
                rows, others, squared = map(np.concatenate, zip(*pairs[::2], strict=True))
                keys = self._lists.pack(rows, others, squared)
                for to, own in by_number((rows // tasks[0].stop).astype(np.uint16), keys):
                    mail[to].append(own)
                mail[number].append(self._lists.pack(*map(np.concatenate, zip(*pairs[1::2], strict=True))))
            advance(tasks[number].stop - tasks[number].start)

        parallel_map(host, range(len(tasks)))
        parallel_map(lambda number: self._lists.update(tasks[number], mail[number]), range(len(tasks)))

    def _meetings(
        self, task: slice, trips: _Trips, guests: dict[int, Ints], limits: Floats
    ) -> Iterator[_Pairs]:
        """The pairs that beat a limit: by turns the guests' and the hosts'."""
        lifted, (hosts, travelers) = self._at_home(task, as_query=False).T.copy(), trips
        ends = np.cumsum(np.bincount(self._homes.take(travelers), minlength=len(self._starts)))
        for cell, run in self._cells.by_home(self._rows[task]):
            if cell not in guests:
                continue
            first, homes = task.start + run.start, self._homes.take(guests[cell])
            sources = np.flatnonzero(np.bincount(homes))
            numbers, own = np.full(len(self._starts), -1), slice(ends[cell - 1] if cell else 0, ends[cell])
            numbers[sources] = np.arange(len(sources))
            # A host that visits a guest's cell finds that guest itself, and must not list it twice.
            wanted = np.repeat(limits[None, first : task.start + run.stop], len(sources) + 1, axis=0)
            wanted[numbers.take(hosts[own]), travelers[own] - first] = -np.inf
            for part in chunks(len(homes), max(32, _BLOCK_VALUES // max(lifted[:, run].shape))):
                batch, starts = guests[cell][part], numbers.take(homes[part]) * wanted.shape[1]
                squared = self._lifted(batch, self._cells.centers[cell], as_query=True) @ lifted[:, run]
                is_close = squared < limits.take(batch)[:, None]
                is_close |= squared < limits[first : task.start + run.stop]
                hits, here, there = where(is_close)
                pairs = batch.take(here), there + first, squared.take(hits)
                yield _below(limits.take(pairs[0]), *pairs)
                yield _below(wanted.take(starts.take(here) + there), pairs[1], pairs[0], pairs[2])


def _below(limits: Floats, rows: Ints, others: Ints, squared: Floats) -> _Pairs:
    kept = (squared < limits).nonzero()[0]
    return rows.take(kept), others.take(kept), squared.take(kept)


def _among_least(squared: Floats, k: int, seed: int) -> Mask:
    """Each column's k least, and a few more. Of a great many that tie, some are drawn at random."""
    bounds = kth_at_most(squared.T, k)
    if np.count_nonzero(is_least := squared <= bounds) <= 8 * k * len(bounds):
        return is_least
    shaken = np.random.default_rng(seed).random(squared.shape, np.float32)
    shaken *= 1e-4 * np.abs(bounds) + 1e-30
    shaken += squared
    return shaken <= kth_at_most(shaken.T, k)
