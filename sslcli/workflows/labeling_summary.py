"""The figures that close a labeling command, for one label column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.confidence.intervals import wilson_interval
from sslcli.learners.inference import Inference
from sslcli.learners.task import Task
from sslcli.tables.added import PseudoLabels
from sslcli.tables.labels import Labels

CONFIDENCE_BANDS = (0.0, 0.5, 0.7, 0.9, 1.0)
WEAK_RECALL = 0.6
MOST_NAMED = 8


def summarize(labels: Labels, task: Task, inference: Inference, pseudo: PseudoLabels) -> dict[str, Any]:
    open_rows = labels.codes == UNLABELED
    filled = open_rows & (pseudo.codes != UNLABELED)
    truth = labels.codes[task.folds.rows]
    right = inference.held_out.argmax(axis=1) == truth
    class_count = len(labels.names)
    filled_counts = np.bincount(pseudo.codes[filled], minlength=class_count)
    tested, found = np.bincount(truth, minlength=class_count), np.bincount(truth, right, class_count)
    sources = np.bincount(pseudo.source, minlength=len(pseudo.source_names))
    return {
        "column": labels.column,
        "given": len(task.given.rows),
        "labeled": int(filled.sum()),
        "withheld": int((open_rows & ~filled).sum()),
        "sources": {
            name: int(count) for name, count in zip(pseudo.source_names, sources, strict=True) if count
        },
        "classes": [
            {
                "name": name,
                "given": int(task.given.counts[code]),
                "labeled": int(filled_counts[code]),
                "held_out": int(tested[code]),
                "recall": round(found[code] / tested[code], 4) if tested[code] else None,
            }
            for code, name in enumerate(labels.names)
        ],
        "confidence": _spread(pseudo.confidence[open_rows]),
        "accuracy": estimate(right),
        "details": inference.details,
        "notes": [
            *labels.notes,
            *inference.notes,
            *_weak_classes(labels.names, tested, found, filled_counts),
        ],
    }


def estimate(right: Mask) -> dict[str, Any] | None:
    """Accuracy on held-out given labels, with its 95% interval."""
    if not len(right):
        return None
    low, high = wilson_interval(int(right.sum()), len(right))
    figures = {"estimate": float(right.mean()), "low": low, "high": high}
    return {name: round(value, 4) for name, value in figures.items()} | {"held_out": len(right)}


def _weak_classes(names: Sequence[str], tested: Ints, found: Floats, filled: Ints) -> list[str]:
    def some(codes: Ints) -> str:
        more = f" and {len(codes) - MOST_NAMED:,} more" if len(codes) > MOST_NAMED else ""
        return ", ".join(repr(names[code]) for code in codes[:MOST_NAMED]) + more

    recall = found / np.maximum(tested, 1)
    weak = np.flatnonzero((tested > 0) & (recall < WEAK_RECALL))
    notes = []
    if len(weak):
        worst_first = weak[np.argsort(recall[weak], kind="stable")]
        notes.append(
            f"Weak classes, with under {WEAK_RECALL:.0%} of their held-out labels found: {some(worst_first)}."
        )
    if filled.sum() >= 10 * len(names) and not filled.all():
        notes.append(
            f"No row got the class {some(np.flatnonzero(filled == 0))}. Label more such rows, or give --class-shares."
        )
    return notes


def _spread(confidence: Floats) -> dict[str, Any] | None:
    if not len(confidence):
        return None
    counts = np.histogram(confidence, CONFIDENCE_BANDS)[0]
    bands = zip(CONFIDENCE_BANDS, CONFIDENCE_BANDS[1:], counts, strict=False)
    return {
        "mean": round(float(confidence.mean()), 4),
        "median": round(float(np.median(confidence)), 4),
        "bands": [{"from": low, "to": high, "rows": int(count)} for low, high, count in bands],
    }
