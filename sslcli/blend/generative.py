"""Generative classes fitted by EM on labeled and unlabeled rows (Nigam et al. 2000).

It wins, by far, when each class is one blob or one topic; when not, it drifts toward whatever the blobs are.
Cost: O(steps * rows * columns * classes) on a sample of the rows, for each fold.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Rows, Scorer
from sslcli.blend.green import task_heat
from sslcli.confidence.expert import Expert, centered, cross_validated
from sslcli.confidence.task import Task
from sslcli.features.matrices import Features
from sslcli.given import Given, one_hot
from sslcli.graphs.views import principal_view
from sslcli.numerics.mixtures import Family, Gaussians, Multinomials, expectation_maximization
from sslcli.numerics.softmax import log_softmax, softmax

GAUSSIAN_ROWS = 3000
COUNT_ROWS = 6000
# Denser counts than this, such as pixels, cost much and are no bag of words.
MOST_COUNTS_PER_ROW = 200
MOST_LABELS = 20_000
# By default the labels together weigh at least this part of the unlabeled rows.
LABEL_WEIGHT = 0.05

Start = Callable[[Given], Scorer]


def blobs_expert(task: Task) -> Expert:
    """A Gaussian for each class in the leading principal components, started from the labels' means."""
    points = principal_view(task.features, max(30, task.given.class_count), task.seed)
    return gaussian_expert(task, points, steps=12)


def seeded_blobs_expert(task: Task) -> Expert:
    """A Gaussian for each class in all features, started from Poisson learning."""
    start = heat.poisson if (heat := task_heat(task)) else None
    return gaussian_expert(task, task.features.dense, shrinkage=0.01, steps=4, start=start)


def topics_expert(task: Task) -> Expert:
    """Naive Bayes on words, categories and binned numbers."""
    # With many classes, topics drift from their labels after a few steps.
    return multinomial_expert(task, steps=10 if task.given.class_count < 20 else 3)


def is_counted(features: Features) -> bool:
    """Whether the table is mostly words and categories, which a multinomial describes well."""
    return features.kinds.get("text", 0) + features.kinds.get("category", 0) > 0.8


def gaussian_expert(
    task: Task,
    points: Floats,
    *,
    covariance: str = "shared",
    shrinkage: float = 0.05,
    steps: int = 15,
    start: Start | None = None,
    unlabeled_weight: float | None = None,
) -> Expert:
    variance = float(points[task.typical_rows].var(axis=0).mean()) or 1.0

    def family(rows: Ints, total: float) -> Family:
        prior_rows = shrinkage * total / (1 if covariance == "shared" else task.given.class_count)
        return Gaussians(points[rows], covariance, prior_rows * variance, prior_rows)

    def nearest_mean(given: Given) -> Scorer:
        means = (
            given.one_hot().T @ points[given.rows] / np.maximum(given.counts, 1)[:, None].astype(np.float32)
        )
        return lambda rows: points[rows] @ means.T - np.square(means).sum(axis=1) / 2

    sample = task.sample(max(GAUSSIAN_ROWS, 20 * task.given.class_count))
    return _expert(task, points.__getitem__, sample, family, start or nearest_mean, steps, unlabeled_weight)


def multinomial_expert(
    task: Task,
    *,
    steps: int = 10,
    start: Start | None = None,
    unlabeled_weight: float | None = None,
) -> Expert:
    counts, sample = task.features.counts_of, task.sample(COUNT_ROWS)
    frequency = counts(sample).sum(axis=0) + 0.5
    frequency /= frequency.mean()

    def family(rows: Ints, total: float) -> Family:
        return Multinomials(counts(rows), 0.1 + 0.2 * frequency)

    def naive_bayes(given: Given) -> Scorer:
        mixture = Multinomials(counts(given.rows), 0.5 + frequency).maximize(given.one_hot())
        return lambda rows: mixture.scores(counts(rows))

    return _expert(task, counts, sample, family, start or naive_bayes, steps, unlabeled_weight)


def _expert(
    task: Task,
    points_of: Callable[[Rows], Any],
    sample: Ints,
    family: Callable[[Ints, float], Family],
    start: Start,
    steps: int,
    unlabeled_weight: float | None,
) -> Expert:
    def fit(given: Given) -> Scorer:
        labeled = np.random.default_rng(task.seed).permutation(given.rows)[:MOST_LABELS]
        unlabeled = sample[given.codes[sample] == UNLABELED][: 0 if unlabeled_weight == 0 else None]
        weight = (
            1 / unlabeled_weight if unlabeled_weight else max(1, LABEL_WEIGHT * len(unlabeled) / len(labeled))
        )
        first = centered(start(given), task.typical_rows)(unlabeled)
        spread = float(first.std(axis=1).mean()) if len(first) else 0
        mixture = expectation_maximization(
            family(np.concatenate([labeled, unlabeled]), weight * len(labeled) + len(unlabeled)),
            weight * one_hot(given.codes[labeled], given.class_count),
            softmax(2 * first / (spread or 1) + np.log(given.shares + 1e-9).astype(np.float32)),
            steps,
        )

        def score(rows: Rows) -> Floats:
            # A generative model is wildly sure of itself far from the boundary; the logarithm tames that.
            return -np.log(1 - log_softmax(mixture.scores(points_of(rows))) / 3)

        return centered(score, task.typical_rows)

    return cross_validated(fit, task.given, task.folds)
