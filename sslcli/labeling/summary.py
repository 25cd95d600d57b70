"""The summary of a labeling command: its types, and its figures and notes for one label column."""

from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.confidence.accuracy import Basis, Estimate, NoEstimate
from sslcli.confidence.claims import UNCHECKED_CEILING, Claims
from sslcli.confidence.far_groups import described_groups
from sslcli.dataset.added import PseudoLabels
from sslcli.dataset.labels import Labels
from sslcli.guesses.rating import Gain, Rating, gain_over_best, ratings
from sslcli.wording import first_few
from sslcli.workspace.description import CommandSummary

CONFIDENCE_BANDS = (0.0, 0.5, 0.7, 0.9, 1.0)
WEAK_RECALL = 0.6  # a class below this gets a note
MANY_LABELS = 10  # held out, of one class
MOST_NAMED = 8  # classes in a note
MOST_GROUPS = 3  # far groups in a note


Band = TypedDict("Band", {"from": float, "to": float, "rows": int})


class Confidence(TypedDict):
    """Of the rows that have no given label."""

    mean: float
    median: float
    bands: list[Band]


class Accuracy(TypedDict):
    estimate: float
    low: float
    high: float
    held_out: int
    basis: Basis
    fair_sample: bool  # whether all the labels look like a random sample of the table


class ClassSummary(TypedDict):
    name: str
    given: int
    labeled: int
    # These two need held-out labels, which `predict` lacks.
    held_out: NotRequired[int]
    recall: NotRequired[float | None]


class LabelCounts(TypedDict):
    """What was written for one label column, by a method or by a saved model."""

    column: str
    given: int
    labeled: int
    withheld: int
    sources: dict[str, int]
    classes: list[ClassSummary]
    confidence: Confidence | None
    notes: list[str]


class LabelSummary(LabelCounts):
    accuracy: Accuracy | None
    details: dict[str, Any]  # each method has its own
    guesses: list[Rating]
    over_best_guess: Gain | None
    seen_accuracy: NotRequired[Accuracy | None]  # zero-shot: among the classes that have labels


class Summary(CommandSummary):
    method: str
    labels: list[LabelSummary]


def summarize(labels: Labels, claims: Claims, pseudo: PseudoLabels) -> LabelSummary:
    task, inference, estimate = claims.task, claims.inference, claims.accuracy
    open_rows, truth = labels.codes == UNLABELED, task.held_out_classes
    filled = open_rows & (pseudo.codes != UNLABELED)
    right = truth[inference.held_out.argmax(axis=1) == truth]
    given, filled_counts, tested, found = (
        np.bincount(codes, minlength=len(labels.names))
        for codes in (labels.codes[~open_rows], pseudo.codes[filled], truth, right)
    )
    sources = np.bincount(pseudo.source, minlength=len(pseudo.source_names))
    far_groups = described_groups(claims.far_groups) or inference.details.get("far_groups", [])
    accuracy, votes = accuracy_of(estimate), task.outside and task.outside.votes
    return {
        "column": labels.column,
        "given": int(given.sum()),
        "labeled": int(filled.sum()),
        "withheld": int((open_rows & ~filled).sum()),
        "sources": {
            name: int(count) for name, count in zip(pseudo.source_names, sources, strict=True) if count
        },
        "classes": [
            {
                "name": name,
                "given": int(given[code]),
                "labeled": int(filled_counts[code]),
                "held_out": int(tested[code]),
                "recall": round(found[code] / tested[code], 4) if tested[code] else None,
            }
            for code, name in enumerate(labels.names)
        ],
        "confidence": _confidence(pseudo.confidence[open_rows]),
        "accuracy": accuracy,
        "guesses": ratings(claims, votes) if votes else [],
        "over_best_guess": gain_over_best(claims, votes) if votes else None,
        "details": inference.details | {"far_groups": far_groups, "repeated_labels": len(task.repeats)},
        "notes": [
            *([estimate.note(labels.column)] if isinstance(estimate, NoEstimate) else []),
            *([f"Until then, no confidence is above {UNCHECKED_CEILING}."] if claims.is_capped else []),
            *_twin_notes(int(given.sum()), len(task.repeats)),
            *labels.notes,
            *inference.notes,
            *_far_notes(far_groups),
            *(_weak_notes(labels.names, tested, found) if has_fair_recalls(accuracy) else []),
            *_unused_notes(labels.names, filled_counts, tested, found),
        ],
    }


def accuracy_of(estimate: Estimate | NoEstimate) -> Accuracy | None:
    if isinstance(estimate, NoEstimate):
        return None
    return {
        "estimate": round(estimate.accuracy, 4),
        "low": round(estimate.low, 4),
        "high": round(estimate.high, 4),
        "held_out": estimate.labels,
        "basis": estimate.basis,
        "fair_sample": estimate.basis == "random labels",
    }


def has_fair_recalls(accuracy: Accuracy | None) -> bool:
    """Recall on labels that were picked for being hard or easy would seem to contradict the estimate."""
    return accuracy is not None and accuracy["basis"] != "random sample"


def confidence_bands(confidence: Floats, counts: Ints | None = None) -> list[Band]:
    """`counts` says how many rows have each value, if not one."""
    rows = np.histogram(confidence, CONFIDENCE_BANDS, weights=counts)[0]
    bands = zip(CONFIDENCE_BANDS, CONFIDENCE_BANDS[1:], rows, strict=False)
    return [{"from": low, "to": high, "rows": int(count)} for low, high, count in bands]


def _twin_notes(given: int, repeats: int) -> Iterator[str]:
    if repeats:
        yield f"Many labeled rows are copies or near copies: {given:,} labels count as {given - repeats:,}."


def _far_notes(groups: list[dict[str, Any]]) -> Iterator[str]:
    if groups:
        examples = first_few((f"row {group['examples'][0]}" for group in groups), MOST_GROUPS, "more groups")
        rows = sum(group["rows"] for group in groups)
        yield (
            f"Far from every label, and perhaps of a class nobody has named: {rows:,} rows, like {examples}. "
            "Their confidence was lowered."
        )


def _weak_notes(names: Sequence[str], tested: Ints, found: Ints) -> Iterator[str]:
    recall = found / np.maximum(tested, 1)
    if len(weak := np.flatnonzero((tested > 0) & (recall < WEAK_RECALL))):
        worst_first = _some(names, weak[np.argsort(recall[weak], kind="stable")])
        yield f"Weak classes, with under {WEAK_RECALL:.0%} of their held-out labels found: {worst_first}."


def _unused_notes(names: Sequence[str], filled: Ints, tested: Ints, found: Ints) -> Iterator[str]:
    if filled.sum() < 10 * len(names):
        return
    # More labels would not help a class that the method already finds.
    is_learned = (tested >= MANY_LABELS) & (found >= WEAK_RECALL * tested)
    for is_meant, advice in (
        (~is_learned, "Label more such rows."),
        (is_learned, "Such rows may all be labeled already."),
    ):
        if len(unused := np.flatnonzero(is_meant & (filled == 0))):
            yield f"No row got the class {_some(names, unused)}. {advice}"


def _some(names: Sequence[str], codes: Ints) -> str:
    return first_few((repr(names[code]) for code in codes), MOST_NAMED)


def _confidence(confidence: Floats) -> Confidence | None:
    if not len(confidence):
        return None
    mean, median = round(float(confidence.mean()), 4), round(float(np.median(confidence)), 4)
    return {"mean": mean, "median": median, "bands": confidence_bands(confidence)}
