"""Tags for labeled rows, from runs of a whole method that did not see them."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.validation import cross_fitted
from sslcli.tags.claims import tagger_for
from sslcli.tags.grading import micro_f1
from sslcli.tags.methods import Learn, blend
from sslcli.tags.task import TagTask


@dataclass(frozen=True)
class TagTrial:
    """The arrays have a row for each of the folds' rows."""

    probabilities: Floats
    marks: Mask
    own_f1: tuple[float, ...]  # for each fold, what the method measured on the labels it was left with
    seconds: float  # of a typical run


def run_tag_trial(learn: Learn, task: TagTask) -> TagTrial:
    folds, own_f1, seconds = task.folds, [], []
    probabilities, marks = np.empty(task.held_out_tags.shape), np.empty_like(task.held_out_tags)
    for members in folds.members():
        inner, started = task.with_labels(task.given.without(rows := folds.rows[members])), perf_counter()
        inference = learn(inner)
        tagger = tagger_for(inner, inference)
        seconds.append(perf_counter() - started)
        probabilities[members] = inference.probabilities[rows]
        marks[members] = tagger.chosen(probabilities[members])
        if inference.unreached is not None and not inference.has_fallback:
            marks[members[inference.unreached[rows]]] = False
        own_f1.append(micro_f1(inner.held_out_tags, tagger.chosen(inference.held_out)))
    return TagTrial(probabilities, marks, tuple(own_f1), float(np.median(seconds)))


def cross_predictions(task: TagTask) -> Floats:
    def without(fold: Ints) -> Floats:
        given = task.given.without(fold)
        return (
            blend(task.with_labels(given)).probabilities
            if given.can_be_learned
            else np.tile(given.shares, (task.size, 1))
        )

    return cross_fitted(task, without)
