"""From a method's scores to calibrated probabilities for every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask, Rows, chunks
from sslcli.confidence.calibration import Calibration, cross_fitted, fit_calibration
from sslcli.confidence.expert import Expert
from sslcli.learners.task import Guesses, Task
from sslcli.resources import parallel_map

CHUNK_VALUES = 1 << 17


@dataclass(frozen=True)
class Inference:
    probabilities: Floats  # rows by classes
    held_out: Floats  # the same for the task's held-out rows, each without its own label
    unreached: Mask | None = None  # rows that the method's evidence does not reach
    has_fallback: bool = False  # whether those rows were labeled another way
    rounds: Ints | None = None
    clusters: Ints | None = None
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, for the summary
    notes: tuple[str, ...] = ()

    def guesses(self) -> Guesses:
        classes = self.probabilities.argmax(axis=1)
        confidence = self.probabilities[np.arange(len(classes)), classes]
        if self.unreached is not None and not self.has_fallback:
            classes[self.unreached] = UNLABELED
        return Guesses(classes, confidence)

    def adding(self, *notes: str, **details: Any) -> "Inference":
        return replace(self, notes=(*self.notes, *notes), details=self.details | details)


def calibration_for(task: Task, experts: Sequence[Expert]) -> Calibration:
    return fit_calibration(experts, task.given, task.folds, task.typical_rows)


def probabilities_of(calibration: Calibration, experts: Sequence[Expert], rows: Rows) -> Floats:
    return calibration.probabilities([expert.score(rows) for expert in experts])


def infer(task: Task, experts: Sequence[Expert]) -> Inference:
    """Blend and calibrate the experts on held-out labels, then score every row."""
    calibration = calibration_for(task, experts)
    probabilities = np.empty((task.size, task.given.class_count), np.float32)

    def fill(rows: slice) -> None:
        probabilities[rows] = probabilities_of(calibration, experts, rows)

    parallel_map(fill, chunks(task.size, min(2048, CHUNK_VALUES // task.given.class_count + 256)))
    parts = calibration.weights / calibration.weights.sum()
    weights = {expert.name: round(float(part), 3) for expert, part in zip(experts, parts, strict=True)}
    return Inference(
        probabilities,
        cross_fitted(calibration, experts, task.given, task.folds),
        details={"weights": weights} if len(experts) > 1 else {},
    )
