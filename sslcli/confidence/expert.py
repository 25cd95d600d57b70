"""The form in which every method hands its scores to calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from sslcli.arrays import Floats, Ints, Rows
from sslcli.confidence.folds import Folds
from sslcli.given import Given

TEMPERING = 1.7

# Scores for some rows of the table: a column per class, higher for likelier, on any scale.
Scorer: TypeAlias = Callable[[Rows], Floats]


@dataclass(frozen=True)
class Expert:
    name: str
    score: Scorer  # fitted on every given label
    held_out: Floats  # for each of the folds' rows, scores fitted without that row's label
    trust: float = 1.0  # its part in a blend, before the labels have spoken


def cross_validated(
    name: str, fit: Callable[[Given], Scorer], given: Given, folds: Folds, trust: float = 1.0
) -> Expert:
    """Fit once on all labels, and once without each fold."""
    fold_scores = [
        fit(given.without(folds.rows[members]))(folds.rows[members]) for members in folds.members()
    ]
    return Expert(name, fit(given), gather(fold_scores, folds, given.class_count), trust)


def centered(score: Scorer, typical_rows: Ints) -> Scorer:
    """The same scores, with each class's mean over typical rows taken off, which corrects its mass."""
    mean = score(typical_rows).mean(axis=0)
    return lambda rows: score(rows) - mean


def tempered(expert: Expert, typical_rows: Ints) -> Expert:
    """Bend large scores by arcsinh. Beside a label they peak far more than the chance of being right does."""
    factor = np.float32(TEMPERING / (expert.score(typical_rows).std(axis=1).mean() or 1))

    def bend(scores: Floats) -> Floats:
        return np.arcsinh((scores - scores.mean(axis=1, keepdims=True)) * factor)

    return replace(expert, score=lambda rows: bend(expert.score(rows)), held_out=bend(expert.held_out))


def gather(fold_scores: Sequence[Floats], folds: Folds, class_count: int) -> Floats:
    """Put each fold's scores at its rows' places."""
    held_out = np.empty((len(folds.rows), class_count), np.float32)
    for members, scores in zip(folds.members(), fold_scores, strict=True):
        held_out[members] = scores
    return held_out
