"""`build-graph`: add a graph of similar rows to the table, or of the user's own links, or a blend."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sslcli.arrays import UNLABELED
from sslcli.dataset.fingerprint import fingerprint
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.graphs.edge_lists import read_links
from sslcli.graphs.graph import Graph
from sslcli.graphs.health import GraphSummary, graph_lines, graph_summary
from sslcli.graphs.links import with_links
from sslcli.graphs.storage import (
    LINKS_ALONE,
    PICTURES,
    GraphInfo,
    attach_graph,
    label_fingerprint,
    stored_graph,
)
from sslcli.pictures.decoding import content_digest
from sslcli.registry import Method, find_method
from sslcli.registry.graphs import USING_LABELS
from sslcli.wording import counted
from sslcli.workspace.description import CommandSummary, column_lines, note_lines
from sslcli.workspace.table_inputs import builder_codes, maker_for
from sslcli.workspace.workspace import Workspace, stage_of


@dataclass(frozen=True)
class Options:
    method: Method
    settings: Mapping[str, Any]
    edges: Table | None = None  # the user's own links
    blend: float | None = None

    def __post_init__(self) -> None:
        self.method.check(self.settings)
        if self.blend is None:
            return
        if self.edges is None:
            raise UsageError("--blend mixes the feature graph with your own links. Name those with --edges.")
        if not (self.blend == 0 or 0.001 <= self.blend <= 0.999):
            raise UsageError(f"--blend must be 0, or from 0.001 to 0.999, not {self.blend:g}.")
        if self.blend == 0 and self.is_builder_chosen:
            raise UsageError("--blend 0 builds no feature graph. Raise it, or drop the builder's options.")

    @property
    def is_builder_chosen(self) -> bool:
        return bool(self.settings) or self.method != find_method("build-graph", None)

    @property
    def feature_share(self) -> float:
        """The feature graph's share of the weight. The user's links have the rest."""
        if self.edges is None:
            return 1
        if self.blend is None:
            return 0.5 if self.is_builder_chosen else 0
        return self.blend


class Summary(CommandSummary):
    graph: GraphSummary


def run(workspace: Workspace, options: Options, previous: Table | None = None) -> Result[Summary]:
    """The graph in `previous` is reused if it was built in the same way from the same cells."""
    table, share = workspace.table, options.feature_share
    links = None if options.edges is None else read_links(options.edges, table, workspace.id_column)
    info = _wanted(workspace, options) if share else GraphInfo(LINKS_ALONE, {}, [], "", 0)
    stage = stage_of(options.method, options.settings, workspace.seed)
    if links:
        info = replace(info, link_fingerprint=links.fingerprint(), id_column=workspace.id_column)
        info = replace(info, settings=info.settings | {"blend": share})
        stage = replace(stage, settings=stage.settings | {"edges": True})
    info = replace(info, rows=table.data.num_rows, fingerprint=fingerprint(table.data, info.covered))

    graph = reused = _reusable(previous, info) if previous else None
    if graph is None:
        graph = _built(workspace, options) if share else None
        graph = with_links(links.matrix, graph, share) if links else graph
    assert graph is not None
    data = attach_graph(table.data, graph, replace(info, details=graph.details))
    described = graph_summary(
        graph, info, workspace.labels[0].codes if workspace.labels and not workspace.labels[0].tags else None
    )
    described["reused"] = bool(reused)
    described["notes"] += links.notes if links else ()
    return Result(
        workspace.after(stage, replace(table, data=data)),
        {"command": "build-graph", **workspace.describe(), "graph": described},
    )


def describe(summary: Summary) -> Iterator[str]:
    graph = summary["graph"]
    verb = "reused the" if graph["reused"] else "built the"
    yield f"build-graph: {verb} {graph['method']} graph of {counted(summary['rows'], 'row')}."
    yield from graph_lines(graph)
    yield from note_lines(graph["notes"])
    yield from column_lines(summary)
    yield from note_lines(summary["notes"])


def _wanted(workspace: Workspace, options: Options) -> GraphInfo:
    """What a feature graph is made from, short of the table's cells."""
    kinds = {use.name: use.kind for use in workspace.uses if use.kind != "unused"}
    made_with = {
        **options.settings,
        "seed": workspace.seed,
        "kinds": kinds,
        "decimal": workspace.table.decimal,
    }
    if workspace.embedded:
        made_with["embedding"] = hashlib.sha256(workspace.embedded.codes.data).hexdigest()
    if workspace.coders:
        made_with["codes"] = {column: coder.model for column, coder in workspace.coders.items()}
    if pictures := [name for name, kind in kinds.items() if kind == "picture" and name in workspace.coders]:
        made_with[PICTURES] = {name: content_digest(workspace.table, name) for name in pictures}
    method = options.method
    labels = label_fingerprint(builder_codes(workspace, method)) if method.name in USING_LABELS else None
    return GraphInfo(method.name, made_with, sorted(workspace.feature_columns), "", 0, {}, labels)


def _built(workspace: Workspace, options: Options) -> Graph:
    method = options.method
    codes = builder_codes(workspace, method)
    if method.name in USING_LABELS and (codes == UNLABELED).all():
        raise SslError(
            f"{method.name} builds the graph from labels, and {workspace.table.name} has none yet. "
            "Leave --method out for now."
        )
    return maker_for(workspace, method, options.settings, workspace.seed)(codes)


def _reusable(previous: Table, wanted: GraphInfo) -> Graph | None:
    # A damaged file is about to be replaced anyway.
    with suppress(SslError):
        if wanted.found_in(previous):
            return stored_graph(previous.data, previous.name)
    return None
