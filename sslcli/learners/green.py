"""Experts on the graph's Green function G = (L + shift D)^-1, the heat that each label spreads.

Summing each class's heat is Poisson learning, the best from very few labels. Ridge regression with G as its
kernel interpolates, as harmonic functions do, and is better from many. One solve for each label gives both, and
their leave-one-out scores. Where labels are too many for that, interpolation alone is solved fold by fold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Rows
from sslcli.confidence.expert import Expert, Scorer, centered, cross_validated
from sslcli.given import Given
from sslcli.learners.ridge import MOST_ANCHORS, ridge_expert
from sslcli.learners.task import Task
from sslcli.propagation.laplacian import Laplacian

MOST_SHIFT = 0.002
RIDGE = 0.1
# In rows times labels: up to the first, a solve for each label is always cheap; the second bounds its memory.
CHEAP_BASIS = 10_000_000
LARGEST_BASIS = 130_000_000


@dataclass(frozen=True)
class Heat:
    """G's columns for the labeled rows."""

    basis: Floats
    labeled: Ints
    typical: Floats  # each column's mean over typical rows

    def poisson(self, given: Given) -> Scorer:
        """From any subset of the labels."""
        sources = np.zeros((len(self.labeled), given.class_count), np.float32)
        shares = np.maximum(given.counts, 1) / len(given.rows)
        sources[np.searchsorted(self.labeled, given.rows)] = given.one_hot() / shares - 1
        return lambda rows: (self.basis[rows] - self.typical) @ sources

    def columns(self, anchors: Ints) -> Callable[[Rows], Floats]:
        return self.basis.__getitem__


def heat_of(task: Task, laplacian: Laplacian) -> Heat | None:
    """None where solving fold by fold is cheaper."""
    rows, classes = task.given.rows, task.given.class_count
    affordable = min(LARGEST_BASIS, max(CHEAP_BASIS, 12 * classes * task.size))
    if len(rows) > MOST_ANCHORS or len(rows) * task.size > affordable:
        return None
    shift, dtype, tolerance = _settings(laplacian, classes)
    sources = csr_array((np.ones(len(rows), dtype), (rows, np.arange(len(rows)))), shape=(task.size, len(rows)))
    basis = laplacian.shifted(shift, dtype).solve(sources, tolerance).astype(np.float32, copy=False)
    # A row with no edges would otherwise count as a class's hottest place.
    basis[np.flatnonzero(laplacian.degrees == 0)] = 0
    return Heat(basis, rows, basis[task.typical_rows].mean(axis=0))


def poisson_expert(task: Task, heat: Heat, trust: float = 1.0) -> Expert:
    given = task.given
    tested, labels = np.searchsorted(given.rows, task.folds.rows), given.one_hot()
    others = heat.basis[task.folds.rows] - heat.typical
    others[np.arange(len(tested)), tested] = 0
    shares = np.maximum(given.counts - labels[tested], 1) / (len(given.rows) - 1)
    held_out = others @ labels / shares - others.sum(axis=1, keepdims=True)
    return Expert("poisson", heat.poisson(given), held_out.astype(np.float32), trust)


def interpolation_expert(name: str, task: Task, laplacian: Laplacian, heat: Heat | None, trust: float = 1.0) -> Expert:
    if heat is not None:
        return ridge_expert(name, task, heat.columns, RIDGE, trust)
    shift, dtype, tolerance = _settings(laplacian, task.given.class_count)

    def fit(given: Given) -> Scorer:
        # The same regression: each label pulls its row toward itself, as hard as G's diagonal makes the ridge.
        pull = laplacian.degrees[given.rows] / (1.5 * RIDGE)
        ground = shift * laplacian.degrees
        ground[given.rows] += pull
        sources = np.zeros((task.size, given.class_count), dtype)
        sources[given.rows] = (given.one_hot() - given.counts / len(given.rows)) * pull[:, None]
        scores = laplacian.grounded(ground, dtype).solve(sources, tolerance / 3).astype(np.float32, copy=False)
        return centered(scores.__getitem__, task.typical_rows)

    return cross_validated(name, fit, task.given, task.folds, trust)


def _settings(laplacian: Laplacian, classes: int) -> tuple[float, type, float]:
    """Heat must outlast the graph's slow ways of mixing, or the far end of a long chain feels no label."""
    rates = laplacian.slowest_rates
    shift = float(np.clip(rates[min(classes, len(rates)) - 1] / 5, 1e-6, MOST_SHIFT)) if len(rates) else MOST_SHIFT
    if shift < MOST_SHIFT / 10:
        return shift, laplacian.dtype, max(laplacian.tolerance, 1e-5)
    return shift, np.float32, 3e-3
