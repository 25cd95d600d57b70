"""Given labels that look wrong.

Each label is predicted from all the others, and its doubt is the posterior probability that it is a mistake.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.blend.blend import learn
from sslcli.budget.label_noise import Posterior, posterior
from sslcli.confidence.task import Task
from sslcli.given import most_confident
from sslcli.progress import step

# Labels with more doubt are left out of a refit, if they are enough to have bent the last fit.
LEFT_OUT_DOUBT = 0.4
LEAST_LEFT_OUT = 0.02  # of the labels
MOST_REFITS = 3
FOLDS = 4


@dataclass(frozen=True)
class Suspects:
    """Each array but `confusions` has an entry for each given label."""

    doubt: Floats  # the probability that it is wrong; 0 where it could not be checked
    suggested: Ints  # the likeliest other class; for copies that disagree, the likeliest for them all
    is_conflict: Mask  # whether a copy of its row has another label
    is_checked: Mask  # a class's only label has nothing to be compared with
    confusions: Floats  # the expected number of wrong labels, by label and true class
    overlap: float  # the share of the rows whose class the features do not settle


def find_suspects(task: Task, groups: Ints) -> Suspects:
    """`groups` numbers the given labels from 0, alike where their rows are copies."""
    given = task.given
    # Copies with one label would vouch for each other, so one stands for them all.
    _, firsts, stand_in = np.unique(
        groups * given.class_count + given.classes, return_index=True, return_inverse=True
    )
    rows, classes, own_groups = given.rows[firsts], given.classes[firsts], groups[firsts]
    distinct = task.with_labels(given.without(np.delete(given.rows, firsts)))
    is_checked = distinct.given.counts[classes] > 1
    chances, missed = given.one_hot()[firsts].astype(np.float64), 0.0
    if is_checked.any():
        found = _true_classes(distinct, rows[is_checked])
        chances[is_checked], missed = found.chances, found.missed
    others = np.where(np.arange(given.class_count) == classes[:, None], -1, chances)
    suggested = np.where(is_checked, others.argmax(axis=1), UNLABELED)[stand_in]
    chances, is_conflict = chances[stand_in], np.bincount(own_groups)[groups] > 1

    # Copies have one true class. Each copy's label is a vote for it, and the predictions break ties.
    clashing = np.flatnonzero(is_conflict)
    group_of = np.unique(groups[clashing], return_inverse=True)[1]
    votes, belief = np.zeros((2, group_of.max(initial=-1) + 1, given.class_count))
    np.add.at(votes, (group_of, given.classes[clashing]), 1)
    np.add.at(belief, group_of, chances[clashing])
    belief = (belief / belief.sum(axis=1, keepdims=True) + 0.5) * np.square(votes)
    belief /= belief.sum(axis=1, keepdims=True)
    chances[clashing] = belief[group_of]
    suggested[clashing] = belief.argmax(axis=1)[group_of]

    everyone = np.arange(len(chances))
    doubt = 1 - chances[everyone, given.classes]
    by_label = csr_array((np.ones(len(doubt)), (given.classes, everyone)), chances.shape[::-1])
    confusions = by_label @ chances
    np.fill_diagonal(confusions, 0)
    # Where many copies disagree, the features may just be too coarse to tell them apart.
    overlap = max(missed, float(doubt[clashing].sum()) / max(len(doubt), 1))
    return Suspects(doubt, suggested, is_conflict, is_checked[stand_in] | is_conflict, confusions, overlap)


def _true_classes(task: Task, rows: Ints) -> Posterior:
    """Predictions learn a consistent mistake, so they are made again without the labels that look wrong."""
    given, labels = task.given, task.given.codes[rows]
    predicted = _predicted(task)[rows]
    found, again, left_out = posterior(predicted, labels), predicted, np.zeros(len(rows), bool)
    for _ in range(MOST_REFITS):
        belief = found.chances[np.arange(len(rows)), labels]
        is_suspect = belief < 1 - LEFT_OUT_DOUBT
        is_suspect[most_confident(labels, belief, np.maximum(given.counts // 4, 2))] = False
        if is_suspect.sum() < max(LEAST_LEFT_OUT * len(rows), left_out.sum()):
            break
        if not np.array_equal(is_suspect, left_out):
            left_out = is_suspect
            again = _predicted(task.with_labels(given.without(rows[left_out])))[rows]
        # A refit has also lost hard rows that were labeled right, so the earlier fits keep half the say.
        predicted = np.sqrt(predicted * again)
        found = posterior(predicted, labels)
    return found


def _predicted(task: Task) -> Floats:
    """Probabilities for every row, each without its own label, but for a class's only label."""
    given = task.given
    tested = given.rows[given.counts[given.classes] > 1]
    if len(task.folds.rows) >= len(tested):
        inference = learn(task)
        inference.probabilities[task.folds.rows] = inference.held_out
        return inference.probabilities
    # `label` holds out only a part of so many labels, so it runs once without each fold.
    shuffled = np.random.default_rng(task.seed).permutation(tested)
    dealt = shuffled[np.argsort(given.codes[shuffled], kind="stable")]
    predicted = np.zeros((task.size, given.class_count), np.float32)
    untested = np.setdiff1d(np.arange(task.size), tested)
    with step("Checking labels", FOLDS) as advance:
        for fold in range(FOLDS):
            rows = dealt[fold::FOLDS]
            probabilities = learn(task.with_labels(given.without(rows))).probabilities
            predicted[rows] = probabilities[rows]
            predicted[untested] += probabilities[untested] / FOLDS
            advance(1)
    return predicted
