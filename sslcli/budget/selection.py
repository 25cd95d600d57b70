"""Which rows are most worth labeling next."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.learners.inference import Inference
from sslcli.learners.task import Task
from sslcli.neighbors.duplicates import distinct_rows
from sslcli.neighbors.kmeans import assign, fit_centers
from sslcli.registry import find_method, methods_of


@dataclass(frozen=True)
class Selection:
    rows: Ints  # most useful first
    suggested: Ints  # the likeliest class of each, or UNLABELED
    confidence: Floats  # in that class; 0 where there is none
    strategy: str  # the one that was used


def select_rows(task: Task, budget: int, strategy: str = "auto", barred: Mask | None = None) -> Selection:
    """Up to `budget` unlabeled rows, none a copy of another, of a labeled row or of a `barred` one.

    `strategy` is auto, cover, margin or random. The task may have no label, or labels of one class.
    """
    candidates = _candidates(task, barred)
    budget = min(budget, len(candidates))
    inference = _infer(task) if budget and task.given.class_count > 1 and strategy != "random" else None
    if inference is None and strategy != "random":
        strategy = "cover"
    if strategy == "random" or not budget:
        rows = np.random.default_rng(task.seed).permutation(candidates)[:budget]
    elif inference is None or strategy == "cover":
        rows = _cover(task, candidates, budget)
    elif strategy == "margin":
        rows = candidates[np.argsort(_margins(inference)[candidates], kind="stable")[:budget]]
    else:
        doubt = (1 - _margins(inference)[candidates]) ** 3 + 1e-9
        points = _smoothed(task)[candidates]
        rows = _filled_up(task, candidates[_typical(points, doubt, budget, task.seed)], candidates, budget)
    if inference is None:
        return Selection(rows, np.full(len(rows), UNLABELED), np.zeros(len(rows)), strategy)
    guesses = inference.guesses()
    suggested = guesses.classes[rows]
    return Selection(rows, suggested, np.where(suggested == UNLABELED, 0, guesses.confidence[rows]), strategy)


def _candidates(task: Task, barred: Mask | None) -> Ints:
    first, inverse = distinct_rows(task.features.dense)
    spent = task.given.codes != UNLABELED
    if barred is not None:
        spent = spent | barred
    return np.delete(first, inverse[spent])


def _infer(task: Task) -> Inference:
    return find_method("label" if methods_of("label") else "propagate", None).load()(task)


def _margins(inference: Inference) -> Floats:
    best_two = np.partition(inference.probabilities, -2, axis=1)[:, -2:]
    return best_two[:, 1] - best_two[:, 0]


def _smoothed(task: Task) -> Floats:
    """Each row moved toward its neighbors, twice."""
    points, graph = task.features.dense, task.laplacian
    for _ in range(2):
        points = (points + graph.weights @ points) / (1 + graph.degrees[:, None])
    return points.astype(np.float32)


def _cover(task: Task, candidates: Ints, budget: int) -> Ints:
    """A typical row of each of the largest clusters that hold no label."""
    points = _smoothed(task)
    centers = fit_centers(points, budget + len(task.given.rows), task.seed)
    cluster = assign(points, centers)
    sizes = np.bincount(cluster, minlength=len(centers))
    sizes[cluster[task.given.rows]] = 0
    typical = candidates[_nearest_members(points[candidates], centers, cluster[candidates])]
    rows = typical[np.argsort(-sizes[cluster[typical]], kind="stable")[:budget]]
    return _filled_up(task, rows, candidates, budget)


def _typical(points: Floats, weights: Floats, count: int, seed: int) -> Ints:
    """The position of the row nearest each weighted center, heaviest cluster first."""
    centers = fit_centers(points, count, seed, weights)
    cluster = assign(points, centers)
    nearest = _nearest_members(points, centers, cluster)
    return nearest[np.argsort(-np.bincount(cluster, weights)[cluster[nearest]], kind="stable")]


def _nearest_members(points: Floats, centers: Floats, cluster: Ints) -> Ints:
    order = np.argsort(np.square(points - centers[cluster]).sum(axis=1), kind="stable")
    return order[np.unique(cluster[order], return_index=True)[1]]


def _filled_up(task: Task, rows: Ints, candidates: Ints, budget: int) -> Ints:
    """Smoothing can leave fewer clusters than were asked for."""
    rest = np.random.default_rng(task.seed).permutation(np.setdiff1d(candidates, rows))
    return np.concatenate([rows, rest[: budget - len(rows)]])
