"""What the names and descriptions of --classes say of each row. No row's label is used."""

from collections.abc import Sequence

from sslcli.workspace.described_classes import can_read, likeness_of
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import SoftEvidence
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

UNRELATED = (
    "The names of --classes are no more like the texts than unrelated words are, so {}. "
    "Describe each class in the words of its rows, or label more rows."
)


def soft_evidence(
    workspace: Workspace, descriptions: Sequence[str], inputs: Inputs | None = None
) -> tuple[SoftEvidence, ...]:
    """`descriptions` has a text for each class, in the task's order. The task's `inputs` save a graph."""
    if not can_read(workspace, descriptions):
        return ()
    inputs = inputs or TableInputs(workspace)
    scores, credible = likeness_of(descriptions, workspace.table, workspace.encoder, inputs)
    # Where there is anything else to go by, they would only drown it.
    has_other = workspace.options.guess or any(len(labels.names) > 1 for labels in workspace.labels)
    if not credible and (coding := workspace.coding):
        note = UNRELATED.format("they were not used" if has_other else "they tell little")
        coding.notes += [note] * (note not in coding.notes)
    return () if has_other and not credible else (SoftEvidence("class names", scores),)
