"""Whether a column of new rows differs from the one that was learned: in units, gaps or categories.

Both are summed up in the same counts, which add over batches. Numbers are compared by the logarithm of their
size, where a change of units is a shift. Dates are checked for gaps alone, since new rows come later.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from scipy.special import betainc, stdtr

from sslcli.arrays import Floats, Mask
from sslcli.features.categories import Levels
from sslcli.features.use import ColumnUse
from sslcli.features.values import Values
from sslcli.models.change_points import stretches

# The rows of a matrix of counts, which has a column for each feature column. SIZED counts the numbers that
# are not zero. NOVEL counts the unknown categories, or the numbers of a size outside the learned range.
ROWS, BLANK, NOVEL, SIZED, LOG_SUM, LOG_SQUARES = range(6)

FALSE_ALARMS = 0.01  # the chance of one in any column, for rows like the old
# A long table has many batches, so a change that the first lacks is tested at this fraction of the level.
LATER_LEVEL = 1e-4
LEAST_EXCESS = 0.1  # a share of cells must grow by this much to count, however many rows prove it
LEAST_SHIFT = np.log(1.5)
RARE = 0.01  # the student has not learned what to make of cells of a rarer kind
FAR = float(np.log(4))  # a number this far outside the learned sizes is doubted even if it is the only one
_RANGE_STEP = 0.1  # the range is rounded outward, so that it quotes no cell


@dataclass(frozen=True)
class Cells:
    """One column of some rows."""

    blank: Mask
    novel: Mask
    far: Mask
    sized: Mask  # the numbers that are not zero
    logs: Floats  # of their sizes; 0 in other rows

    def __getitem__(self, rows: slice) -> "Cells":
        if rows == slice(0, len(self.blank)):
            return self
        return Cells(self.blank[rows], self.novel[rows], self.far[rows], self.sized[rows], self.logs[rows])

    @cached_property
    def counts(self) -> list[float]:
        marked = (int(np.count_nonzero(each)) for each in (self.blank, self.novel, self.sized))
        return [len(self.blank), *marked, self.logs.sum(dtype=float), np.square(self.logs).sum(dtype=float)]


@dataclass(frozen=True)
class Change:
    column: int
    kind: str  # blank, categories, units, sizes or typical
    what: str


@dataclass(frozen=True)
class ColumnReference:
    counts: Floats
    low: Floats  # each column's least and greatest log size
    high: Floats

    @classmethod
    def fit(
        cls, uses: Sequence[ColumnUse], values: Mapping[str, Values], levels: Mapping[str, Levels]
    ) -> "ColumnReference":
        endless = np.full(len(uses), np.inf)
        columns = cls(np.zeros(0), -endless, endless).cells(uses, values, levels)
        counts = counts_of(columns)
        for at, use in enumerate(uses):
            if use.kind == "category":
                # Good and Turing: unseen levels will be as common as those that were seen once.
                codes = levels[use.name].codes(values[use.name])
                counts[NOVEL, at] += np.count_nonzero(np.bincount(codes[codes >= 0]) == 1)
        logs = (cells.logs[cells.sized] for cells in columns)
        ends = np.array(
            [(each.min(), each.max()) if len(each) else (-np.inf, np.inf) for each in logs], float
        )
        low, high = np.ceil(ends[:, 0] / _RANGE_STEP - 1.01), np.floor(ends[:, 1] / _RANGE_STEP + 1.01)
        return cls(counts, low * _RANGE_STEP, high * _RANGE_STEP)

    def cells(
        self, uses: Sequence[ColumnUse], values: Mapping[str, Values], levels: Mapping[str, Levels]
    ) -> list[Cells]:
        return [
            _cells(use, values[use.name], levels, low, high)
            for use, low, high in zip(uses, self.low, self.high, strict=True)
        ]

    def doubted(self, at: int, cells: Cells, kinds: Collection[str]) -> Mask:
        """The cells of column `at` that tell the student nothing, given the kinds of change in them."""
        old = self.counts[:, at]
        if "units" in kinds:
            return np.ones_like(cells.blank)
        doubted = cells.far
        if "blank" in kinds or old[BLANK] < RARE * old[ROWS]:
            doubted = doubted | cells.blank
        if "categories" in kinds or (not old[SIZED] and old[NOVEL] < RARE * old[ROWS]):
            doubted = doubted | cells.novel
        return doubted

    def changes(self, counts: Floats) -> list[Change]:
        pairs = enumerate(zip(self.counts.T, counts.T, strict=True))
        return [Change(at, *found) for at, (old, new) in pairs for found in _changes(old, new, self._level)]

    def stretch_changes(
        self, at: int, cells: Cells, suspected: Collection[str]
    ) -> Iterator[tuple[slice, dict[str, str]]]:
        """Each stretch of column `at`, with what changed in it by kind. `suspected` kinds need less proof."""
        old, parts = self.counts[:, at], stretches(self._events(at, cells), 0, len(cells.blank))
        for rows in parts:
            new = np.array(cells[rows].counts)
            found = dict(_changes(old, new, self._level))
            if found and len(parts) == 1:
                proven = dict(_changes(old, new, self._level * LATER_LEVEL))
                found = proven | {kind: what for kind, what in found.items() if kind in suspected}
            # Any part of a sorted table has other typical values.
            found.pop("typical", None)
            yield rows, found

    def _events(self, at: int, cells: Cells) -> list[Mask]:
        """Sorting gathers odd cells too, so only those that have become more common can start a stretch."""
        old, rows = self.counts[:, at], len(cells.blank)
        expected = (old[BLANK], old[NOVEL] + 2 * bool(old[SIZED]), 0)
        events = [
            marks
            for marks, before in zip((cells.blank, cells.novel, cells.far), expected, strict=True)
            if (now := np.count_nonzero(marks))
            and betainc(now, before + 1, rows / (old[ROWS] + rows)) < FALSE_ALARMS
        ]
        # Far numbers are so rare that a run of them counts, unless it ends a sorted column.
        if not events and cells.far.any() and not _is_sorted(cells.logs[cells.sized]):
            return [cells.far]
        return events

    @property
    def _level(self) -> float:
        return float(FALSE_ALARMS / (3 * self.counts.shape[1]))


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def counts_of(columns: Sequence[Cells]) -> Floats:
    return np.array([cells.counts for cells in columns], np.float64).T


def _cells(use: ColumnUse, values: Values, levels: Mapping[str, Levels], low: float, high: float) -> Cells:
    if use.kind == "picture":
        blank = np.array([values[row] is None for row in range(len(values))], bool)
        return _unsized(blank, np.zeros_like(blank))
    if use.kind == "category":
        blank = pc.equal(values.names, "").to_numpy(zero_copy_only=False)[values.codes]
        return _unsized(blank, (levels[use.name].codes(values) < 0) & ~blank)
    if use.kind == "vector":
        values = np.abs(values).mean(axis=1)
    is_text = use.kind == "text"
    blank = (
        pc.equal(pc.binary_length(values), 0).to_numpy(zero_copy_only=False) if is_text else np.isnan(values)
    )
    if is_text or use.kind == "date":
        return _unsized(blank, np.zeros_like(blank))
    is_plain = use.unit == 1 and not use.offset
    sizes = np.abs(values if is_plain else values.astype(np.float64) * use.unit + use.offset)
    is_sized = sizes > 0
    logs = np.log(np.where(is_sized, sizes, 1))
    outside = np.maximum(float(low) - logs, logs - float(high))
    return Cells(blank, is_sized & (outside > 0), is_sized & (outside > FAR), is_sized, logs)


def _unsized(blank: Mask, novel: Mask) -> Cells:
    return Cells(blank, novel, np.zeros_like(blank), np.zeros_like(blank), np.zeros(len(blank)))


def _changes(old: Floats, new: Floats, level: float) -> Iterator[tuple[str, str]]:
    if _has_grown(old[BLANK], old[ROWS], new[BLANK], new[ROWS], level):
        was, now = old[BLANK] / old[ROWS], new[BLANK] / new[ROWS]
        yield "blank", f"blank or unreadable in {now:.0%} of rows, against {was:.0%} before"
    if not new[SIZED] and _has_grown(old[NOVEL], old[ROWS], new[NOVEL], new[ROWS], level):
        yield "categories", f"categories that the model does not know in {new[NOVEL] / new[ROWS]:.0%} of rows"
    if min(old[SIZED], new[SIZED]) < 3:
        return
    (old_mean, old_spread), (new_mean, new_spread) = _log_moments(old), _log_moments(new)
    shift = new_mean - old_mean
    error = max(old_spread, new_spread, _RANGE_STEP) * np.sqrt(1 / old[SIZED] + 1 / new[SIZED])
    chance = 2 * stdtr(old[SIZED] + new[SIZED] - 2, -abs(shift) / error)
    has_moved = abs(shift) > LEAST_SHIFT and chance < level
    # The two old numbers at the ends of the range would have been outside that of the others.
    is_outside = _has_grown(2, old[SIZED], new[NOVEL], new[SIZED], level)
    # A part of the old population may be larger too, but stays in range. Rows of a new kind widen the spread.
    is_rescaled = has_moved and is_outside and new_spread < 1.5 * old_spread + _RANGE_STEP
    # They can hide in a wide spread, and move its mean a little.
    is_rescaled = is_rescaled and abs(shift) > min(old_spread, np.log(2))
    factor = f"{_rounded_factor(abs(shift), error):,g} times {'larger' if shift > 0 else 'smaller'}"
    if is_rescaled:
        yield "units", f"values about {factor} than before, as if in other units"
    elif is_outside:
        yield "sizes", f"{new[NOVEL] / new[SIZED]:.0%} of values larger or smaller than any before"
    elif has_moved:
        yield "typical", f"typical values about {factor} than before"


def _rounded_factor(shift: float, error: float) -> float:
    """The nearest power of ten, if the shift may be that one. Else two digits."""
    power = round(shift / np.log(10)) * np.log(10)
    return float(f"{np.exp(min(power if power and abs(shift - power) < 3 * error else shift, 700)):.2g}")


def _log_moments(counts: Floats) -> tuple[float, float]:
    mean = counts[LOG_SUM] / counts[SIZED]
    return mean, np.sqrt(max(counts[LOG_SQUARES] / counts[SIZED] - mean**2, 0))


def _has_grown(old: float, old_rows: float, new: float, new_rows: float, level: float) -> bool:
    """A binomial test of how the cells of one kind divide between the old rows and the new."""
    if new / new_rows - old / old_rows < LEAST_EXCESS:
        return False
    return bool(betainc(new, old + 1, new_rows / (old_rows + new_rows)) < level)
