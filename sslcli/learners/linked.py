"""The blend's experts on the user's own links, which know things that the features do not.

All rest on personalized PageRank (Gasteiger et al. 2019): features, or beliefs, diffuse along the links.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from sslcli.arrays import Floats
from sslcli.confidence.expert import Expert, Scorer, centered, cross_validated
from sslcli.confidence.softmax import softmax
from sslcli.given import Given
from sslcli.learners.em import MOST_COUNTS_PER_ROW
from sslcli.learners.green import heat_of, interpolation_expert, poisson_expert
from sslcli.learners.mixtures import Multinomials
from sslcli.learners.ridge import laplace_kernel, ridge_expert
from sslcli.learners.task import Task
from sslcli.learners.views import unit_size

Diffuse: TypeAlias = Callable[[Floats, float], Floats]

STEPS = 10
FEATURE_RESTART = 0.1
BELIEF_RESTART = 0.2
ROUNDS = 4
SHARPNESS = 4.0
LABEL_WEIGHT = 3.0


def linked_experts(task: Task) -> list[Expert]:
    laplacian, features = task.laplacian, task.features
    heat, diffuse = heat_of(task, laplacian), diffusion(laplacian.weights)
    points = diffuse(features.dense, FEATURE_RESTART)
    points = unit_size(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9))
    scatter = points.T @ points
    inverse = np.linalg.inv(
        scatter + (np.trace(scatter) / len(scatter) or 1) * np.eye(len(scatter), dtype=np.float32)
    )

    def linear(beliefs: Floats) -> Floats:
        return points @ (inverse @ (points.T @ beliefs))

    def topics(beliefs: Floats) -> Floats:
        counts = features.counts
        frequency = counts.sum(axis=0) + 0.5
        return (
            counts
            @ Multinomials(counts, 0.15 + 0.3 * frequency / frequency.mean()).maximize(beliefs).coefficients
        )

    experts = [
        interpolation_expert("interpolation", task, laplacian, heat),
        ridge_expert("diffused", task, laplace_kernel(points), 1.0, 5.0),
        _collective_expert("linked rows", task, linear, diffuse),
    ]
    if features.counts_per_row <= MOST_COUNTS_PER_ROW:
        experts.append(_collective_expert("linked topics", task, topics, diffuse))
    return [*experts, poisson_expert(task, heat)] if heat else experts


def diffusion(links: csr_array) -> Diffuse:
    """Iterate Z = (1 - restart) S Z + restart X, with S the normalized links and self-links."""
    looped = links / (links.data.mean() if links.nnz else 1) + eye_array(links.shape[0])
    scale = diags_array(looped.sum(axis=1) ** -0.5)
    walk = (scale @ looped @ scale).tocsr().astype(np.float32)

    def diffuse(values: Floats, restart: float) -> Floats:
        diffused = values
        for _ in range(STEPS):
            diffused = (1 - restart) * (walk @ diffused) + restart * values
        return diffused

    return diffuse


def _collective_expert(name: str, task: Task, refit: Callable[[Floats], Floats], diffuse: Diffuse) -> Expert:
    """In turns: fit the features to the beliefs, and let the fit's scores diffuse into new beliefs."""

    def fit(given: Given) -> Scorer:
        labels = LABEL_WEIGHT * given.one_hot()
        beliefs = np.zeros((task.size, given.class_count), np.float32)
        beliefs[given.rows] = labels
        beliefs = diffuse(beliefs, FEATURE_RESTART)
        for _ in range(ROUNDS):
            beliefs[given.rows] = labels
            scores = _standardized(refit(beliefs))
            scores[given.rows] += labels - labels.mean(axis=1, keepdims=True)
            scores = diffuse(scores, BELIEF_RESTART)
            beliefs = softmax(SHARPNESS * _standardized(scores))
        return centered(scores.__getitem__, task.typical_rows)

    return cross_validated(name, fit, task.given, task.folds, 5.0)


def _standardized(scores: Floats) -> Floats:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / (scores.std(axis=1).mean() or 1)
