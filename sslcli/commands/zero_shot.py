"""`ssl zero-shot`: fill in labels, also of classes with no given label, from a file that describes each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats
from sslcli.confidence.accuracy import Estimate
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.result import Result
from sslcli.embeddings.languages import fetch, model_for
from sslcli.embeddings.model_files import split_revision
from sslcli.embeddings.sentence import SentenceCoder
from sslcli.errors import SslError, UsageError
from sslcli.features.encoder import encode
from sslcli.labeling import summary as labeling_summary
from sslcli.labeling.class_file import ClassFile, require_distinct, with_all_classes
from sslcli.labeling.pipeline import label_table
from sslcli.labeling.summary import Accuracy, ClassSummary, accuracy_of
from sslcli.labeling.summary_text import MOST_CLASSES, accuracy_text, headline
from sslcli.numerics.intervals import wilson_interval
from sslcli.options import LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.wording import aligned, listed
from sslcli.workspace.described_classes import likeness_of, sentence_coder
from sslcli.workspace.description import column_lines, note_lines
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Options:
    choice: Choice
    classes: ClassFile
    model: str | None = None  # reads the classes' descriptions, and is downloaded if need be


class ClassFileSummary(TypedDict):
    name: str
    attributes: list[str]
    descriptions: list[str]
    unseen: list[str]


class Summary(labeling_summary.Summary):
    class_file: ClassFileSummary


def run(workspace: Workspace, options: Options, labeling: LabelingOptions) -> Result[Summary]:
    file, model, unseen_only = options.classes, options.model, options.choice.settings.get("unseen_only")
    classes = file.table
    if len(file.names) < 2:
        raise SslError("--classes must name two classes or more.")
    if len(workspace.labels) > 1:
        raise UsageError("--classes describes one label column. Name one with --label.")
    refuse_tags(workspace.labels[0])
    seen = len(workspace.labels[0].names)
    labels, order = with_all_classes(workspace.labels[0], file, workspace.options.case_sensitive)
    unseen = labels.names[seen:]
    if unseen_only and not unseen:
        raise SslError(
            f"--unseen-only: every class in {classes.name} has a given label. Add the new classes."
        )
    reads_words = file.attributes is None or model is not None
    has_text = any(use.kind == "text" for use in workspace.own_uses)
    if seen < 2 and not (reads_words and has_text):
        raise SslError(
            f"{workspace.table.name}, column {labels.column!r}: label a few rows of two classes first. "
            "Only a table of text, with classes described in words, needs no labels."
        )
    vectors, likeness = _read_words(workspace, file, model) if reads_words else (file.attributes, None)
    assert vectors is not None
    require_distinct(file, vectors)

    workspace.labels = [labels]
    likeness = None if likeness is None else likeness[:, order]
    result = label_table(workspace, options.choice, labeling, vectors=vectors[order], likeness=likeness)
    column = result.summary["labels"][0]
    rehearsals = column["details"]["rehearsals"]
    for each in column["classes"] if unseen_only or seen < 2 else ():
        each.update({"held_out": 0, "recall": None})
    column["seen_accuracy"] = _seen_accuracy(column["classes"])
    if unseen:
        # Held-out rows of seen classes say nothing about the others, and nor do the usual notes on them.
        column.update({"accuracy": None, "notes": list(labels.notes)})
    if unseen and rehearsals is None and UNLABELED in labels.codes:
        column["notes"].append(
            "Fewer than four classes have labels, so the confidence is untested. Try `ssl audit`."
        )
    if file.described_by and not reads_words:
        column["notes"].append(f"Left out the words in {listing(file.described_by)}; --model reads them too.")
    described: ClassFileSummary = {
        "name": classes.name,
        "attributes": file.used,
        "descriptions": (file.described_by or classes.data.column_names[:1]) if reads_words else [],
        "unseen": list(unseen),
    }
    result.summary["notes"] += file.table.notes
    return Result(result.table, {**result.summary, "class_file": described})


def describe(summary: Summary) -> Iterator[str]:
    column, file = summary["labels"][0], summary["class_file"]
    unseen = f"{len(file['unseen']):,} of {len(column['classes']):,}"
    yield f"{headline('zero-shot', column)} Classes with no given label: {unseen}."
    shown = sorted(column["classes"], key=lambda each: (each["given"] > 0, -each["labeled"], each["name"]))
    rows = [
        (each["name"], each["given"], each["labeled"])
        for each in shown
        if each["labeled"] or not each["given"]
    ]
    yield from aligned([("class", "given", "labeled"), *rows[:MOST_CLASSES]])
    if len(rows) > MOST_CLASSES:
        yield f"  and {len(rows) - MOST_CLASSES:,} more; --summary FILE lists them all"
    if column["confidence"]:
        yield f"Confidence: mean {column['confidence']['mean']:.2f}."
    if tried := column["details"]["rehearsals"]:
        yield (
            f"Holding out {tried['classes']} labeled classes at a time, {tried['accuracy']:.0%} of their "
            f"rows were told apart ({tried['worst']:.0%} to {tried['best']:.0%} in {tried['count']} tries; "
            f"chance is {1 / tried['classes']:.0%})."
        )
    if column["seen_accuracy"]:
        yield f"Accuracy among the labeled classes alone: {accuracy_text(column['seen_accuracy'])}."
    yield from note_lines(column["notes"])
    yield f"Classes described by: {listed([*file['attributes'], *file['descriptions']])}."
    yield from column_lines(summary)
    yield from note_lines(summary["notes"])


def _seen_accuracy(classes: list[ClassSummary]) -> Accuracy | None:
    if not (tested := sum(each["held_out"] for each in classes)):
        return None
    right = sum(round(each["held_out"] * (each["recall"] or 0)) for each in classes)
    return accuracy_of(Estimate(right / tested, *wilson_interval(right, tested), tested, "labels by class"))


def _read_words(workspace: Workspace, file: ClassFile, model: str | None) -> tuple[Floats, Floats | None]:
    """The classes' vectors and, for a table of text, the log probabilities that their descriptions give."""
    table, seed, descriptions = workspace.table, workspace.seed, pa.array(file.descriptions)
    model = model and fetch(model)
    workspace.typed_embed = model or workspace.typed_embed
    coder, texts = sentence_coder(workspace), [use for use in workspace.own_uses if use.kind == "text"]
    likeness = None
    if coder and (model is None or split_revision(model)[0] == coder.details["model"]):
        likeness = likeness_of(file.descriptions, table, workspace.encoder, TableInputs(workspace))[0]
    else:
        coder = SentenceCoder.of(model_for(descriptions, model))
        if texts:
            encoder, features = encode(table, texts, seed, {use.name: coder for use in texts})
            likeness = likeness_of(file.descriptions, table, encoder, Inputs(features, seed=seed))[0]
    words = coder.apply(descriptions)
    return words if file.attributes is None else np.hstack([file.attributes, words]), likeness
