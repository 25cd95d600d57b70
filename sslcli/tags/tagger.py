"""From each tag's probability to a row's tags, and to the probability that this whole set is right."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from sslcli.arrays import Floats, Ints, Mask
from sslcli.finding.marking import best_threshold
from sslcli.numerics.lbfgs import minimize

# A tag that the common threshold would give to fewer than this part of its rows gets a lower one,
RARE_PART = 0.75
LEAST_THRESHOLD = 0.1  # but no lower than this.
# The prior of the confidence's regression on: 1; the log odds of the set if tags were independent; the log of
# how much commoner it is among the labels than that; and whether no label has it.
PRIOR_MEANS, PRIOR_SPREADS = np.array([0, 1, 0.7, -0.5]), np.array([0.6, 0.2, 0.3, 0.6])


@dataclass(frozen=True)
class Tagger:
    thresholds: Floats
    needs_a_tag: bool  # where no label is empty, a row gets at least its likeliest tag
    sets: Mask  # those among the held-out labels, by tags
    counts: Ints  # how many labels each of them is
    expected: Floats  # and how many it would be if tags were independent
    coefficients: Floats
    ceiling: float = 1.0

    def chosen(self, probabilities: Floats) -> Mask:
        chosen = probabilities >= self.thresholds
        if self.needs_a_tag:
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, probabilities[empty].argmax(axis=1)] = True
        return chosen

    def decided(self, probabilities: Floats) -> tuple[Mask, Floats]:
        """Each row's tags, and their confidence. A set is never likelier than its least likely part."""
        chosen = self.chosen(probabilities)
        agreement = np.where(chosen, probabilities, 1 - probabilities)
        found = expit(self.terms(agreement, chosen) @ self.coefficients)
        return chosen, np.minimum(found * self.ceiling, agreement.min(axis=1))

    def terms(self, agreement: Floats, chosen: Mask, is_own: Mask | bool = False) -> Floats:
        """`is_own` tells the rows whose own label is the chosen set, and so must not count."""
        _, numbers = distinct_sets(np.vstack([self.sets, chosen]))
        counts, expected = (
            np.bincount(numbers[: len(self.sets)], each, len(numbers))[numbers[len(self.sets) :]]
            for each in (self.counts, self.expected)
        )
        counts -= is_own
        independent = logit(agreement.prod(axis=1, dtype=np.float64).clip(1e-9, 1 - 1e-6))
        lift = np.where(counts > 0, np.log((counts + 1) / (expected + 1)), 0)
        return np.column_stack([np.ones(len(counts)), independent, lift, counts == 0])


def fit_tagger(typical: Floats, held_out: Floats, truth: Mask, needs_a_tag: bool) -> Tagger:
    """`typical` are the probabilities of some rows to be tagged. `truth` has the held-out rows' tags."""
    sets, numbers = distinct_sets(truth)
    independent = logit(held_out) @ sets.T + np.log1p(-held_out).sum(axis=1, keepdims=True)
    thresholds = thresholds_for(np.vstack([typical, held_out]))
    tagger = Tagger(
        thresholds, needs_a_tag, sets, np.bincount(numbers), np.exp(independent).sum(axis=0), PRIOR_MEANS
    )
    chosen = tagger.chosen(held_out)
    is_right = (chosen == truth).all(axis=1)
    terms = tagger.terms(np.where(chosen, held_out, 1 - held_out), chosen, is_right)

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        logits, gap = terms @ coefficients, (coefficients - PRIOR_MEANS) / PRIOR_SPREADS
        loss = np.sum(np.logaddexp(0, logits) - is_right * logits) + gap @ gap / 2
        return float(loss), terms.T @ (expit(logits) - is_right) + gap / PRIOR_SPREADS

    found = minimize(objective, PRIOR_MEANS, lambda slopes: slopes * PRIOR_SPREADS**2, 1e-8)
    return replace(tagger, coefficients=found)


def thresholds_for(probabilities: Floats) -> Floats:
    """The one that gives the best expected F1 over all tags together, lowered for tags that it would lose."""
    common = min(best_threshold(probabilities.ravel()), 0.5)
    ranked = np.sort(probabilities, axis=0)[::-1]
    enough = (RARE_PART * probabilities.sum(axis=0)).astype(int)
    return np.clip(ranked[enough, np.arange(len(enough))], min(LEAST_THRESHOLD, common), common)


def distinct_sets(rows: Mask) -> tuple[Mask, Ints]:
    """The different rows, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, firsts, numbers = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return rows[firsts], numbers
