"""A first labeling from the classes' names or descriptions alone, which stand among the rows as points.

A name is a poor center for its class, since it is worded unlike any row. So the rows' likeness to each name
is smoothed over the graph, and each class then moves to the mean of the rows that it holds most surely. A
class is seldom one blob, so its surest rows also spread their class along the graph. The names keep their say
in every round. Even class sizes are not assumed: that gains little where they are even, and loses ten points
or more where they are not.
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
SEED_SHARE = 0.2  # of a class's rows
VOTE_PART = 0.25  # the seeds' say in the result
LEAST_ROWS = 20  # for each class; with fewer, the graph is too coarse for seeds
# Where each name has rows very like it, as with intents, the scores deserve more confidence than where
# names only hint at their rows, as with sentiment. Between these cosines, the logits' scale rises.
VAGUE, CLOSE, SCALES = 0.3, 0.5, (0.15, 0.28)
# Any word is like some rows by chance. These name hardly anybody's classes, and show how much that is.
DECOYS = (
    *("acorn", "attic", "badger", "basin", "blanket", "bracket", "button", "canoe", "cellar", "chalk"),
    *("chimney", "clover", "copper", "cushion", "drawer", "elbow", "fern", "funnel", "glacier", "goblet"),
    *("gravel", "harbor", "hinge", "ladder", "lagoon", "lichen", "marble", "meadow", "mitten", "napkin"),
    *("otter", "paddle", "parsnip", "pebble", "plank", "pulley", "ribbon", "shovel", "sleeve", "sparrow"),
    *("sponge", "stool", "thimble", "thistle", "trellis", "velvet", "wagon", "willow"),
)
# In the decoys' closeness. Nine sets of unrelated names in ten stay under the first.
BY_CHANCE, BEYOND_CHANCE = 1.15, 1.45


def are_meaningful(descriptions: Sequence[str]) -> bool:
    """Whether words tell most of them apart, and not just numbers or single letters, as in class_1 or A."""
    words = [" ".join(re.findall(r"[^\W\d_]{2,}|[^\W\x00-\u2dff]", each.casefold())) for each in descriptions]
    return 2 * len(set(words) - {""}) > len(descriptions)


def cosines(points: Floats, names: Floats) -> Floats:
    """Rows by classes. Both are centered, each on their own mean."""
    return unit_rows(points) @ unit_rows(names).T


def closeness(points: Floats, names: Floats, class_count: int = 0) -> float:
    """For the median class, the cosine of its name and the rows most like it: a tenth of an even share."""
    sample = cosines(points[sample_rows(len(points), 10_000, 0)], names)
    return float(np.median(np.quantile(sample, 1 - 0.1 / (class_count or len(names)), axis=0)))


def credibility(points: Floats, names: Floats, decoys: Floats) -> float:
    """From 0, where the names are no more like the rows than unrelated words are, to 1."""
    ratio = closeness(points, names) / max(closeness(points, decoys, len(names)), 1e-6)
    return float(np.interp(ratio, (BY_CHANCE, BEYOND_CHANCE), (0, 1)))


def log_probabilities(points: Floats, names: Floats, weights: csr_array, credible: float = 1.0) -> Floats:
    """Rows by classes. `weights` is the graph. Low credibility flattens them, and keeps their order."""
    scale = max(credible, 0.02) * np.interp(closeness(points, names), (VAGUE, CLOSE), SCALES)
    likeness, rows_per_class = _standardized(cosines(points, names)), len(points) // len(names)
    # A walk in a small table soon leaves its class.
    steps = rows_per_class // 10
    logits = named = NAME_WEIGHT * _smoothed(weights, likeness, min(steps, 6), 0.1)
    points = unit_rows(points)
    for _ in range(ROUNDS):
        members = softmax(logits) ** SURENESS
        means = members.T @ points / (members.sum(axis=0)[:, None] + 1e-3)
        nearness = _standardized(points @ means.T - np.vecdot(means, means) / 2)
        logits = named + MEAN_WEIGHT * _smoothed(weights, nearness, min(steps, 4), 0.2)
    if rows_per_class >= LEAST_ROWS:
        heat = _smoothed(weights, _seeds(logits, likeness), min(rows_per_class // 2, 50), 0.01)
        votes = _standardized(heat / (heat.sum(axis=1, keepdims=True) + np.float32(1e-20)))
        logits = (1 - VOTE_PART) * logits + VOTE_PART * (NAME_WEIGHT + MEAN_WEIGHT) * votes
    return log_softmax(np.float32(scale) * logits)


def _seeds(logits: Floats, likeness: Floats) -> Floats:
    """Rows by classes: 1 where a row is sure of its class, and reads like the name too.

    A vague name takes rows from exact ones, so the numbers of seeds lie halfway to even ones.
    """
    sizes = np.bincount(logits.argmax(axis=1), minlength=logits.shape[1])
    counts = np.maximum(SEED_SHARE * np.sqrt(sizes * sizes.mean()), 1).round().astype(int)
    doubts, seeds = -log_softmax(logits / 4) - log_softmax(2 * likeness), np.zeros_like(logits)
    for code, count in enumerate(counts):
        seeds[np.argpartition(doubts[:, code], count)[:count], code] = 1
    return seeds


def _standardized(scores: Floats) -> Floats:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() or np.float32(1))


def _smoothed(weights: csr_array, scores: Floats, steps: int, own_part: float) -> Floats:
    """Each step takes the neighbors' mean, and a part of the row's own first scores."""
    weights = weights.astype(np.float32)
    degrees = np.maximum(weights.sum(axis=1), 1e-30)[:, None]
    smoothed = scores
    for _ in range(steps):
        smoothed = (1 - own_part) * (weights @ smoothed) / degrees + own_part * scores
    return smoothed
