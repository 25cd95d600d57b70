"""A graph of the user's own links, alone or blended with one from the features."""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.graphs.graph import Graph


def link_matrix(rows: int, sources: Ints, targets: Ints, weights: Floats) -> csr_array:
    """Direction is dropped, repeats add up, and a row's links to itself are left out."""
    kept = (sources != targets) & (weights > 0)
    ends = sources[kept].astype(np.int32), targets[kept].astype(np.int32)
    directed = csr_array((weights[kept].astype(np.float32), ends), shape=(rows, rows))
    return directed + directed.T


def with_links(links: csr_array, features: Graph | None, share: float) -> Graph:
    """The links, plus the edges of `features` scaled to make up `share` of the total weight."""
    details = {"links": links.nnz // 2, "blend": share}
    if features is None:
        return Graph(links, details, links)
    total = features.weights.data.sum(dtype=np.float64)
    scale = share / (1 - share) * links.data.sum(dtype=np.float64) / (total or 1)
    return Graph(links + features.weights * np.float32(scale), features.details | details, links)
