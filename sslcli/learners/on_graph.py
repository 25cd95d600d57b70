"""Runs a propagation method: its folds, its calibration, and the rows that it cannot reach."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sslcli.arrays import Floats, Mask
from sslcli.confidence.expert import Expert, Scorer, cross_validated, gather
from sslcli.given import Given
from sslcli.learners.disputed import with_disputes_voted
from sslcli.learners.inference import Inference, infer
from sslcli.learners.task import Task


def learn(propagate: Callable[..., Floats], task: Task, **settings: Any) -> Inference:
    def fit(given: Given) -> Scorer:
        return propagate(task.laplacian_for(given), given, **settings).__getitem__

    inference = infer_on_graph(task, [cross_validated("propagation", fit, task.given, task.folds)])
    unreached = ~task.laplacian_for(task.given).reached_from(task.given.rows)
    inference.probabilities[unreached] = 1 / task.given.class_count
    inference = replace(inference, unreached=unreached)
    if not unreached.any():
        return inference
    return inference.adding(unreached_note(unreached, "were left blank; --method auto fills them in"))


def unreached_note(unreached: Mask, outcome: str) -> str:
    return (
        f"No given label reaches {unreached.sum():,} rows along the graph. They {outcome}. "
        "`ssl select` asks about them first."
    )


def graph_experts(task: Task, make: Callable[[Task], Sequence[Expert]]) -> list[Expert]:
    """The experts that `make` fits on `task.laplacian`, on the graph that the given labels shape.

    Where the builder uses labels, each fold's held-out scores come from a graph built without that fold.
    """
    if task.rebuild_laplacian is None:
        return list(make(task))

    def fitted(given: Given) -> Sequence[Expert]:
        return make(replace(task, load_laplacian=lambda: task.laplacian_for(given), rebuild_laplacian=None))

    folds = task.folds
    by_fold = [
        {expert.name: expert.held_out[members] for expert in fitted(task.given.without(folds.rows[members]))}
        for members in folds.members()
    ]
    return [
        replace(
            expert, held_out=gather([fold[expert.name] for fold in by_fold], folds, task.given.class_count)
        )
        for expert in fitted(task.given)
    ]


def infer_on_graph(task: Task, experts: Sequence[Expert]) -> Inference:
    return _with_convergence(task, with_disputes_voted(task, infer(task, experts)))


def _with_convergence(task: Task, inference: Inference) -> Inference:
    convergence = task.laplacian_for(task.given).convergence
    residual = float(f"{max(convergence.residuals, default=0):.2g}")
    inference = inference.adding(converged=convergence.converged, residual=residual)
    if convergence.converged:
        return inference
    return inference.adding(
        f"The solver did not converge (residual {residual:g}), so rows far from every label may be wrong. "
        "A graph with a larger -k is easier to solve."
    )
