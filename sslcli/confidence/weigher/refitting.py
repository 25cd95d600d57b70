"""With plenty of labels, the blend's slope, bend and offsets are fitted once more, to the labels alone.

The weigher bends all scores alike and hedges for wrong labels, which suits the few that it mostly meets.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.stacking import fit_stack
from sslcli.confidence.weigher.candidate import Candidate

# Held-out labels for each class. The refit counts from here on, and by half at twice as many.
PLENTY = 100
PRIOR_WEIGHTS = np.array([0.8, 0.2])  # of the sums as they are, and with the bend undone
OFFSET_SPREAD = 0.5
OVERLAP = 2.0  # shares that are read from scores vary this much more than counted ones


@dataclass(frozen=True)
class Refit:
    total_weight: float  # of the experts
    slopes: Floats
    moves: Floats  # of the offsets

    def __call__(self, sums: Floats) -> Floats:
        """`sums` are of the experts' weighted scores, rows by classes."""
        return np.tensordot(self.slopes, _terms(sums, self.total_weight), 1) + self.moves


def refit_for(candidate: Candidate, place: int, truth: Ints) -> Refit | None:
    """For the task at this place in the batch. `truth` has the classes of its held-out rows."""
    offsets, total = candidate.label_offsets[place], float(candidate.expert_weights[place].sum())
    if len(truth) <= PLENTY * len(offsets):
        return None
    part, offsets = 1 - PLENTY * len(offsets) / len(truth), np.maximum(offsets - offsets.max(), -12)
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
