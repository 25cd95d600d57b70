"""The summary of a labeling command: its types, and its figures and notes for one label column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.confidence.accuracy import Basis, Estimate, NoEstimate
from sslcli.confidence.claims import UNCHECKED_CEILING, Claims
from sslcli.confidence.far_groups import described_groups
from sslcli.confidence.inference import Inference
from sslcli.dataset.added import PseudoLabels
from sslcli.dataset.labels.labels import Labels
from sslcli.guesses.rating import Gain, Rating, gain_over_best, ratings
from sslcli.tags.grading import TagGrades
from sslcli.wording import first_few, plural
from sslcli.workspace.description import CommandSummary

if TYPE_CHECKING:
    from sslcli.tags.claims import TagClaims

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
    has_tags: bool  # if so, `classes` are tags, and confidence and accuracy are about whole sets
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
    tags: NotRequired[TagGrades | None]  # how right the single tags are


class Summary(CommandSummary):
    method: str
    labels: list[LabelSummary]


@dataclass(frozen=True)
class ClassCounts:
    """For each class, or each tag."""

    names: tuple[str, ...]
    given: Ints
    filled: Ints
    tested: Ints  # held-out labels
    found: Ints  # those of them that the method got right


def with_rounds_and_fallback(pseudo: PseudoLabels, inference: Inference) -> PseudoLabels:
    """`pseudo` is as `decide` made it, whose second source is the method."""
    names = (*pseudo.source_names, "fallback")
    if inference.has_fallback and inference.unreached is not None:
        pseudo.source[inference.unreached & (pseudo.source == 1)] = len(names) - 1
    rounds = None if inference.rounds is None else np.where(pseudo.is_given, -1, inference.rounds)
    return replace(pseudo, source_names=names, rounds=rounds)


def summarize(labels: Labels, claims: Claims, pseudo: PseudoLabels) -> LabelSummary:
    task, is_given, truth = claims.task, labels.codes != UNLABELED, claims.task.held_out_classes
    filled = pseudo.codes[~is_given & (pseudo.codes != UNLABELED)]
    right = truth[claims.inference.held_out.argmax(axis=1) == truth]
    counts = (
        np.bincount(each, minlength=len(labels.names))
        for each in (labels.codes[is_given], filled, truth, right)
    )
    summary = summary_of(
        labels, claims, pseudo, ClassCounts(labels.names, *counts), "class", claims.far_groups
    )
    if votes := task.outside and task.outside.votes:
        summary.update({"guesses": ratings(claims, votes), "over_best_guess": gain_over_best(claims, votes)})
    return summary


def summary_of(
    labels: Labels,
    claims: "Claims | TagClaims",
    pseudo: PseudoLabels,
    counts: ClassCounts,
    noun: str,
    far_rows: Sequence[Ints] = (),
) -> LabelSummary:
    """`noun` is "class" or "tag"."""
    task, inference, estimate = claims.task, claims.inference, claims.accuracy
    open_rows, tested, found = labels.codes == UNLABELED, counts.tested, counts.found
    given, filled = int(np.sum(~open_rows)), int(np.sum(open_rows & (pseudo.codes != UNLABELED)))
    sources = np.bincount(pseudo.source, minlength=len(pseudo.source_names))
    far_groups = described_groups(far_rows) or inference.details.get("far_groups", [])
    accuracy = accuracy_of(estimate)
    return {
        "column": labels.column,
        "has_tags": labels.tags is not None,
        "given": given,
        "labeled": filled,
        "withheld": int(open_rows.sum()) - filled,
        "sources": {
            name: int(count) for name, count in zip(pseudo.source_names, sources, strict=True) if count
        },
        "classes": [
            {
                "name": name,
                "given": int(counts.given[code]),
                "labeled": int(counts.filled[code]),
                "held_out": int(tested[code]),
                "recall": round(found[code] / tested[code], 4) if tested[code] else None,
            }
            for code, name in enumerate(counts.names)
        ],
        "confidence": _confidence(pseudo.confidence[open_rows]),
        "accuracy": accuracy,
        "guesses": [],
        "over_best_guess": None,
        "details": inference.details | {"far_groups": far_groups, "repeated_labels": len(task.repeats)},
        "notes": [
            *([estimate.note(labels.column)] if isinstance(estimate, NoEstimate) else []),
            *([f"Until then, no confidence is above {UNCHECKED_CEILING}."] if claims.is_capped else []),
            *_twin_notes(given, len(task.repeats)),
            *labels.notes,
            *inference.notes,
            *_far_notes(far_groups, noun),
            *(_weak_notes(counts, noun) if has_fair_recalls(accuracy) else []),
            *_unused_notes(counts, noun),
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
        yield f"Many labeled rows are much alike, or copies: {given:,} labels count as {given - repeats:,}."


def _far_notes(groups: list[dict[str, Any]], noun: str) -> Iterator[str]:
    if groups:
        examples = first_few((f"row {group['examples'][0]}" for group in groups), MOST_GROUPS, "more groups")
        rows = sum(group["rows"] for group in groups)
        yield (
            f"Far from every label, and perhaps of a {noun} nobody has named: {rows:,} rows, "
            f"like {examples}. Their confidence was lowered."
        )


def _weak_notes(counts: ClassCounts, noun: str) -> Iterator[str]:
    names, tested, found = counts.names, counts.tested, counts.found
    recall = found / np.maximum(tested, 1)
    if len(weak := np.flatnonzero((tested > 0) & (recall < WEAK_RECALL))):
        worst_first = _some(names, weak[np.argsort(recall[weak], kind="stable")])
        weakness = f"under {WEAK_RECALL:.0%} of their held-out labels found"
        yield f"Weak {plural(noun)}, with {weakness}: {worst_first}."


def _unused_notes(counts: ClassCounts, noun: str) -> Iterator[str]:
    names, filled, tested, found = counts.names, counts.filled, counts.tested, counts.found
    if filled.sum() < 10 * len(names):
        return
    # More labels would not help a class that the method already finds.
    is_learned = (tested >= MANY_LABELS) & (found >= WEAK_RECALL * tested)
    for is_meant, advice in (
        (~is_learned, "Label more such rows."),
        (is_learned, "Such rows may all be labeled already."),
    ):
        if len(unused := np.flatnonzero(is_meant & (filled == 0))):
            yield f"No row got the {noun} {_some(names, unused)}. {advice}"


def _some(names: Sequence[str], codes: Ints) -> str:
    return first_few((repr(names[code]) for code in codes), MOST_NAMED)


def _confidence(confidence: Floats) -> Confidence | None:
    if not len(confidence):
        return None
    mean, median = round(float(confidence.mean()), 4), round(float(np.median(confidence)), 4)
    return {"mean": mean, "median": median, "bands": confidence_bands(confidence)}
