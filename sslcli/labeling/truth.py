"""`evaluate --truth`: a finished output, scored against a column of true classes."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypedDict, cast

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.confidence.grading import grade, share
from sslcli.dataset.added import PseudoLabels, read_output
from sslcli.dataset.columns import find_column, listing, match_columns
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.stems import our_columns, our_stems, stem_for
from sslcli.errors import SslError, UsageError
from sslcli.labeling.tag_evaluation import output_grades
from sslcli.tags.output import read_tagged
from sslcli.workspace.workspace import Workspace

SURE = 0.9  # the confidence from which a row counts toward `sure_accuracy`


class ClassRecall(TypedDict):
    name: str
    tested: int
    recall: float | None
    recall_interval: list[float] | None


class Grades(TypedDict):
    """What `confidence.grading.grade` gives. Intervals are at 95%."""

    accuracy: float
    accuracy_interval: list[float]
    macro_f1: float
    macro_f1_interval: list[float]
    calibration_error: float
    calibration_error_interval: list[float]
    mean_confidence: float
    withheld: int
    classes: list[ClassRecall]


class TruthSummary(Grades):
    command: str
    table: str
    rows: int
    column: str
    truth: str
    tested: int
    answered_accuracy: float | None
    answered_accuracy_interval: list[float] | None
    sure: int
    sure_accuracy: float | None
    sure_accuracy_interval: list[float] | None
    notes: list[str]


def score_output(workspace: Workspace, truth: str) -> TruthSummary:
    """Rows with a given label, or with no true class, are left out."""
    table, options = workspace.table, workspace.options
    if len(workspace.label_columns) > 1:
        raise UsageError("--truth describes one label column. Name it with --label.")
    (label,), column = workspace.label_columns, find_column(table, truth, "--truth")
    if column in our_columns(table):
        raise SslError(f"{table.name}: ssl added the column {column!r}. --truth takes one of true classes.")
    stem = stem_for(label, 0, options)
    if stem not in our_stems(table):
        raise SslError(
            f"{table.name} has no column {stem + '_pseudo'!r} to score. Label it first, as in "
            "`ssl label TABLE --ignore COL | ssl evaluate --truth COL`."
        )
    labels, pseudo = read_output(table, stem, options.case_sensitive)
    answers = read_labels(table, column, options, labels.notation.tags)
    rows = np.flatnonzero((answers.codes != UNLABELED) & ~pseudo.is_given)
    if not len(rows):
        raise SslError(
            f"{table.name}, column {column!r}: only rows with a given label have a class, so there is "
            "nothing to score. Fill in other rows, or leave --truth out to test on held-out labels."
        )
    if labels.tags:
        tagged = read_tagged(table, stem, options.case_sensitive)
        grades, unknown = output_grades(tagged, answers, rows, options.case_sensitive)
        notes = [f"No row was labeled with these true tags: {listing(unknown)}."] * bool(unknown)
    else:
        grades, notes = _class_grades(workspace, labels, pseudo, answers, rows)
    # Our columns are appended, so one that follows them was joined on afterward.
    names = table.data.column_names
    if names.index(column) < names.index(f"{stem}_pseudo") and _could_be_a_feature(workspace, column):
        notes.append(
            f"If {column!r} was in the table when it was labeled, it served as a feature, and these figures "
            "are too high. Label with --ignore for it."
        )
    summary = {
        "command": "evaluate",
        "table": table.name,
        "rows": table.data.num_rows,
        "column": label,
        "truth": column,
        "tested": len(rows),
        **grades,
        "notes": [*table.notes, *answers.notes, *notes],
    }
    return cast(TruthSummary, summary)


def _class_grades(
    workspace: Workspace, labels: Labels, pseudo: PseudoLabels, answers: Labels, rows: Ints
) -> tuple[dict[str, Any], list[str]]:
    if not labels.notation.declared:
        labels = replace(labels, notation=answers.notation)
    codes = np.array(labels.codes_of(answers.names))
    if (codes == UNLABELED).all():
        raise SslError(
            f"{workspace.table.name}: columns {answers.column!r} and {labels.column!r} have no class "
            "in common. Spell the classes alike, or name another column with --truth."
        )
    unknown = [name for name, code in zip(answers.names, codes, strict=True) if code == UNLABELED]
    codes[codes == UNLABELED] = len(labels.names) + np.arange(len(unknown))
    true, guesses, confidence = codes[answers.codes[rows]], pseudo.codes[rows], pseudo.confidence[rows]

    notes = []
    if unknown:
        count = np.count_nonzero(true >= len(labels.names))
        notes.append(
            f"{count:,} rows belong to classes that no row was labeled with, such as {unknown[0]!r}."
        )
    answered = guesses != UNLABELED
    sure = answered & (confidence >= SURE)
    grades = {
        **grade(true, guesses, confidence, (*labels.names, *unknown), workspace.seed),
        **share("answered_accuracy", int((true == guesses).sum()), int(answered.sum())),
        "sure": int(sure.sum()),
        **share("sure_accuracy", int((true == guesses)[sure].sum()), int(sure.sum())),
    }
    return grades, notes


def _could_be_a_feature(workspace: Workspace, column: str) -> bool:
    table, options = workspace.table, workspace.options
    # Columns that the recipe names may have been removed since.
    with suppress(SslError):
        is_wanted = not options.features or column in match_columns(table, options.features, "--features")
        return is_wanted and column not in match_columns(table, options.ignore, "--ignore")
    return False
