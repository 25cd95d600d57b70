"""Solving on a coarse graph, where a solve for every row and column would cost too much.

The slow modes that carry a label far are nearly constant within an aggregate. A row then takes the weighted
mean of its neighbors' aggregates, which brings back the detail at a boundary.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, Rows
from sslcli.numerics.laplace.coarsening import CoarseGraph, membership
from sslcli.numerics.laplace.solver import Convergence, Solver
from sslcli.numerics.sparse_rows import rows_of


@dataclass(frozen=True)
class Contraction:
    weights: csr_array  # between rows
    degrees: Floats
    graph: CoarseGraph
    groups: Ints  # for each row: the solver's largest aggregates
    convergence: Convergence

    @property
    def aggregates(self) -> Ints:
        return self.graph.aggregates

    @property
    def size(self) -> int:
        return self.graph.between.shape[0]

    def grounded(self, ground: Floats, dtype: type) -> Solver:
        """The solver for L + diag(ground), among functions that are constant on each aggregate."""
        groups = np.empty(self.size, np.int32)
        groups[self.aggregates] = self.groups
        pooled = np.bincount(self.aggregates, ground).astype(np.float64)
        return Solver(self.graph.between, pooled, groups, dtype, self.convergence)

    def walk(self, rows: Rows, aggregates: Ints | None = None, count: int | None = None) -> csr_array:
        """The chance that a step from each of `rows` ends in each aggregate, or of `count` given ones."""
        edges, degrees = rows_of(self.weights, rows), self.degrees[rows].astype(np.float32)
        chances = edges.data / np.repeat(degrees, np.diff(edges.indptr))
        ends = (self.aggregates if aggregates is None else aggregates).take(edges.indices)
        return csr_array((chances, ends, edges.indptr), shape=(len(degrees), count or self.size))

    def means(self, values: Floats) -> Floats:
        shares = 1 / np.bincount(self.aggregates).astype(values.dtype)
        return membership(self.aggregates, shares.take(self.aggregates)).T @ values
