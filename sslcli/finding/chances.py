"""From scores to probabilities, however the labels were gathered, and how many rows of the class are left.

The probability is a logistic curve in the score, above a floor for the rows that no score gives away. A
posterior over such curves gives both each row's chance and the doubt about their sum.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import betaln, expit, logit, softmax

from sslcli.arrays import Floats, Mask
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.task import Task

Gathering: TypeAlias = Literal["one class", "search", "sample"]

CURVES = 4000
LEVELS = (np.arange(100) + 0.5) / 100  # the quantiles that stand for the rows' scores
TAIL = 0.025  # of the posterior, on each side of the range
# The priors: a class of a fifteenth, give or take a factor of four, and log odds for each standard deviation.
SHARE_MEAN, SHARE_SPREAD = -2.7, 1.4
SLOPE, SLOPE_SPREAD = 1.4, 0.9
# The most of the class that lies in the floor. The power keeps it mostly near none, so that a search can end.
MOST_HIDDEN, HIDDEN_POWER = 0.2, 6
SEARCHED = 2.5  # standard errors by which the other classes' labels score above the open rows
TAKEN, TOP_ROWS = 0.5, 5  # or the part of the best-scored rows that has labels; and the fewest such rows
FRONTIER = 0.15  # the part of a search's misses, lowest first, that is taken to lie outside of it
# A search asks about rows like each other and like its hits, which say less of the rest than as many
# independent rows would. Each counts as this part of one at first, and in full once it has missed so often.
SEARCH_WORTH, THOROUGH_MISSES = 0.25, 400
KNOWN_BEFORE = 1.0  # the mean log of the factor by which hits that were known before inflate a search's odds


@dataclass(frozen=True)
class Chances:
    probabilities: Floats  # for every row, without its own label
    gathering: Gathering
    low: int  # a range for the class's open rows
    expected: int
    high: int

    def in_order_of(self, scores: Floats, is_open: Mask) -> "Chances":
        """The same probabilities, dealt out again among the open rows by other scores. Ties stay tied."""
        probabilities, own = self.probabilities.copy(), scores[is_open]
        probabilities[is_open] = np.sort(probabilities[is_open])[np.searchsorted(np.sort(own), own)]
        return replace(self, probabilities=probabilities)


def standardized(scores: Floats) -> Floats:
    return (scores - scores.mean(dtype=np.float64)) / (scores.std(dtype=np.float64) or 1)


def chances_of(task: Task, sought: int, scores: Floats) -> Chances:
    """`scores` must not have seen their own row's label."""
    given, is_random = task.given, np.zeros(task.size, bool)
    is_random[given.rows] = random_sample(task).is_member
    share = None if given.known_shares is None else float(given.known_shares[sought])
    return chances_from(scores, given.codes == sought, task.is_open, is_random, share, task.seed)


def chances_from(
    scores: Floats, is_hit: Mask, is_open: Mask, is_random: Mask, share: float | None = None, seed: int = 0
) -> Chances:
    """`is_random` marks the labels of a known random sample. `share` is the class's, if the user gave it."""
    rng, scores, is_miss = np.random.default_rng(seed), standardized(scores), ~(is_hit | is_open)
    curves = _Curves.drawn(np.quantile(scores, LEVELS), share, rng)
    hits, misses = scores[is_hit & ~is_random], scores[is_miss & ~is_random]
    gathering = _gathering(hits, misses, scores[is_open]) if is_miss.any() else "one class"
    evidence = curves.log_likelihood(scores[is_hit & is_random], scores[is_miss & is_random])
    if gathering == "search":
        # Rows were asked about for their scores, so each label is a fair draw at its score.
        edge = np.quantile(misses, FRONTIER)
        inflation = np.exp(rng.exponential(KNOWN_BEFORE, (CURVES, 1)) * rng.integers(2, size=(CURVES, 1)))
        worth = np.clip(len(misses) / THOROUGH_MISSES, SEARCH_WORTH, 1)
        evidence += worth * curves.log_likelihood(hits[hits >= edge], misses[misses >= edge], inflation)
    else:
        # The labels are a sample of the table, or of each class at a rate of its own.
        at_random = curves.log_likelihood(hits, misses)
        by_class = at_random - len(hits) * np.log(curves.shares) - len(misses) * np.log1p(-curves.shares)
        by_class += betaln(len(hits) + 1, len(misses) + 1)
        evidence += np.logaddexp(at_random, by_class) if len(misses) else by_class
    belief, grid = softmax(evidence), np.linspace(scores.min(), scores.max(), 200)
    probabilities = np.interp(scores, grid, belief @ curves.at(grid))
    if not (rows := int(is_open.sum())):
        return Chances(probabilities.astype(np.float32), gathering, 0, 0, 0)
    shares = curves.at(np.quantile(scores[is_open], LEVELS)).mean(axis=1)
    counts = rng.binomial(rows, rng.choice(shares, CURVES, p=belief))
    low, expected, high = map(round, np.quantile(counts, [TAIL, 0.5, 1 - TAIL]).tolist())
    return Chances(probabilities.astype(np.float32), gathering, low, expected, high)


def _gathering(hits: Floats, misses: Floats, others: Floats) -> Gathering:
    """Misses that were drawn at random score lower than the open rows, and those of a search higher.

    A search that has hardly missed yet shows in having taken the top of the ranking.
    """
    if not len(misses):
        return "sample"
    others, labeled = np.sort(others), np.append(hits, misses)
    best = np.argsort(-np.append(labeled, others), kind="stable")[: max(len(hits) // 2, TOP_ROWS)]
    if np.mean(best < len(labeled)) > max(TAKEN, 3 * len(labeled) / (len(labeled) + len(others))):
        return "search"
    ranks = (np.searchsorted(others, misses) + np.searchsorted(others, misses, "right")) / 2
    lead = ranks.mean() / len(others) - 0.5 if len(others) else 0
    return "search" if lead * np.sqrt(12 * len(misses)) > SEARCHED else "sample"


@dataclass(frozen=True)
class _Curves:
    slopes: Floats  # each of these is a column, with a row for each curve
    intercepts: Floats
    floors: Floats
    shares: Floats  # the class's share of the table under each; no column

    @classmethod
    def drawn(cls, typical: Floats, share: float | None, rng: np.random.Generator) -> "_Curves":
        """A sample from the prior. `typical` are quantiles of the table's scores."""
        mean, spread = (SHARE_MEAN, SHARE_SPREAD) if share is None else (logit(share), 0.02)
        shares = expit(rng.normal(mean, spread, (CURVES, 1)))
        slopes = rng.lognormal(np.log(SLOPE), SLOPE_SPREAD, (CURVES, 1))
        floors = shares * MOST_HIDDEN * rng.random((CURVES, 1)) ** HIDDEN_POWER
        wanted = logit((shares - floors) / (1 - floors))
        # Bisection, for the intercept that gives the share.
        intercepts, reach = wanted.copy(), slopes * np.abs(typical).max()
        products = (slopes * typical).astype(np.float32)
        for turn in range(1, 13):
            means = expit(products + intercepts.astype(np.float32)).mean(axis=1, keepdims=True)
            intercepts += np.where(means < expit(wanted), reach, -reach) / 2**turn
        rough = cls(slopes, intercepts, floors, shares)
        return cls(slopes, intercepts, floors, rough.at(typical).mean(axis=1))

    def at(self, scores: Floats) -> Floats:
        """Curves by scores."""
        chances = self.floors + (1 - self.floors) * expit(self.slopes * scores + self.intercepts)
        return chances.clip(1e-6, 1 - 1e-3)

    def log_likelihood(self, hits: Floats, misses: Floats, inflation: Floats | float = 1.0) -> Floats:
        total = np.zeros(CURVES)
        for scores, sign in ((hits, 1), (misses, -1)):
            values, counts = np.unique(scores.round(1), return_counts=True)
            chances = self.at(values)
            total -= np.log1p((inflation * chances / (1 - chances)) ** -sign) @ counts
        return total
