"""`ssl self-train`: train a classifier on its own confident labels, starting from an earlier stage's."""

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.confidence.task import EarlierStage, Guesses, SideInputs
from sslcli.dataset.added import read_pseudo_labels
from sslcli.dataset.labels.labels import Labels
from sslcli.errors import SslError
from sslcli.labeling.pipeline import Labeled, checked_stems, label_table
from sslcli.labeling.summary_text import describe
from sslcli.options import LabelingOptions
from sslcli.registry import METHODS, find_method, method_of_source
from sslcli.registry.choice import Choice
from sslcli.workspace.workspace import Workspace

__all__ = ["describe", "run"]

# These methods can give classes that no given label has.
_TRANSFER_SOURCES = [method.source for method in METHODS if method.command in ("transfer", "zero-shot")]


def run(workspace: Workspace, choice: Choice, options: LabelingOptions) -> Labeled:
    side = [
        SideInputs(labels.names, _earlier_stage(workspace, labels, stem))
        for stem, labels in zip(checked_stems(workspace), workspace.labels, strict=True)
    ]
    return label_table(workspace, choice, options, side)


def _earlier_stage(workspace: Workspace, labels: Labels, stem: str) -> EarlierStage | None:
    """The table's pseudo-labels, and the method that wrote them."""
    pseudo = read_pseudo_labels(workspace.table, labels, stem)
    if pseudo is None:
        return None
    sources = np.array(pseudo.source_names)[pseudo.source]
    lost = (labels.codes == UNLABELED) & (pseudo.codes == UNLABELED) & np.isin(sources, _TRANSFER_SOURCES)
    if lost.any():
        example = workspace.table.data[f"{stem}_pseudo"][int(lost.argmax())].as_py()
        raise SslError(
            f"{workspace.table.name}: {lost.sum():,} pseudo-labels are of classes with no given label, "
            f"such as {example!r}, and self-train would erase them. Label a few rows of each class first."
        )
    # A row that was given then and is blank now has lost its label on purpose.
    inferred = (labels.codes == UNLABELED) & (pseudo.codes != UNLABELED) & (sources != "given")
    if not inferred.any():
        return None
    guesses = Guesses(np.where(inferred, pseudo.codes, UNLABELED), pseudo.confidence)
    methods = {method for source in np.unique(sources[inferred]) if (method := method_of_source(source))}
    if len(methods) != 1:
        return EarlierStage(guesses)
    method = methods.pop()
    stage = workspace.last_stage(method.command)
    is_recorded = stage is not None and find_method(stage.command, stage.method) == method
    return EarlierStage(guesses, method, dict(stage.settings) if stage and is_recorded else {})
