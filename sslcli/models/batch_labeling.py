"""Labeling one batch of rows with a model. Short of drift, each row's answer depends on that row alone."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats, chunks
from sslcli.dataset.added import require_answers_merged, with_pseudo_labels
from sslcli.dataset.cells import decoded, is_list, is_number, is_text
from sslcli.dataset.columns import columns_named, find_column, listing, match_columns
from sslcli.dataset.labels.labels import Labels, class_key
from sslcli.dataset.labels.markers import may_be_marker
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import label_texts, tag_spelling
from sslcli.dataset.recipe import Recipe
from sslcli.dataset.stems import check_stem, stem_for
from sslcli.dataset.table import Table
from sslcli.embeddings.storage import without_embedding
from sslcli.errors import SslError, UsageError
from sslcli.features.encoder import unread_by
from sslcli.finding.marking import decide_marks, with_one_probability
from sslcli.graphs.storage import without_graph
from sslcli.models.date_order import settle_order, with_dates_read
from sslcli.models.drift import LEAST_BELIEF, Drift, Screened, discounted, screen, settle_drift
from sslcli.models.drift_features import taken
from sslcli.models.model import Head, Model
from sslcli.models.tally import Tally
from sslcli.models.words import wordless
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.tags.output import decide_tags, with_tags
from sslcli.workspace.picture_coders import unread_note
from sslcli.workspace.workspace import override

_BATCH_CELLS = 2**21  # sets the rows in a batch, so that a wide table needs no more memory


@dataclass(frozen=True)
class Plan:
    """What is settled once for all batches."""

    label_columns: tuple[str | None, ...]  # for each head: the table's column of given labels, if it has one
    stems: tuple[str, ...]
    recipe: Recipe
    options: LabelingOptions
    day_first: dict[str, bool]
    notes: tuple[str, ...]
    drift: Drift


def plan_for(model: Model, table: Table, columns: ColumnOptions, options: LabelingOptions) -> Plan:
    """`table` is the first batch."""
    names = columns.label or tuple(head.column for head in model.heads)
    if len(names) != len(model.heads):
        filled = listing(head.column for head in model.heads)
        raise UsageError(f"The model fills {filled}. Give --label once for each, or not at all.")
    found = tuple(
        find_column(table, name, "--label") if columns.label or columns_named(table, name) else None
        for name in names
    )
    settled = override(override(_applicable(model.columns, table), table.recipe.columns), columns)
    prefix = columns.prefix or (() if columns.label else model.columns.prefix)
    names = tuple(column or name for column, name in zip(found, names, strict=True))
    stems = tuple(stem_for(name, at, ColumnOptions(names, prefix)) for at, name in enumerate(names))
    for stem in stems:
        check_stem(table, stem)
    recipe = table.recipe.without_certificates(stems)
    # With given labels, a later stage can learn from this table, and must leave out what the model did.
    if any(found):
        present = tuple(column for column in found if column)
        prefix = tuple(stem for stem, column in zip(stems, found, strict=True) if column and prefix)
        recipe = replace(recipe, columns=replace(settled, label=present, prefix=prefix))
    else:
        # What the model ignored must stay out of batches and pages.
        recipe = replace(recipe, columns=replace(recipe.columns, ignore=settled.ignore))
    if all(head.tagging for head in model.heads):
        # Without it, a later stage would take each set for a class.
        recipe = replace(recipe, columns=replace(recipe.columns, tags=settled.tags))
    elif settled.tags:
        raise UsageError(
            "The model gives one class a row, so it takes no --tags. Learn one with that option."
        )
    day_first, notes = settle_order(table, model.encoder.uses)
    notes += _guess_notes(model, table)
    head = replace(table, data=table.data[: batch_rows(model)], recipe=recipe)
    drift = settle_drift(model, with_dates_read(head, day_first))
    return Plan(found, stems, recipe, options, day_first, tuple(notes), drift)


def _guess_notes(model: Model, table: Table) -> Iterator[str]:
    for guessing in filter(None, (head.guessing for head in model.heads)):
        present = guessing.present(table)
        missing = listing((name for at, name in enumerate(guessing.columns) if at not in present), 4)
        if not (present or model.encoder.uses):
            raise SslError(f"The model goes by guesses alone, and {table.name} has none of {missing}.")
        if missing:
            rest = "count as having no opinion" if present else "go unused, and the features alone decide"
            yield f"{table.name} lacks {missing}. Those guesses {rest}."


def _applicable(options: ColumnOptions, table: Table) -> ColumnOptions:
    """The options, without the columns that this table lacks."""

    def matching(patterns: Iterable[str]) -> Iterator[str]:
        for pattern in patterns:
            try:
                match_columns(table, [pattern], "")
                yield pattern
            except SslError:
                yield from matching(pattern.split(",") if "," in pattern else [])

    lists: dict[str, Any] = {
        name: tuple(matching(getattr(options, name)))
        for name in ("features", "ignore", "text", "categorical", "numeric", "pictures", "guess")
    }
    return replace(options, id=options.id if columns_named(table, options.id or "") else None, **lists)


def batch_rows(model: Model) -> int:
    cells = sum(use.width or (32 if use.kind == "text" else 1) for use in model.encoder.uses)
    widest = max(cells, *(max(head.student.linear.shape) for head in model.heads))
    return max(1024, min(2**16, _BATCH_CELLS // widest))


def predict_batch(model: Model, plan: Plan, table: Table) -> tuple[Table, list[Tally]]:
    table = replace(table, recipe=plan.recipe)
    screened = _screened(model, plan.drift, with_dates_read(table, plan.day_first))
    points = screened.points
    is_void = wordless(model.encoder, table) if model.needs_words else np.zeros(len(points), bool)
    for name, is_unread in unread_by(model.encoder, table).items():
        if is_unread.any():
            is_void = is_void | is_unread
            logging.getLogger("sslcli").warning(unread_note(table, name, is_unread))
    tallies = []
    for head, column, stem, belief in zip(
        model.heads, plan.label_columns, plan.stems, screened.beliefs, strict=True
    ):
        if head.tagging:
            table, tally = _with_tags(table, head, column, stem, plan, screened, belief * ~is_void)
            tallies.append(tally)
            continue
        probabilities, unfamiliar = head.student.apply(points, belief)
        probabilities = discounted(probabilities, screened.familiar)
        probabilities[is_void] = 1 / len(head.classes)
        labels = _given_labels(head, table, column, plan.recipe.columns)
        require_answers_merged(table, labels, stem)
        unfamiliar |= is_void
        if head.guessing and head.guessing.present(table):
            # A guess still counts where the features are of no help.
            trust = np.where(unfamiliar, 0, belief * screened.familiar)
            guessed, has_guess = head.guessing.apply(table, labels, plan.recipe.columns, points, trust)
            unfamiliar &= ~has_guess
            probabilities[~unfamiliar] = guessed[~unfamiliar]
        blank = ("unfamiliar", unfamiliar)
        pseudo = decide_marks(probabilities, head.marking, labels.codes, head.source, blank, plan.options)
        table = with_pseudo_labels(table, labels, stem, pseudo)
        if head.marking and not plan.options.probabilities:
            table = with_one_probability(table, labels, stem, head.marking)
        tallies.append(Tally.of(pseudo, len(head.classes), screened.counts))
    return replace(table, data=without_embedding(without_graph(table.data))), tallies


def _with_tags(
    table: Table, head: Head, column: str | None, stem: str, plan: Plan, screened: Screened, belief: Floats
) -> tuple[Table, Tally]:
    assert head.tagging
    options = plan.recipe.columns
    notation = head.tagging.notation(pa.type_for_alias(head.class_type), options)
    labels = Labels(head.column, np.full(table.data.num_rows, UNLABELED), (), pa.nulls(0), notation=notation)
    if column is not None:
        labels = read_labels(table, column, options, tag_spelling(table, column) or notation.tags)
        # The column's type decides, and not its cells, so that every batch of a stream is written alike.
        kind = decoded(table.data[column][:0]).type
        if is_text(kind) or (is_list(kind) and not pa.types.is_null(kind.value_type)):
            notation = replace(
                notation,
                declared=labels.notation.declared,
                kind=kind,
                quote=notation.quote if is_text(kind) else None,
            )
        labels = replace(labels, notation=notation)
    require_answers_merged(table, labels, stem)
    familiar = np.maximum(screened.familiar, LEAST_BELIEF)
    probabilities, unfamiliar = head.student.apply(screened.points, belief * familiar)
    blank, tagger = ("unfamiliar", unfamiliar), head.tagging.tagger
    tagged = decide_tags(
        labels, head.classes, probabilities, tagger, head.source, blank, plan.options, familiar
    )
    return with_tags(table, labels, stem, tagged), Tally.of(
        tagged.pseudo, len(head.classes), screened.counts, tagged.marks
    )


def _screened(model: Model, drift: Drift, table: Table) -> Screened:
    """A table in memory is screened in the batches of a stream, so that both get the same answers."""
    if len(table.data) <= (size := batch_rows(model)) or model.reference is None:
        return screen(model, drift, table)
    parts = [screen(model, drift, taken(table, rows)) for rows in chunks(len(table.data), size)]
    return Screened(
        np.vstack([part.points for part in parts]),
        np.hstack([part.beliefs for part in parts]),
        np.hstack([part.familiar for part in parts]),
        reduce(add, (part.counts for part in parts)),
    )


def _given_labels(head: Head, table: Table, column: str | None, options: ColumnOptions) -> Labels:
    """The model's classes. Labels of other classes get further codes and `values`, but no `names`."""
    values = _as_type(head.classes, pa.type_for_alias(head.class_type))
    labels = Labels(head.column, np.full(table.data.num_rows, UNLABELED), head.classes, values)
    if column is None:
        return labels
    field = table.data.schema.field(column)
    texts, positions, notation = label_texts(table, column)
    labels = replace(labels, notation=notation)
    refuse_tags(labels, "The model")
    markers = {"", *(class_key(notation.name_of(each), options.case_sensitive) for each in options.unlabeled)}
    names, codes = list(head.classes), labels.codes_of(texts)
    for at, text in enumerate(texts):
        key = class_key(text, options.case_sensitive)
        if key in markers:
            codes[at] = UNLABELED
        elif codes[at] == UNLABELED and ("" in options.unlabeled or not may_be_marker(key)):
            codes[at] = len(names)
            names.append(text.strip())
    kind = decoded(table.data[column][:0]).type
    if (cells := notation.cells(names)) is not None:
        values = cells
    elif not pa.types.is_null(kind):
        values = _as_type(tuple(names), kind)
    return replace(labels, codes=np.array(codes)[positions], values=values, is_mixed=field.metadata == MIXED)


def class_type(kind: pa.DataType) -> pa.DataType:
    """The type in which classes are written, for a label column of this type."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    plain = is_text(kind) or pa.types.is_boolean(kind) or (is_number(kind) and not pa.types.is_decimal(kind))
    return kind if plain else pa.string()


def _as_type(names: tuple[str, ...], kind: pa.DataType) -> pa.Array:
    """Text, where the type cannot hold them: pandas makes floats of an empty column."""
    if is_text(kind := class_type(kind)):
        return pa.array(names, kind)
    with suppress(pa.ArrowException):
        return pa.array([class_key(name, True) for name in names]).cast(kind)
    return pa.array(names, pa.string())
