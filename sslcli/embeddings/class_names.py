"""A first labeling from the classes' names or descriptions alone, which stand among the rows as points.

A name is a poor center for its class, since it is worded unlike any row. So the rows' likeness to each name
is smoothed over the graph, and each class then moves to the mean of the rows that it holds most surely. The
names keep their say in every round, and nothing pushes the classes toward even sizes: that gains little
where they are even, and loses up to ten points where they are not.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, unit_rows
from sslcli.numerics.reduction import sample_rows
from sslcli.numerics.softmax import log_softmax, softmax

ROUNDS = 3
NAME_WEIGHT, MEAN_WEIGHT = 3.0, 4.0
SURENESS = 3  # the power of a row's probability that is its weight in the class's mean
# Where each name has rows very like it, as with intents, the scores deserve more confidence than where
# names only hint at their rows, as with sentiment. Between these cosines, the logits' scale rises.
VAGUE, CLOSE, SCALES = 0.3, 0.5, (0.15, 0.28)


def are_meaningful(descriptions: Sequence[str]) -> bool:
    """Whether words tell most of them apart, and not just numbers or single letters, as in class_1 or A."""
    words = [" ".join(re.findall(r"[^\W\d_]{2,}|[^\W\x00-\u2dff]", each.casefold())) for each in descriptions]
    return 2 * len(set(words) - {""}) > len(descriptions)


def cosines(points: Floats, names: Floats) -> Floats:
    """Rows by classes. Both are centered, each on their own mean."""
    return unit_rows(points) @ unit_rows(names).T


def closeness(points: Floats, names: Floats) -> float:
    """For the median class, the cosine of its name and the rows most like it: a tenth of an even share."""
    sample = cosines(points[sample_rows(len(points), 10_000, 0)], names)
    return float(np.median(np.quantile(sample, 1 - 0.1 / len(names), axis=0)))


def log_probabilities(points: Floats, names: Floats, weights: csr_array) -> Floats:
    """Rows by classes. `weights` is the graph."""
    scale = np.float32(np.interp(closeness(points, names), (VAGUE, CLOSE), SCALES))
    logits = named = NAME_WEIGHT * _smoothed(weights, _standardized(cosines(points, names)), 6, 0.1)
    points = unit_rows(points)
    for _ in range(ROUNDS):
        members = softmax(logits) ** SURENESS
        means = members.T @ points / (members.sum(axis=0)[:, None] + 1e-3)
        nearness = _standardized(points @ means.T - np.vecdot(means, means) / 2)
        logits = named + MEAN_WEIGHT * _smoothed(weights, nearness, 4, 0.2)
    return log_softmax(scale * logits)


def _standardized(scores: Floats) -> Floats:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() or np.float32(1))


def _smoothed(weights: csr_array, scores: Floats, steps: int, own_part: float) -> Floats:
    """Each step takes the neighbors' mean, and a part of the row's own first scores."""
    # A walk in a small table soon leaves its class.
    steps = min(steps, len(scores) // (10 * scores.shape[1]))
    weights = weights.astype(np.float32)
    degrees = np.maximum(weights.sum(axis=1), 1e-30)[:, None]
    smoothed = scores
    for _ in range(steps):
        smoothed = (1 - own_part) * (weights @ smoothed) / degrees + own_part * scores
    return smoothed
