"""The random sample among a table's given labels, with probabilities that did not see them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.blend.blend import learn
from sslcli.confidence.accuracy import NoEstimate
from sslcli.confidence.claims import assess
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.table_tasks import evidence_task
from sslcli.confidence.task import Task
from sslcli.confidence.twins import with_twins_grouped
from sslcli.confidence.validation import cross_fitted
from sslcli.counting.estimate import Sample, Scores
from sslcli.given import Given
from sslcli.labeling.review import inputs_of_part
from sslcli.tags import validation
from sslcli.tags.claims import run_tags
from sslcli.tags.methods import blend
from sslcli.tags.task import GivenTags, TagTask
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

# Of a large table, so many rows are scored beside the labeled ones: at least this, and this for each label.
SCORED_ROWS, SCORED_PER_LABEL = 5000, 4


@dataclass(frozen=True)
class GivenSample:
    sample: Sample
    basis: Literal["random labels", "random sample"]  # all the labels, or those that `select` drew


def given_sample(workspace: Workspace, is_random: bool = False) -> GivenSample | NoEstimate:
    """`is_random` is the user's word that all the labels were drawn at random."""
    labels = workspace.labels[0]
    scored: Ints
    if task := evidence_task(workspace):
        scored, inputs = np.arange(task.size), task.inputs
    else:
        scored, inputs = _rows_to_score(workspace, labels.codes)
        if labels.tags:
            task = TagTask(GivenTags.of(labels.codes[scored], labels.tags.members), inputs, workspace.seed)
        else:
            task = Task(Given(labels.codes[scored], len(labels.names)), inputs, workspace.seed)
    stretch = 0 if is_random else random_sample(task).length
    task = with_twins_grouped(task)
    if not (stretch or is_random) and (objection := _objection(task)):
        return objection
    if stretch:
        # Any row could have been drawn, also one that was labeled for another reason.
        rows, rest = scored[inputs.random_order[:stretch]], np.ones(len(labels.codes), bool)
        rest[rows] = False
    else:
        rows, rest = scored[task.given.rows], labels.codes == UNLABELED
    # A twin in the stretch would be scored by fits that saw its label, on the twin that stands for it.
    has_model = len(labels.names) > 1 and not (stretch and len(task.repeats))
    scores = (
        Scores(scored, cross_predictions(task)[:, : len((labels.tags or labels).names)])
        if has_model
        else None
    )
    sample = Sample(rows, labels.codes[rows], rest, scores)
    return GivenSample(sample, "random sample" if stretch else "random labels")


def _rows_to_score(workspace: Workspace, codes: Ints) -> tuple[Ints, Inputs]:
    inputs, labeled = TableInputs(workspace), np.flatnonzero(codes != UNLABELED)
    enough = max(SCORED_ROWS, SCORED_PER_LABEL * len(labeled))
    if len(codes) <= 2 * enough or inputs.has_links or workspace.embedded:
        return np.arange(len(codes)), inputs
    rows = np.union1d(inputs.random_order[:enough], labeled)
    return rows, inputs_of_part(workspace, inputs.random_order, rows)


def _objection(task: Task) -> NoEstimate | None:
    if isinstance(task, TagTask):
        if not task.given.can_be_learned:
            return NoEstimate("all the labels are alike")
        found = run_tags(blend, task).accuracy
        return found if isinstance(found, NoEstimate) else None
    if np.count_nonzero(task.given.counts) == 1:
        return NoEstimate("all the labels are of one class")
    verdict = assess(task, learn(task)).accuracy
    if isinstance(verdict, NoEstimate):
        return verdict
    if verdict.basis == "labels by class":
        return NoEstimate("the classes seem to have been labeled at different rates")
    return None


def cross_predictions(task: Task) -> Floats:
    if isinstance(task, TagTask):
        return validation.cross_predictions(task)

    def without(fold: Ints) -> Floats:
        taught, present = task.with_codes(task.given.without(fold).codes)
        fitted = np.zeros((task.size, task.given.class_count), np.float32)
        fitted[:, present] = learn(taught).probabilities if len(present) > 1 else 1
        return fitted

    return cross_fitted(task, without)
