"""The classes' names or descriptions as points among the rows, where a sentence model reads the table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sslcli.arrays import Floats
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.table import Table
from sslcli.embeddings.class_names import DECOYS, are_meaningful, credibility, log_probabilities
from sslcli.features.encoder import Encoder
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from sslcli.embeddings.embedding import EmbeddedEncoder
    from sslcli.embeddings.sentence import SentenceCoder


def class_points(workspace: Workspace, descriptions: Sequence[str]) -> Floats | None:
    """None without sentence codes, or if the descriptions mean nothing."""
    if not can_read(workspace, descriptions):
        return None
    return points_of(descriptions, workspace.table, workspace.encoder)


def can_read(workspace: Workspace, descriptions: Sequence[str]) -> bool:
    return are_meaningful(descriptions) and sentence_coder(workspace) is not None


def likeness_of(
    descriptions: Sequence[str], table: Table, encoder: "Encoder | EmbeddedEncoder", inputs: Inputs
) -> tuple[Floats, float]:
    """Each row's log probabilities from the descriptions alone, and how credible those are, from 0 to 1."""
    points, names = inputs.features.dense, points_of(descriptions, table, encoder)
    credible = credibility(points, names, points_of(DECOYS, table, encoder))
    return log_probabilities(points, names, inputs.laplacian.weights, credible), credible


def sentence_coder(workspace: Workspace) -> "SentenceCoder | None":
    """The model whose codes are among the table's features, from --embed or from an earlier `embed`."""
    coders: list[object] = [*workspace.coders.values()]
    if workspace.embedded and (stage := workspace.last_stage("embed")) and stage.method == "sentence":
        coders.append(workspace.embedded.embedding.coder)
    if not coders:
        return None
    from sslcli.embeddings.sentence import SentenceCoder

    return next((coder for coder in coders if isinstance(coder, SentenceCoder)), None)


def points_of(descriptions: Sequence[str], table: Table, encoder: "Encoder | EmbeddedEncoder") -> Floats:
    """Each class becomes a copy of one row, with other texts. Its other cells, being the same, cancel out."""
    data = table.data.take(as_arrow(np.zeros(len(descriptions), np.int64)))
    texts = as_arrow([_as_words(each) for each in descriptions])
    for use in encoder.uses:
        if use.kind == "text":
            data = data.set_column(data.column_names.index(use.name), use.name, texts)
    points = encoder.apply(replace(table, data=data)).dense
    # So does what all names have in common, which is that they are names. Equal ones must leave no rounding.
    points = points - points[0]
    return points - points.mean(axis=0)


def _as_words(description: str) -> str:
    """card_lost and CardLost as two words."""
    return description if " " in description else re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", description)
