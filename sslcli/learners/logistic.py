"""Multinomial logistic regression: minimize sum_i w_i CE_i + |W|^2 / (2 C)."""

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.softmax import log_softmax
from sslcli.learners.linear import TOLERANCE, LinearFitter, LinearModel, Loss, Points

# For features with a mean squared row norm of 1.
INVERSE_PENALTY = 30.0
# The curvature of a fairly confident model's cross-entropy, summed over classes.
CURVATURE = 0.2


def cross_entropy(classes: Ints, shares: Floats) -> Loss:
    """`shares` are the rows' weights."""
    everyone = np.arange(len(classes))

    def loss(scores: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores)
        slopes = np.exp(logs)
        slopes[everyone, classes] -= 1
        slopes *= shares.astype(scores.dtype)[:, None]
        return -float(shares @ logs[everyone, classes]), slopes

    return loss


def fit_logistic(
    points: Points,
    classes: Ints,
    weights: Floats,
    class_count: int,
    start: LinearModel | None = None,
    inverse_penalty: float = INVERSE_PENALTY,
    tolerance: float = TOLERANCE,
) -> LinearModel:
    total = float(weights.sum())
    fitter = LinearFitter(points, class_count, 1 / (inverse_penalty * total), CURVATURE / class_count)
    return fitter.fit(cross_entropy(classes, weights / total), start, tolerance)
