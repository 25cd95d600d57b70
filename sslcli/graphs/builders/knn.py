"""The k-nearest-neighbor graph: two rows are linked when either is among the other's k nearest.

The default weight exp(-4 d^2 / (r_i r_j)), with r the distance to a row's k-th neighbor, adapts to
uneven density (Zelnik-Manor and Perona, 2004). The neighbor search is nearly all of the cost.
"""

from sslcli.graphs.edges import directed_lengths, either_way, require_neighbors, weighted
from sslcli.graphs.graph import Graph
from sslcli.graphs.space import Space


def build(space: Space, *, k: int = 10, weights: str = "rbf", sigma: float | None = None) -> Graph:
    require_neighbors(len(space), k, k)
    neighbors = space.neighbors(k)
    lengths = either_way(directed_lengths(neighbors))
    details = {"k": neighbors.indices.shape[1], "weights": weights, "sigma": sigma}
    return Graph(weighted(lengths, weights, sigma, neighbors.distances[:, -1]), details)
