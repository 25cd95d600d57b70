"""Simulated sources of guesses. Each function returns rows by sources, with -1 for no opinion.

`points` are the rows' features, by which the mistakes of a model or a rule depend on the row.
"""

import numpy as np


def noisy(truth, accuracy, rng, coverage=1.0):
    """Right with this chance, and else wrong by a confusion of its own, whatever the row looks like."""
    count = truth.max() + 1
    confusion = rng.dirichlet(np.ones(count), count) * (1 - np.eye(count)) + 1e-9 * (1 - np.eye(count))
    wrong = (np.log(confusion + 1e-30)[truth] + rng.gumbel(size=(len(truth), count))).argmax(axis=1)
    guess = np.where(rng.random(len(truth)) < accuracy, truth, wrong)
    return np.where(rng.random(len(truth)) < coverage, guess, -1)


def leaning(points, count, rng):
    """Scores that follow the features, and have nothing to do with the class."""
    scores = points @ rng.normal(size=(points.shape[1], count))
    return (scores - scores.mean(axis=0)) / scores.std() + rng.normal(0, 0.4, count)


def language_model(truth, bias, rng):
    signal = rng.uniform(1.5, 2.5) + 0.5 * np.log(bias.shape[1] - 1)
    return (signal * np.eye(bias.shape[1])[truth] + bias + rng.normal(size=bias.shape)).argmax(axis=1)


def independent(points, truth, rng):
    return noisy(truth, rng.uniform(0.65, 0.85), rng)[:, None]


def biased(points, truth, rng):
    return language_model(truth, leaning(points, truth.max() + 1, rng), rng)[:, None]


def three_alike(points, truth, rng):
    """Language models, which share most of their bias."""
    bias = leaning(points, truth.max() + 1, rng) + rng.normal(0, 0.5, (len(truth), truth.max() + 1))
    return np.column_stack([language_model(truth, bias, rng) for _ in range(3)])


def old_model(points, truth, rng):
    """Ridge regression from 100 labels on half of the features."""
    rows, seen = rng.permutation(len(truth))[:100], points[:, rng.random(points.shape[1]) < 0.5]
    seen = np.column_stack([seen, np.ones(len(truth))])
    system = seen[rows].T @ seen[rows] + 0.3 * np.eye(seen.shape[1])
    return (seen @ np.linalg.solve(system, seen[rows].T @ np.eye(truth.max() + 1)[truth[rows]])).argmax(1)[
        :, None
    ]


def crowd(points, truth, rng):
    """200 workers, three to a row. A few do most of the work, and a fifth answer at random."""
    skill = np.where(rng.random(200) < 0.2, 1 / (truth.max() + 1), rng.uniform(0.6, 0.95, 200))
    turn = (rng.normal(0, 1.5, 200) + rng.gumbel(size=(len(truth), 200))).argsort(axis=1).argsort(axis=1)
    return np.where(turn >= 197, np.column_stack([noisy(truth, each, rng) for each in skill]), -1)


def rules(points, truth, rng, classes=None):
    """Thresholds that each name one class. Of 30 tries, the most precise on 200 rows is kept."""
    rows, made = rng.permutation(len(truth))[:200], []
    for code in np.resize(np.unique(truth) if classes is None else classes, max(12, truth.max() + 1)):
        values = points[:, rng.integers(min(points.shape[1], 60), size=30)] * rng.choice([-1, 1], 30)
        fires = values > np.quantile(values, 1 - rng.uniform(0.2, 0.5) * np.mean(truth == code), axis=0)
        precision = (truth[rows] == code) @ fires[rows].astype(float) / (fires[rows].sum(axis=0) + 2)
        made.append(np.where(fires[:, precision.argmax()], code, -1))
    return np.column_stack(made)


def one_class(points, truth, rng):
    """All the rules name the second largest class."""
    return rules(points, truth, rng, np.argsort(-np.bincount(truth))[1:2])[:, :5]


def abstainers(points, truth, rng):
    return np.column_stack([noisy(truth, rng.uniform(0.7, 0.95), rng, 0.06) for _ in range(5)])


def copies(points, truth, rng):
    """Three good sources, and a poor one with two copies and three near copies."""
    poor = noisy(truth, 0.6, rng)
    near = [np.where(rng.random(len(truth)) < 0.2, noisy(truth, 0.6, rng), poor) for _ in range(3)]
    return np.column_stack([*(noisy(truth, 0.8, rng) for _ in range(3)), poor, poor, poor, *near])


def one_contrary(points, truth, rng):
    """Four fair sources, and one that names the next class."""
    contrary = (noisy(truth, 0.85, rng) + 1) % (truth.max() + 1)
    return np.column_stack([*(noisy(truth, rng.uniform(0.6, 0.8), rng) for _ in range(4)), contrary])


def contrary(points, truth, rng):
    return ((noisy(truth, 0.85, rng) + 1) % (truth.max() + 1))[:, None]


def useless(points, truth, rng):
    return rng.permutation(truth)[:, None]


KINDS = (independent, biased, three_alike, old_model, crowd, rules, one_class, abstainers, copies)
KINDS += (one_contrary, contrary, useless)
