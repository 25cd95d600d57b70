"""One inference from the guesses, other outside evidence, and what the blend learns from the labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.calibration import LEAST_DOUBT
from sslcli.confidence.inference import Inference
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.given import Given
from sslcli.guesses.correction import Correction, corrected
from sslcli.guesses.label_model import Consensus, consensus_of
from sslcli.numerics.softmax import softmax
from sslcli.progress import step

BLEND = "labels"
BLEND_WEIGHT = 0.5


@dataclass(frozen=True, kw_only=True)
class Fused(Inference):
    """Its logits are `from_features` plus the `evidence` of each row's symbols, as a saved model needs."""

    from_features: Floats
    evidence: Floats


def fuse(task: Task, blend: Callable[[Task], Inference]) -> Fused:
    outside, given = task.outside, task.given
    assert outside is not None
    if given.class_count not in outside.fitted:
        with step("Comparing the guesses"):
            outside.fitted[given.class_count] = consensus_of(task)
    consensus: Consensus = outside.fitted[given.class_count]
    named, weights = dict(consensus.terms), [1.0] * len(consensus.terms)
    if not outside.stands_alone and np.count_nonzero(given.counts) > 1:
        named[BLEND] = _from_labels(task, blend)
        weights.append(BLEND_WEIGHT)
    terms = np.array(list(named.values()), np.float32).reshape(-1, task.size, given.class_count)
    votes = outside.votes or Votes.none(task.size)
    # Of very many labels, only the held-out ones have fair scores from the blend.
    taught = np.union1d(task.folds.rows, given.rows[given.counts[given.classes] == 1])

    def fitted(rows: Ints) -> Correction:
        return corrected(consensus, votes.take(rows), terms[:, rows], np.array(weights), given.codes[rows])

    with step("Weighing the guesses"):
        whole, held_out = fitted(taught), np.empty((len(task.folds.rows), given.class_count), np.float32)
        parts = task.folds.fold_of if task.folds.count > 1 else np.arange(len(held_out)) % 2
        for part in np.unique(parts):
            rows = task.folds.rows[parts == part]
            logits = fitted(np.setdiff1d(taught, rows)).logits(votes.cast[rows], terms[:, rows])
            held_out[parts == part] = _probabilities(logits)
    return Fused(
        _probabilities(whole.logits(votes.cast, terms)),
        held_out,
        details={"evidence": dict(zip(named, whole.weights.round(3).tolist(), strict=True))},
        from_features=np.tensordot(whole.weights, terms, 1) + whole.offsets,
        evidence=whole.evidence,
    )


def _from_labels(task: Task, blend: Callable[[Task], Inference]) -> Floats:
    """The log of the blend's probabilities over their mean. It says nothing of classes with no label."""
    given, present = Given.of_present_classes(task.given.codes)
    own = replace(task, given=given, outside=None)
    inference = blend(own)
    probabilities = inference.probabilities
    mean = probabilities[own.typical_rows].mean(axis=0)
    probabilities[given.rows] = mean
    probabilities[own.folds.rows] = inference.held_out
    term = np.zeros((task.size, task.given.class_count), np.float32)
    term[:, present] = np.log(probabilities.clip(1e-4) / mean.clip(1e-4))
    return term


def _probabilities(logits: Floats) -> Floats:
    return ((1 - LEAST_DOUBT) * softmax(logits) + LEAST_DOUBT / logits.shape[1]).astype(np.float32)
