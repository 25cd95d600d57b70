"""What the names and descriptions of --classes say of each row. No label is used."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sslcli.arrays import Floats
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.table import Table
from sslcli.features.encoder import Encoder
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import SoftEvidence
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from sslcli.embeddings.embedding import EmbeddedEncoder
    from sslcli.embeddings.sentence import SentenceCoder


def soft_evidence(
    workspace: Workspace, descriptions: Sequence[str], inputs: Inputs | None = None
) -> tuple[SoftEvidence, ...]:
    """`descriptions` has a text for each class, in the task's order. The task's `inputs` save a graph."""
    from sslcli.embeddings.class_names import are_meaningful

    if not (are_meaningful(descriptions) and sentence_coder(workspace)):
        return ()
    inputs = inputs or TableInputs(workspace)
    return (
        SoftEvidence("class names", name_scores(workspace.table, workspace.encoder, inputs, descriptions)),
    )


def sentence_coder(workspace: Workspace) -> "SentenceCoder | None":
    """The model whose codes are among the table's features, from --embed or from an earlier `embed`."""
    if not any(use.kind == "text" for use in workspace.own_uses):
        return None
    from sslcli.embeddings.sentence import SentenceCoder

    coders: list[object] = [*workspace.coders.values()]
    if workspace.embedded and (stage := workspace.last_stage("embed")) and stage.method == "sentence":
        coders.append(workspace.embedded.embedding.coder)
    return next((coder for coder in coders if isinstance(coder, SentenceCoder)), None)


def name_scores(
    table: Table, encoder: "Encoder | EmbeddedEncoder", inputs: Inputs, descriptions: Sequence[str]
) -> Floats:
    """Log probabilities, rows by classes. `encoder` made the features of `inputs` from the table."""
    from sslcli.embeddings.class_names import log_probabilities

    # Each class becomes a copy of one row, with other texts. Its other cells, being the same, cancel out.
    rows = np.zeros(len(descriptions), np.int64)
    data, texts = table.data.take(as_arrow(rows)), as_arrow([_as_words(each) for each in descriptions])
    for use in encoder.uses:
        if use.kind == "text":
            data = data.set_column(data.column_names.index(use.name), use.name, texts)
    names = encoder.apply(replace(table, data=data)).dense
    return log_probabilities(inputs.features.dense, names, inputs.laplacian.weights)


def _as_words(description: str) -> str:
    """card_lost and CardLost as two words."""
    return description if " " in description else re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", description)
