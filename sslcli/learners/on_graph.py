"""Runs a propagation method: its folds, its calibration, and the rows that it cannot reach."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sslcli.arrays import Floats
from sslcli.confidence.expert import Scorer, cross_validated
from sslcli.given import Given
from sslcli.learners.inference import Inference, infer
from sslcli.learners.task import Task


def learn(propagate: Callable[..., Floats], task: Task, **settings: Any) -> Inference:
    laplacian = task.laplacian

    def fit(given: Given) -> Scorer:
        return propagate(laplacian, given, **settings).__getitem__

    inference = infer(task, [cross_validated("propagation", fit, task.given, task.folds)])
    unreached = ~laplacian.reached_from(task.given.rows)
    inference.probabilities[unreached] = 1 / task.given.class_count
    return with_convergence(task, replace(inference, unreached=unreached))


def with_convergence(task: Task, inference: Inference) -> Inference:
    convergence = task.laplacian.convergence
    residual = float(f"{max(convergence.residuals, default=0):.2g}")
    inference = inference.adding(converged=convergence.converged, residual=residual)
    if convergence.converged:
        return inference
    return inference.adding(
        f"The solver did not converge (residual {residual:g}), so rows far from every label may be wrong. "
        "A graph with a larger -k is easier to solve."
    )
