"""Whether the given labels of a table that is already labeled can vouch for its confidence."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.blend.blend import learn
from sslcli.confidence.accuracy import NoEstimate
from sslcli.confidence.claims import run_method
from sslcli.confidence.table_tasks import evidence_task
from sslcli.confidence.task import Task
from sslcli.errors import SslError
from sslcli.features.encoder import encode
from sslcli.given import Given
from sslcli.progress import step
from sslcli.registry import method_of_source
from sslcli.tags.claims import run_tags
from sslcli.tags.methods import blend
from sslcli.tags.task import GivenTags, TagTask
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

# A large table is judged by this many rows of its random order, and as many further labels.
MOST_ROWS = 5000


def objection_to_labels(workspace: Workspace, sources: Iterable[str]) -> NoEstimate | None:
    """What `label` says of them. `sources` are the values of the table's source column.

    Confidence that came from links, another table or class descriptions is taken at its word.
    """
    inputs = TableInputs(workspace)
    if not any(map(method_of_source, sources)):
        return None
    if not inputs.has_links and (whole := evidence_task(workspace)):
        with step("Checking the labels"):
            rows = _judged_rows(whole.given.codes, whole.inputs.random_order)
            found = run_method(learn, task_of_part(whole, rows)).accuracy
        return found if isinstance(found, NoEstimate) else None
    if inputs.has_links or not workspace.labels or len(workspace.labels[0].names) < 2:
        return None
    try:
        workspace.own_uses  # noqa: B018
    except SslError:
        return None  # an audit needs no features
    codes, order = workspace.labels[0].codes, inputs.random_order
    rows = _judged_rows(codes, order)
    with step("Checking the labels"):
        part = inputs_of_part(workspace, order, rows)
        if (given := Given.of_present_classes(codes[rows])[0]).class_count < 2:
            return None
        if tags := workspace.labels[0].tags:
            found = run_tags(
                blend, TagTask(GivenTags.of(codes[rows], tags.members), part, workspace.seed)
            ).accuracy
        else:
            found = run_method(learn, Task(given, part, workspace.seed)).accuracy
    return found if isinstance(found, NoEstimate) else None


def _judged_rows(codes: Ints, order: Ints) -> Ints:
    rest = order[MOST_ROWS:]
    return np.sort(np.append(order[:MOST_ROWS], rest[codes[rest] != UNLABELED][:MOST_ROWS]))


def task_of_part(task: Task, rows: Ints) -> Task:
    """As `inputs_of_part`, for a task with outside evidence."""
    if len(rows) == task.size:
        return task
    order, part = task.inputs.random_order, Inputs(task.features.take(rows), seed=task.seed)
    part.random_order = np.searchsorted(rows, order[np.isin(order, rows)])
    return Task(task.given.take(rows), part, task.seed, outside=task.outside and task.outside.take(rows))


def inputs_of_part(workspace: Workspace, order: Ints, rows: Ints) -> Inputs:
    """Of these rows alone, which ascend. They keep their places in the table's random `order`."""
    sample = replace(workspace.table, data=workspace.table.data.take(rows))
    part = Inputs(
        encode(sample, workspace.own_uses, workspace.seed, workspace.coders)[1], seed=workspace.seed
    )
    part.random_order = np.searchsorted(rows, order[np.isin(order, rows)])
    return part
