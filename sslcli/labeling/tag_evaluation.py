"""`evaluate` for tags: methods side by side on held-out labels, or a finished output against true tags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, cast

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.confidence.grading import share
from sslcli.confidence.twins import with_twins_grouped
from sslcli.confidence.validation import on_the_table
from sslcli.dataset.labels.labels import Labels, codes_among
from sslcli.errors import SslError
from sslcli.progress import step
from sslcli.tags.claims import run_tags
from sslcli.tags.grading import calibration_error, grade_tags, macro_f1
from sslcli.tags.methods import Learn
from sslcli.tags.output import Tagged, marks_of
from sslcli.tags.task import TagTask
from sslcli.tags.validation import TagTrial, run_tag_trial
from sslcli.wording import aligned, interval_text
from sslcli.workspace.description import note_lines
from sslcli.workspace.inputs import Inputs

LEAST_LABELS = 5
MOST_TAG_ROWS = 12
_TITLES = {"micro_f1": "micro-F1", "precision": "precision", "recall": "recall", "accuracy": "whole sets"}


class TagComparison(TypedDict):
    """Of one column of tags. Each of `methods` has a name, its seconds, and what `grades_of` gives."""

    column: str
    has_tags: bool
    given: int
    held_out: int
    folds: int
    candidates: int
    best: str  # by micro-F1
    picked: dict[str, Any]  # the grades of picking the best, on labels that had no part in the pick
    fair_sample: bool
    table_accuracy: float | None  # of whole sets on the unlabeled rows, where the labels can show that
    methods: list[dict[str, Any]]
    notes: list[str]


def grades_of(
    truth: Mask, marks: Mask, probabilities: Floats, names: Sequence[str], is_answered: Mask | bool = True
) -> dict[str, Any]:
    """`accuracy` is that of whole sets. `calibration_error` is of the tags' own probabilities."""
    grades = share("accuracy", int(((truth == marks).all(axis=1) & is_answered).sum()), len(truth))
    found = grade_tags(truth, marks)
    for name, figure in {
        "micro_f1": found["f1"],
        "precision": found["precision"],
        "recall": found["recall"],
    }.items():
        grades |= {
            name: figure and figure["estimate"],
            f"{name}_interval": figure and [figure["low"], figure["high"]],
        }
    counts = zip(names, *(each.sum(axis=0).tolist() for each in (truth, marks, truth & marks)), strict=True)
    return grades | {
        "macro_f1": round(macro_f1(truth, marks), 4),
        "calibration_error": round(calibration_error(truth, probabilities), 4),
        "classes": [
            {"name": name, "tested": true, **share("recall", hits, true), **share("precision", hits, given)}
            for name, true, given, hits in counts
        ],
    }


def output_grades(
    tagged: Tagged, truth: Labels, rows: Ints, case_sensitive: bool
) -> tuple[dict[str, Any], list[str]]:
    """The grades on these rows, and the true tags that the output knows nothing of."""
    assert truth.tags
    is_unknown = codes_among(truth.tags.names, tagged.names, case_sensitive) == UNLABELED
    unknown = [name for name, each in zip(truth.tags.names, is_unknown, strict=True) if each]
    names = (*tagged.names, *unknown)
    more = ((0, 0), (0, len(unknown)))
    marks, probabilities = np.pad(tagged.marks[rows], more), np.pad(tagged.probabilities[rows], more)
    is_answered = tagged.pseudo.codes[rows] != UNLABELED
    grades = grades_of(marks_of(truth, names)[truth.codes[rows]], marks, probabilities, names, is_answered)
    confidence = round(float(tagged.pseudo.confidence[rows].mean()), 4)
    return grades | {
        "has_tags": True,
        "mean_confidence": confidence,
        "withheld": int((~is_answered).sum()),
    }, unknown


def compare_on_tags(
    labels: Labels, task: TagTask, runs: Mapping[str, tuple[Learn, Inputs]], candidates: Sequence[str]
) -> TagComparison:
    """`runs` has each contender's method and inputs, by its name. The best is picked among `candidates`."""
    assert labels.tags
    task, names = cast(TagTask, with_twins_grouped(task)), labels.tags.names
    if len(task.folds.rows) < LEAST_LABELS:
        raise SslError(
            f"Column {labels.column!r} needs {LEAST_LABELS} labels to test on. Label more rows first."
        )
    trials: dict[str, TagTrial] = {}
    with step("Comparing", len(runs)) as advance:
        for name, (learn, inputs) in runs.items():
            with step(name):
                trials[name] = run_tag_trial(learn, replace(task, inputs=inputs))
            advance(1)
    truth, folds, notes = task.held_out_tags, task.folds, list(labels.notes)
    methods = [
        {
            "name": name,
            "seconds": round(each.seconds, 3),
            **grades_of(truth, each.marks, each.probabilities, names),
        }
        for name, each in trials.items()
    ]
    methods.sort(key=lambda each: -(each["micro_f1"] or 0))
    best = next(each["name"] for each in methods if each["name"] in candidates)
    # In each fold, the method that looked best without it.
    rivals = [trials[name] for name in candidates]
    at = np.argmax([each.own_f1 for each in rivals], axis=0)[folds.fold_of], np.arange(len(truth))
    marks, probabilities = (
        np.array([each.marks for each in rivals])[at],
        np.array([each.probabilities for each in rivals])[at],
    )
    picked = grades_of(truth, marks, probabilities, names)
    with step("Labeling the table"):
        estimate = run_tags(runs[best][0], replace(task, inputs=runs[best][1])).accuracy
    table_accuracy, is_fair, cautions = on_the_table(
        estimate, picked["accuracy"], f"{best}'s whole sets", labels.column
    )
    notes += cautions
    return {
        "column": labels.column,
        "has_tags": True,
        "given": len(task.given.rows) + len(task.repeats),
        "held_out": len(truth),
        "folds": folds.count,
        "candidates": len(candidates),
        "best": best,
        "picked": picked,
        "fair_sample": is_fair,
        "table_accuracy": table_accuracy,
        "methods": methods,
        "notes": notes,
    }


def comparison_lines(column: TagComparison) -> Iterator[str]:
    rows = [
        (
            each["name"],
            *(interval_text(each, name) for name in _TITLES),
            f"{100 * each['macro_f1']:.1f}",
            f"{each['seconds']:.2f}",
        )
        for each in column["methods"]
    ]
    yield from aligned([("method", *_TITLES.values(), "macro-F1", "seconds"), *rows])
    yield from _tag_lines(column["methods"][0], f" of {column['methods'][0]['name']}")
    if column["candidates"] > 1 and column["fair_sample"]:
        yield (
            f"Highest: {column['best']}. Picking the highest of {column['candidates']} is partly luck; "
            "tested on labels that had no part in the pick, its micro-F1 is "
            f"{interval_text(column['picked'], 'micro_f1')}."
        )
    yield from note_lines(column["notes"])


def output_lines(grades: Mapping[str, Any]) -> Iterator[str]:
    plain = {"macro_f1": "macro-F1", "calibration_error": "calibration error of the tags"}
    rows = [(title, interval_text(grades, name)) for name, title in _TITLES.items()]
    yield from aligned([*rows, *((title, f"{100 * grades[name]:.1f}") for name, title in plain.items())])
    yield from _tag_lines(grades)


def _tag_lines(grades: Mapping[str, Any], whose: str = "") -> Iterator[str]:
    tested = sorted((each for each in grades["classes"] if each["tested"]), key=lambda each: each["recall"])
    rows = [
        (each["name"], each["tested"], *(interval_text(each, name) for name in ("recall", "precision")))
        for each in tested
    ]
    yield f"The tags{whose}, weakest first:"
    yield from aligned([("tag", "tested", "recall", "precision"), *rows[:MOST_TAG_ROWS]])
    if len(rows) > MOST_TAG_ROWS:
        yield f"  and {len(rows) - MOST_TAG_ROWS:,} more; --json lists them all"
