"""What happens around every builder: the metric, and rows that are copies of each other."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.errors import UsageError
from sslcli.graphs.edges import either_way
from sslcli.graphs.graph import Graph, GraphMaker
from sslcli.graphs.space import Space
from sslcli.numerics.neighbors.approximate import LEAST_RECALL
from sslcli.numerics.neighbors.duplicates import distinct_rows

# A builder that uses labels returns a GraphMaker, so that each fold can have a graph from its own labels.
Builder: TypeAlias = Callable[..., Graph | GraphMaker]


def build_graph(
    points: Floats,
    builder: Builder,
    settings: Mapping[str, Any],
    *,
    codes: Ints | None = None,
    **options: Any,
) -> Graph:
    """The graph over all rows, with `graph_maker`'s options. `codes` are for a builder that uses labels."""
    make = graph_maker(points, builder, settings, **options)
    return make(np.full(len(points), UNLABELED) if codes is None else codes)


def graph_maker(
    points: Floats,
    builder: Builder,
    settings: Mapping[str, Any],
    *,
    origin: Floats | None = None,
    metric: str = "euclidean",
    exact: bool = False,
    recall: float = LEAST_RECALL,
    seed: int = 0,
) -> GraphMaker:
    """Run `builder(space, **settings)` on the distinct rows: all the work that needs no labels.

    `Method.check` has checked each setting. The cosine metric measures angles about `origin`, as distances
    between unit vectors.
    """
    if settings.get("sigma") is not None and settings.get("weights") == "binary":
        raise UsageError("--sigma is the width of rbf weights. Drop it, or drop --weights binary.")
    if metric == "cosine":
        points = _directions(points, origin)
    first, inverse = distinct_rows(points)
    copies = len(points) - len(first)
    space = Space(points[first] if copies else points, seed, exact, metric, recall)
    size = len(space)
    built = builder(space, **settings) if size > 1 else Graph(csr_array((size, size), dtype=np.float32))

    def make(codes: Ints) -> Graph:
        graph = built if isinstance(built, Graph) else built(_codes_of_distinct(codes, inverse, len(first)))
        details = {"metric": metric, **space.search_details(), **graph.details, "duplicate_rows": copies}
        return Graph(
            _with_copies(graph.weights, first, inverse) if copies else graph.weights,
            {name: value for name, value in details.items() if value is not None},
        )

    return make


def first_copies(weights: csr_array) -> Ints:
    """For each row of a built graph, the row that it is a copy of, or itself."""
    first = np.arange(weights.shape[0])
    rows = np.flatnonzero(np.diff(weights.indptr) == 1)
    edges = weights.indptr[rows]
    is_copy = (weights.indices[edges] < rows) & (weights.data[edges] >= 1)
    first[rows[is_copy]] = weights.indices[edges[is_copy]]
    return first


def _codes_of_distinct(codes: Ints, inverse: Ints, count: int) -> Ints:
    """A distinct row has the label of its first labeled copy."""
    labeled = np.flatnonzero(codes != UNLABELED)
    rows, first = np.unique(inverse[labeled], return_index=True)
    distinct = np.full(count, UNLABELED)
    distinct[rows] = codes[labeled[first]]
    return distinct


def _directions(points: Floats, origin: Floats | None) -> Floats:
    """Unit rows. A row at the origin has no direction: it gets a new axis, at right angles to all others."""
    shifted = np.asarray(points if origin is None else points - origin, np.float32)
    norms = np.sqrt(np.einsum("ij,ij->i", shifted, shifted, dtype=np.float64))
    # Subtracting the origin from a row that lay on it leaves rounding noise, not always zero.
    is_zero = norms <= (0 if origin is None else 1e-6 * np.linalg.norm(origin))
    units = np.zeros(shifted.shape, np.float32)
    np.divide(shifted, norms[:, None], out=units, where=~is_zero[:, None])
    return np.column_stack([units, is_zero]) if is_zero.any() else units


def _with_copies(weights: csr_array, first: Ints, inverse: Ints) -> csr_array:
    """Tie each copy to its first occurrence, as strongly as that row is tied to all its neighbors."""
    shape = (len(inverse), len(inverse))
    first = first.astype(np.int32)
    counts = np.zeros(len(inverse) + 1, np.int32)
    counts[first + 1] = np.diff(weights.indptr)
    spread = csr_array((weights.data, first[weights.indices], counts.cumsum(dtype=np.int32)), shape=shape)
    copies = np.flatnonzero(first[inverse] != np.arange(len(inverse))).astype(np.int32)
    strengths = np.maximum(weights.sum(axis=1), 1, dtype=np.float32)[inverse[copies]]
    return spread + either_way(csr_array((strengths, (copies, first[inverse[copies]])), shape=shape))
