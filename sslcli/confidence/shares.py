"""How common each class is in the table, and the offsets that make the probabilities agree with that.

Labels drawn at random say how common the classes are. Labels gathered class by class do not, and then the
unlabeled rows have to.
"""

import numpy as np

from sslcli.arrays import Floats
from sslcli.confidence.softmax import softmax
from sslcli.given import Given

# How much each given label says about the shares of the table, beside what it says as a held-out label.
SHARE_EVIDENCE = 0.3
KNOWN_SHARE_EVIDENCE = 300.0
# Run to the end, the re-estimate trusts the calibration more than few labels warrant.
REESTIMATES = 3
SURPRISE = 3.5  # standard deviations
LEAST_TO_TEST = 15


def is_even(given: Given) -> bool:
    """The same number of labels in every class is somebody's choice, not a random draw."""
    return given.known_shares is None and given.counts.min() == given.counts.max() > 1


def is_unlike_table(held_out: Floats, typical: Floats) -> bool:
    """A chi-squared test of whether the labeled and the typical rows differ in their mean probabilities."""
    if len(held_out) < max(LEAST_TO_TEST, 4 * typical.shape[1]):
        return False
    freedom = typical.shape[1] - 1
    variances = np.vstack([held_out, typical]).var(axis=0) * (1 / len(held_out) + 1 / len(typical)) + 1e-12
    statistic = freedom * np.mean(np.square(held_out.mean(axis=0) - typical.mean(axis=0)) / variances)
    return bool(statistic > freedom + SURPRISE * np.sqrt(2 * freedom))


def toward_shares(logits: Floats, given: Given) -> Floats:
    """Offsets m with evidence * (mean probability - share) + m = 0: too small to split a clear cluster."""
    evidence = SHARE_EVIDENCE * min(len(given.rows), 10 * given.class_count)
    if given.known_shares is not None:
        evidence = KNOWN_SHARE_EVIDENCE * given.class_count
    moves = np.zeros(given.class_count)
    for _ in range(12):
        chances = softmax(logits + moves.astype(np.float32))
        slopes = (chances * (1 - chances)).mean(axis=0) * given.class_count / (given.class_count - 1)
        step = (evidence * (chances.mean(axis=0) - given.shares) + moves) / (evidence * slopes + 1)
        moves -= np.clip(0.8 * step, -1, 1)
        if np.abs(step).max() < 0.02:
            break
    return moves


def reestimated(logits: Floats, given: Given) -> Floats:
    """Offsets from the labels' shares to the table's, by EM (Saerens et al. 2002)."""
    moves = np.zeros(given.class_count, np.float32)
    for _ in range(REESTIMATES):
        totals = softmax(logits + moves).sum(axis=0) + 1
        moves = np.log(totals / totals.sum() / given.shares).astype(np.float32)
    return moves
