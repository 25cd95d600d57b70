"""What the names and descriptions of --classes say of each row. No label is used."""

from collections.abc import Sequence

from sslcli.embeddings.class_names import log_probabilities
from sslcli.workspace.described_classes import class_points
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import SoftEvidence
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace


def soft_evidence(
    workspace: Workspace, descriptions: Sequence[str], inputs: Inputs | None = None
) -> tuple[SoftEvidence, ...]:
    """`descriptions` has a text for each class, in the task's order. The task's `inputs` save a graph."""
    if (names := class_points(workspace, descriptions)) is None:
        return ()
    weights = (inputs or TableInputs(workspace)).laplacian.weights
    return (SoftEvidence("class names", log_probabilities(workspace.features.dense, names, weights)),)
