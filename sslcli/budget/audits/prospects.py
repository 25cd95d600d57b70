"""What a further round is likely to certify, to choose its rows and to say how many it takes.

All of this is approximate, and none of it bears on the guarantee: a poor choice only certifies less.
"""

from bisect import bisect_left
from copy import copy
from functools import cached_property
from math import ceil

import numpy as np
from scipy.special import expit, logit, ndtr, softmax

from sslcli.arrays import Floats, Ints, Mask
from sslcli.budget.audits.betting import STAKES
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.limits import ROUNDING
from sslcli.budget.audits.ranking import Ranking
from sslcli.budget.audits.sample import MAX_AUDIT_ROWS, uniform_part

_FIRST_SHARE = 0.85  # of the risk, for the exact bound on the first round
# Ways in which stated probabilities may be off: their log-odds are scaled around a pivot, and shifted.
_SHIFTS, _SLOPES = (each.ravel() for each in np.meshgrid(np.linspace(-5, 5, 21), [0.2, 0.5, 0.75, 1, 1.4, 2]))
# Held-out labels fix the general level far better than they do the most confident rows' error rate.
_PIVOT, _SPREAD = logit(0.3), 0.4
_CAUTION = 0.25  # where a table has rows worth certifying, few labels tend to understate their confidence
_LOG_PRIOR = -2.5 * np.log1p(((_SHIFTS + _CAUTION) / _SPREAD) ** 2 / 4) - (np.log(_SLOPES) / 0.6) ** 2 / 2
_POINTS = 400  # rows that stand for all
_FIRST_Z = 2.0  # about how far, in standard deviations, the exact bound looks at one cut-off
_POOLED_WEIGHT = 0.3  # about what the search among cut-offs leaves of a bet's wealth
_LIKELY = 0.7  # the chance of passing that advice aims at
_HOPELESS = 0.01  # and the chance at which a round is too small to decide
_FEW_ROWS = 200  # so many may all be audited; of more, advice asks for at most half
# A first round aims at no fewer rows than this times its size: a denser sample adds little, and would
# shut out rows that are better than their confidence.
_WIDTH = 5
_WORTH_AIMING = 1.03  # else a round is uniform, which serves more purposes


def tolerated(sizes: Ints, error_rate: float) -> Ints:
    return np.floor(error_rate * sizes + ROUNDING).astype(np.int64)


def first_risk(size: int, error_rate: float, risk: float) -> float:
    """The exact bound's. A first round too small to certify a large table leaves it all to the bets."""
    return _FIRST_SHARE * risk if (1 - error_rate) ** size <= _FIRST_SHARE * risk else 0


def recalibrated(stated: Floats) -> Floats:
    """Ways by rows: the probability of an event under each way in which the stated one may be off."""
    odds = logit(stated.clip(1e-3, 1 - 1e-3))
    return np.asarray(expit(_PIVOT + _SLOPES[:, None] * (odds - _PIVOT) + _SHIFTS[:, None]))


def beliefs(stated: Floats, happened: Mask) -> Floats:
    """How plausible each of those ways is, given some answers."""
    chances = recalibrated(stated)
    return np.asarray(softmax(_LOG_PRIOR + np.log(np.where(happened, chances, 1 - chances)).sum(axis=1)))


def ladder(most: int) -> list[int]:
    """Round numbers of rows to advise, about a fifth apart."""
    sizes, most = [10], min(most, MAX_AUDIT_ROWS)
    while sizes[-1] < most:
        unit = 10 ** max(1, len(str(sizes[-1])) - 2)
        sizes.append(ceil(1.2 * sizes[-1] / unit) * unit)
    return [*sizes[:-1], most] if most else []


class Prospects:
    """Of a first round; `after` gives those of a later one."""

    def __init__(self, ranking: Ranking, error_rate: float, risk: float) -> None:
        self._ranking, self._error_rate, self._risk = ranking, error_rate, risk
        self._sizes = self._undrawn = ranking.sizes
        self._beliefs, self._allowed = softmax(_LOG_PRIOR), tolerated(ranking.sizes, error_rate) + 1
        self._wealth: Floats | None = None
        self.is_first = True

    def after(self, evidence: Evidence, wealth: Floats, risk: float) -> "Prospects":
        ranking, rates, later = self._ranking, self._rates, copy(self)
        sampled, failed = evidence.sampled, evidence.no
        answered = np.flatnonzero((sampled & ~evidence.unanswered)[ranking.rows])
        plausible = beliefs(1 - ranking.scores[answered], failed[ranking.rows[answered]])
        later._beliefs, later._rates = plausible[plausible > 2e-3], rates[plausible > 2e-3]
        later._undrawn = self._sizes - ranking.counts(sampled, self._sizes)
        later._allowed = self._allowed - ranking.counts(sampled & failed, self._sizes)
        later._wealth, later._risk, later.is_first = wealth, risk, False
        return later

    @cached_property
    def _rates(self) -> Floats:
        """Ways by cut-offs: the error rate above each."""
        scores = self._ranking.scores
        points = min(_POINTS, len(scores))
        chances = recalibrated(1 - scores[((np.arange(points) + 0.5) * len(scores) / points).astype(int)])
        ends = -(-self._sizes * points // len(scores))
        return np.asarray(np.cumsum(chances, axis=1)[:, ends - 1] / ends)

    @property
    def rows_left(self) -> int:
        return int(self._undrawn[-1])

    def expected(self, reaches: Ints, shares: Floats, least: int = 1) -> tuple[Floats, Floats]:
        """The rows certified, and the chance of `least`, on drawing each share of so many top rows."""
        shares = shares.clip(1e-9, 1 - 1e-6)[:, None]
        # Counts are about normal on the scale of square roots.
        if self._wealth is None:
            at_limit = self._allowed * shares / (1 - shares)
            most = np.sqrt(at_limit) - _FIRST_Z / 2 / np.sqrt(1 - shares) - 0.15
            is_possible = self._allowed * -np.log1p(-shares) >= -np.log(self._risk / 2)
        else:
            stakes, hazard = STAKES[:, None, None], -np.log1p(-shares)
            spare = (
                self._wealth[:, None] + stakes * self._allowed * hazard + np.log(self._risk * _POOLED_WEIGHT)
            )
            catches = np.floor(spare / (stakes * hazard / 2 - np.log1p(-stakes))).max(axis=0)
            most, is_possible = np.sqrt(catches.clip(0) + 0.75), catches >= 0
        caught = (self._rates * self._undrawn)[:, None] * shares
        chances = ndtr(2 * (most - np.sqrt(caught + 0.1)) / np.sqrt(1 - shares))
        chances *= is_possible & (self._sizes <= reaches[:, None])
        at_least = np.maximum.accumulate(chances[..., ::-1], axis=2)[..., ::-1]
        return self._beliefs @ (at_least @ np.diff(self._sizes, prepend=0)), self._beliefs @ at_least[
            ..., np.searchsorted(self._sizes, least)
        ]

    def _by_floor(self, size: int, least: int = 1) -> tuple[Floats, Floats]:
        """`expected` for a round of this size at each floor; nothing where too few rows are left above it."""
        reaches = self._ranking.above(self._ranking.floors)
        left = np.maximum(self._undrawn[np.searchsorted(self._sizes, reaches)], 1)
        uniform = uniform_part(size, self.is_first)
        rows, chances = self.expected(reaches, uniform / left[-1] + (size - uniform) / left, least)
        is_wide = self.is_first and self._ranking.code is None
        has_room = left > (_WIDTH * size if is_wide else size)
        has_room[-1] = True
        return rows * has_room, chances * has_room

    def rows_expected(self, size: int) -> float:
        return float(self._by_floor(size)[0].max())

    def rows_needed(self, least: int = 1) -> int | None:
        """About how large a round probably certifies so many rows; None if only checking most would."""

        def is_enough(size: int) -> bool:
            rows, chances = self._by_floor(size, least)
            return bool(chances[_best(rows)] >= _LIKELY)

        sizes = self._advisable
        return [*sizes, None][bisect_left(sizes, True, key=is_enough)]

    def rows_at_best(self) -> int | None:
        """The same for a round that has only to certify a tenth of the rows, wherever it aims."""
        least, sizes = -(-self._ranking.size // 10), self._advisable
        return next((size for size in sizes if self._by_floor(size, least)[1].max() >= _LIKELY), None)

    @property
    def _advisable(self) -> list[int]:
        return ladder(min(self.rows_left, max(self._ranking.size // 2, _FEW_ROWS)))

    def floor(self, size: int) -> float:
        """Where a round should aim. One that is too small to decide aims where a larger one would."""
        while True:
            rows, chances = self._by_floor(size)
            if chances.max() > _HOPELESS or 2 * size >= self.rows_left:
                return float(self._ranking.floors[_best(rows)])
            size *= 2


def _best(rows: Floats) -> int:
    return int(rows.argmax()) if rows.max() > _WORTH_AIMING * rows[-1] else len(rows) - 1
