"""The labeled table that a task borrows from, and a model of the two tables' labels together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from sslcli.arrays import UNLABELED, Floats, Ints, chunks
from sslcli.features.matrices import Features
from sslcli.features.reduction import sample_rows
from sslcli.given import Given
from sslcli.learners.inference import calibration_for, probabilities_of
from sslcli.learners.supervised import labeled_only_experts
from sslcli.learners.task import TYPICAL_ROWS, Task
from sslcli.resources import parallel_map


@dataclass(frozen=True)
class Source:
    features: Features  # encoded as the task's are
    classes: Ints  # every row has one
    class_count: int
    task_classes: Ints  # the task's class for each of the source's, or UNLABELED

    @property
    def shares_classes(self) -> bool:
        """Whether every class of the source is one of the task's."""
        return bool((self.task_classes != UNLABELED).all())

    def labels_after(self, given: Given) -> Given:
        """For the task's rows and then the source's, in the task's classes."""
        return Given(np.concatenate([given.codes, self.task_classes[self.classes]]), given.class_count)

    def own_labels_after(self, task: Task) -> Given:
        """For the same rows: the source's labels alone, in its own classes."""
        return Given(np.concatenate([np.full(task.size, UNLABELED), self.classes]), self.class_count)


@dataclass(frozen=True)
class Beliefs:
    probabilities: Floats  # for the task's rows
    source_accuracy: float | None  # on held-out labels


class _Pooled(Task):
    @cached_property
    def typical_rows(self) -> Ints:
        """Labeled rows: scores centered on the target's would force the source's class shares on it."""
        rows = self.given.rows
        return rows[sample_rows(len(rows), TYPICAL_ROWS, self.seed)]


def beliefs_from(task: Task, source: Source, labels: Given, shift: Floats | None = None) -> Beliefs:
    """What the labeled-only baseline makes of the task's rows, less `shift`. `labels` cover both tables."""
    features = _stacked(task.features, source.features, shift)
    pooled = _Pooled(labels, lambda: features, task.load_laplacian, task.seed)
    experts = [make(pooled) for make in labeled_only_experts(pooled)]
    calibration = calibration_for(pooled, experts)
    parts = parallel_map(lambda rows: probabilities_of(calibration, experts, rows), chunks(task.size, 2048))
    guesses = calibration.logits([expert.held_out for expert in experts]).argmax(axis=1)
    right = guesses == labels.codes[pooled.folds.rows]
    return Beliefs(np.vstack(parts), round(float(right.mean()), 4) if len(right) else None)


def _stacked(first: Features, second: Features, shift: Floats | None) -> Features:
    # A shift is known in the dense view alone, so the view by columns has to go.
    has_columnwise = shift is None and first.make_columnwise is not None
    return replace(
        first,
        dense=np.vstack([first.dense if shift is None else first.dense - shift, second.dense]),
        make_counts=lambda: vstack([first.counts, second.counts], "csr"),
        make_sparse=lambda: None if first.sparse is None else vstack([first.sparse, second.sparse], "csr"),
        make_columnwise=(lambda: np.vstack([first.columnwise, second.columnwise]))
        if has_columnwise
        else None,
        columnwise_width=first.columnwise_width * has_columnwise,
    )
