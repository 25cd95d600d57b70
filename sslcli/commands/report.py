"""`report`: a labeled table as one HTML page."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.blend.linked import FEATURE_RESTART, diffusion
from sslcli.budget.audits.statement import statement_of, was_certified
from sslcli.budget.pseudo_labeled import UNCERTIFIED
from sslcli.counting.shares import shares_of
from sslcli.dataset.added import AUDITED, PseudoLabels, read_output
from sslcli.dataset.cells import as_text
from sslcli.dataset.ignored import ignored_columns
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.list_cells import NO_TAG
from sslcli.dataset.stems import our_stems, stem_for
from sslcli.dataset.table import Table
from sslcli.embeddings.storage import EMBEDDING_COLUMN
from sslcli.errors import SslError, UsageError
from sslcli.features.encoder import encode
from sslcli.features.use import ColumnUse
from sslcli.labeling.pipeline import label_table
from sslcli.labeling.review import objection_to_labels
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.numerics.laplace.spectrum import smoothest_vectors
from sslcli.options import LabelingOptions
from sslcli.pictures.cells import Pictures
from sslcli.progress import step
from sslcli.registry import find_method
from sslcli.registry.choice import Choice
from sslcli.report.certificate import certificate_section
from sslcli.report.findings import Excerpt, Outcome
from sslcli.report.layout import lay_out
from sslcli.report.page import render
from sslcli.report.thumbnails import thumbnails
from sslcli.tags.output import read_tagged
from sslcli.wording import counted, listed, printable
from sslcli.workspace.description import CommandSummary, note_lines
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

SHOWN_COLUMNS = 8
SHOWN_CHARACTERS = 160
LINK_VECTORS = 12
# The order in which kinds of column are shown: pictures and text say most about a row at a glance.
_SHOWN_FIRST = {"picture": 0, "text": 1, "category": 2}


class Summary(CommandSummary):
    column: str
    mapped: int
    shown_columns: list[str]
    bytes: int
    certified: bool  # whether the page opens with a certificate


def run(workspace: Workspace) -> tuple[str, Summary]:
    """The page and its summary. A table with no pseudo-labels yet is labeled first, as by `ssl label`."""
    if len(workspace.label_columns) > 1:
        raise UsageError("A report shows one label column. Name it with --label.")
    table, notes = workspace.table, []
    column = next(iter(workspace.label_columns), "label")
    stem, stems = stem_for(column, 0, workspace.options), our_stems(table)
    if stem not in stems and (stems or not workspace.label_columns):
        fix = (
            "Name their column with --label or --prefix." if stems else "Name the label column with --label."
        )
        raise SslError(f"{table.name} has no pseudo-labels in a column {stem + '_pseudo'!r}. {fix}")
    if stem not in stems:
        table = label_table(
            workspace, Choice(find_method("label", None)), LabelingOptions(), only_fills=False
        ).table
        notes.append("The table had no pseudo-labels, so these are what `ssl label` gives.")
    if not table.data.num_rows:
        raise SslError(f"{table.name} has no rows to show.")
    guesses, pseudo = read_output(table, stem, workspace.options.case_sensitive)
    if objection := objection_to_labels(workspace, pseudo.source_names):
        notes.append(objection.note(column))
    statement = statement_of(table, column, stem, workspace.options.case_sensitive)
    # A certificate has the shares that its audit showed.
    tagged = read_tagged(table, stem, workspace.options.case_sensitive) if guesses.tags else None
    names = (tagged or guesses).names
    shares, cautions = ([], []) if statement else shares_of(workspace, (*names, *[NO_TAG] * bool(tagged)))
    notes += cautions
    outcome = Outcome(
        tuple(name[:SHOWN_CHARACTERS] for name in names),
        pseudo.codes,
        pseudo.confidence,
        pseudo.is_given,
        tuple(each and (each["share"], each["low"], each["high"]) for each in shares),
        is_checked=objection is None,
        is_audited=_from_source(pseudo, AUDITED),
    )
    if tagged:
        outcome, names = outcome.with_tags(tagged.marks, tagged.probabilities), (*names, NO_TAG)
    opening = []
    if statement:
        keys = [class_key(name, workspace.options.case_sensitive) for name in names]
        opening = [certificate_section(statement, outcome, keys, _from_source(pseudo, UNCERTIFIED))]
    elif was_certified(table, stem):
        notes.insert(
            0, "This table has changed since it went through `ssl certify`, so no guarantee is shown."
        )

    inputs, rows, plane = TableInputs(workspace), outcome.rows_to_map(workspace.seed), None
    try:
        uses = [use for use in workspace.uses if use.kind != "unused"] if inputs.has_features else []
    except SslError:
        if not was_certified(table, stem):
            raise
        uses = []  # a certificate needs no features
    with step("Drawing the map"):
        if (points := _points(workspace, inputs, uses, rows)) is None:
            notes.append("There is no map, since the table has no features. Pass its links with --graph.")
        else:
            plane = lay_out(points, workspace.seed)
    mapped, doubtful = (_excerpt(workspace, uses, pseudo, each) for each in (rows, outcome.least_certain()))
    page = render(f"{column} in {Path(table.name).name}", outcome, mapped, plane, doubtful, notes, opening)
    summary: Summary = {
        "command": "report",
        **workspace.describe(),
        "column": column,
        "mapped": 0 if plane is None else len(rows),
        "shown_columns": mapped.columns,
        "bytes": len(page.encode()),
        "certified": statement is not None,
        "notes": [*table.notes, *workspace.coding_notes(), *notes],
    }
    return page, summary


def describe(summary: Summary) -> Iterator[str]:
    yield (
        f"report: pictured {printable(summary['column'])!r} for {counted(summary['rows'], 'row')}, "
        f"{summary['mapped']:,} of them on the map, in {summary['bytes'] / 1000:,.0f} kB."
    )
    if summary["certified"]:
        yield "It opens with the table's certificate."
    if summary["shown_columns"]:
        yield f"The page holds cells of {listed(summary['shown_columns'], 8)}."
    yield from note_lines(summary["notes"])


def _from_source(pseudo: PseudoLabels, source: str) -> Mask:
    return np.array([name == source for name in pseudo.source_names], bool)[pseudo.source]


def _points(workspace: Workspace, inputs: TableInputs, uses: list[ColumnUse], rows: Ints) -> Floats | None:
    """What to place `rows` by: the table's features, and its links if it still carries them."""
    graph = inputs.stored if inputs.has_links else None
    if graph is not None and uses:
        return diffusion(graph.weights)(workspace.features.dense, FEATURE_RESTART)[rows]
    if graph is not None:
        return smoothest_vectors(Laplacian(graph.weights), LINK_VECTORS, workspace.seed)[rows]
    if not uses:
        return None
    if EMBEDDING_COLUMN in workspace.table.data.column_names:
        return workspace.features.dense[rows]
    # Encoding the sample alone keeps a large table quick.
    sample = replace(workspace.table, data=workspace.table.data.take(rows))
    return encode(sample, uses, workspace.seed, workspace.coders)[1].dense


def _excerpt(workspace: Workspace, uses: list[ColumnUse], pseudo: PseudoLabels, rows: Ints) -> Excerpt:
    """Only the id and features are shown: a column may have been ignored for being private."""
    table = workspace.table
    ranked = [use.name for use in sorted(uses, key=lambda use: _SHOWN_FIRST.get(use.kind, len(_SHOWN_FIRST)))]
    ignored = ignored_columns(table, workspace.options.ignore)
    columns = [name for name in (workspace.id_column, *ranked) if name and name not in ignored][
        :SHOWN_COLUMNS
    ]
    pictures = [name for name in columns if any(use.name == name and use.kind == "picture" for use in uses)]
    texts = [
        [
            cell if len(cell) <= SHOWN_CHARACTERS else cell[:SHOWN_CHARACTERS] + "…"
            for cell in _texts(table, name, rows, is_picture=name in pictures)
        ]
        for name in columns
    ]
    return Excerpt(
        rows,
        [table.place(row) for row in rows],
        [pseudo.source_names[source][:SHOWN_CHARACTERS] for source in pseudo.source[rows]],
        columns,
        [tuple(cells[at] for cells in texts) for at in range(len(rows))],
        thumbnails(Pictures.of(table, pictures[0]), rows) if pictures else None,
    )


def _texts(table: Table, column: str, rows: Ints, *, is_picture: bool) -> list[str]:
    if is_picture:
        return [each.name if each else "" for each in map(Pictures.of(table, column).__getitem__, rows)]
    return as_text(table.data[column].take(rows)).fill_null("").to_pylist()
