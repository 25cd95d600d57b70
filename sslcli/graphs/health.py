"""Whether a graph can carry labels: its pieces, its degrees, and how well its links match the labels."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sslcli.arrays import UNLABELED, Ints
from sslcli.graphs.graph import Graph


def graph_health(graph: Graph, codes: Ints | None) -> dict[str, Any]:
    """JSON values. Those about labels are None without `codes`, or without links between labeled rows."""
    matrix = graph.weights
    degrees = np.diff(matrix.indptr)
    # On a symmetric matrix the strong components are the components, and need no transpose.
    count, component = connected_components(matrix, connection="strong")
    health: dict[str, Any] = {
        "edges": matrix.nnz // 2,
        "components": int(count),
        "largest_component": int(np.bincount(component).max()),
        "isolated_rows": int(np.count_nonzero(degrees == 0)),
        "degree": {"min": int(degrees.min()), "median": float(np.median(degrees)), "max": int(degrees.max())},
        "unreached_rows": None,
        "labeled_edges": None,
        "label_agreement": None,
        "chance_agreement": None,
    }
    if codes is not None:
        labeled = np.flatnonzero(codes != UNLABELED)
        health["unreached_rows"] = int(np.count_nonzero(~np.isin(component, component[labeled])))
        links = matrix[labeled][:, labeled].tocoo()
        health["labeled_edges"] = links.nnz // 2
        if links.nnz:
            health["label_agreement"] = float(np.mean(codes[labeled[links.row]] == codes[labeled[links.col]]))
            counts = np.bincount(codes[labeled]).astype(np.float64)
            health["chance_agreement"] = float(counts @ (counts - 1) / (len(labeled) * (len(labeled) - 1)))
    return health
