"""What every labeling command does around its method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sslcli.arrays import Ints
from sslcli.confidence.claims import run_method
from sslcli.confidence.table_tasks import classes_of, labels_and_tasks, tasks_for
from sslcli.confidence.task import SideInputs, Task
from sslcli.dataset.added import require_answers_merged, with_pseudo_labels
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import distinct_cells
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.requirements import nothing_to_fill, require_gaps
from sslcli.dataset.labels.sought import require_sought, with_other
from sslcli.dataset.result import Result
from sslcli.dataset.stems import check_stem, our_stems, stem_for
from sslcli.dataset.table import Table
from sslcli.embeddings.storage import without_embedding
from sslcli.errors import SslError, UsageError
from sslcli.finding.marking import decide_marks, with_one_probability
from sslcli.graphs.storage import without_graph
from sslcli.labeling.summary import LabelSummary, Summary, summarize, with_rounds_and_fallback
from sslcli.labeling.withholding import withheld
from sslcli.options import LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.tags.task import TagTask, tasks_with_tags
from sslcli.workspace.workspace import Workspace, stage_of

if TYPE_CHECKING:
    from sslcli.models.model import Model

CLUSTER_COLUMN = "ssl_cluster"


@dataclass(frozen=True)
class Labeled(Result[Summary]):
    model: "Model | None"  # made only if it is saved or asked for


def label_table(
    workspace: Workspace,
    choice: Choice,
    options: LabelingOptions,
    side: Sequence[SideInputs] = (),
    *,
    needs_model: bool = False,
    only_fills: bool = True,
    find: str | None = None,
    **inputs: Any,
) -> Labeled:
    """Run the method on each label column, and add its pseudo-labels to the table.

    `side` has an entry for each label column, or none. `inputs` are further arguments of the method, such as
    the classes' vectors; no recipe holds them. With `only_fills`, a fully labeled table is of no use.
    `find` names the class whose rows are to be marked.
    """
    method, stems = choice.method, checked_stems(workspace)
    if find is not None:
        _prepare_to_find(workspace, find)
    if any(labels.tags for labels in workspace.labels):
        columns = tasks_with_tags(workspace, options.class_shares)
    elif method.command == "label":
        columns = labels_and_tasks(workspace, options.class_shares)
    else:
        columns = list(zip(workspace.labels, tasks_for(workspace, options.class_shares), strict=True))
    if only_fills := only_fills and options.save_model is None:
        for labels in workspace.labels:
            require_gaps(labels, workspace.table)
    maker = None
    if options.save_model is not None or needs_model:
        from sslcli.labeling.model_maker import ModelMaker

        maker = ModelMaker(workspace, columns[0][1], options.save_model)

    def fill_classes(table: Table, labels: Labels, stem: str, task: Task) -> tuple[Table, LabelSummary]:
        learn = partial(method.load(), **choice.settings, **inputs)
        if find is None:
            claims, marking = run_method(learn, task), None
        else:
            from sslcli.labeling.sought_class import find_class

            claims, marking = find_class(learn, task, require_sought(labels, find))
        if maker:
            claims = replace(
                claims, inference=maker.learn(labels, task, claims.inference, method.source, marking)
            )
        inference = claims.inference
        blank = withheld(inference, workspace.unread, 1 / task.given.class_count)
        pseudo = decide_marks(inference.probabilities, marking, labels.codes, method.source, blank, options)
        pseudo = with_rounds_and_fallback(pseudo, inference)
        table = with_pseudo_labels(table, labels, stem, pseudo)
        if marking and not options.probabilities:
            table = with_one_probability(table, labels, stem, marking)
        if inference.clusters is not None:
            table = with_clusters(table, inference.clusters, workspace.table)
        return table, summarize(labels, claims, pseudo)

    table, summaries = workspace.table, []
    side = side or [task.side for _, task in columns]
    for (labels, task), stem, side_inputs in zip(columns, stems, side, strict=True):
        task = replace(task, side=side_inputs)
        if isinstance(task, TagTask):
            from sslcli.labeling.tag_column import fill_tags

            table, summary = fill_tags(table, labels, stem, task, choice, options, maker, workspace.unread)
        else:
            table, summary = fill_classes(table, labels, stem, task)
        summaries.append(summary)
        if only_fills and (notes := nothing_to_fill(labels, workspace.table)):
            summary.update({"accuracy": None, "notes": [*notes, *labels.notes]})
            if "tags" in summary:
                summary["tags"] = None
    model = maker.finish() if maker else None
    table = workspace.after(stage_of(method, choice.settings, workspace.seed), kept_columns(table, options))
    return Labeled(
        replace(table, recipe=table.recipe.without_certificates(stems)),
        {"command": method.command, "method": method.name, **workspace.describe(), "labels": summaries},
        model,
    )


def _prepare_to_find(workspace: Workspace, name: str) -> None:
    """If the class is the only one, the workspace's labels gain a class for the rest."""
    if len(workspace.labels) > 1:
        raise UsageError("--find names a class of one label column. Fill the columns in separate runs.")
    if not (classes := classes_of(workspace)) or len(classes.labels.names) < 2:
        require_sought(classes.labels if classes else workspace.labels[0], name)
        workspace.labels = [with_other(classes.labels if classes else workspace.labels[0])]


def checked_stems(workspace: Workspace) -> list[str]:
    """The stem of each label column's added columns, none of which may replace the user's work."""
    stems = [stem_for(name, place, workspace.options) for place, name in enumerate(workspace.label_columns)]
    for stem in stems:
        check_stem(workspace.table, stem)
    for stem, labels in zip(stems, workspace.labels, strict=True):
        require_answers_merged(workspace.table, labels, stem)
    return stems


def kept_columns(table: Table, options: LabelingOptions) -> Table:
    """Without the graph and the embedding, unless --keep-columns asks for them."""
    return (
        table if options.keep_columns else replace(table, data=without_embedding(without_graph(table.data)))
    )


def with_clusters(table: Table, numbers: Ints, original: Table) -> Table:
    """`original` is the input. A column of that name in it is replaced only if an earlier run wrote it."""
    if CLUSTER_COLUMN in original.data.column_names:
        cells, positions = distinct_cells(original.data[CLUSTER_COLUMN])
        is_numbered = all(cell.strip().isdecimal() for cell in cells)
        if not (
            is_numbered
            and (our_stems(original) or np.array_equal(np.array(cells, float)[positions], numbers))
        ):
            raise SslError(
                f"{original.name} already has a column {CLUSTER_COLUMN!r}, which the clusters would replace. "
                "Rename or remove it."
            )
    data = table.data.drop_columns([name for name in table.data.column_names if name == CLUSTER_COLUMN])
    clusters = as_arrow(numbers.astype(np.int64), mask=numbers < 0)
    return replace(table, data=data.append_column(CLUSTER_COLUMN, clusters))
