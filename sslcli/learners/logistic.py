"""Multinomial logistic regression: minimize sum_i w_i CE_i + |W|^2 / (2 C), by L-BFGS."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from sslcli.arrays import Floats, Ints
from sslcli.confidence.softmax import log_softmax

# For features with a mean squared row norm of 1.
INVERSE_PENALTY = 30.0


@dataclass(frozen=True)
class LinearModel:
    coefficients: Floats  # features by classes
    intercepts: Floats

    def scores(self, points: Floats) -> Floats:
        return points @ self.coefficients + self.intercepts


def fit_logistic(
    points: Floats,
    classes: Ints,
    weights: Floats,
    class_count: int,
    start: LinearModel | None = None,
    inverse_penalty: float = INVERSE_PENALTY,
    tolerance: float = 1e-3,
) -> LinearModel:
    shares = (weights / weights.sum()).astype(points.dtype)
    penalty = 1 / (inverse_penalty * float(weights.sum()))
    everyone = np.arange(len(classes))
    inputs = np.column_stack([points, np.ones(len(points), points.dtype)])
    penalties = np.append(np.full(points.shape[1], penalty), 0)[:, None]
    # L-BFGS takes far fewer steps in coordinates that even out a fairly confident model's curvature.
    curvature = 0.2 / class_count * (inputs.T * shares) @ inputs + penalty * np.eye(inputs.shape[1])
    root = np.linalg.cholesky(curvature + 1e-6 * np.diag(np.diag(curvature))).T
    to_parameters = np.linalg.inv(root)

    def loss_and_gradient(coordinates: Floats) -> tuple[float, Floats]:
        parameters = to_parameters @ coordinates.reshape(-1, class_count)
        logs = log_softmax(inputs @ parameters.astype(points.dtype))
        errors = np.exp(logs)
        errors[everyone, classes] -= 1
        errors *= shares[:, None]
        loss = np.vdot(penalties * parameters, parameters) / 2 - shares @ logs[everyone, classes]
        return float(loss), (to_parameters.T @ (inputs.T @ errors + penalties * parameters)).ravel()

    initial = np.zeros((inputs.shape[1], class_count))
    if start is not None:
        initial = root @ np.vstack([start.coefficients, start.intercepts])
    limits = {"ftol": tolerance**2 * 100, "gtol": 0, "maxiter": 200, "maxcor": 5}
    found = minimize(loss_and_gradient, initial.ravel(), jac=True, method="L-BFGS-B", options=limits).x
    parameters = (to_parameters @ found.reshape(-1, class_count)).astype(points.dtype)
    return LinearModel(parameters[:-1], parameters[-1])
