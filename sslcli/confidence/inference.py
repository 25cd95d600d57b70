"""From a method's scores to calibrated probabilities for every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask, Rows, chunks
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.calibration import Calibration, Calibrator
from sslcli.confidence.expert import Expert
from sslcli.confidence.task import Guesses, Task
from sslcli.progress import step
from sslcli.resources import parallel_map

CHUNK_VALUES = 1 << 17
COSTLY_ROWS = 30_000  # more are scored only by the experts that matter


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
    bias: str | None = None  # why the held-out labels are no test of it, where the method itself can tell

    def guesses(self, rows: Rows = slice(None)) -> Guesses:
        probabilities = self.probabilities[rows]
        classes = probabilities.argmax(axis=1)
        confidence = probabilities[np.arange(len(classes)), classes]
        if self.unreached is not None and not self.has_fallback:
            classes[self.unreached[rows]] = UNLABELED
        return Guesses(classes, confidence)

    def adding(self, *notes: str, **details: Any) -> "Inference":
        return replace(self, notes=(*self.notes, *notes), details=self.details | details)

    def noting(self, adjustments: Sequence[Adjustment]) -> "Inference":
        notes = [note for adjustment in adjustments for note in adjustment.notes]
        return self.adding(
            *notes, **{key: value for each in adjustments for key, value in each.details.items()}
        )


def calibrator_for(task: Task, experts: Sequence[Expert]) -> Calibrator:
    return Calibrator(experts, task.given, task.folds, task.typical_rows)


def calibration_for(task: Task, experts: Sequence[Expert]) -> Calibration:
    return calibrator_for(task, experts).fit()


def probabilities_of(calibration: Calibration, experts: Sequence[Expert], rows: Rows) -> Floats:
    return calibration.probabilities([expert.score(rows) for expert in experts])


def held_out_probabilities(task: Task, calibrator: Calibrator, adjustments: Sequence[Adjustment]) -> Floats:
    return _adjusted(calibrator.cross_fitted(), task.folds.rows, adjustments)


def _adjusted(probabilities: Floats, rows: Ints, adjustments: Sequence[Adjustment]) -> Floats:
    for adjustment in adjustments:
        adjustment.apply(probabilities, rows)
    return probabilities


def infer(task: Task, experts: Sequence[Expert], adjustments: Sequence[Adjustment] = ()) -> Inference:
    """Blend and calibrate the experts on held-out labels, then score every row and adjust it."""
    calibrator, weights = calibrator_for(task, experts), {expert.name: 0.0 for expert in experts}
    calibration = calibrator.fit()
    wanted = np.arange(task.size) if task.tested is None else task.tested
    if len(wanted) > COSTLY_ROWS and len(experts) > 1:
        calibration, is_kept = calibration.pruned([expert.score(task.typical_rows) for expert in experts])
        experts = list(compress(experts, is_kept))
    probabilities = np.zeros((task.size, task.given.class_count), np.float32)

    with step("Scoring the rows", len(wanted)) as advance:

        def fill(part: slice) -> None:
            rows = part if task.tested is None else wanted[part]
            probabilities[rows] = _adjusted(
                probabilities_of(calibration, experts, rows), wanted[part], adjustments
            )
            advance(part.stop - part.start)

        parallel_map(fill, chunks(len(wanted), min(8192, CHUNK_VALUES // task.given.class_count + 256)))
    weights |= {
        each.name: round(float(part), 3) for each, part in zip(experts, calibration.parts, strict=True)
    }
    return Inference(
        probabilities,
        held_out_probabilities(task, calibrator, adjustments),
        details={"weights": weights} if len(weights) > 1 else {},
    )
