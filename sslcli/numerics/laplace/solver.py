"""The one linear solver behind every graph method.

It solves (L + diag(ground)) X = B, with L the graph Laplacian, by conjugate gradients on a block of
columns at once. The preconditioner is the diagonal plus an exact solve on the coarsest graph.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.laplace.coarsening import contract, membership
from sslcli.progress import step
from sslcli.resources import parallel_map, thread_count

MAX_STEPS = 1000
MAX_COARSE_SIZE = 2000
BLOCK_COLUMNS = 32
BLOCK_VALUES = 13_000_000


@dataclass
class Convergence:
    """The worst of all solves on one graph, for the summary."""

    residuals: list[float] = field(default_factory=list)
    converged: bool = True


def degrees_of(weights: csr_array) -> Floats:
    """Row sums, added in float64: a rounding error here would act as a false ground."""
    degrees = np.zeros(weights.shape[0])
    linked = np.flatnonzero(np.diff(weights.indptr))
    if len(linked):
        degrees[linked] = np.add.reduceat(weights.data, weights.indptr[linked], dtype=np.float64)
    return degrees


def _positive_inverse(matrix: Floats) -> Floats:
    """By Cholesky's factor, in a third of the time. The matrix is diagonally dominant, so it has one."""
    upper = dpotri(dpotrf(matrix)[0])[0]
    return upper + np.triu(upper, 1).T


class Solver:
    def __init__(
        self, weights: csr_array, ground: Floats, aggregates: Ints, dtype: type, convergence: Convergence
    ) -> None:
        # With the rows of an aggregate side by side, the sparse product stays in cache.
        self._order = np.argsort(aggregates, kind="stable")
        self._position = np.empty(len(aggregates), np.int32)
        self._position[self._order] = np.arange(len(aggregates))
        weights, ground, aggregates = weights[self._order], ground[self._order], aggregates[self._order]
        weights.indices = self._position[weights.indices]
        weights.has_sorted_indices = False

        diagonal = degrees_of(weights) + ground
        diagonal[diagonal == 0] = 1
        self._scale: Floats = (diagonal**-0.5).astype(dtype)[:, None]
        scale: Floats = self._scale[:, 0]
        scaled = weights.data * np.repeat(scale, np.diff(weights.indptr)) * scale[weights.indices]
        self._walk = csr_array((scaled, weights.indices, weights.indptr), shape=weights.shape)
        self._convergence = convergence

        aggregates = np.unique(aggregates, return_inverse=True)[1]
        # Only a graph of very many components has more aggregates; the smallest go uncorrected.
        kept = np.sort(np.argsort(-np.bincount(aggregates), kind="stable")[:MAX_COARSE_SIZE])
        between = contract(weights, aggregates).astype(np.float64)
        between = (between + between.T) / 2  # float32 sums differ by their order
        coarse_diagonal = (degrees_of(between) + np.bincount(aggregates, ground))[kept]
        # The floor keeps rounding errors along a component's constant vector from being blown up.
        floor = max(10 * float(np.finfo(dtype).eps), 1e-9) * np.bincount(aggregates, diagonal)[kept]
        coarse = np.diag(coarse_diagonal + floor) - between[kept][:, kept].toarray()
        self._coarse_inverse = _positive_inverse(coarse)
        self._to_rows = membership(aggregates, 1 / scale)[:, kept]
        self._to_coarse = self._to_rows.T.tocsr()

    def solve(self, sources: Floats | csr_array, tolerance: float) -> Floats:
        """Solve for each column of `sources`, to a relative residual of `tolerance`."""
        columns = sources.shape[1]
        solution = np.empty(sources.shape, self._scale.dtype)
        widest = int(np.clip(BLOCK_VALUES // len(solution), 8, BLOCK_COLUMNS))
        rounds = -(-columns // (widest * thread_count()))
        blocks = chunks(columns, -(-columns // (rounds * thread_count())))
        with step("Solving on the graph", columns) as advance:

            def solve_block(block: slice) -> None:
                part = sources[:, block][self._order]
                dense = part.toarray() if isinstance(part, csr_array) else part
                solution[:, block] = self._solve_block(dense, tolerance)[self._position]
                advance(block.stop - block.start)

            parallel_map(solve_block, blocks)
        return solution

    def _solve_block(self, sources: Floats, tolerance: float) -> Floats:
        # The columns share one spectrum, so they can share step lengths; all updates are then flat loops.
        residual = np.multiply(sources, self._scale, dtype=self._scale.dtype, order="C")
        norms = np.sqrt(np.einsum("ij,ij->j", residual, residual))
        residual /= np.where(norms > 0, norms, 1)
        start = residual.copy()
        solution, direction = np.zeros_like(residual), np.zeros_like(residual)
        energy, error = 1.0, 0.0
        for _ in range(MAX_STEPS):
            error = float(np.sqrt(np.vdot(residual, residual) / len(norms)))
            if error <= tolerance:
                break
            work = self._precondition(residual)
            previous, energy = energy, float(np.vdot(residual, work))
            direction *= energy / previous
            direction += work
            product = self._walk @ direction
            np.subtract(direction, product, out=product)
            curvature = float(np.vdot(direction, product))
            if curvature <= 0:
                break
            solution += np.multiply(direction, energy / curvature, out=work)
            residual -= np.multiply(product, energy / curvature, out=work)
        self._convergence.residuals.append(error)
        if error > tolerance:
            self._convergence.converged = False
        # The residual barely sees a weakly linked row; one averaging sweep sets it from its neighbors.
        start += self._walk @ solution
        start *= self._scale
        start *= norms
        return start

    def _precondition(self, residual: Floats) -> Floats:
        correction = self._coarse_inverse @ (self._to_coarse @ residual)
        result = self._to_rows @ correction.astype(residual.dtype)
        result += residual
        return result
