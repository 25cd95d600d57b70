"""The score from which rows must be marked, for an audit to guarantee that they hold most of a class.

Recall is r or more when the class's rows below the cut-off are at most (1 - r) / r times those that are
given or above it. That is a limit on a sum of costs, which bets can test. Lowering a cut-off only raises
its recall, so all the risk goes to the one cut-off at which recall first falls short.
"""

from collections.abc import Sequence

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.budget.audits.betting import RISK, STAKES, log_wealth
from sslcli.budget.audits.evidence import Evidence
from sslcli.budget.audits.limits import ROUNDING
from sslcli.budget.audits.prospects import beliefs, ladder, recalibrated
from sslcli.budget.audits.ranking import Ranking
from sslcli.budget.audits.sample import Round, Step

_FINE_CUTOFFS = 60  # more of them near the top, where a rare class is
_WORTH_MORE_ROWS = 0.9  # advice is for a round that leaves at most this share of the reading, itself included


class RecallAudit:
    def __init__(self, scores: Floats, given: int, recall: float, risk: float = RISK) -> None:
        """`scores` are the rows' probabilities of the class. `given` further rows are labeled as it."""
        self._ranking = ranking = Ranking(np.argsort(-scores, kind="stable"), scores)
        fine = ranking.cut_near(np.geomspace(1, ranking.size, _FINE_CUTOFFS))
        self._sizes = np.union1d(np.append(0, fine), ranking.sizes)
        self._given, self._odds, self._risk = given, (1 - recall) / recall, risk

    def chosen(self, evidence: Evidence) -> Mask:
        """The rows answered yes, and those above the cut-off or skipped that were not answered no."""
        ranking, sizes = self._ranking, self._sizes
        by_bets = sizes[self._least_won(self._wealth(evidence))]
        # With few rows left unseen, the recall holds whatever they are.
        unseen = ranking.counts(~(evidence.sampled | evidence.yes | evidence.no), sizes)
        for_sure = unseen[-1] - unseen <= self._odds * (self._given + evidence.yes.sum()) + ROUNDING
        marked = evidence.yes | evidence.unanswered
        marked[ranking.rows[: min(by_bets, sizes[for_sure][0])]] = True
        return marked & ~evidence.no

    def next_round(self, evidence: Evidence, size: int) -> Round:
        """Uniform, since a missed row counts the same wherever it hides."""
        return (Step(size),)

    def rows_needed(self, evidence: Evidence) -> int | None:
        return (self.further(evidence) or [None])[0]

    def further(self, evidence: Evidence) -> tuple[int, int] | None:
        """The round after which the least will have to be read in all, and the rows that it leaves marked.

        None if reading the rows that are marked now is about as quick.
        """
        is_open = ~evidence.sampled
        sizes = ladder(int(is_open.sum()))
        marked = self.forecast(evidence, sizes)
        if not sizes or min(totals := sizes + marked) > _WORTH_MORE_ROWS * np.sum(
            self.chosen(evidence) & is_open
        ):
            return None
        return sizes[totals.argmin()], int(marked[totals.argmin()])

    def forecast(self, evidence: Evidence, rounds: Sequence[int]) -> Ints:
        """About how many rows would be marked and still to be read, after a round of each of these sizes."""
        ranking, sizes = self._ranking, self._sizes
        is_open, answered = ~evidence.sampled[ranking.rows], (evidence.yes | evidence.no)[ranking.rows]
        plausible = beliefs(ranking.scores[answered], evidence.yes[ranking.rows[answered]])
        levels, level = np.unique(ranking.scores.round(3), return_inverse=True)
        # Without answers, the probabilities are taken at their word.
        chances = (plausible @ recalibrated(levels) if answered.any() else levels)[level] * is_open
        above = np.append(0, chances.cumsum())[sizes]
        below, stakes = chances.sum() - above, STAKES[:, None]
        due, spent = below - self._odds * above, self._costs(evidence).sum(axis=1)
        outcomes = below * np.log1p(-stakes) + above * np.log1p(stakes * self._odds)
        wealth, unseen, marked = self._wealth(evidence), ranking.counts(~evidence.sampled, sizes), []
        for size in rounds:
            share = min(size / max(unseen[-1], 1), 1 - 1e-9)
            # The mean growth of each bettor's logarithm, as the odds move with the draws.
            odds = (self._odds * self._given - spent - due) * -np.log1p(-share) + due * share
            logs = np.minimum(wealth + stakes * odds + share * outcomes, 99)
            marked.append(round(unseen[self._least_won(logs)] * (1 - share)))
        return np.array(marked, np.int64)

    def _least_won(self, logs: Floats) -> int:
        """The highest cut-off from which the bets are won at all lower ones. It may mark every row."""
        won = (np.exp(logs).sum(axis=0) >= 1 / self._risk) | (self._sizes == self._ranking.size)
        return int(np.logical_and.accumulate(won[::-1])[::-1].argmax())

    def _costs(self, evidence: Evidence) -> Floats:
        """An unanswered row costs as much as it could."""
        is_below = self._ranking.ranks(evidence.rows) >= self._sizes[:, None]
        return np.where(is_below, ~evidence.no[evidence.rows], -self._odds * evidence.yes[evidence.rows])

    def _wealth(self, evidence: Evidence) -> Floats:
        costs, draws = self._costs(evidence), evidence.draws
        is_fair = np.repeat([draw.step.is_uniform for draw in draws], [len(draw.rows) for draw in draws])
        rows, totals = np.full((2, len(costs)), [[self._ranking.size], [self._odds * self._given]])
        return log_wealth(costs, np.ones(costs.shape, bool), is_fair.astype(bool), rows.astype(int), totals)
