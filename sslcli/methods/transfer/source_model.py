"""The labeled-only baseline, fitted on the source table and applied to the task's rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from sslcli.arrays import Floats, Ints, chunks
from sslcli.blend.experts import labeled_only_experts
from sslcli.confidence.inference import calibration_for, probabilities_of
from sslcli.confidence.task import TYPICAL_ROWS, FurtherRows, Task
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.numerics.reduction import sample_rows
from sslcli.resources import parallel_map
from sslcli.workspace.inputs import Inputs


@dataclass(frozen=True)
class SourcePrediction:
    probabilities: Floats  # for the task's rows
    source_accuracy: float | None  # on held-out labels


class _Pooled(Task):
    @cached_property
    def typical_rows(self) -> Ints:
        """Labeled rows: scores centered on the target's would force the source's class shares on it."""
        rows = self.given.rows
        return rows[sample_rows(len(rows), TYPICAL_ROWS, self.seed)]


def predict_from_source(
    task: Task, source: FurtherRows, labels: Given, shift: Floats | None = None
) -> SourcePrediction:
    """Predictions for the task's rows, with `shift` taken off them. `labels` cover both tables."""
    features = _stacked(task.features, source.features, shift)
    pooled = _Pooled(labels, Inputs(features), task.seed)
    experts = labeled_only_experts(pooled)
    calibration = calibration_for(pooled, experts)
    parts = parallel_map(lambda rows: probabilities_of(calibration, experts, rows), chunks(task.size, 2048))
    guesses = calibration.probabilities([expert.held_out for expert in experts]).argmax(axis=1)
    right = guesses == labels.codes[pooled.folds.rows]
    return SourcePrediction(np.vstack(parts), round(float(right.mean()), 4) if len(right) else None)


def _stacked(first: Features, second: Features, shift: Floats | None) -> Features:
    # A shift is known in the dense view alone, so the view by columns has to go.
    has_columnwise = shift is None and first.make_columnwise is not None
    return replace(
        first,
        dense=np.vstack([first.dense if shift is None else first.dense - shift, second.dense]),
        make_counts=lambda: vstack([first.counts, second.counts], "csr"),
        count_rows=None,
        make_sparse=lambda: None if first.sparse is None else vstack([first.sparse, second.sparse], "csr"),
        make_columnwise=(lambda: np.vstack([first.columnwise, second.columnwise]))
        if has_columnwise
        else None,
        columnwise_width=first.columnwise_width * has_columnwise,
    )
