"""Made-up tables, for the kinds that a folder of real ones has too few of."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from sslcli.arrays import Floats, Ints


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _classes(rng: Generator, rows: int, most: int) -> tuple[Ints, int]:
    count = 2 if rng.random() < 0.35 else round(log_uniform(rng, 3, most))
    shares = rng.dirichlet(np.full(count, rng.choice([2, 8, 1000, 1000])))
    return rng.choice(count, rows, p=shares), count


def _frame(points: Floats, classes: Ints) -> pd.DataFrame:
    return pd.DataFrame(points).add_prefix("x").assign(label=classes)


def blobs(rng: Generator, rows: int) -> pd.DataFrame:
    """From one blob that all classes share to several well-parted ones for each, with columns of noise."""
    classes, count = _classes(rng, rows, 40)
    dims, parts = round(log_uniform(rng, 2, 40)), rng.choice([1, 1, 1, 2, 4])
    blob = classes * parts + rng.integers(parts, size=rows)
    centers = rng.normal(size=(count * parts, dims)) * log_uniform(rng, 0.6, 7) / dims**0.5
    spreads = np.exp(rng.choice([0, 0.4]) * rng.normal(size=centers.shape))
    points = centers[blob] + spreads[blob] * rng.normal(size=(rows, dims))
    if rng.random() < 0.5:
        points = points @ (np.eye(dims) + rng.normal(size=(dims, dims)) / dims**0.5)
    return _frame(np.hstack([points, rng.normal(size=(rows, rng.choice([0, 0, 3, 20])))]), classes)


def regions(rng: Generator, rows: int) -> pd.DataFrame:
    """One cloud, cut into classes with no gap between them, as prices or grades are."""
    count, dims = round(log_uniform(rng, 6, 80)), round(log_uniform(rng, 2, 16))
    places = rng.normal(size=(rows, dims)) * np.arange(1, dims + 1) ** -rng.uniform(0, 0.7)
    scores = places @ places[:count].T - rng.uniform(0.2, 0.6) * np.square(places[:count]).sum(axis=1)
    classes = (scores + log_uniform(rng, 0.02, 0.6) * rng.gumbel(size=scores.shape)).argmax(axis=1)
    return _frame(np.tanh(places @ rng.normal(size=(dims, dims + rng.integers(20))) / dims**0.5), classes)


def crossed(rng: Generator, rows: int) -> pd.DataFrame:
    """Plain clusters that have no bearing on the class, which a few other columns decide."""
    centers = log_uniform(rng, 1, 6) * rng.normal(size=(rng.integers(2, 7), round(log_uniform(rng, 1, 20))))
    clustered = centers[rng.integers(len(centers), size=rows)] + rng.normal(size=(rows, centers.shape[1]))
    deciding = rng.normal(size=(rows, rng.integers(1, 4)))
    target = deciding.mean(axis=1) + log_uniform(rng, 0.01, 0.5) * rng.normal(size=rows)
    cuts = np.quantile(target, np.sort(rng.uniform(0.25, 0.75, rng.choice([1, 1, 1, 2]))))
    return _frame(np.hstack([clustered, deciding]), np.searchsorted(cuts, target))


def curves(rng: Generator, rows: int) -> pd.DataFrame:
    """Thin lines in few dimensions: rings and arms around one center, or bent lanes side by side."""
    count = rng.choice([2, 2, 3, 4])
    classes, along = rng.integers(count, size=rows), rng.random(rows)
    across = classes + log_uniform(rng, 0.03, 0.3) * rng.normal(size=rows)
    if rng.random() < 0.5:
        is_ring = rng.random() < 0.5
        turn = 2 * np.pi * along * (1 if is_ring else rng.uniform(0.4, 1.2))
        radius, angle = (1 + across, turn) if is_ring else (1 + turn, turn + 2 * np.pi * across / count)
        points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    else:
        along = rng.uniform(2, 8) * (along + rng.uniform(0, 0.5) * classes)
        points = np.column_stack([along, across + rng.uniform(0, 2) * np.sin(rng.uniform(0.5, 1.5) * along)])
    return _frame(points @ np.linalg.qr(rng.normal(size=(2, 2)))[0], classes)


def manifolds(rng: Generator, rows: int) -> pd.DataFrame:
    """Each class is a few curved sheets in many dimensions, as the shapes of a handwritten sign are."""
    classes, count = _classes(rng, rows, 30)
    dims, inner, parts = round(log_uniform(rng, 6, 80)), rng.integers(1, 7), rng.choice([1, 1, 2, 3])
    sheet, points = classes * parts + rng.integers(parts, size=rows), np.empty((rows, dims))
    centers = log_uniform(rng, 0.2, 1.2) * rng.normal(size=(count, dims))
    bend, shared = log_uniform(rng, 0.4, 1.5), rng.normal(size=(12, dims))
    for each in np.unique(sheet):
        places = rng.normal(size=((sheet == each).sum(), inner)) @ rng.normal(size=(inner, 12)) / inner**0.5
        waves = np.sin(bend * places + rng.uniform(0, 2 * np.pi, 12))
        points[sheet == each] = centers[each // parts] + waves @ (shared + rng.normal(size=(12, dims))) / 3
    points *= np.arange(1, dims + 1) ** -rng.uniform(0, 0.8)
    points += log_uniform(rng, 0.05, 0.7) * points.std() * rng.normal(size=points.shape)
    return _frame(points @ np.linalg.qr(rng.normal(size=(dims, dims)))[0], classes)


def embeddings(rng: Generator, rows: int) -> pd.DataFrame:
    """Unit vectors around related classes, with directions of style that have no bearing on the class."""
    classes, count = _classes(rng, rows, 150)
    parts = rng.choice([1, 3, 6])
    centers = (
        rng.normal(size=(count, 32)) + rng.normal(size=(count, 32))[rng.integers(count // 3 + 1, size=count)]
    )
    modes = rng.uniform(0.3, 1.2) * rng.normal(size=(count, parts, 32))
    points = centers[classes] + modes[classes, rng.integers(parts, size=rows)]
    points += log_uniform(rng, 1, 4) * rng.normal(size=(rows, 32))
    points = np.hstack([points, log_uniform(rng, 1, 5) * rng.normal(size=(rows, 6))])
    points = points @ rng.normal(size=(38, 96)) + 4 * rng.normal(size=(rows, 96))
    return pd.DataFrame(
        {"code": list(points / np.linalg.norm(points, axis=1, keepdims=True)), "label": classes}
    )


def words(rng: Generator, classes: Ints) -> pd.DataFrame:
    """Which of some hundred words each row has, from topics that lean toward its class."""
    count, size = classes.max() + 1, rng.integers(200, 500)
    topics = rng.dirichlet(np.full(size, 0.08), 3 * count)
    own = 3 * classes + rng.integers(3, size=len(classes))
    topic = np.where(rng.random(len(classes)) < rng.uniform(0.6, 0.95), own, rng.permutation(own))
    lean, common = log_uniform(rng, 0.08, 0.4), rng.dirichlet(np.full(size, 0.7))
    rates = lean * topics[topic] + 0.3 * topics[rng.permutation(own)] + (0.7 - lean) * common
    return _frame((rng.random(rates.shape) < rng.uniform(12, 35) * rates).astype(np.int8), classes)


def links(rng: Generator, classes: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows. Most join near rows of one class, and a few rows have many."""
    rows = len(classes)
    order = np.lexsort([rng.random(rows), classes])
    appeal = rng.pareto(2.5, rows) + 0.5
    starts = rng.choice(rows, round(rows * log_uniform(rng, 1.2, 8)), p=appeal / appeal.sum())
    ends = (starts + log_uniform(rng, 5, 80) * rng.standard_t(3, len(starts))).astype(int) % rows
    is_stray = rng.random(len(starts)) < log_uniform(rng, 0.05, 0.8)
    return order[starts], order[np.where(is_stray, rng.permutation(starts), ends)]


def linked_words(rng: Generator, rows: int) -> pd.DataFrame:
    return words(rng, _classes(rng, rows, 10)[0])
