"""What may be claimed of inferred tags, given how their labels were gathered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from sslcli.arrays import Floats, Mask
from sslcli.confidence.accuracy import LEAST_SAMPLE, NOT_RANDOM, Basis, Estimate, NoEstimate, from_counts
from sslcli.confidence.claims import LEAST_COMPARED_ROWS, UNCHECKED_CEILING
from sslcli.confidence.inference import Inference
from sslcli.confidence.random_sample import RandomSample, random_sample
from sslcli.confidence.shift import Shift, quantiles_in
from sslcli.confidence.twins import with_twins_grouped
from sslcli.tags.grading import TagGrades, grade_tags
from sslcli.tags.tagger import Tagger, fit_tagger
from sslcli.tags.task import TagTask

THRESHOLD_ROWS = 10_000
NEARLY_ALL = 0.98
EASIER = 2.3  # in standard deviations
TOLERANCE = 0.015  # of the mean rank, however many labels prove it, since held-out rows had other fits


@dataclass(frozen=True)
class TagClaims:
    task: TagTask  # as the method had it, with one label for each group of twins
    inference: Inference  # probabilities are rows by tags
    tagger: Tagger
    accuracy: Estimate | NoEstimate  # of whole sets
    grades: TagGrades | None = None  # where there is an estimate
    is_fair: Mask | None = None  # the held-out rows that it rests on

    @property
    def is_capped(self) -> bool:
        return self.tagger.ceiling < 1


def run_tags(learn: Callable[[TagTask], Inference], task: TagTask) -> TagClaims:
    """The one way from given tags to probabilities that users see."""
    task = cast(TagTask, with_twins_grouped(task))
    inference = learn(task)
    tagger, sample = tagger_for(task, inference), random_sample(task)
    fair = _fair_test(task, inference, sample)
    if isinstance(fair, NoEstimate) and sample.length:
        # These are the rows that `select` chose, which are hard ones and flatter nothing.
        return TagClaims(task, inference, tagger, fair)
    if isinstance(fair, NoEstimate):
        # Labels that are unlike the other rows vouch for no probability near 0 or 1.
        floors = (1 - UNCHECKED_CEILING) * task.given.shares
        for each in (inference.probabilities, inference.held_out):
            each *= UNCHECKED_CEILING - floors
            each += floors
        return TagClaims(
            task, inference, replace(tagger_for(task, inference), ceiling=UNCHECKED_CEILING), fair
        )
    truth, chosen = task.held_out_tags[fair], tagger.chosen(inference.held_out[fair])
    right, tested = int((truth == chosen).all(axis=1).sum()), len(truth)
    basis: Basis = "random sample" if sample.length else "random labels"
    estimate = from_counts(task, right, tested, sample.skipped, tested, basis)
    grades = grade_tags(truth, chosen, int(np.count_nonzero(task.is_open)))
    return TagClaims(task, inference, tagger, estimate, grades, fair)


def tagger_for(task: TagTask, inference: Inference) -> Tagger:
    rows, given = task.sample(THRESHOLD_ROWS), task.given
    needs_a_tag = bool(given.members[np.unique(given.classes)].any(axis=1).all())
    typical = inference.probabilities[rows[task.is_open[rows]]]
    return fit_tagger(typical, inference.held_out, task.held_out_tags, needs_a_tag)


def _fair_test(task: TagTask, inference: Inference, sample: RandomSample) -> Mask | NoEstimate:
    """The held-out rows that are a random sample of the table."""
    is_drawn = sample.is_member[np.searchsorted(task.given.rows, task.folds.rows)]
    if is_drawn.sum() >= LEAST_SAMPLE:
        return is_drawn
    if sample.length:
        return NoEstimate("too few of the labels are on random rows")
    if len(task.folds.rows) < LEAST_SAMPLE:
        return NoEstimate(f"it takes {LEAST_SAMPLE} labels to test")
    if task.given.counts.max() >= NEARLY_ALL * len(task.given.rows):
        return NoEstimate("one tag is on nearly every label, as if the rows were picked for it")
    if len(task.open_sample) >= LEAST_COMPARED_ROWS:
        if _ease(inference.held_out, inference.probabilities[task.open_sample]) > EASIER:
            return NoEstimate("the labeled rows are easier than the others")
        if Shift(task, _two_sided(inference)).from_random > NOT_RANDOM:
            return NoEstimate("the labeled rows are no random sample")
    return np.ones(len(task.folds.rows), bool)


def _two_sided(inference: Inference) -> Inference:
    """`Shift` compares a row's two likeliest classes, so a single tag gets a column for its absence."""
    if inference.held_out.shape[1] > 1:
        return inference
    everyone, held_out = (
        np.hstack([each, 1 - each]) for each in (inference.probabilities, inference.held_out)
    )
    return Inference(everyone, held_out)


def _ease(held_out: Floats, typical: Floats) -> float:
    """How much surer the method is of the held-out rows than of the others: a rank test's normal score."""
    ranks = quantiles_in(doubt_of(held_out).round(2), doubt_of(typical).round(2))
    return float((0.5 - ranks.mean()) / np.sqrt((1 / len(held_out) + 1 / len(typical)) / 12 + TOLERANCE**2))


def doubt_of(probabilities: Floats) -> Floats:
    """The variance that is left in each row's tags."""
    return np.asarray((probabilities * (1 - probabilities)).sum(axis=1))
