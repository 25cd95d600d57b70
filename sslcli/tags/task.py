"""The task of a column of tags: the usual one, with a target of several ones in a row."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.folds import Folds, make_folds
from sslcli.confidence.table_tasks import require_room, task_for
from sslcli.confidence.task import Task
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.errors import SslError, UsageError
from sslcli.given import Given
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace


@dataclass(frozen=True)
class GivenTags(Given):
    """`codes` number the rows' sets of tags. `class_count`, and every column of scores, is about tags."""

    members: Mask = field(kw_only=True)  # sets by tags

    @classmethod
    def of(cls, codes: Ints, members: Mask) -> "GivenTags":
        return cls(codes, members.shape[1], members=members)

    def one_hot(self) -> Floats:
        return self.members[self.classes].astype(np.float32)

    @cached_property
    def counts(self) -> Ints:
        sets, repeats = np.unique(self.classes, return_counts=True)
        return np.asarray(repeats @ self.members[sets])

    @cached_property
    def shares(self) -> Floats:
        """Of the rows that have each tag. They need not add up to 1."""
        return rates_of(self.counts, len(self.rows))

    @property
    def can_be_learned(self) -> bool:
        return len(np.unique(self.classes)) > 1

    def without_tags(self) -> Given:
        """Which rows are labeled, and no more."""
        return Given(np.minimum(self.codes, 0), int(len(self.rows) > 0))


@dataclass(frozen=True)
class TagTask(Task):
    given: GivenTags

    @cached_property
    def folds(self) -> Folds:
        return make_folds(self.given.without_tags(), self.seed)

    @property
    def held_out_tags(self) -> Mask:
        return self.given.members[self.held_out_classes]


def rates_of(counts: Ints, rows: int) -> Floats:
    """Under Jeffreys's prior, so never 0 or 1."""
    return (counts + 0.5) / (rows + 1)


def tasks_with_tags(workspace: Workspace, class_shares: str | None) -> list[tuple[Labels, Task]]:
    """A task for each label column, of tags or of classes. They share the features and the graph."""
    inputs, tasks = TableInputs(workspace), list[tuple[Labels, Task]]()
    for labels in workspace.labels:
        if not labels.tags:
            tasks.append((labels, task_for(workspace, labels, inputs, class_shares)))
            continue
        if class_shares:
            refuse_tags(labels, "--class-shares")
        require_tags(labels, workspace.table.name)
        tasks.append((labels, tag_task(workspace, labels, inputs)))
    return tasks


def tag_task(workspace: Workspace, labels: Labels, inputs: Inputs) -> TagTask:
    """It may have no label yet: see `require_tags`."""
    assert labels.tags
    if inputs.graph_uses_labels:
        raise UsageError(
            f"The graph's builder needs one class a row, and {labels.column!r} holds tags. "
            "Build the graph with one that uses no labels."
        )
    require_room(workspace.table, len(labels.tags.names))
    return TagTask(GivenTags.of(labels.codes, labels.tags.members), inputs, workspace.seed)


def require_tags(labels: Labels, table_name: str) -> None:
    """Refuse labels from which no tags can be learned."""
    where = f"{table_name}, column {labels.column!r}"
    if not labels.names:
        raise SslError(f"{where}: no row has a label. Tag a few rows first; `ssl select` picks some.")
    if len(labels.names) == 1:
        raise SslError(
            f"{where}: every label is {labels.names[0]!r}. Label a few rows with other tags too, "
            "or with `none` if they have no tag."
        )
