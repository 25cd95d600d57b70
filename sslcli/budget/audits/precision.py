"""The confidence cut-off from which an audit guarantees a precision.

Two bounds share the risk. The size of the first round was fixed before any answer, so it gets an exact
bound, which is the sharper. The other is a bet that runs through all rounds, and holds at every look.
"""

from collections.abc import Sequence

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.budget.audits.betting import RISK, log_wealth, pooled
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.limits import ROUNDING, most_missed
from sslcli.budget.audits.prospects import Prospects, first_risk, tolerated
from sslcli.budget.audits.ranking import Ranking
from sslcli.budget.audits.sample import MAX_AUDIT_ROWS, Population, Round, Step, aimed_round, uniform_part

# The weight that the bets give to keeping every row. The rest is spread over the cut-offs.
_WEIGHT_OF_ALL = 0.2


class _Cutoff:
    """One promise: the ranking's rows above a cut-off, but for failed ones, are right at some rate."""

    def __init__(self, ranking: Ranking, precision: float, risk: float) -> None:
        self.ranking, self.error_rate, self.risk = ranking, 1 - precision, risk
        self._prior = Prospects(ranking, self.error_rate, risk)
        self._strata: dict[tuple[Step, ...], int] = {}

    def certified(self, evidence: Evidence) -> int:
        """How many of the top rows the lowest such cut-off takes."""
        ranking = self.ranking
        sizes = np.append(np.flatnonzero(np.diff(ranking.scores)) + 1, ranking.size)
        kept, wrong = sizes - ranking.counts(evidence.failed, sizes), ranking.counts(evidence.no, sizes)
        unseen = kept - ranking.counts(evidence.yes, sizes)
        missed = np.minimum(unseen, self._exactly(evidence, sizes))
        starts = (1 - _WEIGHT_OF_ALL) * np.diff(ranking.sizes, prepend=0) / ranking.size
        starts[-1] += _WEIGHT_OF_ALL
        won = pooled(self._wealth(evidence), starts) >= 1 / self._betting_risk(evidence)
        at = np.searchsorted(sizes, ranking.sizes[won])
        missed[at] = np.minimum(missed[at], tolerated(sizes[at], self.error_rate) - wrong[at])
        # Refusing is always safe, and later answers may belie what the first round allowed.
        seen = np.maximum(ranking.counts(evidence.sampled, sizes), 1)
        likely = unseen * ranking.counts(evidence.sampled & evidence.no, sizes) / seen
        # A cut-off above which every row was audited certifies nothing new, unless it is the last.
        is_news = (unseen > 0) | (sizes == ranking.size)
        fits = np.maximum(missed, likely) <= self.error_rate * kept + ROUNDING
        return int(sizes[fits & is_news & (kept > 0)].max(initial=0))

    def prospects(self, evidence: Evidence) -> Prospects:
        """Of the next round, if the rows that are still unanswered turn out right."""
        if not evidence.draws:
            return self._prior
        risk = self._betting_risk(evidence)
        return self._prior.after(evidence, self._wealth(evidence.hopeful), risk)

    def _first_risk(self, evidence: Evidence) -> float:
        size = sum(draw.step.count for draw in evidence.draws if not draw.round)
        return first_risk(size, self.error_rate, self.risk)

    def _betting_risk(self, evidence: Evidence) -> float:
        return self.risk - self._first_risk(evidence)

    def _wealth(self, evidence: Evidence) -> Floats:
        """Against the claims that more rows above each cut-off are wrong than the precision tolerates."""
        ranking, sizes = self.ranking, self.ranking.sizes
        ranks = ranking.ranks(evidence.rows)
        own = ranks < ranking.size
        costs, reaches = evidence.failed[evidence.rows[own]], ranking.reaches(evidence.draws)[own]
        inside, is_fair = ranks[own] < sizes[:, None], sizes[:, None] <= reaches
        return log_wealth(
            costs.astype(float), inside, is_fair, sizes, tolerated(sizes, self.error_rate) + 1.0
        )

    def _exactly(self, evidence: Evidence, sizes: Ints) -> Floats:
        """The most wrong rows that the first round missed above each cut-off."""
        ranking, first = self.ranking, [draw for draw in evidence.draws if not draw.round]
        reach, sampled = self._stratum(tuple(draw.step for draw in first)), np.zeros(len(evidence.yes), bool)
        for draw in first:
            if ranking.reach(draw.step) >= reach:
                sampled[draw.rows] = True
            elif ranking.code is None or draw.step.code in (None, ranking.code):
                break  # it favors a part of the stratum, so later draws are no uniform sample of the whole
        count, risk = int(sampled[ranking.rows[:reach]].sum()), self._first_risk(evidence)
        if not (count and risk):
            return np.full(len(sizes), np.inf)
        caught = ranking.counts(sampled & evidence.failed, sizes)
        return np.where(sizes <= reach, most_missed(caught, reach, count, self.error_rate, risk), np.inf)

    def _stratum(self, steps: tuple[Step, ...]) -> int:
        """How many top rows the exact bound is about: those aimed at, or all. No answer or draw has a say."""
        if steps not in self._strata:
            ranking, scores = self.ranking, {}
            for reach in sorted({ranking.reach(step) for step in steps} - {0}):
                share = sum(
                    step.count / ranking.members(step) for step in steps if ranking.reach(step) >= reach
                )
                scores[reach] = self._prior.expected(np.array([reach]), np.array([share]))[0][0]
            self._strata[steps] = max(scores, key=scores.__getitem__, default=0)
        return self._strata[steps]


class PrecisionAudit:
    """Of all pseudo-labels together, or of each of some classes, which then share the risk."""

    def __init__(
        self, population: Population, precision: float, codes: Sequence[int] | None = None, risk: float = RISK
    ) -> None:
        scopes = [Ranking.of(population, code) for code in codes] if codes else [Ranking.of(population)]
        self._parts = [_Cutoff(ranking, precision, risk / len(scopes)) for ranking in scopes]
        # Rows with no tag can be most of a table, and must not use up a round that aims at every tag.
        has_others = (population.codes < 0).any() and not population.confidence[population.codes < 0].any()
        self._floor = float(scopes[0].scores[-1]) if has_others else 0.0

    def chosen(self, evidence: Evidence) -> Mask:
        """The rows above the certified cut-offs, but for those that failed."""
        kept = np.zeros(len(evidence.yes), bool)
        for part in self._parts:
            kept[part.ranking.rows[: part.certified(evidence)]] = True
        return kept & ~evidence.failed

    def rows_needed(self, evidence: Evidence) -> int | None:
        """About how many more rows would certify something wherever nothing is yet. None if none would."""
        rows = sum(self._needs(evidence).values())
        # The aim that keeps most on average may be a long shot at any size, and yet the audit has hope.
        rows = rows or sum(part.prospects(evidence).rows_at_best() or 0 for part in self._lacking(evidence))
        return min(rows, MAX_AUDIT_ROWS) or None

    def further(self, evidence: Evidence) -> tuple[int, int] | None:
        """Where one cut-off is certified: about how many more rows would keep clearly more, and how many."""
        part, *others = self._parts
        kept, size = part.certified(evidence.hopeful), part.ranking.size
        least = min(size, max(kept + size // 10, 5 * kept // 4))
        if others or not 0 < kept < 0.9 * size:
            return None
        rows = part.prospects(evidence).rows_needed(least)
        return (rows, least) if rows and 2 * rows < least - kept else None

    def _lacking(self, evidence: Evidence) -> list[_Cutoff]:
        return [part for part in self._parts if not (evidence.draws and part.certified(evidence.hopeful))]

    def _needs(self, evidence: Evidence) -> dict[_Cutoff, int]:
        lacking = self._lacking(evidence)
        return {part: rows for part in lacking if (rows := part.prospects(evidence).rows_needed())}

    def next_round(self, evidence: Evidence, size: int) -> Round:
        is_first = not evidence.draws
        if self._parts[0].ranking.code is None:
            return aimed_round(size, self._parts[0].prospects(evidence).floor(size) or self._floor, is_first)
        # Classes that more rows would bring to pass come first, and what they cannot take goes to the others.
        prospects = {part: part.prospects(evidence) for part in self._parts}
        counts, left = dict.fromkeys(self._parts, 0), size - uniform_part(size, is_first)
        for wishes in (self._needs(evidence), dict.fromkeys(self._parts, 1)):
            room = {part: prospects[part].rows_left - counts[part] for part in wishes}
            wished = sum(wishes.values())
            for part in sorted(wishes, key=lambda part: room[part] / wishes[part]):
                count = min(round(left * wishes[part] / wished), room[part])
                counts[part], left, wished = counts[part] + count, left - count, wished - wishes[part]
        aimed = [
            Step(count, prospects[part].floor(count), part.ranking.code)
            for part, count in counts.items()
            if count
        ]
        return tuple(step for step in (Step(size - sum(counts.values())), *aimed) if step.count)
