"""Semi-supervised labeling of tables."""

from sslcli.api import build_graph, cluster, evaluate, inspect, label, predict, propagate, self_train, train
from sslcli.errors import SslError, UsageError

__all__ = [
    "SslError",
    "UsageError",
    "build_graph",
    "cluster",
    "evaluate",
    "inspect",
    "label",
    "predict",
    "propagate",
    "self_train",
    "train",
]
