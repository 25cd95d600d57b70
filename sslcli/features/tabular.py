"""The block of numbers, booleans, dates and categories. A vector column is such a block of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from sslcli.arrays import Floats, Ints, Mask, Rows, chunks
from sslcli.features.bins import indicators
from sslcli.features.categories import Levels, fit_levels, levels_named
from sslcli.features.dates import DAY
from sslcli.features.gaps import Filling, fit_filling
from sslcli.features.scaling import Scaling, fit_scaling
from sslcli.features.use import ColumnUse
from sslcli.features.values import Values
from sslcli.numerics.reduction import Reduction, fit_reduction, sample_rows
from sslcli.progress import step
from sslcli.resources import parallel_map

MAX_UNREDUCED = 128
MIN_DIMS = 60
KEPT_VARIANCE = 0.85
CYCLE_WEIGHT = 0.5
_PERIODS = (DAY, 7 * DAY, 365.2425 * DAY)
_SAMPLE_CELLS = 6_000_000
_CHUNK_CELLS = 2_000_000
_BLANK_LEVEL = levels_named("", [""]).hashes[0]


@dataclass(frozen=True)
class Cycle:
    """A date's place in the day, week or year, as a point on a circle."""

    column: str
    period: float

    def apply(self, seconds: Floats) -> Floats:
        angle = 2 * np.pi * (seconds % self.period) / self.period
        return np.nan_to_num(CYCLE_WEIGHT * np.array([np.cos(angle), np.sin(angle)], np.float32))


@dataclass(frozen=True)
class TabularBlock:
    scalars: tuple[ColumnUse, ...]  # numbers, booleans and dates, or one vector column
    scaling: Scaling
    cycles: tuple[Cycle, ...]
    levels: tuple[Levels, ...]
    kinds: dict[str, float]  # the variance from each kind, before any reduction
    reduction: Reduction | None = None
    # New rows come later than any seen, and are no stranger for that: a date's trend stops at these ends.
    date_ends: tuple[tuple[int, float, float], ...] = ()  # a place in `scalars`, the first date and the last
    filling: Filling | None = None  # None leaves a gap at its column's mean

    @property
    def width(self) -> int:
        numbers = len(self.scaling.center) + len(self.scaling.gapped) + 2 * len(self.cycles)
        return numbers + sum(len(levels.hashes) for levels in self.levels)

    @property
    def dims(self) -> int:
        return self.width if self.reduction is None else self.reduction.components.shape[1]

    @property
    def fills_levels(self) -> bool:
        """Many levels stay sparse, and a blank is then a level like any other."""
        return bool(self.levels) and self.width <= MAX_UNREDUCED

    def origin(self) -> Floats:
        zeros = np.zeros((1, self.width), np.float32)
        scaled = self.scaling.apply(np.zeros((len(self.scaling.center), 1), np.float32))
        zeros[0, : len(scaled)] = scaled[:, 0]
        return (zeros if self.reduction is None else self.reduction.apply(zeros))[0]


class TabularRows:
    """A block applied to one table's columns."""

    def __init__(self, block: TabularBlock, values: Mapping[str, Values], row_count: int) -> None:
        self._block, self._values, self._row_count = block, values, row_count
        self._codes = [levels.codes(values[levels.column]) for levels in block.levels]
        self._sizes = np.array([len(levels.hashes) for levels in block.levels], np.int64)

    def numbers(self, rows: Rows) -> Floats:
        """(features, rows): scaled numbers, gap marks and cycles."""
        if self._block.filling is None or self._block.fills_levels:
            return self._scaled(self._raw(rows), rows)
        return self._filled(self._block.filling, rows).T

    def _filled(self, filling: Filling, rows: Rows) -> Floats:
        points, gaps, _ = self.with_gaps(rows)
        filling.apply(points, gaps)
        return points

    def with_gaps(self, rows: Rows) -> tuple[Floats, Mask, Ints]:
        """The features that take part in filling (rows, features), their gaps, and which are marks."""
        block, raw = self._block, self._raw(rows)
        is_gap = np.isnan(raw)
        if block.scaling.profile:
            is_gap[block.scaling.profile.members] = False  # a count that is left out is zero
        points = self._scaled(raw, rows).T
        start, marks = points.shape[1], list(range(len(raw), len(raw) + len(block.scaling.gapped)))
        if block.fills_levels:
            points = np.hstack([points, self.one_hot(rows).toarray()])
        gaps = np.zeros_like(points, bool)
        gaps[:, : len(raw)] = is_gap.T
        for levels in block.levels if block.fills_levels else ():
            # In a column of ticks and blanks, the blank is the other answer.
            if len(levels.hashes) > 2:
                for mark in start + np.flatnonzero(levels.hashes == _BLANK_LEVEL):
                    gaps[:, start : start + len(levels.hashes)] = points[:, mark, None] > 0
                    marks.append(mark)
            start += len(levels.hashes)
        return points, gaps, np.array(marks, np.int64)

    def _scaled(self, raw: Floats, rows: Rows) -> Floats:
        scaled = self._block.scaling.apply(raw)
        circles = [cycle.apply(self._values[cycle.column][rows]) for cycle in self._block.cycles]
        return np.vstack([scaled, *circles]) if circles else scaled

    def one_hot(self, rows: Rows) -> csr_array:
        codes = np.array([codes[rows] for codes in self._codes], np.int32)
        return indicators(codes.reshape(len(self._codes), _count(rows)), self._sizes)

    def _raw(self, rows: Rows) -> Floats:
        columns = _gather(self._block.scalars, self._values, rows)
        for at, first, last in self._block.date_ends:
            columns[at].clip(first, last, out=columns[at])
        return columns

    def unreduced(self, rows: Rows) -> Floats:
        if self._block.filling and self._block.fills_levels:
            return self._filled(self._block.filling, rows)
        if not self._codes:
            return self.numbers(rows).T
        return np.hstack([self.numbers(rows).T, self.one_hot(rows).toarray()])

    def dense(self) -> Floats:
        if (reduction := self._block.reduction) is None:
            return self.columnwise()
        # As in Reduction.apply, float64 keeps equal rows equal.
        components = reduction.components.astype(np.float64)
        split, shift = len(components) - self._sizes.sum(), reduction.mean @ components

        def project(rows: slice) -> Floats:
            projected = self.numbers(rows).astype(np.float64).T @ components[:split] - shift
            if self._codes:
                projected += self.one_hot(rows) @ components[split:]
            return projected

        return self._in_chunks(project, components.shape[1])

    def columnwise(self) -> Floats:
        return self._in_chunks(self.unreduced, self._block.width)

    def counts(self) -> csr_array:
        return vstack(parallel_map(self.counts_of, self._chunks() or [slice(0, 0)]), "csr")

    def counts_of(self, rows: Rows) -> csr_array:
        rows = slice(*rows.indices(self._row_count)) if isinstance(rows, slice) else rows
        # A blank level counts for as much as its mark does, and at most once.
        weights = np.ones(self._block.width, np.float32)
        if filling := self._block.filling:
            weights[filling.marks] = np.square(np.minimum(filling.mark_weights, 1))
        weights = weights[len(weights) - self._sizes.sum() :]
        numbers, one_hot = self._block.scaling.counts(self._raw(rows)), self.one_hot(rows)
        one_hot.data *= weights[one_hot.indices]
        return hstack([numbers, one_hot], "csr") if self._codes else numbers

    def _chunks(self) -> list[slice]:
        return chunks(self._row_count, min(16_384, max(256, _CHUNK_CELLS // self._block.width)))

    def _in_chunks(self, work: Callable[[slice], Floats], width: int) -> Floats:
        result = np.empty((self._row_count, width), np.float32)
        with step("Scaling the columns", self._row_count) as advance:

            def fill(rows: slice) -> None:
                result[rows] = work(rows)
                advance(_count(rows))

            parallel_map(fill, self._chunks())
        return result


def _count(rows: Rows) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def _gather(scalars: tuple[ColumnUse, ...], values: Mapping[str, Values], rows: Rows) -> Floats:
    if scalars and scalars[0].kind == "vector":
        return values[scalars[0].name][rows].T.copy()
    columns = np.empty((len(scalars), _count(rows)), np.float32)
    for at, use in enumerate(scalars):
        cells = values[use.name][rows]
        columns[at] = cells - use.offset if use.kind == "date" else cells
    return columns


def fit_tabular(
    uses: tuple[ColumnUse, ...], values: Mapping[str, Values], row_count: int, seed: int, fills: bool
) -> TabularBlock:
    scalars = tuple(use for use in uses if use.kind != "category")
    owners = [use for use in scalars for _ in range(use.width or 1)]
    dates = {at: use for at, use in enumerate(scalars) if use.kind == "date"}
    sample_size = min(50_000, max(2000, _SAMPLE_CELLS // (len(owners) + len(uses)) * 2))
    rows = sample_rows(row_count, sample_size, seed)
    block = TabularBlock(
        scalars,
        fit_scaling(_gather(scalars, values, rows), [use.name.casefold() for use in owners]),
        tuple(cycle for use in dates.values() for cycle in _cycles(use.name, values[use.name], rows)),
        tuple(fit_levels(use.name, values[use.name]) for use in uses if use.kind == "category"),
        {},
        date_ends=tuple((at, *_ends(values[use.name] - use.offset)) for at, use in dates.items()),
    )
    applied = TabularRows(block, values, row_count)
    if fills and (filling := fit_filling(*applied.with_gaps(rows), seed)):
        block = replace(block, filling=filling)
        applied = TabularRows(block, values, row_count)
    numbers, one_hot = applied.numbers(rows), applied.one_hot(rows)
    shares = one_hot.sum(axis=0, dtype=np.float64) / len(rows)
    kinds = {"category": float(shares @ (1 - shares))} if block.levels else {}
    sources = [use.kind for use in owners] + [owners[at].kind for at in block.scaling.gapped]
    for kind, variance in zip(sources + ["date"] * 2 * len(block.cycles), numbers.var(axis=1), strict=True):
        kinds[kind] = kinds.get(kind, 0.0) + float(variance)
    if block.width <= MAX_UNREDUCED:
        return replace(block, kinds=kinds)

    sample = numbers.T
    if block.levels:
        sample = hstack([csr_array(sample), one_hot], "csr")
    reduction = fit_reduction(sample, 256 if "vector" in kinds else MAX_UNREDUCED, seed)
    enough = np.searchsorted(np.cumsum(reduction.variances), KEPT_VARIANCE * sum(kinds.values())) + 1
    return replace(block, kinds=kinds, reduction=reduction.denoised().truncated(max(MIN_DIMS, int(enough))))


def _ends(seconds: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(seconds)), float(np.fmax.reduce(seconds))


def _cycles(column: str, seconds: Floats, rows: Ints) -> list[Cycle]:
    """The cycles that the dates go through at least twice, at varying places."""
    seconds = seconds[rows][~np.isnan(seconds[rows])]
    span = np.ptp(seconds) if len(seconds) else 0
    cycles = [Cycle(column, period) for period in _PERIODS if span >= 2 * period]
    return [cycle for cycle in cycles if cycle.apply(seconds).var(axis=1).sum() > 1e-3]
