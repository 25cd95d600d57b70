"""The methods that take tags. Features, graph and solves are shared: a tag is one more column of targets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeAlias

import numpy as np

from sslcli.arrays import Scorer
from sslcli.blend import green, labeled_only, linked, neighborhoods, ranks, relevance
from sslcli.blend.experts import EXPERTS, Entry, Family, fit_experts
from sslcli.blend.ridge import ridge_expert
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.expert import Expert, Kind, centered, cross_validated
from sslcli.confidence.far_groups import far_group_doubt
from sslcli.confidence.inference import Inference
from sslcli.confidence.on_graph import unreached_rows, with_convergence
from sslcli.confidence.task import Task
from sslcli.errors import UsageError
from sslcli.given import Given
from sslcli.numerics.kernels import Products
from sslcli.progress import step
from sslcli.registry import Method
from sslcli.registry.contenders import BASELINE, name_of
from sslcli.tags import self_training
from sslcli.tags.stacking import infer_tags
from sslcli.tags.task import TagTask

Learn: TypeAlias = Callable[[TagTask], Inference]

LINEAR_RIDGE = 0.3
PROPAGATIONS = ("harmonic", "spreading", "poisson", "reweighted")  # those that are linear in the labels


def linear_expert(task: Task) -> Expert:
    """A row with two tags often lies near the sum of rows that have one each."""
    points = task.features.dense
    return ridge_expert(task, lambda anchors: Products(points.__getitem__, points[anchors].T), LINEAR_RIDGE)


# The blend's experts that regress on the labels. The others take classes to exclude each other.
_REGRESSIONS = (
    labeled_only.distance_expert,
    labeled_only.wording_expert,
    relevance.relevance_expert,
    ranks.ranks_expert,
    ranks.steps_expert,
    ranks.rank_distance_expert,
    ranks.factors_expert,
    green.graph_expert,
    neighborhoods.smoothed_expert,
    neighborhoods.whitened_expert,
    linked.diffused_expert,
)
TAG_EXPERTS = (
    *(entry for entry in EXPERTS if entry.fit in _REGRESSIONS),
    Entry("linear", Family.LABELED, Kind.LINEAR, linear_expert),
)


def blend(task: TagTask) -> Inference:
    """`select`, `check` and `count` get their probabilities here too."""
    if not task.has_features:
        return on_graph(task)
    experts = list(fit_experts(task, table=TAG_EXPERTS).values())
    with step("Weighing the methods"):
        doubt = far_group_doubt(task)
        return with_convergence(task, infer_tags(task, experts, [doubt])).noting([doubt])


def labeled_rows_alone(task: TagTask) -> Inference:
    return infer_tags(task, list(fit_experts(task, [Family.LABELED], TAG_EXPERTS).values()))


def on_graph(task: TagTask) -> Inference:
    """Rows that no label reaches fall back on their distance to the labeled rows, if there are features."""
    inference = _along_graph(task, green.graph_expert(task))
    if not task.has_features or inference.unreached is None or not inference.unreached.any():
        return inference
    nearest = infer_tags(task, [labeled_only.distance_expert(task)]).probabilities[inference.unreached]
    inference.probabilities[inference.unreached] = (nearest + task.given.shares) / 2
    return replace(inference, has_fallback=True)


def _propagated(propagate: Callable[..., Any], task: TagTask, **settings: Any) -> Inference:
    def fit(given: Given) -> Scorer:
        return centered(propagate(task.laplacian, given, **settings).__getitem__, task.typical_rows)

    return _along_graph(task, cross_validated(fit, task.given, task.folds))


def _along_graph(task: TagTask, expert: Expert) -> Inference:
    unreached = unreached_rows(task)
    inference = infer_tags(task, [expert], [Adjustment(np.flatnonzero(unreached), 1.0, task.given.shares)])
    note = f"No given label reaches {unreached.sum():,} rows along the graph. `ssl select` asks about them."
    return with_convergence(task, replace(inference, unreached=unreached)).adding(
        *[note] * bool(unreached.any())
    )


def takes_tags(method: Method) -> bool:
    return method.source in ("blend", "propagate", *PROPAGATIONS, "self-train", BASELINE)


def learner(method: Method, settings: Mapping[str, Any], earlier: Learn | None = None) -> Learn:
    """The method's counterpart for tags. `earlier` is that of the stage that self-train starts from."""
    if not takes_tags(method):
        raise UsageError(
            f"{name_of(method)} gives one class a row, and the labels are tags. Use `ssl label`, "
            f"`ssl self-train`, or `ssl propagate` with auto, {', '.join(PROPAGATIONS)}."
        )
    if settings.get("classifier", "logistic") != "logistic":
        raise UsageError("With tags, the only --classifier is logistic. `ssl label` weighs several models.")
    if method.name in PROPAGATIONS:
        return partial(_propagated, resolve_name(f"sslcli.{method.target}"), **settings)
    if method.source == "self-train":
        own = {name: value for name, value in settings.items() if name != "classifier"}
        return partial(self_training.learn, earlier=earlier, **own)
    return {"blend": blend, "propagate": on_graph, BASELINE: labeled_rows_alone}[method.source]
