"""Turning the result of any labeling method into a model that can be saved."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats
from sslcli.confidence.inference import Inference
from sslcli.confidence.task import Task
from sslcli.dataset.cells import is_list
from sslcli.dataset.labels.labels import Labels
from sslcli.errors import SslError
from sslcli.finding.marking import Marking
from sslcli.given import Given
from sslcli.guesses.fusion import Fused
from sslcli.models.batch_labeling import class_type
from sslcli.models.distilling import distill
from sslcli.models.drift_reference import fit_reference
from sslcli.models.guessing import Guessing, NoFeatures, confidence_knots
from sslcli.models.model import Encoding, Head, Model, check_model_path, save_model
from sslcli.models.tagging import Tagging, distill_tags
from sslcli.models.words import needs_words
from sslcli.numerics.reduction import sample_rows
from sslcli.numerics.softmax import softmax
from sslcli.progress import step
from sslcli.tags.claims import TagClaims
from sslcli.workspace.workspace import Workspace

WORD_CHECK_ROWS = 3000  # the sample that decides whether new rows need a known word
LEAST_AGREEMENT = 0.8  # a model that agrees less with its method gets a note
_NO_LINKS = "The model sees a row's columns, and not its links."


class ModelMaker:
    """Gathers a head for each label column. What could not be saved is refused before any is learned."""

    def __init__(self, workspace: Workspace, task: Task, path: str | Path | None) -> None:
        self._workspace, self._path = workspace, None if path is None else Path(path)
        self._heads: list[Head] = []
        self._has_no_features = task.outside is not None and task.outside.stands_alone
        if self._path:
            check_model_path(self._path, workspace.table.origin.path)
        if not task.has_features:
            raise SslError(
                "A model labels new rows from their columns, and this table has links alone. "
                "Add the new rows and their links to the table, and label it again."
            )

    def learn(
        self, labels: Labels, task: Task, inference: Inference, source: str, marking: Marking | None = None
    ) -> Inference:
        """Returns the inference, with notes on how well the model follows it."""
        points = np.zeros((task.size, 1), np.float32) if self._has_no_features else task.features.dense
        with step("Fitting the model"):
            student, agreement = distill(points, inference.probabilities, task.given, task.seed)
            guessing = _guessing(task, points, inference)
        if guessing:
            agreement = None  # that is of the features alone
        kind = str(class_type(labels.values.type))
        self._heads.append(Head(labels.column, labels.names, kind, source, student, marking, guessing))
        if task.links is not None:
            inference = inference.adding(_NO_LINKS)
        if agreement is not None and agreement < LEAST_AGREEMENT:
            inference = inference.adding(
                f"On new rows, the model agrees with this method on {agreement:.0%}."
            )
        figures = {"landmarks": len(student.landmarks), "agreement": agreement and round(agreement, 4)}
        return inference.adding(model=figures)

    def learn_tags(self, labels: Labels, claims: TagClaims, source: str) -> Inference:
        assert labels.tags
        task, inference, kind = claims.task, claims.inference, labels.values.type
        with step("Fitting the model"):
            student = distill_tags(task.features.dense, inference.probabilities, task.given, task.seed)
        item_type = kind.value_type if is_list(kind) and not labels.notation.declared else pa.string()
        tagging = Tagging.of(claims.tagger, labels.notation)
        self._heads.append(
            Head(
                labels.column, labels.tags.names, str(class_type(item_type)), source, student, tagging=tagging
            )
        )
        return inference.adding(
            *[_NO_LINKS] * (task.links is not None), model={"landmarks": len(student.landmarks)}
        )

    def finish(self) -> Model:
        """The model for this same table, which cannot drift. If there is a path, one for others is saved."""
        table = self._workspace.table
        encoder: Encoding = NoFeatures() if self._has_no_features else self._workspace.encoder
        rows = sample_rows(len(table.data), WORD_CHECK_ROWS, self._workspace.seed)
        worded = needs_words(encoder, replace(table, data=table.data.take(rows)))
        model = Model(encoder, tuple(self._heads), asdict(self._workspace.options), worded)
        if self._path:
            with step("Summing up the rows"):
                reference = (
                    None if self._has_no_features else fit_reference(model, table, self._workspace.seed)
                )
            save_model(replace(model, reference=reference), self._path)
        return model


def _guessing(task: Task, points: Floats, inference: Inference) -> Guessing | None:
    if not (isinstance(inference, Fused) and task.outside and (votes := task.outside.votes)):
        return None
    # A label would pass for what the features say, and count twice beside its row's guesses.
    unlabeled = Given(np.full(task.size, UNLABELED), task.given.class_count)
    student, _ = distill(points, softmax(inference.from_features), unlabeled, task.seed)
    rows = task.typical_rows
    raw = softmax(inference.from_features[rows] + votes.cast[rows] @ inference.evidence)
    knots = confidence_knots(raw, inference.probabilities[rows])
    return Guessing(student, votes.names, votes.source_of, votes.class_of, inference.evidence, knots)
