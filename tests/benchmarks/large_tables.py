"""Large tables of other kinds than the manifold, each with its true classes."""

import numpy as np
import pandas as pd

from tests.benchmarks.datasets import CLASSES, manifold


def numbers(rows):
    points, truth = manifold(rows)
    return pd.DataFrame(points).add_prefix("x"), truth


def many_classes(rows, classes=500):
    """The manifold's rows, each in the class of the nearest of some further rows."""
    points = manifold(rows + classes)[0]
    centers, points = points[:classes], points[classes:]
    parts = np.array_split(points, rows // 10_000 + 1)
    truth = [(part @ centers.T - np.square(centers).sum(axis=1) / 2).argmax(axis=1) for part in parts]
    return pd.DataFrame(points).add_prefix("x"), np.concatenate(truth)


def mixed(rows):
    """Numbers with gaps, a skewed amount, categories, a flag, a date and an id."""
    (points, truth), rng = manifold(rows, seed=1), np.random.default_rng(1)
    table = pd.DataFrame(points[:, :8].round(3)).add_prefix("measure").mask(rng.random((rows, 8)) < 0.02)
    for at, levels in enumerate((3, 5, 8, 12, 40)):
        table[f"kind{at}"] = "k" + pd.Series(pd.qcut(points[:, 8 + at], levels, labels=False)).astype(str)
    return table.assign(
        amount=np.exp(3 * points[:, 13] + 4).round(2),
        member=np.where(points[:, 14] > 0, "yes", "no"),
        opened=np.datetime64("2024-01-01") + rng.integers(700, size=rows).astype("timedelta64[D]"),
        id=np.arange(rows),
    ), truth


def short_texts(rows, words=12, vocabulary=20_000, own_share=1 / 3):
    """Words drawn by Zipf's law, some of them from the class's own order of the vocabulary."""
    rng = np.random.default_rng(2)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    spelled = np.array(["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(vocabulary)], object)
    chances, truth = 1 / np.arange(2, vocabulary + 2), rng.integers(CLASSES, size=rows)
    ranks = rng.choice(vocabulary, (rows, words), p=chances / chances.sum())
    orders = np.array([rng.permutation(vocabulary) for _ in range(CLASSES)])
    chosen = np.where(rng.random(ranks.shape) < own_share, orders[truth[:, None], ranks], ranks)
    return pd.DataFrame({"text": map(" ".join, spelled[chosen])}), truth


def embeddings(rows, width=384):
    """Unit vectors: the manifold, turned at random, under noise whose variance falls off slowly."""
    (points, truth), rng = manifold(rows, seed=3), np.random.default_rng(3)
    vectors = rng.standard_normal((rows, width), np.float32) / np.sqrt(
        np.arange(4, width + 4, dtype=np.float32)
    )
    vectors[:, : points.shape[1]] += points
    vectors = vectors @ np.linalg.qr(rng.standard_normal((width, width)))[0].astype(np.float32)
    return pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).add_prefix("e"), truth


def wide(rows, columns=1000):
    """Measurements in unlike units, of which one in ten says anything about the class."""
    (points, truth), rng = manifold(rows, seed=4, columns=columns // 10), np.random.default_rng(4)
    values = np.hstack([points, rng.standard_normal((rows, columns - points.shape[1]), np.float32)])
    values = values[:, rng.permutation(columns)] * 10 ** rng.uniform(0, 3, columns)
    return pd.DataFrame(values.round(2)).add_prefix("x"), truth


def categories(rows):
    """The manifold's columns, each cut into 2 to 200 levels whose names tell nothing of their order."""
    (points, truth), rng = manifold(rows, seed=5), np.random.default_rng(5)
    table = {}
    for at, levels in enumerate(np.geomspace(2, 200, points.shape[1]).astype(int)):
        names = np.char.add("v", rng.permutation(levels).astype(str))
        table[f"kind{at}"] = names[pd.qcut(points[:, at], levels, labels=False)]
    return pd.DataFrame(table), truth


def long_texts(rows):
    return short_texts(rows, words=250, own_share=0.03)


def duplicates(rows):
    """Mixed rows drawn by Zipf's law, so that most are copies and one row fills a tenth of the table."""
    table, truth = mixed(rows)
    chances = 1 / np.arange(1, rows // 10 + 1)
    drawn = np.random.default_rng(6).choice(len(chances), rows, p=chances / chances.sum())
    return table.drop(columns="id").iloc[drawn].reset_index(drop=True), truth[drawn]
