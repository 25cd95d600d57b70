"""An expert that needs no label: how like each class's own name a text is."""

from sslcli.arrays import Floats, Rows
from sslcli.confidence.expert import Expert
from sslcli.confidence.task import Task, per_task
from sslcli.embeddings.class_names import CLOSE, closeness, cosines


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
