"""The function that a saved model computes, whichever method it was distilled from.

scores(x) = sum_j w_j |x - landmark_j| + x V + b, which a power law turns into probabilities. The distance to
the nearest landmark comes free with that, and tells when a row is unlike any that was seen.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Mask, chunks
from sslcli.confidence.stacking import LABEL_NOISE
from sslcli.numerics.neighbors.distances import CACHED_VALUES, lift_points, lift_queries
from sslcli.resources import parallel_map

# Added to squared distances, since the root would blow up their rounding error near zero.
SOFTENING = 1e-5
# A row this many times `reach` from every landmark is unfamiliar. From `reach` on, its probabilities
# move toward uniform.
UNFAMILIAR = 1.5
TASK_ROWS = 4096


@dataclass(frozen=True)
class Student:
    landmarks: Floats
    weights: Floats  # landmarks by classes
    linear: Floats  # features by classes
    offsets: Floats
    floor: float
    power: float
    reach: float  # nearly every row that was seen lies within this of a landmark

    def apply(self, points: Floats, belief: Floats | None = None) -> tuple[Floats, Mask]:
        """Each row's probabilities, and which rows are unfamiliar. Distance lowers `belief` further."""
        probabilities = np.empty((len(points), len(self.offsets)))
        belief, targets = (
            np.ones(len(points)) if belief is None else belief.copy(),
            as_targets(self.landmarks),
        )

        def fill(rows: slice) -> None:
            scores, nearest = self._scores(points[rows], targets)
            belief[rows] *= np.clip((UNFAMILIAR - nearest / self.reach) / (UNFAMILIAR - 1), 0, 1)
            probabilities[rows] = self.chances(scores, belief[rows, None])

        parallel_map(fill, chunks(len(points), TASK_ROWS))
        return probabilities, belief == 0

    def chances(self, scores: Floats, belief: Floats) -> Floats:
        return sharpened(scores, self.floor, self.power) * belief + (1 - belief) / len(self.offsets)

    def scores_for(self, probabilities: Floats) -> Floats:
        """What to regress on, for these probabilities."""
        return probabilities

    def beliefs_in(self, answers: Floats, truth: Floats) -> Floats:
        """For each of several tables of `answers`, the belief under which confidence matches accuracy."""
        right, even = truth[np.arange(len(truth)), answers.argmax(axis=2)], 1 / truth.shape[1]
        # Too much confidence is the worse error, so the loss counts with its standard error added.
        accuracy = right.mean(axis=1) - (truth.max(axis=1) - right).std(axis=1) / np.sqrt(len(truth))
        return np.clip((accuracy - even) / np.maximum(answers.max(axis=2).mean(axis=1) - even, 1e-9), 0, 1)

    def _scores(self, points: Floats, targets: Floats) -> tuple[Floats, Floats]:
        # BLAS rounds a row by its place in the batch. In float64 that stays far below the digits written.
        queries, weights = as_queries(points), self.weights.astype(np.float64)
        scores, nearest = queries[:, :-2] @ self.linear + self.offsets, np.empty(len(points))
        for block in chunks(len(points), max(128, CACHED_VALUES // 2 // len(weights))):
            apart = distances(queries[block], targets)
            scores[block] += apart @ weights
            nearest[block] = apart.min(axis=1)
        return scores, nearest


def as_queries(points: Floats) -> Floats:
    return lift_queries(points, np.zeros(points.shape[1]))


def as_targets(landmarks: Floats) -> Floats:
    lifted = lift_points(landmarks, np.zeros(landmarks.shape[1]))
    lifted[:, -1] += SOFTENING
    return np.ascontiguousarray(lifted.T)


def distances(queries: Floats, targets: Floats) -> Floats:
    squared = queries @ targets
    return np.sqrt(squared, out=squared)


def sharpened(scores: Floats, floor: float, power: float) -> Floats:
    """Scores estimate probabilities, but stray outside 0 to 1 and blur boundaries."""
    powers = (np.maximum(scores, 0) + floor) ** power
    return powers * ((1 - LABEL_NOISE) / powers.sum(axis=1, keepdims=True)) + LABEL_NOISE / scores.shape[1]
