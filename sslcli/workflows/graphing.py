"""`build-graph`, and how the other commands get hold of a graph that fits their table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sslcli.errors import SslError
from sslcli.graphs.building import build_graph as build_from_points
from sslcli.graphs.fingerprint import fingerprint
from sslcli.graphs.graph import Graph
from sslcli.graphs.health import graph_health
from sslcli.graphs.storage import GRAPH_COLUMNS, GraphInfo, attach_graph, stored_graph, stored_info
from sslcli.progress import step
from sslcli.registry import Method, find_method
from sslcli.tables.columns import match_columns
from sslcli.tables.recipe import Stage
from sslcli.tables.table import Table
from sslcli.workflows.result import Result
from sslcli.workflows.workspace import Workspace, stage_of


def build_graph(
    workspace: Workspace, method: Method, settings: Mapping[str, Any], previous: Table | None = None
) -> Result:
    """Add a graph to the table. The edges of `previous` are reused if it was built from the same."""
    method.check(settings)
    table, columns = workspace.table, workspace.feature_columns
    kinds = {use.name: use.kind for use in workspace.uses if use.kind != "unused"}
    made_with = {**settings, "seed": workspace.seed, "kinds": kinds, "decimal": table.decimal}
    rows = table.data.num_rows
    info = GraphInfo(method.name, made_with, tuple(sorted(columns)), fingerprint(table.data, columns), rows)
    reused = _reusable(previous, info) if previous else None
    graph = reused or _build(workspace, method, settings, workspace.seed)

    data = attach_graph(table.data, graph, replace(info, details=graph.details))
    codes = workspace.labels[0].codes if workspace.labels else None
    described = {"method": method.name, **graph.details, **graph_health(graph, codes), "reused": bool(reused)}
    return Result(
        workspace.after(stage_of(method, settings, workspace.seed), replace(table, data=data)),
        {"command": "build-graph", **workspace.describe(), "graph": described},
    )


def carried_graph(workspace: Workspace) -> Graph | None:
    """The graph of --graph, else the one in the table, refused if it does not fit the table."""
    holder = workspace.graph_file or workspace.table
    info = stored_info(holder.data, holder.name)
    has_columns = any(column in holder.data.column_names for column in GRAPH_COLUMNS)
    if workspace.graph_file is None and not has_columns:
        return None
    if info is not None:
        _check_columns(workspace, info, holder.name)
        for table in {id(table): table for table in (workspace.table, holder)}.values():
            _check_cells(table, info, holder.name)
    return stored_graph(holder.data, holder.name)


def graph_for(workspace: Workspace) -> Graph:
    """The carried graph, else the one that the recipe names, else the default one."""
    if graph := carried_graph(workspace):
        return graph
    stage = workspace.last_stage("build-graph") or Stage("build-graph", None, {"seed": workspace.seed})
    settings = dict(stage.settings)
    seed = settings.pop("seed", 0)
    method = find_method("build-graph", stage.method)
    method.check(settings)
    return _build(workspace, method, settings, seed)


def _build(workspace: Workspace, method: Method, settings: Mapping[str, Any], seed: int) -> Graph:
    features = workspace.features
    space = {name: settings[name] for name in ("metric", "exact") if name in settings}
    own = {name: value for name, value in settings.items() if name not in space}
    with step("Building the graph"):
        return build_from_points(
            features.dense, method.load(), own, origin=features.origin, seed=seed, **space
        )


def _reusable(previous: Table, wanted: GraphInfo) -> Graph | None:
    # A damaged file is about to be replaced anyway.
    with suppress(SslError):
        info = stored_info(previous.data)
        if info and replace(info, details={}) == wanted:
            _check_cells(previous, info, previous.name)
            return stored_graph(previous.data, previous.name)
    return None


def _check_columns(workspace: Workspace, info: GraphInfo, holder: str) -> None:
    table, options = workspace.table, workspace.options
    present = [column for column in info.columns if column in table.data.column_names]
    wanted = match_columns(table, options.features, "--features") if options.features else present
    barred = {
        **{column: "left out by --features" for column in present if column not in wanted},
        **dict.fromkeys(match_columns(table, options.ignore, "--ignore"), "ignored"),
        **dict.fromkeys([workspace.id_column], "the --id"),
        **dict.fromkeys(workspace.label_columns, "the label"),
    }
    for column in info.columns:
        if column in barred:
            raise SslError(
                f"The graph in {holder} was built from the column {column!r}, which is now {barred[column]}. "
                "Run `ssl build-graph` again with the same --label and column options."
            )


def _check_cells(table: Table, info: GraphInfo, holder: str) -> None:
    if missing := [column for column in info.columns if column not in table.data.column_names]:
        fault = f"it has no column {missing[0]!r}"
    elif table.data.num_rows != info.rows:
        fault = f"it has {table.data.num_rows:,} rows, and the graph {info.rows:,}"
    elif fingerprint(table.data, list(info.columns)) != info.fingerprint:
        fault = "its rows were edited or re-sorted"
    else:
        return
    raise SslError(
        f"The graph in {holder} no longer fits {table.name}: {fault}. Run `ssl build-graph` again."
    )
