"""`inspect`: how a table was read."""

from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.features.use import ColumnUse
from sslcli.tables.labels import Labels
from sslcli.workflows.graphing import carried_graph, carried_info, describe_graph, has_features
from sslcli.workflows.workspace import Workspace


def inspect_table(workspace: Workspace) -> dict[str, Any]:
    graph = carried_graph(workspace)
    if has_features(workspace):
        found = workspace.uses
    else:
        unused = [name for name in workspace.table.data.column_names if name not in workspace.reserved]
        found = tuple(ColumnUse(name, "unused", "no usable feature") for name in unused)
    uses = {use.name: {"name": use.name, "kind": use.kind, "reason": use.reason} for use in found}
    roles = {**dict.fromkeys(workspace.label_columns, "label"), workspace.id_column or "": "id"}
    columns = [
        uses.get(name) or {"name": name, "kind": roles.get(name, "added"), "reason": ""}
        for name in workspace.table.data.column_names
    ]
    report = workspace.describe() | {
        "columns": columns,
        "labels": [_classes(each) for each in workspace.labels],
    }
    if graph and (info := carried_info(workspace)):
        report["graph"] = describe_graph(workspace, graph, info)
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
