"""Experts that need no label: how like each class's own name a text is."""

import numpy as np

from sslcli.arrays import Floats, Rows
from sslcli.confidence.expert import Expert
from sslcli.confidence.task import Task, per_task
from sslcli.embeddings.class_names import CLOSE, closeness, cosines, log_probabilities

# Some names mislead altogether, so no class is taken for less likely than this part of an even share.
LEAST_SHARE = 0.2


@per_task
def close_names(task: Task) -> Floats | None:
    """The names as points, if they read like some of the rows. Vaguer ones mislead as often as they help."""
    if len(task.side.class_names) != task.given.class_count or not task.features.kinds.get("text"):
        return None
    names = task.inputs.class_points(task.side.class_names)
    return names if names is not None and closeness(task.features.dense, names) >= CLOSE else None


def names_expert(task: Task) -> Expert:
    points, names = task.features.dense, close_names(task)
    assert names is not None

    def score(rows: Rows) -> Floats:
        return cosines(points[rows], names)

    return Expert(score, score(task.folds.rows))


def named_rows_expert(task: Task) -> Expert:
    """The labeling that the names alone would give, with the help of the unlabeled rows."""
    names = close_names(task)
    assert names is not None
    scores = log_probabilities(task.features.dense, names, task.laplacian.weights)
    scores = np.logaddexp(scores, np.log(LEAST_SHARE / len(names), dtype=np.float32))
    return Expert(scores.__getitem__, scores[task.folds.rows])
