"""The steps that builders share: from neighbor lists to edge lengths, and from lengths to weights.

Lengths are a float32 CSR matrix whose stored entries are the edges.
"""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.neighbors.search import Neighbors
from sslcli.resources import require_memory

WEIGHTS = ("rbf", "binary")
EDGE_LIMIT = 200_000_000  # links, counted from each row that asks for one
LEAST_WEIGHT = 1e-4  # keeps an outlier attached, by an edge that a float32 solver still feels
_BYTES_PER_EDGE = 64
_LEAST_LENGTH = np.finfo(np.float32).tiny  # sparse operations drop zeros


def check_settings(*, k: int, weights: str, sigma: float | None, epsilon: float | None = None) -> None:
    if k < 1:
        raise UsageError(f"-k must be at least 1, not {k}.")
    if weights not in WEIGHTS:
        raise UsageError(f"--weights is rbf or binary, not {weights!r}.{nearest_hint(weights, WEIGHTS)}")
    for option, value in (("--sigma", sigma), ("--epsilon", epsilon)):
        if value is not None and not 0 < value < np.inf:
            raise UsageError(f"{option} must be a number above 0, not {value:g}.")
    if sigma is not None and weights == "binary":
        raise UsageError("--sigma is the width of rbf weights. Drop it, or drop --weights binary.")


def require_room(edges: float, cause: str, way_out: str) -> None:
    """Refuse a graph that is too large, before any of it is built."""
    if edges > EDGE_LIMIT:
        raise SslError(f"{cause} gives about {edges:,.0f} links, and the limit is {EDGE_LIMIT:,}. {way_out}")
    require_memory(edges * _BYTES_PER_EDGE, f"A graph with {cause}", way_out)


def directed_lengths(neighbors: Neighbors) -> csr_array:
    """An edge from each row to each of its neighbors."""
    rows, k = neighbors.indices.shape
    distances = np.maximum(neighbors.distances, _LEAST_LENGTH).ravel()
    starts = np.arange(rows + 1, dtype=np.int32) * k
    lengths = csr_array((distances, neighbors.indices.flatten(), starts), shape=(rows, rows))
    lengths.sort_indices()
    return lengths


def lengths_of_pairs(rows: int, first: Ints, second: Ints, distances: Floats) -> csr_array:
    """An edge both ways for each pair, listed once."""
    return either_way(csr_array((np.maximum(distances, _LEAST_LENGTH), (first, second)), shape=(rows, rows)))


def either_way(directed: csr_array) -> csr_array:
    return directed.maximum(directed.T)


def reconnected(lengths: csr_array, directed: csr_array) -> csr_array:
    """Add the shortest spanning forest of the `directed` neighbor graph, so that as much is connected."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    return lengths.maximum(either_way(minimum_spanning_tree(directed).astype(np.float32)))


def weighted(lengths: csr_array, weights: str, sigma: float | None, radii: Floats) -> csr_array:
    """Weights 1, exp(-d^2 / (2 sigma^2)), or, with no sigma, exp(-4 d^2 / (r_i r_j)) for the `radii` r."""
    if weights == "binary":
        values = np.ones(lengths.nnz, np.float32)
    else:
        with np.errstate(over="ignore", divide="ignore"):
            if sigma is None:
                roots = np.sqrt(np.maximum(radii, _LEAST_LENGTH, dtype=np.float32))
                values = 2 * lengths.data / (roots.repeat(np.diff(lengths.indptr)) * roots[lengths.indices])
            else:
                values = lengths.data / np.float32(sigma * np.sqrt(2))
            values *= -values
        np.exp(values, out=values)
        if sigma is not None and len(values) and values.max() < LEAST_WEIGHT:
            raise SslError(
                f"--sigma {sigma:g} leaves no weight on any edge: linked rows are typically "
                f"{np.median(lengths.data):.3g} apart. Raise it, or leave it out to take it from the data."
            )
        np.maximum(values, LEAST_WEIGHT, out=values)
    return csr_array((values, lengths.indices, lengths.indptr), shape=lengths.shape)
