"""`label --find`: the probability of one class, and the rows that are marked as it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import logit

from sslcli.confidence.accuracy import LEAST_SAMPLE, Estimate, NoEstimate, as_random, from_counts
from sslcli.confidence.claims import UNCHECKED_CEILING, Claims, run_method
from sslcli.confidence.inference import Inference
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.task import Task
from sslcli.finding.chances import chances_of, standardized
from sslcli.finding.marking import Marking, best_threshold, marked_only
from sslcli.finding.ranking import rank_rows
from sslcli.finding.remaining import remaining, remaining_note
from sslcli.progress import step


def find_class(learn: Callable[[Task], Inference], task: Task, sought: int) -> tuple[Claims, Marking]:
    """With one given class, the task has a second that no row has."""
    given, name = task.given, task.side.class_names[sought]
    if task.outside is not None:
        return _from_outside_evidence(run_method(learn, task), sought, name)
    with step("Ranking the rows"):
        scores = rank_rows(task, sought).scores
    chances = chances_of(task, sought, scores)
    if given.counts.all():
        claims = run_method(learn, task)
        others = claims.inference.probabilities.clip(1e-4, 1 - 1e-4)
        others[claims.task.folds.rows] = claims.inference.held_out.clip(1e-4, 1 - 1e-4)
        # The blend sees clusters and irrelevant columns, but has seen the labels that it did not hold out.
        is_fair = task.is_open.copy()
        is_fair[claims.task.folds.rows] = True
        scores = standardized(scores)
        scores = np.where(is_fair, (scores + standardized(logit(others[:, sought]))) / 2, scores)
        # Fitted to a search's labels, the blend scores them on another scale than the open rows.
        if chances.gathering == "search":
            chances = chances.in_order_of(scores, task.is_open)
        else:
            chances = chances_of(task, sought, scores)
    else:
        others = np.ones((task.size, 2), np.float32)
        untested = Inference(others, others[task.folds.rows])
        claims = Claims(task, untested, NoEstimate("all the labels are of one class"))
    others[:, sought] = 0
    probabilities = others * ((1 - chances.probabilities) / others.sum(axis=1))[:, None]
    probabilities[:, sought] = chances.probabilities
    threshold = best_threshold(chances.probabilities[task.is_open])
    is_assumed = chances.gathering == "one class" and given.known_shares is None
    marking = Marking(sought, threshold, UNCHECKED_CEILING if is_assumed else 1.0)

    left = remaining(task, sought, name, chances)
    notes = [_threshold_note(name, threshold)]
    if is_assumed:
        notes.append(
            "Labels of one class rank the rows, but cannot show its share, so the probabilities assume "
            "that it is rare. If you know the share, pass --class-shares."
        )
    else:
        notes.append(remaining_note(left))
    inference = Inference(
        probabilities,
        marked_only(probabilities[claims.task.folds.rows], sought, threshold),
        details={"find": {**left, "threshold": threshold}},
        notes=tuple(notes),
    )
    return Claims(
        claims.task,
        inference,
        _accuracy(claims, inference, chances.gathering == "sample"),
        is_capped=is_assumed,
    ), marking


def _from_outside_evidence(claims: Claims, sought: int, name: str) -> tuple[Claims, Marking]:
    """Guesses and class names show the class's share, which a ranking from few labels has to assume."""
    task, inference = claims.task, claims.inference
    threshold = best_threshold(inference.probabilities[task.is_open, sought])
    marks = replace(inference, held_out=marked_only(inference.held_out, sought, threshold)).adding(
        _threshold_note(name, threshold), find={**remaining(task, sought, name, None), "threshold": threshold}
    )
    return replace(claims, inference=marks, accuracy=_accuracy(claims, marks, True)), Marking(
        sought, threshold, 1.0
    )


def _threshold_note(name: str, threshold: float) -> str:
    return f"Rows are marked {name!r} from a probability of {threshold:.2g}, for the best expected F1."


def _accuracy(claims: Claims, marks: Inference, is_sample: bool) -> Estimate | NoEstimate:
    """The blend's own estimate is not of these marks, but it says which labels are a fair test."""
    task, estimate = claims.task, claims.accuracy
    if isinstance(estimate, NoEstimate):
        return estimate
    if estimate.basis == "random labels" and is_sample:
        return as_random(task, marks)
    sample = random_sample(task)
    is_random = sample.is_member[np.searchsorted(task.given.rows, task.folds.rows)]
    is_right = (marks.held_out.argmax(axis=1) == task.held_out_classes)[is_random]
    if len(is_right) < LEAST_SAMPLE:
        return NoEstimate("the labeled rows are no random sample")
    return from_counts(task, is_right.sum(), len(is_right), sample.skipped, len(is_right), "random sample")
