"""Runs a zero-shot method: P(class) = P(unseen) P(class | unseen) + P(seen) P(class | seen).

The method scores the unseen classes, the labeled-only baseline the seen ones, and `novelty` gives P(unseen).
"""

from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.confidence.inference import Inference
from sslcli.confidence.shares import toward_shares
from sslcli.confidence.stacking import LABEL_NOISE
from sslcli.confidence.task import Task
from sslcli.given import Given
from sslcli.methods.train import supervised
from sslcli.methods.zero_shot.novelty import novelty_of
from sslcli.methods.zero_shot.problem import Problem
from sslcli.methods.zero_shot.scorers import ZeroShotMethod
from sslcli.methods.zero_shot.unseen_scores import unseen_logits
from sslcli.numerics.softmax import softmax

# The prior on skill (0 at chance, 1 if always right), as so many more seen classes with this skill.
PRIOR_CLASSES, PRIOR_SKILL = 4, 0.1
LEAST_SKILL = 0.02  # the floor on skill, which keeps the best guess ahead of the others


def learn(
    method: ZeroShotMethod,
    task: Task,
    *,
    vectors: Floats,
    likeness: Floats | None = None,
    unseen_only: bool = False,
) -> Inference:
    """`vectors` is classes by attributes, with the seen classes first.

    `likeness` is rows by classes: the log probabilities that the descriptions give each row's text. With
    fewer than two seen classes, it is all there is.
    """
    given, seen = task.given, int(np.count_nonzero(task.given.counts))
    chances = np.zeros((task.size, given.class_count), np.float32)
    held_out = np.zeros((len(task.folds.rows), given.class_count), np.float32)
    is_mixed = seen > 1 and not unseen_only
    if is_mixed:
        known = supervised.learn(task.with_labels(_among(given, np.arange(seen))))
        chances[:, :seen], held_out[:, :seen] = known.probabilities, known.held_out
    chances[given.rows] = given.one_hot()
    if seen == given.class_count or UNLABELED not in given.codes:
        return Inference(chances, held_out, details={"rehearsals": None})

    # A single seen class competes by its description, as the others do.
    candidates = np.arange(seen if is_mixed or unseen_only else 0, given.class_count)
    problem = Problem(task.features.dense, Given(given.codes, seen), vectors, likeness, candidates, task.seed)
    rows = problem.unlabeled
    novelty = novelty_of(problem, given.known_shares) if is_mixed else np.ones(len(rows), np.float32)
    if likeness is not None and seen < 2:
        logits, report = likeness[np.ix_(rows, candidates)], None
    else:
        logits, report = unseen_logits(method, problem, novelty)
    if given.known_shares is not None and len(candidates) > 1:
        logits += toward_shares(logits[novelty >= min(0.5, novelty.max())], _among(given, candidates))
    chances[rows] *= 1 - novelty[:, None]
    # A text that is compared with the descriptions themselves does not depend on the seen classes.
    skill = _estimated_skill(report, seen) if likeness is None else 1
    chances[np.ix_(rows, candidates)] = novelty[:, None] * _shrunk_to_skill(softmax(logits), novelty, skill)
    return Inference(chances, held_out, details={"rehearsals": report})


def _among(given: Given, classes: Ints) -> Given:
    shares = None if given.known_shares is None else given.known_shares[classes]
    return Given(given.codes, len(classes), None if shares is None else shares / shares.sum())


def _estimated_skill(report: dict[str, Any] | None, seen: int) -> float:
    """The skill on held-out classes, shrunk toward the prior.

    A class's vector often misleads altogether, and then all its rows are confidently wrong. The rows cannot
    show that, and a few splits of the same few classes show it only in part.
    """
    if report is None:
        return PRIOR_SKILL
    skill = _skill(report["accuracy"], report["classes"])
    return max((seen * skill + PRIOR_CLASSES * PRIOR_SKILL) / (seen + PRIOR_CLASSES), LEAST_SKILL)


def _shrunk_to_skill(chances: Floats, weights: Floats, skill: float) -> Floats:
    """`chances`, mixed with uniform ones until their weighted mean confidence is at most `skill`."""
    classes = chances.shape[1]
    if classes == 1:
        return chances
    claimed = _skill(float(np.average(chances.max(axis=1), weights=weights)), classes)
    kept = min(1 - LABEL_NOISE, skill / max(claimed, skill))
    return kept * chances + (1 - kept) / classes


def _skill(accuracy: float, classes: int) -> float:
    return (accuracy * classes - 1) / (classes - 1)
