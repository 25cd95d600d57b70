"""The random sample among the labels, found again without any record of it.

Rows have a fixed random order (`Inputs.random_order`). `select` asks about the first few, and a stretch at
the start that is all but wholly answered is a random sample, however the other labels were gathered.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Ints, Mask
from sslcli.confidence.task import Task
from sslcli.numerics.neighbors.duplicates import distinct_rows

ANSWERED = 0.9  # the share of rows that a person is taken to answer when asked
# How much likelier the answered stretch must be from asking than from the labels falling there by chance.
LEAST_ODDS = 200


@dataclass(frozen=True)
class RandomSample:
    length: int  # of the stretch; 0 where there is none
    is_member: Mask  # for each given label: whether its row, or a copy of it, is in the stretch
    skipped: int  # rows of the stretch with no answer
    evidence: float  # the log odds that it was asked about


def random_sample(task: Task) -> RandomSample:
    """`auto` asks about one of several copies. `--strategy random` asks about each that has its own key."""
    return max(answered_stretch(task, False), answered_stretch(task, True), key=lambda each: each.evidence)


def answered_stretch(task: Task, by_row: bool) -> RandomSample:
    """Unless `by_row`, a row counts as answered if any with the same features is."""
    labeled = np.flatnonzero(~task.is_open)
    order = task.inputs.random_order  # without the rows of --with
    start = order[: 2 * np.count_nonzero(~task.is_open[order])]
    rows = start, labeled, task.given.rows
    of_start, of_labeled, of_given = rows if by_row else _copy_numbers(task, *rows)
    is_answered = np.isin(of_start, of_labeled)
    # Where rows repeat, more of them have a labeled copy than have a label.
    chance = max(np.mean(~task.is_open[order]), np.mean(is_answered[len(start) // 2 :]) if len(start) else 0)
    length, most = 0, 0.0
    if 0 < chance < ANSWERED:
        odds = np.where(is_answered, ANSWERED / chance, (1 - ANSWERED) / (1 - chance))
        # A further copy is answered if the first is, which shows nothing more.
        is_first = np.isin(np.arange(len(start)), np.unique(of_start, return_index=True)[1])
        evidence = (np.log(odds) * is_first).cumsum()
        most = float(evidence.max())
        length = int(evidence.argmax()) + 1 if most > np.log(LEAST_ODDS) else 0
    skipped = int(np.sum(~is_answered[:length]))
    return RandomSample(length, np.isin(of_given, of_start[:length]), skipped, most)


def _copy_numbers(task: Task, *rows: Ints) -> list[Ints]:
    """A number for each of these rows, equal for copies. Links tell copies apart."""
    if task.links is not None or not task.has_features:
        return list(rows)
    numbers = distinct_rows(task.appearance(np.concatenate(rows)))[1]
    return np.split(numbers, np.cumsum([len(each) for each in rows[:-1]]))
