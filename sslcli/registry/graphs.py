"""The methods of `build-graph`."""

from dataclasses import replace

from sslcli.registry.method import Method, Option

_K = Option("k", int, "Neighbors per row.", 10, least=1)
_EDGE = (
    Option("weights", str, "Edge weights.", "rbf", choices=("rbf", "binary")),
    Option("sigma", float, "A fixed RBF width, in scaled units. Default: each row's own.", least=1e-12),
)
_SPACE = (
    Option("metric", str, "How rows are compared.", "euclidean", choices=("euclidean", "cosine")),
    Option("exact", bool, "Search neighbors exactly, however long it takes.", False),
)

# These return a GraphMaker, and every fold rebuilds their graph from its own labels.
USING_LABELS = ("label-guided", "sslrr", "ensemble")

METHODS: tuple[Method, ...] = (
    Method(
        "build-graph",
        "knn",
        "graphs.knn:build",
        "Links each row to its k nearest.",
        (_K, *_EDGE, *_SPACE),
    ),
    Method(
        "build-graph",
        "mutual-knn",
        "graphs.mutual_knn:build",
        "Links rows that are among each other's k nearest, which removes hubs.",
        (replace(_K, default=15), *_EDGE, *_SPACE),
    ),
    Method(
        "build-graph",
        "epsilon",
        "graphs.epsilon:build",
        "Links all rows within a distance, for data of even density.",
        (
            Option("epsilon", float, "That distance, in scaled units. Default: from the data.", least=1e-12),
            *_EDGE,
            *_SPACE,
        ),
    ),
)
