"""Every method, by name. Help, completion, the docs' tables and the contract tests follow from it.

This module imports no numerical library: methods are named by import path and loaded on use.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pkgutil import resolve_name
from typing import Any

from sslcli.errors import UsageError, nearest_hint


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    help: str
    default: Any = None  # for help; a test keeps it equal to the function's own
    least: float = -inf
    most: float = inf
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        if self.choices and value not in self.choices:
            hint = nearest_hint(str(value), self.choices)
            raise UsageError(f"{self.flag} takes {', '.join(self.choices)}, not {value!r}.{hint}")
        if not isinstance(value, (int, float) if self.type is float else self.type):
            raise UsageError(f"{self.flag} takes a value of type {self.type.__name__}, not {value!r}.")
        if isinstance(value, int | float) and not (self.least <= value <= self.most and value != inf):
            span = f"at least {self.least:g}" if self.most == inf else f"from {self.least:g} to {self.most:g}"
            raise UsageError(f"{self.flag} must be {span}, not {value}.")


@dataclass(frozen=True)
class Method:
    command: str
    name: str
    target: str  # module:function, below sslcli
    summary: str
    options: tuple[Option, ...] = ()
    runner: str | None = None  # code shared by a family of methods; takes the target as its first argument

    @property
    def source(self) -> str:
        """What the source column calls it."""
        return self.command if self.name == "auto" else self.name

    def load(self) -> Callable[..., Any]:
        target = resolve_name(f"sslcli.{self.target}")
        return partial(resolve_name(f"sslcli.{self.runner}"), target) if self.runner else target

    def check(self, settings: Mapping[str, Any]) -> None:
        options = {option.name: option for option in self.options}
        for name, value in settings.items():
            if name in options:
                options[name].check(value)
                continue
            owners = [m.name for m in methods_of(self.command) if any(o.name == name for o in m.options)]
            hint = f" It belongs to --method {', '.join(owners)}." if owners else nearest_hint(name, options)
            raise UsageError(f"--{name.replace('_', '-')} is not an option of {self.name}.{hint}")


def methods_of(command: str) -> list[Method]:
    """A command's methods, its default first."""
    return [method for method in METHODS if method.command == command]


def find_method(command: str, name: str | None) -> Method:
    methods = {method.name: method for method in methods_of(command)}
    if name is None:
        return next(iter(methods.values()))
    if name not in methods:
        raise UsageError(
            f"{command} has no method {name!r}.{nearest_hint(name, methods)} It has {', '.join(methods)}."
        )
    return methods[name]


def method_of_source(source: str) -> Method | None:
    """The labeling method that writes this into the source column."""
    return next((m for m in METHODS if m.source == source and m.command in LABELING_COMMANDS), None)


LABELING_COMMANDS = ("label", "propagate", "self-train", "cluster", "train")
CLASSIFIERS = ("logistic", "forest", "boosting", "svm", "knn")

_K = Option("k", int, "Neighbors per row.", 10, least=1)
_EDGE = (
    Option("weights", str, "Edge weights.", "rbf", choices=("rbf", "binary")),
    Option("sigma", float, "A fixed RBF width, in scaled units. Default: each row's own.", least=1e-12),
)
_SPACE = (
    Option("metric", str, "How rows are compared.", "euclidean", choices=("euclidean", "cosine")),
    Option("exact", bool, "Search neighbors exactly, however long it takes.", False),
)
_CLASSIFIER = Option("classifier", str, "The model to train.", "logistic", choices=CLASSIFIERS)
_CLUSTERS = Option("clusters", int, "How many clusters. Default: from the labels.", least=1, most=10_000)
_THEN_TRAIN = replace(_CLASSIFIER, help="Also train this model on the labeled clusters.", default=None)

_propagation = partial(Method, "propagate", runner="learners.on_graph:learn")
_clustering = partial(Method, "cluster", runner="learners.cluster_then_label:learn")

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
    Method(
        "propagate",
        "auto",
        "learners.graph_blend:learn",
        "Weighs Poisson learning and interpolation on the graph by held-out labels.",
    ),
    _propagation(
        "harmonic",
        "propagation.harmonic:propagate",
        "Each row is the mean of its neighbors. For plenty of clean labels.",
    ),
    _propagation(
        "spreading",
        "propagation.spreading:propagate",
        "Labels diffuse and fade. Forgives a few wrong ones.",
        (Option("alpha", float, "How far labels travel.", 0.99, least=0.001, most=0.9999),),
    ),
    _propagation(
        "poisson",
        "propagation.poisson:propagate",
        "Labels are sources of heat. Works from one label per class.",
    ),
    _propagation(
        "poisson-mbo",
        "propagation.poisson_mbo:propagate",
        "Poisson, then a graph cut. For known class shares.",
        (Option("rounds", int, "The most rounds of the cut.", 20, least=0, most=1000),),
    ),
    _propagation(
        "reweighted",
        "propagation.reweighted:propagate",
        "Harmonic, with stronger edges near labels. For few labels.",
    ),
    Method(
        "self-train",
        "self-train",
        "learners.self_training:learn",
        "Trains a classifier on its own confident labels, in rounds.",
        (
            Option("threshold", float, "Calibrated probability that admits a row to training.", 0.9, 0, 1),
            _CLASSIFIER,
            Option("rounds", int, "The most rounds.", 10, least=0, most=1000),
            Option("quota", int, "The most rows admitted per round. Default: no limit.", least=1),
            Option("weighted", bool, "Weigh admitted rows by their confidence.", False),
        ),
    ),
    _clustering(
        "kmeans",
        "learners.clusterings:kmeans",
        "Round clusters of similar spread.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
    _clustering(
        "gmm",
        "learners.clusterings:gaussian_mixture",
        "Gaussian clusters, each with a shape of its own.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
    _clustering(
        "hdbscan",
        "learners.clusterings:hdbscan",
        "Dense regions of any shape; finds their number itself.",
        (Option("min_cluster_size", int, "The smallest cluster. Default: from the table.", least=2), _THEN_TRAIN),
    ),
    _clustering(
        "spectral",
        "learners.clusterings:spectral",
        "Well-linked parts of the graph.",
        (_CLUSTERS, _THEN_TRAIN),
    ),
)
