"""The ways in which people gather labels, and the mix of tasks that the weigher is fitted on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from sslcli.arrays import Floats, Ints
from sslcli.blend.experts import fit_experts
from sslcli.budget import selection
from sslcli.confidence.weigher.evidence import COMPRESSION, compressed
from sslcli.numerics.softmax import margins, softmax
from tests.fitting.examples import Example, Table, other_methods
from tests.fitting.synthetic import blobs, crossed, embeddings, log_uniform, manifolds, regions
from tests.fitting.tables import Library, Mix

WAYS = {"random": 0.63, "by class": 0.15, "lopsided": 0.19, "obvious": 0.03}
NOISY_SHARE = 0.1  # of the tasks in which some labels are wrong
SELECT_ROUNDS = (0.3, 0.5, 0.7, 1)  # the part of the budget that is spent after each


def at_random(order: Ints, classes: Ints, total: int) -> Ints:
    """One label of each class, and the rest from the start of `order`."""
    ones = _first_of_each(order, classes, 1)
    return np.concatenate([ones, order[~np.isin(order, ones)][: total - len(ones)]])


def _first_of_each(order: Ints, classes: Ints, counts: Ints | int) -> Ints:
    places = pd.Series(order).groupby(classes[order]).cumcount().to_numpy()
    return order[places < np.minimum(counts, 0.7 * np.bincount(classes))[classes[order]]]


def _budget(rng: Generator, classes: Ints) -> int:
    """From one label a class to most of the table."""
    count, luck = classes.max() + 1, rng.random()
    per_class = 1 if luck < 0.05 else log_uniform(rng, *((1.5, 70) if luck < 0.94 else (70, 400)))
    return max(count, int(min(per_class * count, len(classes) * (0.3 if luck < 0.94 else 0.75), 1000)))


def _gathered(way: str, rng: Generator, table: Table) -> Ints:
    classes, count = table.classes, table.classes.max() + 1
    order, total = rng.permutation(len(classes)), _budget(rng, classes)
    if way == "random":
        may_miss_classes = rng.random() < 0.35 and len(set(classes[order[:total]])) > 1
        return order[:total] if may_miss_classes else at_random(order, classes, total)
    if way == "by class":
        return _first_of_each(order, classes, total // count)
    if way == "lopsided":
        return _first_of_each(order, classes, _lopsided_counts(rng, classes[order], total))
    # The rows that a linear model finds easiest.
    points = table.blank.features.dense
    system = points.T @ points + np.eye(points.shape[1])
    fits = points @ np.linalg.solve(system, points.T @ np.eye(count)[classes])
    ease = pd.Series(fits[np.arange(len(classes)), classes]).groupby(classes).rank(pct=True).to_numpy()
    return order[ease[order] > rng.uniform(0.2, 0.7)][: max(total, 4 * count)]


def _lopsided_counts(rng: Generator, classes: Ints, total: int) -> Ints:
    """Shares that have nothing to do with the table's, or very many labels of one class."""
    count = classes.max() + 1
    if rng.random() < 0.4:
        tilt = np.exp(rng.uniform(0.5, 2) * rng.normal(size=count))
        return np.maximum(1, rng.multinomial(max(total, 4 * count), tilt / tilt.sum()))
    many = rng.integers(count)
    rest = classes[classes != many][: round(log_uniform(rng, 1, 40))]
    counts = np.maximum(np.bincount(rest, minlength=count), rng.random() < 0.7)
    counts[many] = log_uniform(rng, 15, 400)
    return counts


def _answers(rng: Generator, classes: Ints) -> Ints:
    """The true classes, at times with some changed: to any class, or to one that each is confused with."""
    if rng.random() > NOISY_SHARE:
        return classes
    count = classes.max() + 1
    moves = (
        rng.integers(1, count, len(classes)) if rng.random() < 0.6 else rng.integers(1, count, count)[classes]
    )
    is_wrong = rng.random(len(classes)) < log_uniform(rng, 0.03, 0.25)
    return np.where(is_wrong, (classes + moves) % count, classes)


def _every_way(rng: Generator, table: Table) -> Iterator[Example]:
    is_quick = table.classes.max() < 20
    for way in rng.choice(list(WAYS), 5 if is_quick else 3, p=list(WAYS.values())):
        answers = _answers(rng, table.classes)
        task, truth = table.task(_gathered(way, rng, table), answers)
        if task.given.class_count > 1:
            experts = list(fit_experts(task).values())
            experts += other_methods(task, rng) if rng.random() < 0.1 and is_quick else []
            yield table.example(str(way), task, truth, experts)
    if rng.random() < 0.3:
        yield from _selected(rng, table)


def _selected(rng: Generator, table: Table) -> Iterator[Example]:
    """Rounds of `select`, with the experts' plain mean in place of the weigher, and some random rows."""
    classes, task = table.classes, table.blank
    total = min(max(_budget(rng, classes), 3 * classes.max() + 3), len(classes) // 3, 400)
    answers, random_share = _answers(rng, classes), rng.choice([0, 0.1, 0.25])
    rows, doubt = np.zeros(0, int), np.ones(len(classes))
    firsts = selection._first_copies(task)
    for part in SELECT_ROUNDS:
        wanted = max(1, round(part * total) - len(rows))
        random, copies = rng.binomial(wanted, random_share), np.bincount(firsts, minlength=len(classes))
        copies[firsts[task.given.rows]] = 0
        candidates = np.flatnonzero(copies)
        if len(candidates) <= wanted:
            return
        if wanted > random:
            worth = doubt[candidates] ** selection.DOUBT_POWER + 1e-9
            worth = copies[candidates] * (worth + selection.EXPLORING * worth.mean())
            far = selection._large_far_groups(task, wanted - random)
            rows = np.append(
                rows, selection._most_telling(task, candidates, worth, wanted - random, rows[:0], far)
            )
        rows = np.append(rows, rng.permutation(np.setdiff1d(np.arange(len(classes)), rows))[:random])
        task, truth = table.task(rows, answers)
        if task.given.class_count > 1:
            experts = list(fit_experts(task).values())
            mean = np.mean([_at_unit_size(expert.score(slice(None))) for expert in experts], axis=0)
            doubt = 1 - margins(softmax(1.5 * mean + np.log(task.given.shares)))
            yield table.example("select", task, truth, experts)


def _at_unit_size(scores: Floats) -> Floats:
    return compressed(scores, COMPRESSION / (scores.std(axis=1).mean() or 1))


def _only_random(tasks: int, per_class: tuple[int, int], rng: Generator, table: Table) -> Iterator[Example]:
    classes, count = table.classes, table.classes.max() + 1
    for _ in range(tasks if count <= 12 else 2):
        order = rng.permutation(len(classes))
        total = max(count, int(min(count * log_uniform(rng, *per_class), 0.3 * len(classes))))
        task, truth = table.task(at_random(order, classes, total), classes)
        yield table.example("random", task, truth, list(fit_experts(task).values()))


def _one_of_each(rng: Generator, table: Table) -> Iterator[Example]:
    classes = table.classes
    for _ in range(4 if classes.max() < 12 else 2):
        order = rng.permutation(len(classes))
        task, truth = table.task(_first_of_each(order, classes, rng.choice([1, 1, 1, 2, 3])), classes)
        yield table.example("by class", task, truth, list(fit_experts(task).values()))


def _by_quota(rng: Generator, table: Table) -> Iterator[Example]:
    for _ in range(3):
        order = rng.permutation(len(table.classes))
        rows = _first_of_each(order, table.classes, round(log_uniform(rng, 2, 20)))
        task, truth = table.task(rows, table.classes)
        yield table.example("by class", task, truth, list(fit_experts(task).values()))


@dataclass(frozen=True)
class Plan:
    seeds: range  # one for each table
    tasks: Callable[[Generator, Table], Iterator[Example]]
    tables: Mix

    def examples(self, library: Library, seed: int) -> list[Example]:
        rng = np.random.default_rng(seed)
        drawn = library.draw(rng, self.tables)
        rows, classes = len(drawn.frame), drawn.frame["label"].nunique()
        is_usable = rows >= 50 and self.tables.least_classes <= classes < rows / 6 + 1
        return list(self.tasks(rng, Table(drawn, seed))) if is_usable else []


PLANS = (
    Plan(range(550), _every_way, Mix()),
    # Priors matter most where labels are few.
    Plan(range(10_000, 10_800), partial(_only_random, 8, (2, 14)), Mix(900)),
    # Without these, labels that are nearly all of one class would always look lopsided.
    Plan(range(20_000, 20_200), partial(_only_random, 5, (3, 120)), Mix(has_rare_classes=True)),
    Plan(range(30_000, 30_300), _one_of_each, Mix(900, made_up=0.6)),
    Plan(range(40_000, 40_110), partial(_only_random, 4, (3, 30)), Mix(600, 1, {crossed: 1})),
    # Without these, many classes with as many labels each would always look even in size.
    Plan(
        range(50_000, 50_900),
        _by_quota,
        Mix(
            5000,
            0.2,
            dict.fromkeys((regions, blobs, manifolds, embeddings), 0.25),
            has_long_tail=True,
            least_classes=5,
        ),
    ),
)
