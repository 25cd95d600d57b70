"""What may be claimed of an inference, given how its labels were gathered.

Every labeling command, `evaluate`, `plan`, `report` and `audit`'s forecast get their figures here.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.confidence.accuracy import (
    PLAINLY_NOT_RANDOM,
    Estimate,
    NoEstimate,
    as_random,
    estimate_accuracy,
    is_by_class,
    is_lopsided,
    is_swayed_by_counts,
    known_bias,
)
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.inference import COSTLY_ROWS, Inference
from sslcli.confidence.label_shift import factors_for_shares, rescaled
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.shift import Shift, quantiles_in
from sslcli.confidence.task import Task
from sslcli.confidence.twins import with_twins_grouped
from sslcli.confidence.unlabeled_clusters import unlabeled_clusters
from sslcli.resources import side_by_side

LEAST_OPEN_ROWS = 20  # with fewer, only a plain difference from the labeled ones shows
LEAST_COMPARED_ROWS = 3  # with fewer, their quantiles mean nothing
# Confidence that was calibrated on labels which flatter the method stays below this.
UNCHECKED_CEILING = 0.85
# The part of its confidence above chance that a row may lose: beyond the labels, and in a cluster with none.
UNCOVERED_DOUBT, CLUSTER_DOUBT = 0.4, 0.5
BINS = 8
UNDERSAMPLED = 3  # labels of the largest class that are kept, for each of the next
POOLING_POWER = 0.7  # of two fits' product; 1 would take them for independent, and 0.5 for the same


@dataclass(frozen=True)
class Claims:
    task: Task  # as the method had it, with one label for each group of twins
    inference: Inference  # with no more confidence than the labels support
    accuracy: Estimate | NoEstimate
    far_groups: tuple[Ints, ...] = ()  # open rows that may be of a class nobody has named
    is_capped: bool = False  # whether all confidence was held below UNCHECKED_CEILING


def run_method(learn: Callable[[Task], Inference], task: Task) -> Claims:
    """The one way from given labels to probabilities that users see."""
    task = with_twins_grouped(task)
    # On a large table this fills the gaps in which the method uses one core.
    inference = side_by_side(
        lambda: learn(task), lambda: task.size > COSTLY_ROWS and task.inputs.random_order
    )[0]
    if task.outside is None and task.given.counts.all() and len(task.open_sample) and is_lopsided(task):
        _blend_in_undersampled(learn, task, inference.probabilities)
    return assess(task, inference)


def _blend_in_undersampled(learn: Callable[[Task], Inference], task: Task, probabilities: Floats) -> None:
    """A class with hundreds of labels swamps one with a single label, so a fit to fewer of them has a say.

    It only reorders the rows: each class keeps its total, which fewer labels would show worse.
    """
    given, shares = task.given, probabilities[task.open_sample].mean(axis=0)
    largest = np.random.default_rng(task.seed).permutation(given.rows[given.classes == given.counts.argmax()])
    fewer = given.without(np.sort(largest[UNDERSAMPLED * np.sort(given.counts)[-2] :]))
    both = (probabilities * learn(task.with_labels(fewer)).probabilities) ** POOLING_POWER + 1e-12
    probabilities[:] = rescaled(both, factors_for_shares(both[task.open_sample], shares, most=100))


def assess(task: Task, inference: Inference) -> Claims:
    """Mends the probabilities in place: for skewed labels, and where the labels do not support them."""
    if task.outside is not None:
        if np.count_nonzero(task.given.counts) < 2 or inference.bias:
            return _untested(task, inference)
    elif not task.given.counts.all() and task.side.further is None:
        return Claims(task, inference, NoEstimate("some classes have no given label"))
    if not len(task.folds.rows):
        return Claims(task, inference, NoEstimate("no class has a second label to hold out"))
    if len(task.open_sample) < LEAST_OPEN_ROWS:
        return _of_few_rows(task, inference)
    probabilities, chance = inference.probabilities, 1 / task.given.class_count
    shift, sample = Shift(task, inference), random_sample(task)
    bias, clusters = known_bias(task, shift, sample), []
    # The fusion with outside evidence allows for skewed labels itself.
    if not (bias or sample.length or task.outside) and is_swayed_by_counts(task, shift):
        factors = factors_for_shares(probabilities[task.open_sample], shift.shares.mean)
        for each in (probabilities, inference.held_out):
            each[:] = rescaled(each, factors)
        shift = Shift(task, inference)
    # `select` leaves easy parts of the table without labels on purpose.
    if bias or not (sample.length or shift.are_chosen):
        clusters = unlabeled_clusters(task, probabilities, is_by_class(task, shift))
    unreached = sum(map(len, clusters)) / np.count_nonzero(task.is_open)
    accuracy = estimate_accuracy(task, inference, shift, sample, unreached)

    ceilings = np.ones(task.size, np.float32)  # as a part of the way from chance to certainty
    if bias:
        ceilings -= UNCOVERED_DOUBT * _uncovered(task, shift)
    for rows in clusters:
        ceilings[rows] = np.minimum(ceilings[rows], 1 - CLUSTER_DOUBT)
    if is_capped := isinstance(accuracy, NoEstimate) and bool(bias or not shift.are_chosen):
        ceilings *= (UNCHECKED_CEILING - chance) / (1 - chance)
    if isinstance(accuracy, Estimate):
        ceilings *= _agreeing_ceiling(probabilities[task.open_sample], ceilings[task.open_sample], accuracy)
    _cap(probabilities, np.flatnonzero(task.is_open & (ceilings < 1)), ceilings)
    return Claims(task, inference, accuracy, tuple(clusters), is_capped)


def _untested(task: Task, inference: Inference) -> Claims:
    """Guesses and class names may all be wrong together, which only labels can show."""
    chance, rows = 1 / task.given.class_count, np.flatnonzero(task.is_open)
    _cap(inference.probabilities, rows, np.full(task.size, (UNCHECKED_CEILING - chance) / (1 - chance)))
    reason = "all the labels are of one class" if len(task.given.rows) else "no row has a label"
    return Claims(task, inference, NoEstimate(inference.bias or reason), is_capped=True)


def _of_few_rows(task: Task, inference: Inference) -> Claims:
    """The labels count as random, unless the rows plainly differ from them."""
    rows, chance = task.open_sample, 1 / task.given.class_count
    if len(rows) >= LEAST_COMPARED_ROWS and Shift(task, inference).from_random > PLAINLY_NOT_RANDOM:
        _cap(inference.probabilities, rows, np.full(task.size, (UNCHECKED_CEILING - chance) / (1 - chance)))
        reason = "the few unlabeled rows are unlike the labeled ones"
        return Claims(task, inference, NoEstimate(reason), is_capped=True)
    # So weak a test does not make the labels of --with a sample of this table.
    if len(task.inputs.random_order) < task.size:
        return Claims(task, inference, NoEstimate("there are too few rows to compare with the other files'"))
    return Claims(task, inference, as_random(task, inference))


def _uncovered(task: Task, shift: Shift) -> Floats:
    """For each row, the chance that it is of the part of the table that has no labels (Elkan and Noto 2008).

    That is 1 less the density of labels at its place, as a share of their density where they are thickest.
    """
    labeled, everyone = shift.strangeness()
    typical = everyone[task.open_sample]
    counts = np.histogram(quantiles_in(labeled, typical), BINS, (0, 1))[0]
    density = np.maximum.accumulate(counts[::-1])[::-1] / counts.max()
    return 1 - np.interp(quantiles_in(everyone, typical), (np.arange(BINS) + 0.5) / BINS, density)


def _agreeing_ceiling(probabilities: Floats, ceilings: Floats, estimate: Estimate) -> float:
    """The highest ceiling under which the mean confidence claims no more than the estimate allows.

    A random sample speaks for the rows directly. Other labels have already calibrated the confidence, which
    only has to stay within their interval; and where they say little, that is no check, so it stays lower.
    """
    allowed = estimate.accuracy if estimate.basis == "random sample" else estimate.high
    if estimate.basis == "labels by class":
        allowed = (estimate.accuracy + estimate.high) / 2
    chance, sureness = 1 / probabilities.shape[1], _sureness(probabilities)
    candidates = np.linspace(1, 0.2, 41)
    means = _capped(sureness, candidates[:, None] * ceilings).mean(axis=1)
    fits = chance + (1 - chance) * means <= allowed
    return float(candidates[fits.argmax() if fits.any() else -1])


def _cap(probabilities: Floats, rows: Ints, ceilings: Floats) -> None:
    even = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for part in chunks(len(rows), 8192):
        some = probabilities[rows[part]]
        sureness = _sureness(some)
        doubt = 1 - _capped(sureness, ceilings[rows[part]]) / sureness
        Adjustment(rows[part], doubt, even).apply(some, rows[part])
        probabilities[rows[part]] = some


def _sureness(probabilities: Floats) -> Floats:
    """Each row's confidence, from just above 0 at chance to 1."""
    chance = 1 / probabilities.shape[1]
    return np.maximum((probabilities.max(axis=1) - chance) / (1 - chance), 1e-6)


def _capped(sureness: Floats, ceiling: Floats) -> Floats:
    """A smooth minimum: 1 becomes the ceiling, low values stay, and the order is kept."""
    return sureness / (1 + sureness**4 * (ceiling**-4.0 - 1)) ** 0.25
