"""`inspect`: how a table was read."""

from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.graphs.health import graph_health
from sslcli.tables.labels import Labels
from sslcli.workflows.graphing import carried_graph
from sslcli.workflows.workspace import Workspace


def inspect_table(workspace: Workspace) -> dict[str, Any]:
    uses = {use.name: {"name": use.name, "kind": use.kind, "reason": use.reason} for use in workspace.uses}
    roles = {**dict.fromkeys(workspace.label_columns, "label"), workspace.id_column: "id"}
    columns = [
        uses.get(name) or {"name": name, "kind": roles.get(name, "added"), "reason": ""}
        for name in workspace.table.data.column_names
    ]
    report = workspace.describe() | {
        "columns": columns,
        "labels": [_classes(each) for each in workspace.labels],
    }
    if graph := carried_graph(workspace):
        codes = workspace.labels[0].codes if workspace.labels else None
        report["graph"] = graph.details | graph_health(graph, codes)
    return {"command": "inspect", **report}


def _classes(labels: Labels) -> dict[str, Any]:
    counts = np.bincount(labels.codes[labels.codes != UNLABELED], minlength=len(labels.names))
    return {
        "column": labels.column,
        "given": int(counts.sum()),
        "unlabeled": int(len(labels.codes) - counts.sum()),
        "classes": [{"name": name, "given": int(n)} for name, n in zip(labels.names, counts, strict=True)],
        "notes": list(labels.notes),
    }
