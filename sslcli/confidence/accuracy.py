"""How many pseudo-labels are right, also where the given labels are no fair sample of the table.

`ssl select` asks about hard rows, so held-out accuracy on its labels can be 20 points below the table's.
"""

import numpy as np

from sslcli.arrays import Floats, Ints

SURPRISE = 3.0  # standard deviations
LEAST_SHIFT = 0.1
LEAST_GAP = 0.05
# Taking a fair sample for a hard one costs the calibration little, so less evidence will do.
HARDER = 1.5
# The calibration has already used the held-out labels, so what is left of their errors is mostly chance.
CORRECTION = 0.4
# In an interval, this many labels of an unfair sample count as one.
UNFAIR_DISCOUNT = 2


def is_fair_sample(held_out: Floats, confidence: Floats) -> bool:
    """A rank-sum test of the confidence in the held-out labels against that in the unlabeled rows."""
    if not len(held_out) or not len(confidence):
        return True
    if abs(confidence.mean() - held_out.max(axis=1).mean()) < LEAST_GAP:
        return True  # where confidence hardly varies, its ranks have no bearing on accuracy
    # Rounded, so that rows that are all but certain count as ties.
    shift, error = _rank_shift(held_out.max(axis=1).round(2).astype(confidence.dtype), confidence.round(2))
    return abs(shift) < max(LEAST_SHIFT, SURPRISE * error)


def are_harder(held_out: Floats, typical: Floats) -> bool:
    """Whether, by their logits, the labeled rows lie nearer to a boundary than typical rows do."""
    if not len(held_out):
        return False
    shift, error = _rank_shift(margins(held_out), margins(typical))
    return shift < -HARDER * error


def margins(scores: Floats) -> Floats:
    """Each row's best score, less its second best."""
    return np.diff(np.partition(scores, -2, axis=1)[:, -2:])[:, 0]


def _rank_shift(sample: Floats, population: Floats) -> tuple[float, float]:
    """How far the sample's mean quantile is above the middle, and its standard error in a fair sample."""
    ranked = np.sort(population)
    ranks = (np.searchsorted(ranked, sample) + np.searchsorted(ranked, sample, side="right")) / 2
    return float(ranks.mean() / len(ranked) - 0.5), ((1 / len(sample) + 1 / len(ranked)) / 12) ** 0.5


def expected_accuracy(held_out: Floats, truth: Ints, confidence: Floats) -> float:
    """The mean of `confidence`, moved if the held-out labels were wrong more or less often than promised."""
    found, promised = np.count_nonzero(held_out.argmax(axis=1) != truth), (1 - held_out.max(axis=1)).sum()
    errors = (1 - confidence.mean(dtype=np.float64)) * ((found + 1) / (promised + 1)) ** CORRECTION
    return float(max(1 - errors, 0))
