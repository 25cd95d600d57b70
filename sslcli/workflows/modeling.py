"""Turning the result of any labeling method into a model that can be saved."""

from dataclasses import asdict, replace
from typing import Any

from sslcli.errors import SslError
from sslcli.features.reduction import sample_rows
from sslcli.learners.inference import Inference
from sslcli.learners.task import Task
from sslcli.models.distilling import distill
from sslcli.models.model import Head, Model
from sslcli.models.predicting import class_type
from sslcli.models.words import needs_words
from sslcli.progress import step
from sslcli.tables.labels import Labels
from sslcli.workflows.workspace import Workspace

WORDED_SAMPLE = 3000
FAITHFUL_AGREEMENT = 0.8


def require_features(task: Task) -> None:
    if not task.has_features():
        raise SslError(
            "A model labels new rows from their columns, and this table has links alone. "
            "Add the new rows and their links to the table, and label it again."
        )


def fit_head(labels: Labels, task: Task, inference: Inference, source: str) -> tuple[Head, Inference]:
    """Also returns the inference, with a word on how well the model follows it."""
    with step("Fitting the model"):
        student, agreement = distill(task.features.dense, inference.probabilities, task.given, task.seed)
    notes = []
    if task.links is not None:
        notes.append("The model sees a row's columns, and not its links.")
    if agreement < FAITHFUL_AGREEMENT:
        notes.append(
            f"On new rows, expect the model to agree with this method only {agreement:.0%} of the time."
        )
    details: dict[str, Any] = {"landmarks": len(student.landmarks), "agreement": round(agreement, 4)}
    head = Head(labels.column, labels.names, str(class_type(labels.values.type)), source, student)
    return head, inference.adding(*notes, model=details)


def model_of(workspace: Workspace, heads: list[Head]) -> Model:
    data, encoder = workspace.table.data, workspace.encoder
    seen = replace(workspace.table, data=data.take(sample_rows(len(data), WORDED_SAMPLE, workspace.seed)))
    return Model(encoder, tuple(heads), asdict(workspace.options), needs_words(encoder, seen))
