"""Semi-supervised labeling of tables."""

from importlib import import_module
from typing import TYPE_CHECKING

from sslcli.errors import SslError, UsageError

if TYPE_CHECKING:
    from sslcli.api.assessment import count, evaluate, html_report, plan, summary
    from sslcli.api.budget import audit, certify, check, merge, select
    from sslcli.api.estimator import Classifier
    from sslcli.api.labeling import cluster, label, predict, propagate, self_train, train, transfer, zero_shot
    from sslcli.api.preparation import build_graph, embed, inspect, similar

__all__ = [
    "Classifier",
    "SslError",
    "UsageError",
    "audit",
    "build_graph",
    "certify",
    "check",
    "cluster",
    "count",
    "embed",
    "evaluate",
    "html_report",
    "inspect",
    "label",
    "merge",
    "plan",
    "predict",
    "propagate",
    "select",
    "self_train",
    "similar",
    "summary",
    "train",
    "transfer",
    "zero_shot",
]


def __getattr__(name: str) -> object:
    """Loaded on use: the command line needs none of them, and the last module imports scikit-learn."""
    for module in ("labeling", "budget", "assessment", "preparation", "estimator") * (name in __all__):
        if found := getattr(import_module(f"sslcli.api.{module}"), name, None):
            return found
    raise AttributeError(f"module 'sslcli' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
