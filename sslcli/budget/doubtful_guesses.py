"""Guesses that look wrong, on rows that have no label to settle it."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.blend.blend import learn
from sslcli.confidence.claims import run_method
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes


@dataclass(frozen=True)
class DoubtfulGuesses:
    """For each unlabeled row that has a guess. Of several, the commonest counts; of those, the likeliest."""

    rows: Ints
    guessed: Ints
    suggested: Ints  # the likeliest other class
    doubt: Floats  # the probability that the guess is wrong


def doubtful_guesses(task: Task, votes: Votes) -> DoubtfulGuesses:
    rows = np.flatnonzero(task.is_open & (np.diff(votes.cast.indptr) > 0))
    probabilities = run_method(learn, task).inference.probabilities[rows]
    guessed = (votes.take(rows).tally(task.given.class_count) + probabilities / 2).argmax(axis=1)
    doubt = 1 - probabilities[np.arange(len(rows)), guessed].astype(np.float64)
    probabilities[np.arange(len(rows)), guessed] = -1
    return DoubtfulGuesses(rows, guessed, probabilities.argmax(axis=1), doubt)
