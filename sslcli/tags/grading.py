"""How good some rows' tags are, given their true ones, with 95% intervals."""

from math import ceil
from typing import TypedDict

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.grading import BINS
from sslcli.numerics.intervals import prediction_interval


class Figure(TypedDict):
    estimate: float
    low: float
    high: float


class TagGrades(TypedDict):
    """Over all tags together (micro averages). None where there is nothing to divide by."""

    precision: Figure | None  # of the tags given out, the share that is right
    recall: Figure | None  # of the true tags, the share that is given out
    f1: Figure | None


def grade_tags(truth: Mask, chosen: Mask, further: int = 0) -> TagGrades:
    """With `further`, the intervals are for so many new rows."""
    hits, given, true = (each.sum(axis=1) for each in (truth & chosen, chosen, truth))
    return {
        "precision": ratio(hits, given, further),
        "recall": ratio(hits, true, further),
        "f1": ratio(2 * hits, given + true, further),
    }


def ratio(parts: Ints, wholes: Ints, further: int = 0) -> Figure | None:
    """Of their sums over a sample of rows.

    A row's tags tend to be right or wrong together. So the interval is Wilson's for as many trials as would
    leave the variance that is seen between rows, and never for more than there are rows.
    """
    if not (total := wholes.sum()):
        return None
    share, trials = float(parts.sum() / total), float(np.count_nonzero(wholes))
    if variance := float(np.square(parts - share * wholes).sum() / total**2):
        trials = min(trials, share * (1 - share) / variance)
    low, high = prediction_interval(share * trials, trials, ceil(further * trials / len(wholes)))
    return {"estimate": round(share, 4), "low": round(low, 4), "high": round(high, 4)}


def micro_f1(truth: Mask, chosen: Mask) -> float:
    return 2 * int((truth & chosen).sum()) / max(int(truth.sum() + chosen.sum()), 1)


def macro_f1(truth: Mask, chosen: Mask) -> float:
    """The mean F1 of the tags that some row truly has."""
    hits, sizes = (truth & chosen).sum(axis=0), truth.sum(axis=0) + chosen.sum(axis=0)
    is_present = truth.any(axis=0)
    return float(np.mean(2 * hits[is_present] / sizes[is_present])) if is_present.any() else 0.0


def calibration_error(truth: Mask, probabilities: Floats) -> float:
    """The mean gap between a probability and how often it came true, over ten equal bins."""
    bins = np.minimum((probabilities * BINS).astype(np.int64), BINS - 1).ravel()
    return float(np.abs(np.bincount(bins, (probabilities - truth).ravel())).sum() / max(truth.size, 1))
