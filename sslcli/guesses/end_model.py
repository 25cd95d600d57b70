"""What a row's features say of its class, learned from the belief in the other rows' classes.

Ridge regression on the features and on a kernel's landmarks, with leave-one-out scores in closed form: a
score that had seen the row's own guesses would only repeat them.
"""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Mask, Rows, chunks
from sslcli.confidence.task import Task
from sslcli.numerics.kernels import laplace_kernel
from sslcli.resources import parallel_map

LANDMARKS = 500
LINK_VECTORS, LINK_STEPS = 128, 10
RIDGE = 2.0
INTERCEPT = 10.0  # so large a constant is hardly penalized


class EndModel:
    """It learns from those of `rows` that `is_taught` marks. They are in a random order."""

    def __init__(self, task: Task, rows: Ints, is_taught: Mask) -> None:
        self._size, self._rows, self._is_taught = task.size, rows, is_taught[:, None]
        self._views = [task.features.dense] if task.has_features else []
        if task.links is not None:
            self._views.append(_link_codes(task.links, task.seed))
        landmarks = rows[:LANDMARKS]
        self._similarity = laplace_kernel(self._views[0])(landmarks)
        sizes, directions = np.linalg.eigh(self._similarity(landmarks).astype(np.float64))
        self._whitening = (directions[:, sizes > 1e-3] / np.sqrt(sizes[sizes > 1e-3])).astype(np.float32)
        self._center = self._similarity(landmarks).mean(axis=0)
        self._inputs = self._inputs_of(rows)
        taught = self._inputs[is_taught]
        system = (taught.T @ taught).astype(np.float64) + RIDGE * np.eye(taught.shape[1])
        self._solved = self._inputs @ np.linalg.inv(system).astype(np.float32)
        self._leverage = np.minimum(np.vecdot(self._solved, self._inputs), 0.99)[:, None] * self._is_taught

    def held_out(self, belief: Floats) -> Floats:
        """For each of `rows`, scores from the belief in all the others."""
        return (self._inputs @ self._coefficients(belief) - self._leverage * belief) / (1 - self._leverage)

    def everywhere(self, belief: Floats) -> Floats:
        """The same for all the table's rows."""
        scores = np.empty((self._size, belief.shape[1]), np.float32)
        if len(self._rows) < self._size:
            coefficients = self._coefficients(belief)
            scores[:] = np.vstack(
                parallel_map(lambda rows: self._inputs_of(rows) @ coefficients, chunks(self._size, 2048))
            )
        scores[self._rows] = self.held_out(belief)
        return scores

    def _coefficients(self, belief: Floats) -> Floats:
        return self._solved.T @ (belief * self._is_taught).astype(np.float32)

    def _inputs_of(self, rows: Rows) -> Floats:
        near = (self._similarity(rows) - self._center) @ self._whitening
        constant = np.full((len(near), 1), INTERCEPT)
        return np.hstack([*(view[rows] for view in self._views), near, constant], dtype=np.float32)


def _link_codes(links: csr_array, seed: int) -> Floats:
    """Random directions, averaged along the links, and so alike where rows are near in the graph."""
    codes: Floats = np.random.default_rng(seed).standard_normal((links.shape[0], LINK_VECTORS), np.float32)
    linked = (links > 0).astype(np.float32)
    for _ in range(LINK_STEPS):
        codes += linked @ codes
        codes /= np.linalg.norm(codes, axis=1, keepdims=True)
    return codes
