"""`ssl cluster`: cluster the rows, then give each cluster the class of its given labels.

The method self-taught also clusters the rows of another table, and needs no given label.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import UsageError
from sslcli.features.encoder import encode
from sslcli.labeling.pipeline import kept_columns, label_table, with_clusters
from sslcli.labeling.summary import Summary
from sslcli.labeling.summary_text import describe
from sslcli.methods.cluster.co_clustering import co_cluster, counts_of
from sslcli.options import LabelingOptions
from sslcli.registry.choice import Choice
from sslcli.registry.labeling import SELF_TAUGHT
from sslcli.workspace.workspace import Workspace, require_shared_columns

__all__ = ["Options", "describe", "run"]

UNLABELED_CLUSTERS = 8  # the default of --clusters, where no classes suggest a number


@dataclass(frozen=True)
class Options:
    choice: Choice
    source: Table | None

    def __post_init__(self) -> None:
        method = self.choice.method
        if method == SELF_TAUGHT and self.source is None:
            raise UsageError(
                "self-taught learns from another table with the same columns. Name it with --source."
            )
        if method != SELF_TAUGHT and self.source is not None:
            raise UsageError(f"--source is not an option of {method.name}. Pass --method self-taught.")


class ClustersSummary(Summary):
    """Of a table with no given label, which gets its clusters alone."""

    clusters: list[int]  # their sizes


def run(workspace: Workspace, options: Options, labeling: LabelingOptions) -> Result[Summary]:
    if options.source is None:
        return label_table(workspace, options.choice, labeling)
    counts = _counts(workspace, options.source)
    if any(labels.names for labels in workspace.labels):
        return label_table(workspace, options.choice, labeling, counts=counts)
    return _clusters_only(workspace, counts, options.choice.settings, labeling)


def _clusters_only(
    workspace: Workspace,
    counts: tuple[csr_array, csr_array],
    settings: Mapping[str, Any],
    options: LabelingOptions,
) -> Result[ClustersSummary]:
    if "classifier" in settings or replace(options, keep_columns=False) != LabelingOptions():
        raise UsageError(
            f"{workspace.table.name} has no given label, so it gets clusters only. Drop the labeling options."
        )
    wanted = settings.get("clusters", UNLABELED_CLUSTERS)
    found = co_cluster(*counts, wanted, settings.get("source_weight", 1.0), workspace.seed)
    clusters = np.unique(found, return_inverse=True)[1]
    table = kept_columns(with_clusters(workspace.table, clusters, workspace.table), options)
    described, sizes = workspace.describe(), np.bincount(clusters).tolist()
    described["notes"].append(
        f"With no given label, only ssl_cluster was added: {len(sizes):,} clusters of {min(sizes):,} to "
        f"{max(sizes):,} rows. --clusters sets their number."
    )
    return Result(
        table,
        {"command": "cluster", "method": SELF_TAUGHT.name, **described, "labels": [], "clusters": sizes},
    )


def _counts(workspace: Workspace, source: Table) -> tuple[csr_array, csr_array]:
    """Of the table and of the source, in the words, levels and scales that the source has."""
    uses = tuple(use for use in workspace.uses if use.kind != "unused")
    require_shared_columns(source, workspace.table, uses)
    if workspace.embedded:
        return counts_of(workspace.features), counts_of(workspace.encoder.apply(source))
    pictures = {
        use.name: workspace.coders[use.name]
        for use in uses
        if use.kind == "picture" and use.name in workspace.coders
    }
    encoder, features = encode(source, uses, workspace.seed, pictures)
    return counts_of(encoder.apply(workspace.table)), counts_of(features)
