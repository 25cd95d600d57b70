"""Labeling a table together with the --with files, and keeping only its own rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED
from sslcli.dataset.columns import columns_named
from sslcli.dataset.stems import stem_columns
from sslcli.dataset.table import Table
from sslcli.labeling.pipeline import Labeled, checked_stems, kept_columns
from sslcli.labeling.summary import Summary
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.workspace.joined import Joined, WithFile, options_with
from sslcli.workspace.workspace import Workspace, settle


class JoinedSummary(Summary):
    with_files: list[WithFile]


def open_joined(
    table: Table, columns: ColumnOptions, seed: int, graph_file: Table | None, others: Sequence[Table]
) -> Joined:
    """`table` needs no label column: it then gets an empty one, for later labels to go in."""
    columns = options_with(table, columns, others)
    for name in settle(table, columns, graph_file).label or ("label",):
        if not columns_named(table, name):
            kinds = (other.data[found].type for other in others for found in columns_named(other, name))
            empty = pa.nulls(table.data.num_rows, next(kinds, pa.string()))
            table = replace(table, data=table.data.append_column(name, empty))
    return Joined(Workspace(table, columns, seed, graph_file=graph_file), others)


def own_rows(result: Labeled, joined: Joined, options: LabelingOptions) -> Labeled:
    """The table's own cells with the added columns, and a summary that counts its own rows."""
    own, labeled = joined.own.table, result.table
    data, size = kept_columns(own, options).data, own.data.num_rows
    for stem in checked_stems(joined.own):
        data = data.drop_columns(stem_columns(own, stem))
        for name in stem_columns(labeled, stem):
            data = data.append_column(labeled.data.field(name), labeled.data[name][:size])
    metadata = (data.schema.metadata or {}) | (labeled.data.schema.metadata or {})
    summary: JoinedSummary = {**result.summary, "rows": size, "with_files": joined.files}
    for column, labels in zip(summary["labels"], joined.labels, strict=True):
        codes = labels.codes[:size][labels.codes[:size] != UNLABELED]
        given = (
            labels.tags.members[codes].sum(axis=0)
            if labels.tags
            else np.bincount(codes, minlength=len(column["classes"]))
        )
        column["given"] = column["sources"]["given"] = len(codes)
        column["sources"] = {name: count for name, count in column["sources"].items() if count}
        for each, count in zip(column["classes"], given.tolist(), strict=True):
            each["given"] = count
    table = replace(own, data=data.replace_schema_metadata(metadata or None), recipe=labeled.recipe)
    return replace(result, table=table, summary=summary)
