"""Kernel ridge on columns weighed by how much the fit depends on them, which shrugs off irrelevant columns.

This is the diagonal recursive feature machine (Radhakrishnan et al. 2024): fit, scale each column by the root
of its mean squared gradient, and repeat. It does what a forest would for the blend, at far less cost.
"""

import numpy as np

from sslcli.arrays import Floats
from sslcli.blend.ridge import ridge_expert
from sslcli.confidence.expert import Expert, gather
from sslcli.confidence.task import Task
from sslcli.given import Given
from sslcli.numerics.kernels import Kernel, laplace_to
from sslcli.numerics.neighbors.distances import squared_distances

RIDGE = 0.01
ROUNDS = 3
MOST_ROWS = 600
MOST_TARGETS = 8
MOST_COLUMNS = 300
LEAST_RELEVANCE = 0.02
# With this many labels for each column, one label no longer moves the weights that it is tested under.
LABELS_PER_COLUMN = 10


def relevance_expert(task: Task) -> Expert:
    features = task.features
    points = features.columnwise if features.columnwise_width <= MOST_COLUMNS else features.dense

    def fitted(given: Given) -> Expert:
        rows = np.random.default_rng(task.seed).permutation(given.rows)[:MOST_ROWS]
        scales = column_relevance(points[rows], given.take(rows).one_hot())
        return ridge_expert(task, _scaled_kernel(points, scales), RIDGE)

    whole, folds = fitted(task.given), task.folds
    if len(task.given.rows) > max(MOST_ROWS, LABELS_PER_COLUMN * points.shape[1]):
        return whole
    held_out = [
        fitted(task.given.without(folds.rows[members])).held_out[members] for members in folds.members()
    ]
    return Expert(whole.score, gather(held_out, folds, task.given.class_count))


def column_relevance(points: Floats, labels: Floats) -> Floats:
    """A factor for each column, such that the scaled points have a total variance of 1."""
    if labels.shape[1] > MOST_TARGETS:
        labels = labels @ np.random.default_rng(0).standard_normal(
            (labels.shape[1], MOST_TARGETS), np.float32
        )
    points, labels = points - points.mean(axis=0), labels - labels.mean(axis=0)
    variances = points.var(axis=0)

    def unit(scales: Floats) -> Floats:
        return (scales / np.sqrt(variances @ np.square(scales) or 1)).astype(np.float32)

    scales = unit(np.ones(points.shape[1]))
    for _ in range(ROUNDS):
        energy = mean_squared_gradient(points * scales, labels) * np.square(scales)
        scales = unit(np.sqrt(energy / (energy.mean() or 1) + LEAST_RELEVANCE))
    return scales


def mean_squared_gradient(points: Floats, labels: Floats) -> Floats:
    """Of the ridge fit with the kernel exp(-distance / 2), at each point, without the point's own cusp."""
    distances = np.sqrt(squared_distances(points, points))
    gram = np.exp(-distances / 2)
    duals = np.linalg.solve(gram + RIDGE * np.eye(len(points), dtype=gram.dtype), labels)
    slopes = np.where(distances > 0.01, gram / np.maximum(2 * distances, 0.02), 0)
    energy = np.zeros(points.shape[1])
    for dual in duals.T:
        energy += np.square(slopes @ (dual[:, None] * points) - (slopes @ dual)[:, None] * points).mean(
            axis=0
        )
    return energy


def _scaled_kernel(points: Floats, scales: Floats) -> Kernel:
    center = points[:1000].mean(axis=0)
    return lambda anchors: laplace_to(
        (points[anchors] - center) * scales, lambda rows: (points[rows] - center) * scales
    )
