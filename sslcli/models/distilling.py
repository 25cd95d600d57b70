"""Fitting a Student to a method's probabilities.

Ridge regression under the Brownian kernel |x - c| + |z - c| - |x - z|, restricted to k-means landmarks,
with a linear part. Closed-form leave-one-out scores choose the number of landmarks and calibrate the result.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask, chunks
from sslcli.given import Given, one_hot
from sslcli.models.student import UNFAMILIAR, Student, as_queries, as_targets, distances, sharpened
from sslcli.numerics.kernels import solve_with_leave_one_out
from sslcli.numerics.neighbors.kmeans import refine_centers
from sslcli.numerics.neighbors.search import nearest_among
from sslcli.numerics.reduction import sample_rows

MOST_ROWS = 20_000
PROBES = 3000
LANDMARK_COUNTS = (256, 512, 1024, 2048)
# More landmarks make `predict` slower, and must add this much expected accuracy.
WORTHWHILE_GAIN = 0.002
RIDGE = 0.02
REACH_QUANTILE = 0.995
FLOORS = (0.0003, 0.003, 0.02, 0.1, 0.3, 1.0)
POWERS = (0.7, 0.85, 1.0, 1.15, 1.3, 1.6, 2.0, 2.5, 3.2, 4.0, 5.0, 6.5, 8.0)
PRIOR_ROWS = 10  # a prior against sharpening, as if this many more rows had shown the scores to be calibrated
# The fewest rows for which agreement is reported: on fewer, leaving one out changes the fit too much.
LEAST_COMPARED = 20


@dataclass(frozen=True)
class _Fit:
    student: Student
    held_out: Floats  # the probes' scores, each fitted without its own row
    right: Floats  # the chance that each of those guesses is right


def distill(points: Floats, probabilities: Floats, given: Given, seed: int) -> tuple[Student, float | None]:
    """The student, and the share of unseen rows on which it agrees with the method, if that can be told."""
    rows, probes = learned_rows(len(points), given, seed)
    points, targets, codes = points[rows], probabilities[rows], given.codes[rows]
    is_given = codes != UNLABELED
    targets[is_given] = one_hot(codes[is_given], given.class_count)
    truth = targets[:probes].copy()
    # A given label may be wrong, so the method's own view of its row counts as much.
    targets[is_given] = (targets[is_given] + probabilities[rows[is_given]]) / 2

    fits: list[_Fit] = []
    for count in LANDMARK_COUNTS:
        # Leaving a row out is a fair test if it has shaped no landmark, or if every row is one.
        start = probes if len(rows) > count else 0
        student, held_out = fitted(
            points, targets, probes, landmarks_of(points[start:], is_given[start:], count)
        )
        fits.append(_Fit(student, held_out, truth[np.arange(probes), held_out.argmax(axis=1)]))
        enough = max(fit.right.mean() for fit in fits) - WORTHWHILE_GAIN
        best = next(fit for fit in fits if fit.right.mean() >= enough)
        has_stalled = any(fit is best for fit in fits[:-2])
        is_complete = truth.max(axis=1).mean() - WORTHWHILE_GAIN <= best.right.mean()
        if has_stalled or is_complete or len(rows) <= count:
            break
    floor, power = _sharpening(best)
    student = with_reach(replace(best.student, floor=floor, power=power), points)
    return student, _agreement(best.held_out, truth, targets)


def learned_rows(size: int, given: Given, seed: int) -> tuple[Ints, int]:
    """The rows to learn from, and how many of the first serve as probes. Those are a fair sample."""
    shuffled = np.random.default_rng(seed).permutation(size)[:MOST_ROWS]
    labeled = given.rows[sample_rows(len(given.rows), MOST_ROWS // 2, seed)]
    rows = np.concatenate([shuffled, np.setdiff1d(labeled, shuffled)])
    return rows, len(rows) if len(rows) <= LANDMARK_COUNTS[0] else min(PROBES, len(shuffled) // 3)


def refitted(student: Student, points: Floats, probabilities: Floats) -> Student:
    """A student with the same landmarks and calibration, which has learned from these rows alone."""
    fresh, _ = fitted(points, student.scores_for(probabilities), 1, student.landmarks)
    return replace(student, weights=fresh.weights, linear=fresh.linear, offsets=fresh.offsets)


def _agreement(held_out: Floats, truth: Floats, targets: Floats) -> float | None:
    """A row that is alone in its class is no test: leaving it out takes the class away."""
    classes = truth.argmax(axis=1)
    sizes = np.bincount(targets.argmax(axis=1), minlength=truth.shape[1])
    agrees = (held_out.argmax(axis=1) == classes)[sizes[classes] > 1]
    return float(agrees.mean()) if len(agrees) >= LEAST_COMPARED else None


def landmarks_of(points: Floats, is_given: Mask, count: int) -> Floats:
    """Centers grown from distinct rows. Up to half start at given labels, so that no rare class is missed."""
    starts = np.vstack([points[np.flatnonzero(is_given)[: count // 2]], points[: 8 * count]])
    starts = starts[np.sort(np.unique(starts, axis=0, return_index=True)[1])[:count]]
    sample = np.vstack([starts, points[: 20 * count]])
    return refine_centers(sample, starts, np.ones(len(sample)), 2)


def fitted(points: Floats, targets: Floats, probes: int, landmarks: Floats) -> tuple[Student, Floats]:
    """With the scores of the first `probes` rows, each fitted without its own."""
    count, lifted = len(landmarks), as_targets(landmarks)

    def terms(rows: Floats) -> Floats:
        """The kernel's c is the first landmark, whose place goes to the constant term."""
        apart = distances(as_queries(rows), lifted)
        return np.hstack([np.ones((len(rows), 1)), apart[:, :1] - apart[:, 1:], rows])

    between = terms(landmarks)[:, 1:count]
    system = RIDGE * np.eye(count + points.shape[1])
    system[0, 0], system[1:count, 1:count] = 0, RIDGE * (between[1:] - between[0] + 1e-4 * np.eye(count - 1))
    moments = np.zeros((len(system), targets.shape[1]))
    for part in chunks(len(points), 2048):
        inputs = terms(points[part])
        system += inputs.T @ inputs
        moments += inputs.T @ targets[part]
    inputs, probed = terms(points[:probes]), targets[:probes]
    solution, held_out = solve_with_leave_one_out(system, moments, inputs, probed, 1 - 1e-6)
    weights = np.vstack([solution[1:count].sum(axis=0), -solution[1:count]])
    arrays = (each.astype(np.float32) for each in (weights, solution[count:], solution[0]))
    student = Student(landmarks, next(arrays), next(arrays), next(arrays), FLOORS[0], 1.0, np.inf)
    return student, held_out.astype(np.float32)


def _sharpening(fit: _Fit) -> tuple[float, float]:
    """The floor and power under which held-out confidence best predicts being right."""
    plain = np.linspace(0.55, 0.95, PRIOR_ROWS)
    prior = np.zeros((PRIOR_ROWS, fit.held_out.shape[1]), np.float32)
    prior[:, 0], prior[:, 1] = plain, 1 - plain
    scores, right = np.vstack([fit.held_out, prior]), np.concatenate([fit.right, plain])

    def loss(choice: tuple[float, float]) -> float:
        confidence = sharpened(scores, *choice).max(axis=1)
        return -float(right @ np.log(confidence) + (1 - right) @ np.log1p(-confidence))

    return min(product(FLOORS, POWERS), key=loss)


def with_reach(student: Student, points: Floats) -> Student:
    """Measured to the second nearest landmark, since a row has drawn its nearest toward itself."""
    apart = nearest_among(points, student.landmarks, 2).distances
    reach = max(float(np.quantile(apart[:, -1], REACH_QUANTILE)), 0.01)
    # An outlier that was seen is not unfamiliar. It becomes a landmark of no weight.
    outliers = np.unique(points[apart[:, 0] > (1 + UNFAMILIAR) / 2 * reach], axis=0)
    return replace(
        student,
        landmarks=np.vstack([student.landmarks, outliers]),
        weights=np.pad(student.weights, ((0, len(outliers)), (0, 0))),
        reach=reach,
    )
