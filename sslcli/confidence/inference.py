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
from sslcli.numerics.kernels import MOST_ANCHORS
from sslcli.numerics.laplace.laplacian import PRECISE_ROWS
from sslcli.progress import step
from sslcli.resources import parallel_map

CHUNK_VALUES = 1 << 17
# In rows times labels, which is what a kernel's scores cost.
COSTLY_SCORES = 100_000_000
IDLE_PARTS = (0.06, 0.02, 0.005)
BEARABLE_LOSS = 0.01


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

    def guesses(self) -> Guesses:
        classes = self.probabilities.argmax(axis=1)
        confidence = self.probabilities[np.arange(len(classes)), classes]
        if self.unreached is not None and not self.has_fallback:
            classes[self.unreached] = UNLABELED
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
    if task.size > PRECISE_ROWS and task.size * min(len(task.given.rows), MOST_ANCHORS) > COSTLY_SCORES:
        experts = _without_idle(task, experts, calibration)
        calibrator = calibrator_for(task, experts)
        calibration = calibrator.fit()
    probabilities = np.empty((task.size, task.given.class_count), np.float32)

    with step("Scoring the rows", task.size) as advance:

        def fill(rows: slice) -> None:
            scored = probabilities_of(calibration, experts, rows)
            probabilities[rows] = _adjusted(scored, np.arange(rows.start, rows.stop), adjustments)
            advance(rows.stop - rows.start)

        parallel_map(fill, chunks(task.size, min(2048, CHUNK_VALUES // task.given.class_count + 256)))
    weights |= {
        each.name: round(float(part), 3) for each, part in zip(experts, calibration.parts, strict=True)
    }
    return Inference(
        probabilities,
        held_out_probabilities(task, calibrator, adjustments),
        details={"weights": weights} if len(weights) > 1 else {},
    )


def _without_idle(task: Task, experts: Sequence[Expert], calibration: Calibration) -> Sequence[Expert]:
    """Scoring a large table is slow, so experts that the held-out labels would not miss are left out."""
    truth = task.held_out_classes

    def loss(chosen: Sequence[Expert], fitted: Calibration) -> float:
        held_out = fitted.probabilities([expert.held_out for expert in chosen])
        return -float(np.log(held_out[np.arange(len(truth)), truth]).sum())

    bearable = (1 + BEARABLE_LOSS) * loss(experts, calibration)
    for is_kept in dict.fromkeys(tuple(calibration.parts >= least) for least in IDLE_PARTS):
        kept = list(compress(experts, is_kept))
        if 0 < len(kept) < len(experts) and loss(kept, calibration_for(task, kept)) < bearable:
            return kept
    return experts
