"""Semi-supervised labeling of tables."""

from sslcli.api import (
    build_graph,
    check,
    cluster,
    embed,
    evaluate,
    html_report,
    inspect,
    label,
    plan,
    predict,
    propagate,
    select,
    self_train,
    similar,
    train,
    transfer,
    zero_shot,
)
from sslcli.errors import SslError, UsageError

__all__ = [
    "SslError",
    "UsageError",
    "build_graph",
    "check",
    "cluster",
    "embed",
    "evaluate",
    "html_report",
    "inspect",
    "label",
    "plan",
    "predict",
    "propagate",
    "select",
    "self_train",
    "similar",
    "train",
    "transfer",
    "zero_shot",
]
