"""What the names and descriptions of --classes say of each row."""

from collections.abc import Sequence

from sslcli.workspace.outside import SoftEvidence
from sslcli.workspace.workspace import Workspace


def soft_evidence(workspace: Workspace, descriptions: Sequence[str]) -> tuple[SoftEvidence, ...]:
    """`descriptions` has a text for each class, in the task's order. No label may be used."""
    return ()
