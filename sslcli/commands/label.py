"""`ssl label`: fill in the labels with a blend of the methods that the given ones support.

With --sample, the blend is learned on a sample, and the whole table is streamed through a model of it.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from sslcli.guesses.hint import guess_hint
from sslcli.labeling.pipeline import Labeled, label_table
from sslcli.labeling.summary import LabelSummary, Summary
from sslcli.labeling.summary_text import describe
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from sslcli.labeling.prediction import Batches, Writer
    from sslcli.models.distributed import Cluster

__all__ = ["describe", "run", "run_on_sample"]


class SampleSummary(Summary):
    sample: int  # the rows that were learned from


def run(
    workspace: Workspace, choice: Choice, options: LabelingOptions, *, needs_model: bool = False
) -> Labeled:
    result = label_table(workspace, choice, options, needs_model=needs_model, find=workspace.options.find)
    if not (TableInputs(workspace).has_features and workspace.feature_columns):
        return result
    result.summary["notes"] += [
        note for labels in workspace.labels if not labels.tags for note in guess_hint(workspace, labels)
    ]
    return result


def run_on_sample(
    sample: Workspace,
    choice: Choice,
    options: LabelingOptions,
    batches: "Batches",
    columns: ColumnOptions,
    output: "Writer | Cluster",
) -> SampleSummary:
    """The summary has what the sample showed of the method, with the counts of the whole table."""
    from sslcli.labeling.prediction import stream

    learned = run(sample, choice, replace(options, probabilities=False), needs_model=True)
    assert learned.model is not None
    streamed = stream(batches, learned.model, columns, options, output)
    labels: list[LabelSummary] = []
    for own, whole in zip(learned.summary["labels"], streamed["labels"], strict=True):
        classes = [a | b for a, b in zip(own["classes"], whole["classes"], strict=True)]
        notes = [*(f"In the sample: {note}" for note in own["notes"]), *whole["notes"]]
        labels.append({**own, **whole, "classes": classes, "notes": notes})
    size, rows = learned.summary["rows"], streamed["rows"]
    notes = [*streamed["notes"], f"Learned from {size:,} of the {rows:,} rows."]
    return {**learned.summary, "rows": rows, "labels": labels, "notes": notes, "sample": size}
