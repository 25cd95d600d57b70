"""Recovering the stage that wrote a table's pseudo-labels, so that a later one can replay it in its folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.errors import SslError
from sslcli.given import Given
from sslcli.learners.task import EarlierStage, Guesses, Task
from sslcli.registry import METHODS, Method, find_method, method_of_source
from sslcli.registry.method import SEED
from sslcli.tables.added import read_pseudo_labels
from sslcli.tables.labels import Labels
from sslcli.workflows.workspace import Workspace

# A replay that agrees less than this with the table is not what wrote it.
FAITHFUL_AGREEMENT = 0.9
FAITHFUL_GAP = 0.1  # in a row's confidence
# These can name classes that no given label has.
_BORROWING = [method.source for method in METHODS if method.command in ("transfer", "zero-shot")]


def earlier_stage(workspace: Workspace, labels: Labels, stem: str, task: Task) -> EarlierStage | None:
    pseudo = read_pseudo_labels(workspace.table, labels, stem)
    if pseudo is None:
        return None
    sources = np.array(pseudo.source_names)[pseudo.source]
    lost = (labels.codes == UNLABELED) & (pseudo.codes == UNLABELED) & np.isin(sources, _BORROWING)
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
        return EarlierStage(guesses, None)
    method = methods.pop()
    settings = _settings_of(workspace, method)
    seed = settings.pop("seed", 0)

    def replay(given: Given) -> Guesses:
        return method.load()(replace(task.with_labels(given), seed=seed), **settings).guesses()

    try:
        method.check(settings)
        SEED.check(seed)
        again = replay(task.given)
    except SslError:
        return EarlierStage(guesses, None)
    same = (again.classes == guesses.classes) & (np.abs(again.confidence - guesses.confidence) < FAITHFUL_GAP)
    return EarlierStage(guesses, replay if same[inferred].mean() >= FAITHFUL_AGREEMENT else None)


def _settings_of(workspace: Workspace, method: Method) -> dict[str, Any]:
    stage = workspace.last_stage(method.command)
    if stage is None or find_method(stage.command, stage.method) != method:
        return {}
    return dict(stage.settings)
