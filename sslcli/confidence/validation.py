"""Nested validation: a whole method, with its own calibration and choices, is run without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.confidence.accuracy import Estimate, NoEstimate
from sslcli.confidence.claims import assess
from sslcli.confidence.folds import Folds
from sslcli.confidence.inference import Inference
from sslcli.confidence.on_graph import unreached_rows
from sslcli.confidence.task import Guesses, Task

CROSS_FOLDS = 3  # each costs a run of the method
# With so many held-out labels, no one of them sways a method's own choices, and its own test will do.
PLENTY = 1000


@dataclass(frozen=True)
class Trial:
    guesses: Guesses  # for the folds' rows
    own_accuracy: Floats  # for each of them, what the method measured on labels other than its fold's
    seconds: float  # of a typical run
    # Those of the folds' rows and of the open sample, if one run had all the labels.
    probabilities: tuple[Floats, Floats] | None = None


def run_trial(learn: Callable[[Task], Inference], task: Task, folds: Folds) -> Trial:
    if len(folds.rows) >= PLENTY and task.outside is None:
        return _own_trial(learn, task)
    classes, confidence = np.empty(len(folds.rows), np.int64), np.empty(len(folds.rows))
    own_accuracy, seconds = [], []
    for members in folds.members():
        rows = folds.rows[members]
        inner, started = task.trial(task.given.without(rows), rows), perf_counter()
        inference = learn(inner)
        seconds.append(perf_counter() - started)
        guesses = inference.guesses(rows)
        classes[members], confidence[members] = guesses.classes, guesses.confidence
        right = inference.held_out.argmax(axis=1) == inner.given.codes[inner.folds.rows]
        own_accuracy.append(float(right.sum()) / max(len(right), 1))
    # The first run also pays for what all share, such as the graph.
    return Trial(
        Guesses(classes, confidence), np.array(own_accuracy)[folds.fold_of], float(np.median(seconds))
    )


def _own_trial(learn: Callable[[Task], Inference], task: Task) -> Trial:
    """From one run, in which each fold is scored by experts and weights that were fitted without it."""
    started = perf_counter()
    inference = learn(task.trial(task.given, np.union1d(task.folds.rows, task.open_sample)))
    seconds, held_out = perf_counter() - started, inference.held_out
    classes = held_out.argmax(axis=1)
    if inference.unreached is not None and not inference.has_fallback:
        # The method would leave blank a row that only its own fold's labels reach.
        for members in task.folds.members():
            rows = task.folds.rows[members]
            classes[members[unreached_rows(task.with_labels(task.given.without(rows)))[rows]]] = UNLABELED
    right = classes == task.held_out_classes
    half = np.arange(len(right)) % 2  # there may be only one fold, so each half picks for the other
    own_accuracy = np.bincount(half, right) / np.bincount(half)
    probabilities = held_out, inference.probabilities[task.open_sample]
    return Trial(Guesses(classes, held_out.max(axis=1)), own_accuracy[1 - half], seconds, probabilities)


def table_estimate(learn: Callable[[Task], Inference], task: Task, trial: Trial) -> Estimate | NoEstimate:
    """The method's accuracy on the open rows. Only a sample of them is read, which its trial may hold."""
    if trial.probabilities is None:
        return assess(task, learn(task)).accuracy
    held_out, typical = trial.probabilities
    probabilities = np.full((task.size, held_out.shape[1]), 1 / held_out.shape[1], np.float32)
    probabilities[task.open_sample] = typical
    return assess(task, Inference(probabilities, held_out)).accuracy


def cross_fitted(task: Task, without: Callable[[Ints], Floats]) -> Floats:
    """A labeled row's probabilities from a fit `without` its fold; the others' from the mean of those fits.

    A method's own held-out probabilities will not do for counting. Its other rows are scored by another fit,
    and the gap between the two would pass for a difference in the classes' shares.
    """
    given = task.given
    shuffled = np.random.default_rng(task.seed).permutation(given.rows)
    dealt = shuffled[np.argsort(given.codes[shuffled], kind="stable")]
    probabilities = np.zeros((task.size, given.class_count), np.float32)
    for fold in (dealt[start::CROSS_FOLDS] for start in range(min(CROSS_FOLDS, len(dealt)))):
        fitted = without(fold)
        probabilities[fold] = fitted[fold]
        fitted[given.rows] = 0
        probabilities += fitted * (len(fold) / len(dealt))
    return probabilities


def on_the_table(
    estimate: Estimate | NoEstimate, held_out: float, name: str, column: str
) -> tuple[float | None, bool, list[str]]:
    """The accuracy to expect on the unlabeled rows, whether it is the `held_out` one, and notes if not."""
    if isinstance(estimate, NoEstimate):
        return None, False, [f"These scores describe the labeled rows alone. {estimate.note(column)}"]
    if estimate.basis == "random labels":
        return held_out, True, []
    note = (
        "The labels are no random sample, and these scores describe them. On the unlabeled rows, "
        f"expect {estimate.accuracy:.0%} of {name} ({estimate.low:.0%} to {estimate.high:.0%})."
    )
    return round(estimate.accuracy, 4), False, [note]


def pick_in_each_fold(trials: Sequence[Trial]) -> Guesses:
    """For each fold, the guesses of the method that looked best without it.

    The top score of several methods is partly luck. These guesses show what picking by score is worth.
    """
    picked = np.argmax([trial.own_accuracy for trial in trials], axis=0)
    at = picked, np.arange(len(picked))
    return Guesses(
        np.array([trial.guesses.classes for trial in trials])[at],
        np.array([trial.guesses.confidence for trial in trials])[at],
    )
