"""From experts' scores to probabilities: softmax(sum_e w_e z_e + b log(class shares)).

z_e is expert e's scores, centered in each row and scaled to unit size. The weights are the most probable ones
given the held-out labels, under a prior that makes few labels count for little. With one expert this is
temperature scaling.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.expert import Expert
from sslcli.confidence.folds import Folds
from sslcli.confidence.softmax import log_softmax, softmax
from sslcli.given import Given

# The prior: log w_e = log(trust_e) + strength + own_e, with each term normal.
STRENGTH = 0.2
STRENGTH_SPREAD = 0.8
OWN_SPREAD = 1.0
SHARES_WEIGHT = 0.7
SHARES_SPREAD = 0.3
# The part of the labels taken to be slips, so that one of them cannot flatten every probability.
SLIPS = 0.005
NEWTON_STEPS = 30


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # for each expert's scores at unit size
    scales: Floats  # what brings them to that size
    offsets: Floats  # for each class

    def probabilities(self, scores: Sequence[Floats]) -> Floats:
        logits = np.tile(self.offsets, (len(scores[0]), 1)).astype(np.float32)
        for factor, each in zip(self.weights * self.scales, scores, strict=True):
            logits += np.float32(factor) * each
        return softmax(logits) * (1 - SLIPS) + SLIPS / len(self.offsets)


def fit_calibration(experts: Sequence[Expert], given: Given, folds: Folds, typical_rows: Ints) -> Calibration:
    """`typical_rows` are some unlabeled rows, on which each expert's size is measured."""
    samples = [expert.score(typical_rows) if len(typical_rows) else expert.held_out for expert in experts]
    sizes = np.array([np.sqrt(sample.var(axis=1).mean()) if len(sample) else 0 for sample in samples])
    scales = 1 / np.where(sizes > 1e-20, sizes, 1).astype(np.float64)
    evidence = _Evidence(experts, scales, given, folds)
    return evidence.calibration(evidence.most_probable(slice(None)))


def cross_fitted(calibration: Calibration, experts: Sequence[Expert], given: Given, folds: Folds) -> Floats:
    """Probabilities for the held-out rows, from weights that were also fitted without them."""
    held_out = np.empty((len(folds.rows), given.class_count), np.float32)
    evidence = _Evidence(experts, calibration.scales, given, folds)
    parts = np.arange(len(folds.rows)) % 4 if folds.count == 1 else folds.fold_of
    for part in np.unique(parts):
        inside = parts == part
        fitted = evidence.calibration(evidence.most_probable(~inside, np.log(calibration.weights)))
        held_out[inside] = fitted.probabilities([expert.held_out[inside] for expert in experts])
    return held_out


class _Evidence:
    """The held-out labels and the prior. Parameters are the log weights, then the shares' weight."""

    def __init__(self, experts: Sequence[Expert], scales: Floats, given: Given, folds: Folds) -> None:
        self.scales, self.log_shares = scales, np.log(given.shares)
        self.truth = given.codes[folds.rows]
        terms = [expert.held_out * scale for expert, scale in zip(experts, scales, strict=True)]
        self.terms = np.stack([*terms, self._log_shares_without_own_label(given)], dtype=np.float32)
        self.terms -= self.terms.mean(axis=2, keepdims=True)
        trust, count = np.array([expert.trust for expert in experts]), len(experts)
        self.center = np.append(np.log(trust / trust.sum()) + STRENGTH, SHARES_WEIGHT)
        covariance = np.zeros((count + 1, count + 1))
        covariance[:-1, :-1] = STRENGTH_SPREAD**2 + OWN_SPREAD**2 * (np.eye(count) - 1 / count)
        covariance[-1, -1] = SHARES_SPREAD**2
        self.precision = np.linalg.inv(covariance)

    def _log_shares_without_own_label(self, given: Given) -> Floats:
        return np.tile(self.log_shares, (len(self.truth), 1))

    def calibration(self, parameters: Floats) -> Calibration:
        return Calibration(np.exp(parameters[:-1]), self.scales, parameters[-1] * self.log_shares)

    def most_probable(self, rows: Ints | slice, start: Floats | None = None) -> Floats:
        """Fisher scoring, with steps halved until they gain."""
        terms, truth = self.terms[:, rows], self.truth[rows]
        everyone, flat = np.arange(len(truth)), terms.reshape(len(terms), -1)

        def judged(parameters: Floats) -> tuple[float, Floats, Floats]:
            factors = np.append(np.exp(parameters[:-1]), parameters[-1]).astype(np.float32)
            chances = np.exp(log_softmax((factors @ flat).reshape(terms.shape[1:])))
            earnest = chances[everyone, truth] * (1 - SLIPS)
            likelihood = earnest + SLIPS / terms.shape[2]
            gap = parameters - self.center
            loss = gap @ self.precision @ gap / 2 - np.log(likelihood).sum(dtype=np.float64)
            return float(loss), chances, earnest / likelihood

        parameters = self.center if start is None else np.append(start, SHARES_WEIGHT)
        loss, chances, belief = judged(parameters)
        for _ in range(NEWTON_STEPS):
            slopes = np.append(np.exp(parameters[:-1]), 1)
            means = np.einsum("eic,ic->ei", terms, chances)
            gradient = slopes * ((means - terms[:, everyone, truth]) @ belief)
            curvature = (flat * (chances * belief[:, None]).ravel()) @ flat.T - (means * belief) @ means.T
            curvature = curvature * np.outer(slopes, slopes) + np.diag(
                np.append(np.maximum(gradient[:-1], 0), 0)
            )
            gradient += self.precision @ (parameters - self.center)
            move = -np.linalg.solve(curvature + self.precision, gradient)
            if -gradient @ move < 1e-3:
                break
            move /= max(1, np.abs(move).max())
            while (trial := judged(parameters + move))[0] > loss and np.abs(move).max() > 1e-4:
                move /= 2
            parameters, (loss, chances, belief) = parameters + move, trial
        return parameters
