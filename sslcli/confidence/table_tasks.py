"""From a table's label columns to tasks."""

from dataclasses import replace

from sslcli.confidence.task import SideInputs, Task
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.classes import Classes, read_classes
from sslcli.dataset.labels.labels import MAX_CLASSES, Labels
from sslcli.dataset.labels.requirements import require_classes
from sslcli.dataset.labels.shares import parse_class_shares
from sslcli.dataset.table import STREAM_INSTEAD, Table
from sslcli.errors import SslError, UsageError
from sslcli.given import Given
from sslcli.resources import require_memory
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import Outside
from sslcli.workspace.soft_evidence import soft_evidence
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.vote_inputs import VoteInputs
from sslcli.workspace.workspace import Workspace

# Arrays of rows by classes that the hungriest method holds at once.
SCORE_COPIES = 4
# For a row's features, and its edges or its rounds of training.
ROW_BYTES = 600


def tasks_for(
    workspace: Workspace, class_shares: str | None = None, *, for_blend: bool = False
) -> list[Task]:
    """A task for each label column, from its labels alone. They share the features and the graph."""
    inputs = TableInputs(workspace, for_blend=for_blend)
    return [task_for(workspace, labels, inputs, class_shares) for labels in workspace.labels]


def task_for(workspace: Workspace, labels: Labels, inputs: Inputs, class_shares: str | None) -> Task:
    if class_shares and len(workspace.labels) > 1:
        raise UsageError("--class-shares describes one label column. Fill the columns in separate runs.")
    require_classes(labels, workspace.table)
    return _task(workspace, labels, inputs, class_shares)


def classes_of(workspace: Workspace) -> Classes | None:
    """The classes and votes that --classes and --guess bring, if either is in force. Not for tags."""
    options = workspace.options
    if not (options.guess or options.classes):
        return None
    if len(workspace.labels) > 1:
        flag = "--guess" if options.guess else "--classes"
        raise UsageError(f"{flag} is about one label column. Fill the columns in separate runs.")
    labels = workspace.labels[0]
    return None if labels.tags else read_classes(workspace.table, labels, options)


def outside_task(
    workspace: Workspace, classes: Classes, class_shares: str | None = None, *, for_blend: bool = True
) -> Task | None:
    """A task with evidence from outside the labels, if there is any. Its classes need have no label."""
    labels, votes = classes.labels, classes.votes
    inputs: Inputs = TableInputs(workspace, for_blend=for_blend)
    if votes and not (inputs.links is not None or workspace.feature_columns):
        inputs = VoteInputs(workspace, votes)
    if len(labels.names) < 2:
        return None
    if len(labels.names) > MAX_CLASSES:
        raise SslError(f"There are {len(labels.names):,} classes, and the limit is {MAX_CLASSES:,}.")
    stands_alone = isinstance(inputs, VoteInputs)
    is_described = classes.descriptions and inputs.has_features and not stands_alone
    soft = soft_evidence(workspace, classes.descriptions, inputs) if is_described else ()
    if not (votes or soft):
        return None
    return replace(_task(workspace, labels, inputs, class_shares), outside=Outside(votes, soft, stands_alone))


def evidence_task(workspace: Workspace) -> Task | None:
    """The same for a table that need not have a label column, nor any such option."""
    classes = classes_of(workspace) if workspace.labels else None
    return outside_task(workspace, classes) if classes else None


def labels_and_tasks(
    workspace: Workspace, class_shares: str | None = None, *, for_blend: bool = True
) -> list[tuple[Labels, Task]]:
    """For the blend, which learns from --guess and --classes too. The labels name all the task's classes."""
    if (classes := classes_of(workspace)) is None:
        return list(
            zip(workspace.labels, tasks_for(workspace, class_shares, for_blend=for_blend), strict=True)
        )
    if task := outside_task(workspace, classes, class_shares, for_blend=for_blend):
        return [(classes.labels, task)]
    own = workspace.labels[0]
    if len(own.names) < 2:
        raise SslError(_too_little(workspace, classes))
    if missing := classes.labels.names[len(own.names) :]:
        note = f"No row has the label {listing(missing)}, so none was given it. Label a few such rows."
        own = replace(own, notes=(*own.notes, note))
    return [(own, tasks_for(workspace, class_shares, for_blend=for_blend)[0])]


def _too_little(workspace: Workspace, classes: Classes) -> str:
    where, names = f"{workspace.table.name}, column {classes.labels.column!r}", classes.labels.names
    if classes.votes:
        found = f"name only {names[0]!r}" if names else "are all blank"
        return (
            f"{where}: the labels and guesses {found}. Name the classes with --classes, or label some rows."
        )
    return (
        f"{where}: label a few rows of two classes first. --classes labels rows by itself only with text, "
        "a sentence model (the extra `text`), and names or descriptions that mean something."
    )


def require_room(table: Table, classes: int) -> None:
    rows = table.data.num_rows
    require_memory(
        table.data.nbytes + rows * (ROW_BYTES + 4 * SCORE_COPIES * classes),
        f"Scoring {rows:,} rows for {classes:,} classes",
        STREAM_INSTEAD,
    )


def _task(workspace: Workspace, labels: Labels, inputs: Inputs, class_shares: str | None) -> Task:
    require_room(workspace.table, classes := len(labels.names))
    given = Given(labels.codes, classes, parse_class_shares(class_shares, labels) if class_shares else None)
    return Task(given, inputs, workspace.seed, SideInputs(labels.names))
