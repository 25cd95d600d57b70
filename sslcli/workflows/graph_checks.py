"""Whether a stored graph still fits a table."""

import hashlib

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.errors import SslError
from sslcli.graphs.fingerprint import fingerprint
from sslcli.graphs.storage import GraphInfo
from sslcli.tables.columns import match_columns
from sslcli.tables.table import Table
from sslcli.workflows.workspace import Workspace


def label_fingerprint(codes: Ints) -> str:
    """Of which rows are labeled and which share a class, however the classes are spelled."""
    rows = np.flatnonzero(codes != UNLABELED)
    _, first, inverse = np.unique(codes[rows], return_index=True, return_inverse=True)
    return hashlib.sha256(np.concatenate([rows, first[inverse]]).astype("<i8").tobytes()).hexdigest()


def check_labels(workspace: Workspace, info: GraphInfo, holder: str) -> None:
    if info.label_fingerprint is None:
        return
    for labels in workspace.labels:
        if label_fingerprint(labels.codes) != info.label_fingerprint:
            raise SslError(
                f"The {info.method} graph in {holder} was built from other labels than those in "
                f"{labels.column!r}. Run `ssl build-graph` again."
            )


def check_columns(workspace: Workspace, info: GraphInfo, holder: str) -> None:
    table, options = workspace.table, workspace.options
    present = [column for column in info.columns if column in table.data.column_names]
    wanted = match_columns(table, options.features, "--features") if options.features else present
    barred = {
        **{column: "left out by --features" for column in present if column not in wanted},
        **dict.fromkeys(match_columns(table, options.ignore, "--ignore"), "ignored"),
        **dict.fromkeys(filter(None, [workspace.id_column]), "the --id"),
        **dict.fromkeys(workspace.label_columns, "the label"),
    }
    for column in info.columns:
        if column in barred:
            raise SslError(
                f"The graph in {holder} was built from the column {column!r}, which is now {barred[column]}. "
                "Run `ssl build-graph` again with the same --label and column options."
            )


def check_cells(table: Table, info: GraphInfo, holder: str) -> None:
    if missing := [column for column in info.covered if column not in table.data.column_names]:
        fault = f"it has no column {missing[0]!r}"
    elif table.data.num_rows != info.rows:
        fault = f"it has {table.data.num_rows:,} rows, and the graph {info.rows:,}"
    elif fingerprint(table.data, info.covered) != info.fingerprint:
        fault = "its rows were edited or re-sorted"
    else:
        return
    raise SslError(
        f"The graph in {holder} no longer fits {table.name}: {fault}. Run `ssl build-graph` again."
    )
