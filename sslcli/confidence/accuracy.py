"""The accuracy on the inferred rows, with a 95% interval, or the reason why the labels cannot show it.

Held-out labels show it only if they are exchangeable with those rows. Three kinds are: a random sample that
`select` drew, labels that look random, and labels that look random within each class.
"""

import shlex
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from sslcli.arrays import Floats, Mask
from sslcli.confidence.inference import Inference
from sslcli.confidence.random_sample import RandomSample
from sslcli.confidence.shift import Shift
from sslcli.confidence.task import Task
from sslcli.numerics.intervals import prediction_interval, wilson_interval

Basis: TypeAlias = Literal["random labels", "labels by class", "random sample"]

# Shift scores above these rule a kind of sample out. A wrong "not random" only widens the interval, so it
# takes less evidence than a wrong "no estimate" does.
NOT_RANDOM, NOT_BY_CLASS, EASIER = 2.0, 3.5, 2.8
HARDER = 2.2  # asked only of labels that are no random sample anyway
PLAINLY_NOT_RANDOM = 3.5
NOT_BY_QUOTA = 5.0  # even counts are a sign of their own that each class was sampled
MOST_SHARE_GAP = 0.12  # between random labels' shares and the method's, in total variation
# Held-out scores come from fits that differ from the final one, which adds to their variance.
REFITTING = 1.3
LABELS_FOR_SHARES = 5  # for each class; shares read from fewer are worse than the weigher's own
MOST_LOPSIDED = 100  # labels of the largest class for each of the next
MOST_UNTESTED = 0.25  # the share of the rows in classes with no held-out label
MOST_UNREACHED = 0.4  # the share of the rows in clusters with hardly a label
CLASS_BEYOND_CLUSTER = 2.0  # an unnamed class may have this many times the rows of its clearest cluster
ADVISED_SAMPLE = 50  # random labels that fix the accuracy to about ten points either way
LEAST_SAMPLE = 10  # random labels that give an estimate by themselves
# Beside a random sample, the confidence that was calibrated on the other labels counts as this part of them,
# up to so many random labels.
CHOSEN_WORTH, MOST_CHOSEN_WORTH = 0.4, 30


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    labels: int  # how many held-out labels it rests on
    basis: Basis


@dataclass(frozen=True)
class NoEstimate:
    reason: str

    def note(self, column: str) -> str:
        """Why there is no figure, and the command that would get one."""
        option = "" if column == "label" else f" --label {shlex.quote(column)}"
        return (
            f"The accuracy is unknown, since {self.reason}. To measure it, label and merge a random sample: "
            f"ssl select TABLE{option} --strategy random --budget {ADVISED_SAMPLE} -o batch.csv"
        )


def estimate_accuracy(
    task: Task, inference: Inference, shift: Shift, sample: RandomSample, unreached: float
) -> Estimate | NoEstimate:
    """`unreached` is the share of the open rows that lie in clusters with hardly a label."""
    is_right = inference.held_out.argmax(axis=1) == task.held_out_classes
    bias = known_bias(task, shift, sample)
    if sample.length:
        found = _from_sample(task, inference, is_right, sample, trusts_others=bias is None)
        if found:
            return found
    if bias or unreached > MOST_UNREACHED:
        return NoEstimate(bias or f"{unreached:.0%} of the rows are far from every label")
    if _looks_random(task, shift) and task.given.known_shares is None:
        found = as_random(task, inference)
    elif (shift.ease < -HARDER and not _is_by_quota(task)) or _differs_within_classes(task, shift):
        return NoEstimate("the labeled rows are no random sample, even within their classes")
    elif shift.shares.mean @ _untestable(task) > MOST_UNTESTED:
        return NoEstimate("much of the table may be of classes that have too few labels to test")
    else:
        found = _by_class(task, is_right, shift)
    low = found.low * (1 - CLASS_BEYOND_CLUSTER * unreached)
    return replace(found, accuracy=found.accuracy * (1 - unreached), low=low)


def known_bias(task: Task, shift: Shift, sample: RandomSample) -> str | None:
    """How the labels would flatter the method, if they would."""
    if is_lopsided(task):
        return "nearly all the labels are of one class"
    if shift.ease > EASIER:
        return "the labeled rows are easier than the others"
    # `select` picks typical and hard rows, which differ from the others and still reach every part.
    if not (shift.are_chosen or sample.length) and _differs_within_classes(task, shift):
        return "the labels cover only part of the table"
    return None


def is_lopsided(task: Task) -> bool:
    second, first = np.sort(task.given.counts)[-2:]
    return bool(first >= MOST_LOPSIDED * max(second, 1))


def _looks_random(task: Task, shift: Shift) -> bool:
    return shift.from_random < NOT_RANDOM and shift.share_gap < MOST_SHARE_GAP and not _is_by_quota(task)


def is_swayed_by_counts(task: Task, shift: Shift) -> bool:
    """Whether the labels are skewed, and the method leans further their way than the held-out labels bear."""
    given = task.given
    if given.known_shares is not None or given.counts.min() < 2 or shift.are_chosen:
        return False
    if len(given.rows) < LABELS_FOR_SHARES * given.class_count:
        return False
    labeled = given.counts / given.counts.sum()
    by_method, estimated = (
        np.abs(each - labeled).sum() for each in (shift.predicted_shares, shift.shares.mean)
    )
    return bool(estimated > by_method) and not (_is_by_quota(task) or _looks_random(task, shift))


def is_by_class(task: Task, shift: Shift) -> bool:
    """Whether there is no doubt that the classes were labeled at different rates."""
    return _is_by_quota(task) or shift.from_random > PLAINLY_NOT_RANDOM


def _differs_within_classes(task: Task, shift: Shift) -> bool:
    limit = NOT_BY_QUOTA if _is_by_quota(task) else NOT_BY_CLASS
    return shift.within_classes > limit and not _looks_random(task, shift)


def _is_by_quota(task: Task) -> bool:
    """The same number of labels in most classes is somebody's choice, and says nothing of their shares."""
    counts = task.given.counts
    return bool(np.count_nonzero(counts == counts.max()) > len(counts) / 2)


def as_random(task: Task, inference: Inference) -> Estimate:
    """The estimate if the labels are a random sample of the table."""
    is_right = inference.held_out.argmax(axis=1) == task.held_out_classes
    untested = task.given.counts[_untestable(task)].sum() * len(is_right) / len(task.given.rows)
    right, tested = is_right.sum() / REFITTING, len(is_right) / REFITTING
    return from_counts(task, right, tested, untested / REFITTING, len(is_right), "random labels")


def _untestable(task: Task) -> Mask:
    """The classes with no label to hold out. With outside evidence, even a class's only label can be."""
    counts = task.given.counts
    return (counts < 2) & (np.bincount(task.held_out_classes, minlength=len(counts)) == 0)


def from_counts(
    task: Task, right: float, tested: float, untested: float, labels: int, basis: Basis
) -> Estimate:
    """Untested labels may all have been missed. A class's only label stands for rows of classes with none."""
    rows = int(np.count_nonzero(task.is_open))
    low, high = (
        prediction_interval(right, tested + untested, rows)[0],
        prediction_interval(right, tested, rows)[1],
    )
    return Estimate(float(right / (tested + untested / 2)), float(low), float(high), labels, basis)


def _by_class(task: Task, is_right: Mask, shift: Shift) -> Estimate:
    """The sum of each class's share times its recall, with the doubt about both."""
    count, shares = task.given.class_count, shift.shares
    tested, found = (np.bincount(task.held_out_classes, each, count) for each in (None, is_right))
    # A class's part of one imagined label, half right, keeps a recall of 0 or 1 from seeming certain.
    recall = (found + 0.5 / count) / (tested + 1 / count)
    smoothed = float(shares.mean @ recall)
    variance = (np.square(shares.mean) + shares.variance) @ (recall * (1 - recall) / (tested + 1))
    variance += count / (count - 1) * shares.variance @ np.square(recall - smoothed)
    # As many random labels as would leave this variance, but never more than the weights allow.
    worth = min(smoothed * (1 - smoothed) / variance, 1 / np.sum(np.square(shares.mean) / (tested + 1)))
    worth /= REFITTING
    accuracy = min(1.0, float(shares.mean @ np.where(tested, found / np.maximum(tested, 1), recall)))
    return from_counts(task, accuracy * worth, worth, 0, len(is_right), "labels by class")


def _from_sample(
    task: Task, inference: Inference, is_right: Mask, sample: RandomSample, trusts_others: bool
) -> Estimate | None:
    """Chosen labels are hard ones. What they teach the confidence is a prior, which the sample updates."""
    given = task.given
    is_random = sample.is_member[np.searchsorted(given.rows, task.folds.rows)]
    right, tested = float(is_right[is_random].sum()), int(is_random.sum())
    untested = sample.skipped + float(np.sum(sample.is_member & _untestable(task)[given.classes]))
    typical = inference.probabilities[task.open_sample]
    prior = _expected(typical, inference.held_out, is_right)
    others = (len(is_right) - tested) * trusts_others
    if others:
        right = _as_if_typical(right, inference.held_out[is_random], typical)
    low, high = wilson_interval(right, tested) if tested else (0, 1)
    if others and low <= prior <= high:
        worth = min(CHOSEN_WORTH * others, MOST_CHOSEN_WORTH)
        # Whoever skipped rows of the sample skipped chosen ones too, which may have been the method's errors.
        untested += worth * sample.skipped / max(tested, 1)
        return from_counts(
            task, right + worth * prior, tested + worth, untested, len(is_right), "random sample"
        )
    if tested < LEAST_SAMPLE and not trusts_others:
        return None
    return from_counts(task, right, tested, untested, tested, "random sample") if tested else None


def _as_if_typical(right: float, sample: Floats, typical: Floats) -> float:
    """A ratio estimator: the sample's errors, scaled by the doubt about typical rows over that about its own.

    A few rows may be hard ones by chance. And `select` asks about nothing near them, so each is harder when
    held out than other rows are.
    """
    doubt, usual = (1 - sample.max(axis=1)).sum(), len(sample) * (1 - typical.max(axis=1).mean())
    return max(0.0, len(sample) - (len(sample) - right) * float((usual + 1) / (doubt + 1)))


def _expected(typical: Floats, held_out: Floats, is_right: Mask) -> float:
    """The mean confidence, moved if the held-out labels were wrong more or less often than promised."""
    found, promised = np.count_nonzero(~is_right), float((1 - held_out.max(axis=1)).sum())
    return max(0.0, 1 - float(1 - typical.max(axis=1).mean()) * ((found + 1) / (promised + 1)) ** 0.5)
