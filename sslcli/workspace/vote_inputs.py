"""The inputs of a table that has guesses and no feature."""

from functools import cached_property

import numpy as np

from sslcli.arrays import Ints
from sslcli.dataset.keys import random_order
from sslcli.dataset.votes import Votes
from sslcli.features.matrices import Features
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.joined import Joined
from sslcli.workspace.workspace import Workspace

MOST_DIMENSIONS = 64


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
        super().__init__(Features.from_array(points), seed=workspace.seed)
        self._own, self._names = workspace.own if isinstance(workspace, Joined) else workspace, votes.names

    @cached_property
    def random_order(self) -> Ints:
        return random_order(
            self._own.table, [self._own.id_column] if self._own.id_column else list(self._names)
        )
