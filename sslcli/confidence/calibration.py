"""From experts' scores to probabilities: softmax(sum_e w_e z_e + offsets).

z_e is expert e's scores, centered in each row and scaled to unit size. The weights and each class's offset are
fitted to the held-out labels, under a prior that makes few labels count for little. The offsets then move the
classes' total probability toward their shares, as far as those are known. With one expert this is
temperature scaling with a bias.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.expert import Expert
from sslcli.confidence.folds import Folds
from sslcli.confidence.softmax import softmax
from sslcli.confidence.weighing import SLIPS, Weighing, weigh
from sslcli.given import Given

# How much each given label says about the shares of the table, beside what it says as a held-out label.
SHARE_EVIDENCE = 0.3
KNOWN_SHARE_EVIDENCE = 300.0


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # for each expert's scores at unit size
    scales: Floats  # what brings them to that size
    offsets: Floats  # for each class
    toward_shares: Floats  # the part of the offsets that the held-out labels did not set

    def logits(self, scores: Sequence[Floats]) -> Floats:
        logits = np.tile(self.offsets.astype(np.float32), (len(scores[0]), 1))
        for factor, each in zip(self.weights * self.scales, scores, strict=True):
            logits += np.float32(factor) * each
        return logits

    def probabilities(self, scores: Sequence[Floats]) -> Floats:
        return softmax(self.logits(scores)) * (1 - SLIPS) + SLIPS / len(self.offsets)


def fit_calibration(experts: Sequence[Expert], given: Given, folds: Folds, typical_rows: Ints) -> Calibration:
    """The experts' sizes and the classes' totals are measured on `typical_rows`."""
    samples = [expert.score(typical_rows) for expert in experts]
    sizes = np.array([np.sqrt(sample.var(axis=1).mean()) for sample in samples])
    scales = 1 / np.where(sizes > 1e-20, sizes, 1).astype(np.float64)
    weighing = _weighed(experts, scales, given, folds, np.ones(len(folds.rows), bool))
    calibration = Calibration(weighing.weights, scales, weighing.offsets, np.zeros(given.class_count))
    moves = _toward_shares(calibration.logits(samples), given)
    return replace(calibration, offsets=calibration.offsets + moves, toward_shares=moves)


def cross_fitted(calibration: Calibration, experts: Sequence[Expert], given: Given, folds: Folds) -> Floats:
    """Probabilities for the held-out rows, from weights that were also fitted without them."""
    held_out = np.empty((len(folds.rows), given.class_count), np.float32)
    parts = np.arange(len(folds.rows)) % 4 if folds.count == 1 else folds.fold_of
    for part in np.unique(parts):
        inside = parts == part
        weighing = _weighed(experts, calibration.scales, given, folds, ~inside, calibration.weights)
        fitted = replace(calibration, weights=weighing.weights, offsets=weighing.offsets + calibration.toward_shares)
        held_out[inside] = fitted.probabilities([expert.held_out[inside] for expert in experts])
    return held_out


def _weighed(
    experts: Sequence[Expert], scales: Floats, given: Given, folds: Folds, used: Mask, start: Floats | None = None
) -> Weighing:
    terms = np.stack([e.held_out[used] * s for e, s in zip(experts, scales, strict=True)], dtype=np.float32)
    terms -= terms.mean(axis=2, keepdims=True)
    truth = given.codes[folds.rows[used]]
    importance = np.ones(len(truth))
    if given.known_shares is not None and len(truth):
        # Labels gathered class by class say nothing of how common each class is.
        importance = (given.known_shares / np.maximum(given.counts, 1))[truth]
        importance *= importance.sum() / np.square(importance).sum()
    return weigh(terms, truth, importance, np.array([expert.trust for expert in experts]), given.shares, start)


def _toward_shares(logits: Floats, given: Given) -> Floats:
    """Offsets m with evidence * (mean probability - share) + m = 0. Small ones cannot split a clear cluster."""
    evidence = SHARE_EVIDENCE * min(len(given.rows), 10 * given.class_count)
    if given.known_shares is not None:
        evidence = KNOWN_SHARE_EVIDENCE * given.class_count
    moves = np.zeros(given.class_count)
    for _ in range(12):
        chances = softmax(logits + moves.astype(np.float32))
        slopes = (chances * (1 - chances)).mean(axis=0) * given.class_count / (given.class_count - 1)
        step = (evidence * (chances.mean(axis=0) - given.shares) + moves) / (evidence * slopes + 1)
        moves -= np.clip(0.8 * step, -1, 1)
        if np.abs(step).max() < 0.02:
            break
    return moves
