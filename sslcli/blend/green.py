"""Experts on the graph's Green function G = (L + shift D)^-1, the heat that each label spreads.

Summing each class's heat is Poisson learning, the best from very few labels. Ridge regression with G as its
kernel interpolates, as harmonic functions do, and is better from many. One solve for each label gives both,
and their leave-one-out scores. With too many labels for that, interpolation alone is solved fold by fold.
On a large table, either is solved on a graph of cells.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Rows, Scorer
from sslcli.blend.ridge import ridge_expert
from sslcli.confidence.expert import Expert, centered, cross_validated
from sslcli.confidence.task import Task, per_task
from sslcli.given import Given
from sslcli.numerics.kernels import MOST_ANCHORS, Factored, kernel_scorer
from sslcli.numerics.laplace.contraction import Contraction
from sslcli.numerics.laplace.laplacian import Laplacian

MOST_SHIFT = 0.002
RIDGE = 0.1
CELLS_PER_CLASS = 40
# In rows times labels: up to the first, a solve for each label is always cheap; the second bounds its memory.
CHEAP_BASIS = 10_000_000
LARGEST_BASIS = 130_000_000


@dataclass(frozen=True)
class Heat:
    """G's columns for the labeled rows."""

    basis: Callable[[Rows], Floats]
    labeled: Ints
    typical: Floats  # each column's mean over typical rows

    def poisson(self, given: Given) -> Scorer:
        """From any subset of the labels."""
        sources = np.zeros((len(self.labeled), given.class_count), np.float32)
        shares = np.maximum(given.counts, 1) / len(given.rows)
        sources[np.searchsorted(self.labeled, given.rows)] = given.one_hot() / shares - 1
        return kernel_scorer(self.basis, self.typical, sources)

    def columns(self, anchors: Ints) -> Callable[[Rows], Floats]:
        return self.basis


@dataclass(frozen=True)
class _SpreadHeat(Factored):
    """G = D^-1 + P G_cells P^T, where P takes one step from a row to the cells."""

    coarse: Contraction
    values: Floats  # for each cell
    own: Floats  # for each labeled row: the part from D^-1
    place: Ints  # each row's position in `own`, or -1

    def __call__(self, rows: Rows) -> Floats:
        heat, places = self.coarse.walk(rows) @ self.values, self.place[rows]
        heat[places >= 0] += self.own[places[places >= 0]]
        return heat

    def times(self, coefficients: Floats) -> Scorer:
        return replace(self, values=self.values @ coefficients, own=self.own @ coefficients)


@per_task
def task_heat(task: Task) -> Heat | None:
    return heat_of(task, task.laplacian)


def heat_of(task: Task, laplacian: Laplacian) -> Heat | None:
    """None where solving fold by fold is cheaper."""
    rows, classes = task.given.rows, task.given.class_count
    if len(rows) > MOST_ANCHORS:
        return None
    coarse = laplacian.contracted(len(rows), CELLS_PER_CLASS * classes)
    size = coarse.size if coarse else task.size
    if len(rows) * size > min(LARGEST_BASIS, max(CHEAP_BASIS, 12 * classes * size)):
        return None
    basis = _spread_heat(laplacian, coarse, task.given) if coarse else _exact_heat(laplacian, task.given)
    return Heat(basis, rows, basis(task.typical_rows).mean(axis=0))


def _exact_heat(laplacian: Laplacian, given: Given) -> Callable[[Rows], Floats]:
    (shift, dtype, tolerance), count = _settings(laplacian, given.class_count), len(given.rows)
    sources = csr_array(
        (np.ones(count, dtype), (given.rows, np.arange(count))), shape=(laplacian.size, count)
    )
    basis = laplacian.shifted(shift, dtype).solve(sources, tolerance).astype(np.float32, copy=False)
    # A row with no edges would otherwise count as a class's hottest place.
    basis[np.flatnonzero(laplacian.degrees == 0)] = 0
    return basis.__getitem__


def _spread_heat(laplacian: Laplacian, coarse: Contraction, given: Given) -> _SpreadHeat:
    shift, dtype, tolerance = _settings(laplacian, given.class_count)
    solver = coarse.grounded(shift * laplacian.degrees, dtype)
    values = solver.solve(coarse.walk(given.rows).T.tocsr(), tolerance).astype(np.float32, copy=False)
    degrees, place = laplacian.degrees[given.rows], np.full(laplacian.size, -1, np.int32)
    place[given.rows] = np.arange(len(degrees))
    own = np.diag(1 / np.where(degrees > 0, degrees, np.inf)).astype(np.float32)
    return _SpreadHeat(coarse, values, own, place)


def poisson_expert(task: Task) -> Expert:
    """Poisson learning (Calder et al. 2020). It needs `task_heat`."""
    given, heat = task.given, task_heat(task)
    assert heat is not None
    tested, labels = np.searchsorted(given.rows, task.folds.rows), given.one_hot()
    others = heat.basis(task.folds.rows) - heat.typical
    others[np.arange(len(tested)), tested] = 0
    shares = np.maximum(given.counts - labels[tested], 1) / (len(given.rows) - 1)
    held_out = others @ labels / shares - others.sum(axis=1, keepdims=True)
    return Expert(heat.poisson(given), held_out.astype(np.float32))


def graph_expert(task: Task) -> Expert:
    """Interpolation on the task's own graph."""
    return interpolation_expert(task, task.laplacian, task_heat(task))


def interpolation_expert(task: Task, laplacian: Laplacian, heat: Heat | None) -> Expert:
    if heat is not None:
        return ridge_expert(task, heat.columns, RIDGE)
    shift, dtype, tolerance = _settings(laplacian, task.given.class_count)

    def fit(given: Given) -> Scorer:
        # The same regression: each label pulls its row toward itself, as hard as G's diagonal sets the ridge.
        pull = laplacian.degrees[given.rows] / (1.5 * RIDGE)
        ground = shift * laplacian.degrees
        ground[given.rows] += pull
        sources: Floats = np.zeros((task.size, given.class_count), dtype)
        sources[given.rows] = (given.one_hot() - given.counts / len(given.rows)) * pull[:, None]
        scores = (
            laplacian.grounded(ground, dtype).solve(sources, tolerance / 3).astype(np.float32, copy=False)
        )
        return centered(scores.__getitem__, task.typical_rows)

    def fit_on_cells(coarse: Contraction, given: Given) -> Scorer:
        # A label's pull reaches its cell through the row's own edges, which weaken it.
        pull = laplacian.degrees[given.rows] / (1 + 1.5 * RIDGE)
        ground, cells = shift * laplacian.degrees, coarse.aggregates.copy()
        ground[given.rows] += pull
        _, firsts, classes = np.unique(given.classes, return_index=True, return_inverse=True)
        targets = given.take(given.rows[firsts]).one_hot() - (given.counts / len(classes)).astype(np.float32)
        sources = csr_array((pull.astype(dtype), (cells[given.rows], classes)), (coarse.size, len(firsts)))
        # The cells blur far more than a loose solve does.
        values = coarse.grounded(ground, dtype).solve(sources @ targets, 5 * tolerance)
        # A labeled neighbor counts with its class, in place of its cell.
        values = np.vstack([values, targets], dtype=np.float32)
        cells[given.rows] = coarse.size + classes
        return centered(lambda rows: coarse.walk(rows, cells, len(values)) @ values, task.typical_rows)

    coarse = laplacian.contracted(task.given.class_count, CELLS_PER_CLASS * task.given.class_count)
    return cross_validated(partial(fit_on_cells, coarse) if coarse else fit, task.given, task.folds)


def _settings(laplacian: Laplacian, classes: int) -> tuple[float, type, float]:
    """Heat must outlast the graph's slow ways of mixing, or the far end of a long chain feels no label."""
    rates = laplacian.slowest_rates
    shift = (
        float(np.clip(rates[min(classes, len(rates)) - 1] / 5, 1e-6, MOST_SHIFT))
        if len(rates)
        else MOST_SHIFT
    )
    if shift < MOST_SHIFT / 10:
        return shift, laplacian.dtype, max(laplacian.tolerance, 1e-5)
    return shift, np.float32, 3e-3
