"""Kernel ridge regression on one-hot labels, with leave-one-out scores in closed form.

Scores are centered on typical rows, which corrects the mass of each class; each leave-one-out fit is centered
on its own. Cost: O(l^3) for l labels, and O(l m^2) on m landmarks once there are more than MOST_ANCHORS.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Rows, chunks
from sslcli.confidence.expert import Expert, Scorer
from sslcli.features.bins import indicators
from sslcli.given import Given, one_hot
from sslcli.learners.task import Task
from sslcli.neighbors.distances import lift_points, lift_queries

# Given anchor rows, a function from rows to their similarity with each anchor.
Kernel: TypeAlias = Callable[[Ints], Callable[[Rows], Floats]]

MOST_ANCHORS = 2000
LANDMARKS = 1000
MOST_LABELS = 30_000
LEADING_DIRECTIONS = 32
JITTER = 1e-4  # as a share of about the largest eigenvalue


def laplace_kernel(points: Floats) -> Kernel:
    """exp(-distance / 2), for points whose mean squared norm is about 1."""

    def anchored(anchors: Ints) -> Callable[[Rows], Floats]:
        return laplace_to(points[anchors], points.__getitem__)

    return anchored


def laplace_to(anchors: Floats, points_of: Callable[[Rows], Floats]) -> Callable[[Rows], Floats]:
    center = np.zeros(anchors.shape[1], np.float32)
    lifted = lift_points(anchors, center).T.copy()

    def similarity(rows: Rows) -> Floats:
        values = lift_queries(points_of(rows), center) @ lifted
        # The floor hides the rounding error that the root would blow up for equal points.
        np.sqrt(values.clip(1e-4, np.inf, out=values), out=values)
        values *= -0.5
        return np.exp(values, out=values)

    return similarity


def linear_kernel(terms: csr_array) -> Kernel:
    def anchored(anchors: Ints) -> Callable[[Rows], Floats]:
        return _SparseProducts(terms, terms[anchors].T.tocsr())

    return anchored


class Factored(ABC):
    """Similarities that can score a row without a pass over the anchors."""

    @abstractmethod
    def __call__(self, rows: Rows) -> Floats: ...

    @abstractmethod
    def times(self, coefficients: Floats) -> Scorer: ...


@dataclass(frozen=True)
class _SparseProducts(Factored):
    terms: csr_array
    anchors: csr_array  # terms by anchors

    def __call__(self, rows: Rows) -> Floats:
        return (self.terms[rows] @ self.anchors).toarray()

    def times(self, coefficients: Floats) -> Scorer:
        weights = self.anchors @ coefficients
        return lambda rows: self.terms[rows] @ weights


def ridge_expert(name: str, task: Task, kernel: Kernel, ridge: float, trust: float = 1.0) -> Expert:
    """`ridge` is relative to the kernel's variance."""
    if len(task.given.rows) > MOST_ANCHORS:
        return _on_landmarks(name, task, kernel, ridge, trust)
    similarity, labels = kernel(task.given.rows), task.given.one_hot()
    gram, typical = similarity(task.given.rows), similarity(task.typical_rows).mean(axis=0, dtype=np.float64)
    inverse = inverse_with_intercept(gram, ridge)
    duals, centered = inverse @ labels, gram - typical
    # Leaving out label i takes inverse[:, i] * duals[i] / inverse[i, i] from the duals.
    own = np.einsum("ij,ij->i", centered, inverse) / np.diag(inverse)
    tested = np.searchsorted(task.given.rows, task.folds.rows)
    held_out = centered[tested] @ duals - own[tested, None] * duals[tested]
    return _expert(name, similarity, typical, duals, held_out, trust)


def inverse_with_intercept(gram: Floats, ridge: float) -> Floats:
    """The matrix that takes labels to dual coefficients, when a free constant is fitted along with them."""
    system = (gram.astype(np.float64) + gram.T) / 2
    system[np.diag_indices_from(system)] += ridge * _variance(system)
    inverse = np.linalg.inv(system)
    sums = inverse.sum(axis=1)
    inverse -= np.outer(sums, sums / sums.sum())
    return inverse


def _on_landmarks(name: str, task: Task, kernel: Kernel, ridge: float, trust: float) -> Expert:
    """The same regression, with duals for only some of the labeled rows (Nystroem's method)."""
    given = task.given
    shuffled = np.random.default_rng(task.seed).permutation(given.rows)
    landmarks = np.sort(shuffled[: max(LANDMARKS, min(MOST_ANCHORS, 4 * given.class_count))])
    rows, similarity = np.union1d(shuffled[:MOST_LABELS], task.folds.rows), kernel(landmarks)
    gram, mean = similarity(landmarks), similarity(shuffled[:LANDMARKS]).mean(axis=0)
    system, targets = _normal_equations(lambda part: similarity(part) - mean, rows, given, gram - mean)
    penalty = (gram.astype(np.float64) + gram.T) / 2
    # Copies among the landmarks would make the system singular.
    penalty[np.diag_indices_from(penalty)] += JITTER * (np.abs(gram).sum(axis=1).max() or 1)
    system[:-1, :-1] += ridge * _variance(gram) * penalty
    inverse = np.linalg.inv(system)
    weights = inverse @ targets
    inputs = np.column_stack([similarity(task.folds.rows) - mean, np.ones(len(task.folds.rows))])
    leverage = np.minimum(np.vecdot(inputs @ inverse, inputs), 0.999)[:, None]
    labels = one_hot(given.codes[task.folds.rows], given.class_count)
    held_out = (inputs @ weights - leverage * labels) / (1 - leverage)
    typical, duals = similarity(task.typical_rows).mean(axis=0), weights[:-1]
    return _expert(name, similarity, typical, duals, held_out - weights[-1] - (typical - mean) @ duals, trust)


def _normal_equations(
    inputs_of: Callable[[Ints], Floats], rows: Ints, given: Given, sample: Floats
) -> tuple[Floats, Floats]:
    """X'X and X'Y for the inputs of `rows` and a column of ones.

    A few directions hold nearly all of a kernel's variance. Summed apart from them, the rest fits float32.
    """
    leading = np.linalg.qr(sample.T @ (sample @ sample[:: -(-len(sample) // LEADING_DIRECTIONS)].T))[0]
    width = len(leading) + leading.shape[1]
    products, by_class = np.zeros((width, width)), np.zeros((given.class_count, width))
    for part in chunks(len(rows), 2048):
        inputs = inputs_of(rows[part])
        along = inputs @ leading
        inputs = np.hstack([inputs - along @ leading.T, along])
        products += inputs.T @ inputs
        by_class += indicators(given.codes[None, rows[part]], np.array([given.class_count])).T @ inputs

    def rejoined(split: Floats) -> Floats:
        return split[: len(leading)] + leading @ split[len(leading) :]

    targets = rejoined(by_class.T)
    sums = targets.sum(axis=1, keepdims=True)
    return (
        np.block([[rejoined(rejoined(products).T), sums], [sums.T, len(rows)]]),
        np.vstack([targets, np.bincount(given.codes[rows], minlength=given.class_count)]),
    )


def _variance(gram: Floats) -> float:
    """Never quite zero, so that labeled rows that are all alike still have a solution."""
    size = float(np.diag(gram).mean())
    return max(size - float(gram.mean()), 1e-4 * size, 1e-12)


def _expert(
    name: str,
    similarity: Callable[[Rows], Floats],
    typical: Floats,
    duals: Floats,
    held_out: Floats,
    trust: float,
) -> Expert:
    score = weighed(similarity, typical.astype(np.float32), duals.astype(np.float32))
    return Expert(name, score, held_out.astype(np.float32), trust)


def weighed(similarity: Callable[[Rows], Floats], center: Floats, coefficients: Floats) -> Scorer:
    if isinstance(similarity, Factored):
        score, shift = similarity.times(coefficients), center @ coefficients
        return lambda rows: score(rows) - shift
    return lambda rows: (similarity(rows) - center) @ coefficients
