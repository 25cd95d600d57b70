"""Streaming a table through a model, here or on Dask: what `predict` and `label --sample` share."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Protocol, TypedDict

import numpy as np

from sslcli.dataset.table import Table
from sslcli.labeling.summary import Confidence, LabelCounts, confidence_bands
from sslcli.models.batch_labeling import batch_rows, plan_for, predict_batch
from sslcli.models.distributed import Cluster
from sslcli.models.drift import Finding, describe_drift
from sslcli.models.model import Head, Model
from sslcli.models.tally import CONFIDENCE_STEPS, SOURCES, Tally, added
from sslcli.options import ColumnOptions, LabelingOptions

Batches = Callable[[int], Iterator[Table]]  # reads a table from its start, so many rows at a time


class Writer(Protocol):
    def check(self, table: Table) -> None: ...

    def write_batches(self, tables: Iterable[Table]) -> None: ...


class PredictionSummary(TypedDict):
    command: str
    table: str
    rows: int
    notes: list[str]
    drift: list[Finding]
    labels: list[LabelCounts]


class Prediction:
    """A model set up for one table by its first batch. It keeps count of the rows it has labeled."""

    def __init__(self, model: Model, first: Table, columns: ColumnOptions, options: LabelingOptions) -> None:
        self.model, self.plan = model, plan_for(model, first, columns, options)
        self.tallies: list[Tally] = []
        self._name, self._notes = first.name, first.notes

    def label(self, batches: Iterable[Table]) -> Iterator[Table]:
        for batch in batches:
            labeled, tallies = predict_batch(self.model, self.plan, batch)
            self.tallies, self._notes = added(self.tallies, tallies), batch.notes
            yield labeled

    def summary(self) -> PredictionSummary:
        return {
            "command": "predict",
            "table": self._name,
            "rows": int(self.tallies[0].sources.sum()),
            "notes": [*self._notes, *self.plan.notes],
            "drift": describe_drift(self.model, self.tallies[0].drift),
            "labels": list(map(_counts, self.model.heads, self.plan.label_columns, self.tallies)),
        }


def stream(
    batches: Batches, model: Model, columns: ColumnOptions, options: LabelingOptions, output: Writer | Cluster
) -> PredictionSummary:
    """Label a table of any size, and write it as it goes."""
    first = next(rest := batches(batch_rows(model)))
    prediction = Prediction(model, first, columns, options)
    if isinstance(output, Cluster):
        prediction.tallies = output.label(model, prediction.plan, first)
    else:
        output.check(first)
        output.write_batches(prediction.label(chain([first], rest)))
    return prediction.summary()


def _counts(head: Head, column: str | None, tally: Tally) -> LabelCounts:
    rows = dict(zip(SOURCES, tally.sources.tolist(), strict=True))
    notes = []
    if rows["unfamiliar"]:
        notes.append(f"Left blank as unfamiliar, being unlike any row the model saw: {rows['unfamiliar']:,}.")
    if not head.tagging and (others := rows["given"] - int(tally.given.sum())):
        notes.append(f"Given labels of classes that the model lacks, kept as they are: {others:,}.")
    return {
        "column": column or head.column,
        "has_tags": head.tagging is not None,
        "given": rows["given"],
        "labeled": rows["method"],
        "withheld": rows["unfamiliar"] + rows["low-confidence"],
        "sources": {
            head.source if name == "method" else name: count for name, count in rows.items() if count
        },
        "classes": [
            {"name": name, "given": int(given), "labeled": int(labeled)}
            for name, given, labeled in zip(head.classes, tally.given, tally.labeled, strict=True)
        ],
        "confidence": _confidence(tally),
        "notes": notes,
    }


def _confidence(tally: Tally) -> Confidence | None:
    counts, values = tally.confidence, np.arange(CONFIDENCE_STEPS + 1) / CONFIDENCE_STEPS
    if not (total := counts.sum()):
        return None
    return {
        "mean": round(float(values @ counts / total), 4),
        "median": float(values[np.searchsorted(np.cumsum(counts), total / 2)]),
        "bands": confidence_bands(values, counts),
    }
