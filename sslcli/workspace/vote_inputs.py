"""The inputs of a table that has guesses and no feature."""

from functools import cached_property

import numpy as np

from sslcli.arrays import Ints
from sslcli.dataset.keys import random_order, row_keys
from sslcli.dataset.stems import our_columns
from sslcli.dataset.votes import Votes
from sslcli.features.matrices import Features
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.joined import Joined
from sslcli.workspace.workspace import Workspace

MOST_DIMENSIONS = 64
PROBED_ROWS = 1000
JITTER = 0.03  # beside a typical row's length of 1


class VoteInputs(Inputs):
    """Rows are alike if their guesses are. That serves `select`, and the checks on the labels."""

    def __init__(self, workspace: Workspace, votes: Votes) -> None:
        symbols, rng = len(votes.class_of), np.random.default_rng(workspace.seed)
        # A random projection keeps distances, and equal rows equal.
        axes = (
            np.eye(symbols, symbols + 1)
            if symbols < MOST_DIMENSIONS
            else rng.normal(size=(symbols, MOST_DIMENSIONS))
        )
        points = votes.cast @ axes.astype(np.float32)
        points -= points.mean(axis=0)
        points /= np.sqrt(points.var(axis=0).sum()) or 1
        # Equal guesses do not make two items copies, of which `select` would ask about only one.
        if _has_items(workspace, votes):
            points += JITTER / points.shape[1] ** 0.5 * rng.standard_normal(points.shape, np.float32)
        super().__init__(Features.from_array(points), seed=workspace.seed)
        self._own, self._names = workspace.own if isinstance(workspace, Joined) else workspace, votes.names

    @cached_property
    def random_order(self) -> Ints:
        return random_order(
            self._own.table, [self._own.id_column] if self._own.id_column else list(self._names)
        )


def _has_items(workspace: Workspace, votes: Votes) -> bool:
    """Whether other columns, such as an id, tell the rows apart. If not, equal rows share one answer."""
    table = workspace.table
    taken = {*votes.names, *our_columns(table), *(labels.column for labels in workspace.labels)}
    others = [name for name in table.data.column_names if name not in taken]
    keys = row_keys(table, None, others, np.arange(min(table.data.num_rows, PROBED_ROWS)))
    return len(set(keys)) > 0.9 * len(keys)
