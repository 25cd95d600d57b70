"""The steps that builders share: from neighbor lists to edge lengths, and from lengths to weights.

Lengths are a float32 CSR matrix whose stored entries are the edges.
"""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.errors import SslError
from sslcli.numerics.neighbors.search import Neighbors
from sslcli.numerics.sparse_rows import map_rows
from sslcli.resources import require_memory

EDGE_LIMIT = 200_000_000  # links, counted from each row that asks for one
LEAST_WEIGHT = 1e-4  # keeps an outlier attached, by an edge that a float32 solver still feels
SCALE_NEIGHBOR = 10  # the neighbor whose distance is a row's local scale, where -k means something else
_NEGLIGIBLE = 1e-3  # a coefficient below this share of its row's largest makes no edge
_BRIDGE_WEIGHT = 0.02
_BYTES_PER_EDGE = 64
_LEAST_LENGTH = np.finfo(np.float32).tiny  # sparse operations drop zeros


def require_room(edges: float, cause: str, way_out: str) -> None:
    """Refuse a graph that is too large, before any of it is built."""
    if edges > EDGE_LIMIT:
        raise SslError(f"{cause} gives about {edges:,.0f} links, and the limit is {EDGE_LIMIT:,}. {way_out}")
    require_memory(edges * _BYTES_PER_EDGE, f"A graph with {cause}", way_out)


def require_neighbors(rows: int, count: int, k: int) -> None:
    """Refuse a -k for which `count` neighbors a row would be too many."""
    require_room(rows * min(count, rows - 1), f"-k {k}", "Lower -k.")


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
        roots = np.sqrt(np.maximum(radii, _LEAST_LENGTH, dtype=np.float32))

        def gaussian(run: csr_array, rows: slice) -> Floats:
            with np.errstate(over="ignore", divide="ignore"):
                if sigma is None:
                    scaled = (
                        2 * run.data / (roots[rows].repeat(np.diff(run.indptr)) * roots.take(run.indices))
                    )
                else:
                    scaled = run.data / np.float32(sigma * np.sqrt(2))
                return np.exp(scaled * -scaled)

        values = np.concatenate(map_rows(gaussian, lengths))
        if sigma is not None and len(values) and values.max() < LEAST_WEIGHT:
            raise SslError(
                f"--sigma {sigma:g} leaves no weight on any edge: linked rows are typically "
                f"{np.median(lengths.data):.3g} apart. Raise it, or leave it out to take it from the data."
            )
        np.maximum(values, LEAST_WEIGHT, out=values)
    return csr_array((values, lengths.indices, lengths.indptr), shape=lengths.shape)


def strongest(indices: Ints, strengths: Floats, k: int) -> tuple[Ints, Floats]:
    """The k strongest of each row's candidates. Ties go to the earlier one."""
    order = np.argsort(-strengths, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(strengths, order, axis=1)


def averaged(indices: Ints, strengths: Floats) -> csr_array:
    """Weights from coefficients: each row's largest becomes 1, and the two directions are averaged."""
    rows = len(indices)
    scaled = (strengths / np.maximum(strengths.max(axis=1, keepdims=True), _LEAST_LENGTH)).astype(np.float32)
    sources, places = np.nonzero(scaled >= _NEGLIGIBLE)
    ends = sources.astype(np.int32), indices[sources, places].astype(np.int32)
    directed = csr_array((scaled[sources, places] / 2, ends), shape=(rows, rows))
    return directed + directed.T


def bridges(edges: csr_array, nearest: Neighbors, anchors: Ints | None = None) -> csr_array:
    """The lengths of the shortest `nearest` edges that join the pieces of a graph.

    Pieces that hold any of `anchors` count as joined already.
    """
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    count, piece = connected_components(edges, connection="strong")
    if anchors is not None and len(anchors):
        piece[np.isin(piece, piece[anchors])] = piece[anchors[0]]
    rows, places = np.nonzero(piece[:, None] != piece[nearest.indices])
    order = np.argsort(nearest.distances[rows, places], kind="stable")
    rows, places = rows[order].astype(np.int32), places[order]
    others = nearest.indices[rows, places]
    shortest = np.unique(piece[rows].astype(np.int64) * count + piece[others], return_index=True)[1]
    # The tree depends only on the order of the lengths, and a rank tells which edge it took.
    ranks = csr_array(
        (shortest + 1.0, (piece[rows[shortest]], piece[others[shortest]])), shape=(count, count)
    )
    taken = minimum_spanning_tree(ranks).data.astype(np.int64) - 1
    lengths = nearest.distances[rows[taken], places[taken]]
    return lengths_of_pairs(edges.shape[0], rows[taken], others[taken], lengths)


def bridged(weights: csr_array, nearest: Neighbors) -> csr_array:
    """Learned graphs fall into components that no label reaches. Join them by the fewest, weak, edges."""
    return weights + (bridges(weights, nearest) > 0).astype(np.float32) * np.float32(_BRIDGE_WEIGHT)
