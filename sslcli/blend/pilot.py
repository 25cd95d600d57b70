"""With hundreds of classes, each expert takes seconds, and most get no weight. A pilot shows which to fit.

The pilot is the same task on a few classes that lie together, and so are as hard to tell apart.
"""

import numpy as np

from sslcli.blend.experts import EXPERTS, Entry, Family, fit_experts
from sslcli.confidence.expert import Kind
from sslcli.confidence.inference import calibration_for
from sslcli.confidence.task import Task
from sslcli.given import Given
from sslcli.numerics.neighbors.kmeans import assign
from sslcli.progress import step
from sslcli.workspace.inputs import DerivedInputs

COSTLY_SCORES = 5_000_000  # rows times classes
PILOT_CLASSES = 24
# Fewer held-out labels cannot rank the experts, and more make the pilot as slow as the task.
LEAST_LABELS, MOST_LABELS = 200, 1000
LARGEST_PART = 0.25  # of the classes
ROWS_PER_CLASS = 200
KEPT = 6
KEPT_LABELED = 2  # at least, so that the summary can say what the labeled rows alone achieve


def promising_experts(task: Task) -> tuple[Entry, ...]:
    """All of them, unless the task is costly and has a pilot. Those that the pilot cannot try stay too."""
    if (pilot := pilot_task(task)) is None:
        return EXPERTS
    # To ask whether there is heat is to solve for it.
    table = [
        entry
        for entry in EXPERTS
        if entry.family is not Family.LINKS and (entry.kind is Kind.HEAT or entry.applies(task))
    ]
    with step("Trying the methods on a few classes"):
        tried = fit_experts(pilot, table=table)
        weights = dict(zip(tried, calibration_for(pilot, list(tried.values())).parts, strict=True))
    ranked = sorted(tried, key=lambda entry: -weights[entry])
    kept = [entry for entry in ranked if entry.family is Family.LABELED][:KEPT_LABELED]
    for entry in ranked:
        if len(kept) < KEPT and entry not in kept and entry.applies(task):
            kept.append(entry)
    return tuple(entry for entry in table if entry in kept or entry not in tried)


def pilot_task(task: Task) -> Task | None:
    """The classes nearest to a random one, with their labels and the rows whose nearest label is theirs."""
    given = task.given
    if (
        task.size * given.class_count < COSTLY_SCORES
        or task.links is not None
        or task.inputs.graph_uses_labels
    ):
        return None
    points, rng = task.features.dense, np.random.default_rng(task.seed)
    sums = np.zeros((given.class_count, points.shape[1]))
    np.add.at(sums, given.classes, points[given.rows])
    means = sums / np.maximum(given.counts, 1)[:, None]
    nearest = np.argsort(np.square(means - means[rng.choice(given.classes)]).sum(axis=1))
    tested = np.cumsum(np.where(given.counts > 1, given.counts, 0)[nearest])
    chosen = nearest[: max(PILOT_CLASSES, np.searchsorted(tested, LEAST_LABELS) + 1)]
    if len(chosen) > LARGEST_PART * given.class_count or given.counts[chosen].sum() > MOST_LABELS:
        return None
    rows = np.setdiff1d(task.sample(ROWS_PER_CLASS * given.class_count), given.rows)
    rows = rows[np.isin(given.classes[assign(points[rows], points[given.rows])], chosen)]
    rows = np.union1d(rows[task.is_open[rows]], given.rows[np.isin(given.classes, chosen)])
    inputs = DerivedInputs(task.inputs, task.features.take(rows), seed=task.seed)
    return Task(Given.of_present_classes(given.codes[rows])[0], inputs, task.seed)
