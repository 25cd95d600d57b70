"""Groups of tightly linked rows. The solver corrects its slowest errors on the graph of these cells."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sslcli.arrays import Floats, Ints


def membership(cells: Ints, values: Floats) -> csr_array:
    """The rows-by-cells matrix that holds each row's value in the column of its cell."""
    return csr_array((values, cells.astype(np.int32), np.arange(len(cells) + 1, dtype=np.int32)))


def contract(weights: csr_array, cells: Ints) -> csr_array:
    """Total weight between each pair of different cells."""
    count = int(cells.max()) + 1
    to_cells = csr_array((weights.data, cells[weights.indices], weights.indptr), shape=(len(cells), count))
    between = membership(cells, np.ones(len(cells), weights.dtype)).T.tocsr() @ to_cells
    between.data[between.indices == np.repeat(np.arange(count), np.diff(between.indptr))] = 0
    between.eliminate_zeros()
    return between


def find_cells(weights: csr_array, most: int) -> Ints:
    """Join every group to its closest neighbor, in rounds, until at most `most` are left or none is linked."""
    cells = np.arange(weights.shape[0], dtype=np.int32)
    while weights.shape[0] > most and weights.nnz:
        joined = _join_closest(weights, np.bincount(cells))
        cells = joined[cells]
        weights = contract(weights, joined)
    return cells


def _join_closest(weights: csr_array, sizes: Ints) -> Ints:
    lengths = np.diff(weights.indptr)
    linked = np.flatnonzero(lengths)
    # Dividing by size stops a large group from swallowing all of its neighbors.
    closeness = weights.data / sizes.astype(np.float32)[weights.indices]
    starts = weights.indptr[linked]
    best = np.flatnonzero(closeness == np.repeat(np.maximum.reduceat(closeness, starts), lengths[linked]))
    partner = np.arange(len(sizes))
    partner[linked] = weights.indices[best[np.searchsorted(best, starts)]]
    links = csr_array((np.ones(len(sizes)), partner, np.arange(len(sizes) + 1)), shape=weights.shape)
    return connected_components(links, directed=False)[1]
