"""As in algebraic multigrid, tightly linked rows form aggregates, the nodes of a coarse graph."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.sparse_rows import map_rows, rows_of
from sslcli.resources import parallel_map

_CHUNK_EDGES = 500_000


@dataclass(frozen=True)
class CoarseGraph:
    aggregates: Ints  # for each row
    between: csr_array  # the total weight between each pair of different aggregates


def membership(groups: Ints, values: Floats) -> csr_array:
    """The rows-by-groups matrix that holds each row's value in the column of its group."""
    return csr_array((values, groups.astype(np.int32), np.arange(len(groups) + 1, dtype=np.int32)))


def contract(weights: csr_array, aggregates: Ints) -> csr_array:
    """Total weight between each pair of different aggregates."""
    count = int(aggregates.max()) + 1
    members = membership(aggregates, np.ones(len(aggregates), weights.dtype)).T.tocsr()

    def contracted(part: slice) -> csr_array:
        own = rows_of(members, part)
        edges, size = weights[own.indices], own.nnz
        to_coarse = csr_array((edges.data, aggregates.take(edges.indices), edges.indptr), (size, count))
        run = (
            csr_array((own.data, np.arange(size, dtype=np.int32), own.indptr), (own.shape[0], size))
            @ to_coarse
        )
        run.data[run.indices == np.repeat(np.arange(part.start, part.stop), np.diff(run.indptr))] = 0
        run.eliminate_zeros()
        return run

    return vstack(parallel_map(contracted, chunks(count, count * _CHUNK_EDGES // max(weights.nnz, 1))), "csr")


def coarsen(weights: csr_array, most: int) -> list[CoarseGraph]:
    """Ever coarser graphs: each node joins its closest, until at most `most` are left or none is linked."""
    aggregates, hierarchy = np.arange(weights.shape[0], dtype=np.int32), []
    while weights.shape[0] > most and weights.nnz:
        joined = _join_closest(weights, np.bincount(aggregates))
        aggregates, weights = joined[aggregates], contract(weights, joined)
        hierarchy.append(CoarseGraph(aggregates, weights))
    return hierarchy


def aggregates_of(hierarchy: list[CoarseGraph], rows: int) -> Ints:
    """Each row's aggregate in the coarsest graph."""
    return hierarchy[-1].aggregates if hierarchy else np.arange(rows, dtype=np.int32)


def _join_closest(weights: csr_array, sizes: Ints) -> Ints:
    divisors = sizes.astype(np.float32)

    def partners(run: csr_array, rows: slice) -> Ints:
        lengths = np.diff(run.indptr)
        linked, partner = np.flatnonzero(lengths), np.arange(rows.start, rows.stop, dtype=np.int32)
        # Dividing by size stops a large group from swallowing all of its neighbors.
        closeness, starts = run.data / divisors.take(run.indices), run.indptr[linked]
        best = np.flatnonzero(closeness == np.repeat(np.maximum.reduceat(closeness, starts), lengths[linked]))
        partner[linked] = run.indices[best[np.searchsorted(best, starts)]]
        return partner

    partner = np.concatenate(map_rows(partners, weights))
    links = csr_array((np.ones(len(sizes)), partner, np.arange(len(sizes) + 1)), shape=weights.shape)
    return connected_components(links, directed=False)[1]
