"""With plenty of labels, the blend is fitted once more, to the labels alone.

The weigher takes only a few steps toward them, bends all scores alike and hedges for wrong labels. That
suits the few labels that it mostly meets.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.stacking import fit_stack
from sslcli.confidence.weigher.candidate import Candidate
from sslcli.numerics.reduction import sample_rows

# Held-out labels in all, for the experts' weights, and for each class, for the bend and the offsets. A refit
# counts from here on, and by half at twice as many.
PLENTY_IN_ALL, PLENTY = 200, 100
ENOUGH_FOR_WEIGHTS = 1500
PRIOR_WEIGHTS = np.array([0.8, 0.2])  # of the sums as they are, and with the bend undone
OFFSET_SPREAD, FIXED_OFFSETS = 0.5, 0.01
OVERLAP = 2.0  # shares that are read from scores vary this much more than counted ones


@dataclass(frozen=True)
class Refit:
    total_weight: float  # of the experts
    slopes: Floats
    moves: Floats  # of the offsets

    def __call__(self, sums: Floats) -> Floats:
        """`sums` are of the experts' weighted scores, rows by classes."""
        return np.tensordot(self.slopes, _terms(sums, self.total_weight), 1) + self.moves


def reweighted(candidate: Candidate, truths: Sequence[Ints]) -> Candidate:
    """With the experts' weights stacked to convergence. `truths` has each task's held-out classes."""
    log_weights = candidate.log_weights.copy()
    for place, truth in enumerate(truths):
        if len(truth) > PLENTY_IN_ALL:
            rows, parts = sample_rows(len(truth), ENOUGH_FOR_WEIGHTS, 0), candidate.parts[place]
            scores = candidate.evidence.held_out[place].transpose(1, 2, 0).take(rows, axis=1)
            scores *= (candidate.weights[place] / parts).T[:, None]
            shares = np.exp(_offsets(candidate, place))
            stack = fit_stack(scores, truth[rows], np.ones(len(rows)), parts, shares, FIXED_OFFSETS)
            log_weights[place] += (1 - PLENTY_IN_ALL / len(truth)) * np.log(stack.weights / parts)
    is_same = np.array_equal(log_weights, candidate.log_weights)
    return candidate if is_same else replace(candidate, log_weights=log_weights)


def _offsets(candidate: Candidate, place: int) -> Floats:
    return np.maximum(candidate.label_offsets[place] - candidate.label_offsets[place].max(), -12)


def refit_for(candidate: Candidate, place: int, truth: Ints) -> Refit | None:
    """For the task at this place in the batch. `truth` has the classes of its held-out rows."""
    offsets, total = _offsets(candidate, place), float(candidate.expert_weights[place].sum())
    if len(truth) <= PLENTY * len(offsets):
        return None
    part = 1 - PLENTY * len(offsets) / len(truth)
    terms = _terms(candidate.held_out.sums[place].T[: len(truth)], total)
    stack = fit_stack(terms, truth, np.ones(len(truth)), PRIOR_WEIGHTS, np.exp(offsets), OFFSET_SPREAD)
    moves = part * (stack.offsets - offsets - _chance_shifts(candidate, place, len(truth)))
    return Refit(total, (part * stack.weights + [1 - part, 0]).astype(np.float32), moves.astype(np.float32))


def _chance_shifts(candidate: Candidate, place: int, labels: int) -> Floats:
    """The part of the shift from labeled to typical rows that sampling explains (James and Stein 1961)."""
    shares, rows = candidate.masses[place], candidate.typical.sums.shape[2]
    shifts = candidate.shifts[place] - shares @ candidate.shifts[place]
    noise = OVERLAP * (len(shares) - 1) * (1 / rows + 1 / labels)
    return shifts * noise / max(noise, shares @ np.square(shifts))


def _terms(sums: Floats, total_weight: float) -> Floats:
    """The second undoes the arcsinh, as far as scores commonly go."""
    return np.stack([sums, total_weight * np.sinh((sums / total_weight).clip(-2.5, 2.5))])
