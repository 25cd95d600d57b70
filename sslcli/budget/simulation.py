"""Labeling a fully labeled table again from nothing: rows chosen by `select` against rows drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.blend.blend import learn
from sslcli.budget.selection import select_rows
from sslcli.confidence.task import SideInputs, Task
from sslcli.progress import step
from sslcli.workspace.inputs import DerivedInputs

DRAWS = 3
MOST_ROWS = 20_000
ROWS_PER_LABEL = 4


@dataclass(frozen=True)
class Round:
    """Accuracies are on the rows whose label was not asked for."""

    labels: int
    selected: float
    random: list[float]  # one for each draw


def sampled(task: Task, budget: int) -> Task:
    """A large table's random part, on a graph of its own. The user's links cannot be cut down so."""
    size = max(MOST_ROWS, ROWS_PER_LABEL * budget)
    if task.size <= size or task.links is not None:
        return task
    rows = task.sample(size)
    inputs = DerivedInputs(task.inputs, task.features.take(rows), seed=task.seed)
    outside = task.outside and task.outside.take(rows)
    return Task(task.given.take(rows), inputs, task.seed, SideInputs(task.side.class_names), outside=outside)


def replay(task: Task, budgets: Sequence[int]) -> list[Round]:
    """`budgets` ascend. It ends early if the table runs out of distinct rows."""
    rng = np.random.default_rng(task.seed)
    orders = [rng.permutation(task.size) for _ in range(DRAWS)]
    asked, rounds = np.empty(0, np.intp), []
    with step("Replaying", len(budgets)) as advance:
        for budget in budgets:
            batch = select_rows(revealing(task, asked)[0], budget - len(asked)).rows
            if not len(batch):
                break
            asked = np.concatenate([asked, batch])
            at_random = [accuracy_from(task, order[: len(asked)]) for order in orders]
            rounds.append(Round(len(asked), accuracy_from(task, asked), at_random))
            advance(1)
    return rounds


def revealing(task: Task, rows: Ints) -> tuple[Task, Ints]:
    """The task with only the labels of `rows`, and the true codes of the classes that it knows of."""
    codes = np.full(task.size, UNLABELED)
    codes[rows] = task.given.codes[rows]
    return task.with_codes(codes)


def accuracy_from(task: Task, rows: Ints) -> float:
    partial, seen = revealing(task, rows)
    guesses = learn(partial).guesses().classes if len(seen) > 1 else np.zeros(task.size, int)
    return float(np.mean(np.delete(np.append(seen, UNLABELED)[guesses] == task.given.codes, rows)))
