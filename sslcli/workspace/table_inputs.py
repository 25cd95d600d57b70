"""A table's features and graph. A builder that uses labels never sees one that is held out."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.dataset.columns import match_columns
from sslcli.dataset.keys import random_order
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.recipe import Stage
from sslcli.errors import SslError, UsageError
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.graphs.builders import knn
from sslcli.graphs.building import build_graph, graph_maker
from sslcli.graphs.graph import Graph, GraphMaker
from sslcli.graphs.links import with_links
from sslcli.graphs.storage import GRAPH_COLUMNS, GraphInfo, label_fingerprint, stored_graph
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.progress import step
from sslcli.registry import Method, find_method
from sslcli.registry.graphs import USING_LABELS
from sslcli.workspace.described_classes import class_points
from sslcli.workspace.inputs import MANY_ROWS, Inputs
from sslcli.workspace.joined import Joined
from sslcli.workspace.workspace import Workspace

# The blend solves a large table's graph on groups of rows, which a rough graph joins just as well. A single
# method needs the default, since it leaves blank the rows that no edge reaches.
ROUGH_K, ROUGH_RECALL = 6, 0.85
# Near copies use up so few neighbors on each other, and then the graph falls into fragments.
_FRAGMENT_ROWS, _MOST_IN_FRAGMENTS = 100, 0.001
_KEPT_GRAPHS = 6  # label-built graphs held in memory: one for each of five folds, and one for all labels


class TableInputs(Inputs):
    """Each part is built on first use.

    The graph is that of a named `builder`, else the stored one, else the recipe's, else the default one.
    `for_blend` says that no single method will read it.
    """

    def __init__(
        self,
        workspace: Workspace,
        builder: Method | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        for_blend: bool = False,
    ) -> None:
        self._workspace, self._builder, self._settings = workspace, builder, settings or {}
        self._holder = workspace.graph_file or workspace.table
        self._has_stored = workspace.graph_file is not None or any(
            column in workspace.table.data.column_names for column in GRAPH_COLUMNS
        )
        self.info = GraphInfo.read(self._holder.data, self._holder.name) if self._has_stored else None
        built = workspace.last_stage("build-graph")
        self._stage = built or Stage("build-graph", None, {"seed": workspace.seed})
        is_default = not (builder or built or self._has_stored)
        self._may_be_rough = for_blend and is_default and workspace.table.data.num_rows > MANY_ROWS
        self.graph_uses_labels = (
            builder.name if builder else (self.info or self._stage).method
        ) in USING_LABELS
        self._recent: dict[bytes, Laplacian] = {}

    @property
    def has_links(self) -> bool:
        """Whether the table's graph holds the user's own links, or did before a stage dropped it."""
        return self.info.link_fingerprint is not None if self.info else "edges" in self._stage.settings

    @cached_property
    def has_features(self) -> bool:
        """False for a table that brings links alone. Without links, no features is an error, raised later."""
        if not self.has_links:
            return True
        workspace = self._workspace
        # A misspelled column must not pass for a table with no features.
        for flag in ("features", "ignore", "text", "categorical", "numeric"):
            match_columns(workspace.table, getattr(workspace.options, flag), f"--{flag}")
        try:
            return bool(workspace.feature_columns)
        except UsageError:
            raise
        except SslError:
            return False

    @property
    def features(self) -> Features:
        return self._workspace.features

    @cached_property
    def random_order(self) -> Ints:
        """Of the table's own rows, as without --with: another table's sample says nothing of them."""
        workspace, uses = self._workspace, self._workspace.own_uses if self.has_features else ()
        if isinstance(workspace, Joined):
            workspace = workspace.own
            # A handful of rows may have no usable column by themselves.
            with suppress(SslError):
                uses = workspace.own_uses
        return random_order(
            workspace.table, [use.name for use in uses if use.kind not in ("unused", "vector")]
        )

    def class_points(self, names: tuple[str, ...]) -> Floats | None:
        # Codes that a table carries must serve without their model.
        return None if self._workspace.embedded else class_points(self._workspace, names)

    @property
    def links(self) -> csr_array | None:
        if self._builder or not self.has_links:
            return None
        if self.stored is None:
            raise self._links_dropped()
        return self.stored.links

    @cached_property
    def stored(self) -> Graph | None:
        """The graph of --graph, else the one in the table, refused if it does not fit the table."""
        if self._builder or not self._has_stored:
            return None
        if info := self.info:
            self._workspace.require_fit(info, self._holder)
            for labels in self._workspace.labels if info.label_fingerprint else ():
                if label_fingerprint(labels.codes) != info.label_fingerprint:
                    raise SslError(
                        f"The {info.method} graph in {self._holder.name} was built from other labels than "
                        f"those in {labels.column!r}. Run `ssl build-graph` again."
                    )
        return stored_graph(self._holder.data, self._holder.name)

    def _links_dropped(self) -> SslError:
        return SslError(
            f"The links given with --edges are no longer in {self._workspace.table.name}. "
            "Pass --keep-columns to the stage that dropped them, or name the graph with --graph."
        )

    @cached_property
    def _make(self) -> GraphMaker:
        workspace = self._workspace
        if self._builder:
            return maker_for(workspace, self._builder, self._settings, workspace.seed)
        if self.has_links and not self.info:
            raise self._links_dropped()
        made = self.info or self._stage
        method, settings = find_method("build-graph", made.method), dict(made.settings)
        if self.info:
            names = {"seed", *(option.name for option in method.options)}
            settings = {name: value for name, value in settings.items() if name in names}
        seed = settings.pop("seed", 0)
        method.check(settings)
        if not (isinstance(seed, int) and seed >= 0):
            raise SslError(
                f"The graph's seed in {workspace.table.name} is damaged. Run `ssl build-graph` again."
            )
        builder_codes(workspace, method)  # refuses several label columns
        return maker_for(workspace, method, settings, seed)

    def _rebuilt(self, codes: Ints) -> Graph:
        stored, graph = self.stored, self._make(codes)
        if stored is None or stored.links is None:
            return graph
        return with_links(stored.links, graph, stored.details["blend"])

    def _rough(self) -> Laplacian | None:
        """None if it does not hold together."""
        points, seed = self.features.dense, self._workspace.seed
        with step("Building the graph"):
            graph = build_graph(points, knn.build, {"k": ROUGH_K}, recall=ROUGH_RECALL, seed=seed)
        rough = Laplacian(graph.weights)
        sizes = np.bincount(rough.components)
        return rough if sizes[sizes < _FRAGMENT_ROWS].sum() <= _MOST_IN_FRAGMENTS * rough.size else None

    @cached_property
    def laplacian(self) -> Laplacian:
        if self._may_be_rough and (rough := self._rough()):
            return rough
        if self.stored and not self.graph_uses_labels:
            return Laplacian(self.stored.weights)
        return Laplacian(self._rebuilt(np.full(self._workspace.table.data.num_rows, UNLABELED)).weights)

    def laplacian_for(self, given: Given) -> Laplacian:
        if not self.graph_uses_labels:
            return self.laplacian
        key = given.rows.tobytes() + given.classes.tobytes()
        if (laplacian := self._recent.get(key)) is None:
            is_stored = self.stored and np.array_equal(given.codes, self._workspace.labels[0].codes)
            graph = self.stored if self.stored and is_stored else self._rebuilt(given.codes)
            laplacian = Laplacian(graph.weights)
            self._recent = dict([*self._recent.items(), (key, laplacian)][-_KEPT_GRAPHS:])
        return laplacian


def maker_for(workspace: Workspace, method: Method, settings: Mapping[str, Any], seed: int) -> GraphMaker:
    """From label codes to this builder's graph. What needs no labels is done once, here."""
    features = workspace.features
    space = {name: settings[name] for name in ("metric", "exact") if name in settings}
    own = {name: value for name, value in settings.items() if name not in space}
    with step("Building the graph"):
        return graph_maker(features.dense, method.load(), own, origin=features.origin, seed=seed, **space)


def builder_codes(workspace: Workspace, method: Method) -> Ints:
    """The labels that this builder gets."""
    if method.name not in USING_LABELS:
        return np.full(workspace.table.data.num_rows, UNLABELED)
    if len(workspace.labels) != 1:
        raise UsageError(f"{method.name} builds the graph from one label column. Name one with --label.")
    refuse_tags(workspace.labels[0], method.name)
    return workspace.labels[0].codes
