"""One inference from the guesses, other outside evidence, and what the blend learns from the labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.inference import Inference
from sslcli.confidence.label_shift import factors_for_shares
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.given import Given
from sslcli.guesses.consensus import Consensus, consensus_of
from sslcli.guesses.correction import PRIORS, Correction, Prior, corrected
from sslcli.guesses.gathering import gathering_of
from sslcli.guesses.label_model import is_rule
from sslcli.numerics.softmax import softmax
from sslcli.progress import step

BLEND = "labels"
# A class with under this part of an even share in the consensus is one that the sources do not know of.
NEGLECTED = 0.02
LEAST_COMPARED = 100
NOISES = np.array([prior.noise for prior in PRIORS])
BELIEFS = np.array([prior.belief for prior in PRIORS])
# The same, where the guesses have nothing in common with what the labels teach of the other rows.
UNRELATED_BELIEFS = np.array([0.15, 0.1, 0.75])


@dataclass(frozen=True, kw_only=True)
class Fused(Inference):
    """Its logits are `from_features` plus the `evidence` of each row's symbols, as a saved model needs."""

    from_features: Floats
    evidence: Floats
    fair: Ints  # the labeled rows that judged the guesses

    def unchecked(self, votes: Votes) -> Floats:
        """The probabilities before any ceiling on their confidence."""
        return softmax(self.from_features + votes.cast @ self.evidence)


def fuse(task: Task, blend: Callable[[Task], Inference]) -> Fused:
    outside, given, typical = task.outside, task.given, task.typical_rows
    assert outside is not None
    if given.class_count not in outside.fitted:
        with step("Comparing the guesses"):
            outside.fitted[given.class_count] = consensus_of(task, outside)
    consensus: Consensus = outside.fitted[given.class_count]
    votes, named = outside.votes or Votes.none(task.size), dict(consensus.terms)
    usual = consensus.at(votes, typical)
    gathering = gathering_of(task, votes, consensus, usual)
    from_labels, is_neglected, beliefs = None, np.zeros(given.class_count, bool), BELIEFS
    if len(gathering.fair) == len(given.rows) > 0 and not outside.stands_alone:
        from_labels = _from_labels(task, blend)
        named[BLEND] = np.log(from_labels.clip(1e-4) / from_labels[typical].mean(axis=0).clip(1e-4))
        is_neglected = (given.counts > 0) & (usual.mean(axis=0) < NEGLECTED / given.class_count)
        if _are_unrelated(votes.take(typical), from_labels[typical]):
            beliefs = UNRELATED_BELIEFS
    terms = np.array(list(named.values()), np.float32).reshape(-1, task.size, given.class_count)
    # Of very many labels, only the held-out ones have fair scores from the blend.
    taught = np.intersect1d(gathering.fair, task.folds.rows[~is_neglected[task.held_out_classes]])
    with step("Weighing the guesses"):
        found, held_out, parts = _weighed(task, consensus, taught, gathering.rates, votes, terms, beliefs)
    logits = found.logits(votes.cast, terms)
    if from_labels is not None and is_neglected.any():
        _leave_to_labels(logits, from_labels, is_neglected)
        _leave_to_labels(held_out, from_labels[task.folds.rows], is_neglected)
    if given.known_shares is not None:
        moves = np.log(factors_for_shares(softmax(logits[typical]), given.known_shares))
        logits, held_out = logits + moves, held_out + moves
    noise, weights = parts @ NOISES, dict(zip(named, found.weights.round(3).tolist(), strict=True))
    return Fused(
        _probabilities(logits, noise[-1:]),
        _probabilities(held_out, noise[:-1]),
        details={"evidence": weights, "trust": round(float(1 - parts[-1, -1]), 3)},
        bias=gathering.bias,
        from_features=(logits - votes.cast @ found.evidence).astype(np.float32),
        evidence=found.evidence,
        fair=gathering.fair,
    )


def _weighed(
    task: Task,
    consensus: Consensus,
    taught: Ints,
    rates: Floats,
    votes: Votes,
    terms: Floats,
    beliefs: Floats,
) -> tuple[Correction, Floats, Floats]:
    """The correction, the held-out rows' logits, and the priors' parts: for each of those rows, then for all.

    A prior's part is its belief times the likelihood of the held-out labels under it.
    """
    given, tested = task.given, task.folds.rows
    folds = task.folds.fold_of if task.folds.count > 1 else np.arange(len(tested)) % 2

    def fitted(prior: Prior, rows: Ints) -> Correction:
        examples = votes.take(rows), terms[:, rows], given.codes[rows]
        return corrected(consensus, prior, *examples, rates)

    logits = np.empty((len(PRIORS), len(tested), given.class_count))
    for fold in np.unique(folds):
        rows = tested[folds == fold]
        for at, prior in enumerate(PRIORS):
            found = fitted(prior, np.setdiff1d(taught, rows))
            logits[at, folds == fold] = found.logits(votes.cast[rows], terms[:, rows])
    chances = _probabilities(logits + rates, NOISES[:, None])
    fits = (np.log(chances[:, np.arange(len(tested)), task.held_out_classes]) * np.isin(tested, taught)).T
    # A fold's own labels have no say in the parts that it is tested with.
    own = (folds == np.arange(folds.max(initial=0) + 1)[:, None]) @ fits
    parts = softmax(np.log(beliefs) + fits.sum(axis=0) - np.vstack([own[folds], np.zeros(len(PRIORS))]))
    whole = Correction.mean([fitted(prior, taught) for prior in PRIORS], parts[-1])
    return whole, np.einsum("ip,pic->ic", parts[:-1], logits), parts


def _are_unrelated(votes: Votes, from_labels: Floats) -> bool:
    """Whether the blend expects the guesses no more than luck would. Every row tests that, labeled or not."""
    has_guess = np.diff(votes.cast.indptr) > 0
    if np.count_nonzero(has_guess) < LEAST_COMPARED or is_rule(votes).all():
        return False
    tally, expected = votes.tally(from_labels.shape[1])[has_guess], from_labels[has_guess]
    products = np.vecdot(tally - tally.mean(axis=0), expected - expected.mean(axis=0))
    return bool(products.mean() < 2 * products.std() / len(products) ** 0.5)


def _from_labels(task: Task, blend: Callable[[Task], Inference]) -> Floats:
    """The blend's probabilities, each row's without its own label. A class with no label gets 0."""
    given, present = Given.of_present_classes(task.given.codes)
    own = replace(task, given=given, outside=None)
    inference = blend(own)
    probabilities = inference.probabilities
    mean = probabilities[own.typical_rows].mean(axis=0)
    # A class's only label stands for the rows of classes that have none, so its own class is left out.
    own_class = given.one_hot()
    others = probabilities[given.rows].clip(1e-4) * (1 - own_class)
    others *= (1 - mean[given.classes, None]) / others.sum(axis=1, keepdims=True)
    probabilities[given.rows] = others + own_class * mean
    probabilities[own.folds.rows] = inference.held_out
    widened = np.zeros((task.size, task.given.class_count), np.float32)
    widened[:, present] = probabilities
    return widened


def _leave_to_labels(logits: Floats, from_labels: Floats, is_neglected: Mask) -> None:
    """Give these classes, in place, the blend's odds against the other classes that it knows."""
    is_rival = from_labels.any(axis=0) & ~is_neglected
    rivals = np.logaddexp.reduce(logits[:, is_rival if is_rival.any() else ~is_neglected], axis=1)
    odds = from_labels[:, is_neglected].clip(1e-4) / from_labels[:, is_rival].sum(axis=1).clip(1e-4)[:, None]
    logits[:, is_neglected] = rivals[:, None] + np.log(odds)


def _probabilities(logits: Floats, noise: Floats) -> Floats:
    """`noise` is for each row, or for all."""
    return ((1 - noise[..., None]) * softmax(logits) + noise[..., None] / logits.shape[-1]).astype(np.float32)
