"""Given tags that look wrong or missing.

Whether a row has a tag is checked as a label of two classes is. All tags share one rate of being left out and
one of being given by mistake: rates for each tag would rest on a few rows, and make right labels look wrong.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.budget.label_noise import posterior
from sslcli.tags.methods import blend
from sslcli.tags.task import TagTask
from sslcli.tags.validation import cross_predictions

LEAST_LABELS = 2  # with a tag, and without it, for the tag to be checked
MOST_MARKS = 200_000  # rows times tags in one fit of the noise


@dataclass(frozen=True)
class TagSuspects:
    """The arrays have an entry, or a row of one for each tag, for each given label."""

    tag_doubt: Floats  # the probability that the tag is wrongly there, or wrongly missing
    is_conflict: Mask  # whether a copy of its row has other tags
    is_checked: Mask  # for each tag
    overlap: float  # the share of the rows whose tags the features do not settle

    @property
    def doubt(self) -> Floats:
        """The probability that the set is wrong."""
        return np.asarray(1 - (1 - self.tag_doubt).prod(axis=1))

    @property
    def changes(self) -> Mask:
        """The tags that are likelier wrong than right, and at least each row's most doubtful one."""
        return (self.tag_doubt > 0.5) | (self.tag_doubt == self.tag_doubt.max(axis=1, keepdims=True))


def find_tag_suspects(task: TagTask, groups: Ints) -> TagSuspects:
    """`groups` numbers the given labels from 0, alike where their rows are copies."""
    given = task.given
    # Copies would vouch for each other, so the first stands for them all.
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    distinct = task.with_labels(given.without(np.delete(given.rows, firsts)))
    marks, counts = given.members[given.classes], distinct.given.counts
    is_checked = np.minimum(counts, len(firsts) - counts) >= LEAST_LABELS
    predicted: Floats = np.zeros(marks.shape)
    doubt, missed = np.zeros(marks.shape), 0.0
    if is_checked.any():
        predicted = _predicted(distinct)[given.rows[firsts]][groups]
        found, missed = _flips(predicted[firsts][:, is_checked], marks[firsts][:, is_checked])
        doubt[:, is_checked] = found[groups]

    # Copies have one true set. Where they differ in a tag, each is a vote, and the prediction breaks ties.
    votes = np.zeros((len(firsts), given.class_count))
    np.add.at(votes, groups, marks)
    yes, no = votes[groups], (sizes[:, None] - votes)[groups]
    is_disputed = (yes > 0) & (no > 0)
    yes, no = yes**2 * (predicted + 0.5), no**2 * (1.5 - predicted)
    doubt = np.where(is_disputed, np.where(marks, no, yes) / (yes + no), doubt)
    overlap = max(1 - (1 - missed) ** int(is_checked.sum()), float(doubt[is_disputed].sum()) / len(doubt))
    return TagSuspects(doubt, np.asarray(is_disputed.any(axis=1)), is_checked, overlap)


def _flips(predicted: Floats, marks: Mask) -> tuple[Floats, float]:
    """The probability that each mark is wrong, and the share that the predictions miss in any case."""
    doubt, missed, parts = np.empty(marks.shape), 0.0, -(-marks.size // MOST_MARKS)
    for rows in (slice(start, None, parts) for start in range(parts)):
        chances, own = predicted[rows].ravel(), marks[rows].ravel().astype(np.intp)
        found = posterior(np.column_stack([1 - chances, chances]), own)
        doubt[rows] = found.chances[np.arange(len(own)), 1 - own].reshape(-1, marks.shape[1])
        missed += found.missed / parts
    return doubt, missed


def _predicted(task: TagTask) -> Floats:
    """Probabilities for every row, each without its own label."""
    if len(task.folds.rows) < len(task.given.rows):
        return cross_predictions(task)
    inference = blend(task)
    inference.probabilities[task.folds.rows] = inference.held_out
    return inference.probabilities
