"""Kernel ridge regression on one-hot labels, with leave-one-out scores in closed form.

Scores are centered on typical rows, which corrects the mass of each class; each leave-one-out fit is centered
on its own. Cost: O(l^3) for l labels, and O(l m^2) on m landmarks once there are more than MOST_ANCHORS.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Rows, chunks
from sslcli.confidence.expert import Expert
from sslcli.confidence.task import Task
from sslcli.given import Given
from sslcli.numerics.kernels import (
    MOST_ANCHORS,
    Kernel,
    Products,
    inverse_with_intercept,
    kernel_scorer,
    kernel_variance,
    solve_with_leave_one_out,
)

LANDMARKS = 1000
SPANNING = 200  # a linear view needs only as many landmarks as it has dimensions, and these to spare
MOST_LABELS = 30_000
LEADING_DIRECTIONS = 32
JITTER = 1e-4  # as a share of about the largest eigenvalue


def ridge_expert(task: Task, kernel: Kernel, ridge: float) -> Expert:
    """`ridge` is relative to the kernel's variance."""
    if len(task.given.rows) > MOST_ANCHORS:
        return _on_landmarks(task, kernel, ridge)
    similarity, labels = kernel(task.given.rows), task.given.one_hot()
    gram, typical = similarity(task.given.rows), similarity(task.typical_rows).mean(axis=0, dtype=np.float64)
    inverse = inverse_with_intercept(gram, ridge)
    duals, centered = inverse @ labels, gram - typical
    # Leaving out label i takes inverse[:, i] * duals[i] / inverse[i, i] from the duals.
    own = np.einsum("ij,ij->i", centered, inverse) / np.diag(inverse)
    tested = np.searchsorted(task.given.rows, task.folds.rows)
    held_out = centered[tested] @ duals - own[tested, None] * duals[tested]
    return _expert(similarity, typical, duals, held_out)


def _on_landmarks(task: Task, kernel: Kernel, ridge: float) -> Expert:
    """The same regression, with duals for only some of the labeled rows (Nystroem's method)."""
    given = task.given
    shuffled = np.random.default_rng(task.seed).permutation(given.rows)
    count = max(LANDMARKS, min(MOST_ANCHORS, 4 * given.class_count))
    if isinstance(first := kernel(shuffled[:1]), Products):
        count = min(count, SPANNING + len(first.anchors))
    landmarks = np.sort(shuffled[:count])
    rows, similarity = np.union1d(shuffled[:MOST_LABELS], task.folds.rows), kernel(landmarks)
    gram, mean = similarity(landmarks), similarity(shuffled[:LANDMARKS]).mean(axis=0)
    system, targets = _normal_equations(lambda part: similarity(part) - mean, rows, given, gram - mean)
    penalty = (gram.astype(np.float64) + gram.T) / 2
    # Copies among the landmarks would make the system singular.
    penalty[np.diag_indices_from(penalty)] += JITTER * (np.abs(gram).sum(axis=1).max() or 1)
    system[:-1, :-1] += ridge * kernel_variance(gram) * penalty
    inputs = np.column_stack([similarity(task.folds.rows) - mean, np.ones(len(task.folds.rows))])
    labels = given.take(task.folds.rows).one_hot()
    weights, held_out = solve_with_leave_one_out(system, targets, inputs, labels, 0.999)
    typical, duals = similarity(task.typical_rows).mean(axis=0), weights[:-1]
    return _expert(similarity, typical, duals, held_out - weights[-1] - (typical - mean) @ duals)


def _normal_equations(
    inputs_of: Callable[[Ints], Floats], rows: Ints, given: Given, sample: Floats
) -> tuple[Floats, Floats]:
    """X'X and X'Y for the inputs of `rows` and a column of ones.

    A few directions hold nearly all of a kernel's variance. Summed apart from them, the rest fits float32.
    """
    leading = np.linalg.qr(sample.T @ (sample @ sample[:: -(-len(sample) // LEADING_DIRECTIONS)].T))[0]
    width = len(leading) + leading.shape[1]
    products, by_class = np.zeros((width, width)), np.zeros((given.class_count, width))
    counts, totals = given.take(rows).counts, np.zeros((width, 1))
    for part in chunks(len(rows), 2048):
        inputs = inputs_of(rows[part])
        along = inputs @ leading
        inputs = np.hstack([inputs - along @ leading.T, along])
        products += inputs.T @ inputs
        totals += inputs.sum(axis=0, dtype=np.float64)[:, None]
        by_class += csr_array(given.take(rows[part]).one_hot()).T @ inputs

    def rejoined(split: Floats) -> Floats:
        return split[: len(leading)] + leading @ split[len(leading) :]

    targets, sums = rejoined(by_class.T), rejoined(totals)
    return (
        np.block([[rejoined(rejoined(products).T), sums], [sums.T, len(rows)]]),
        np.vstack([targets, counts]),
    )


def _expert(
    similarity: Callable[[Rows], Floats],
    typical: Floats,
    duals: Floats,
    held_out: Floats,
) -> Expert:
    score = kernel_scorer(similarity, typical.astype(np.float32), duals.astype(np.float32))
    return Expert(score, held_out.astype(np.float32))
