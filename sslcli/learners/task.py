"""What a labeling method gets, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.folds import Folds, make_folds
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.propagation.laplacian import Laplacian


@dataclass(frozen=True)
class Guesses:
    """A class (or UNLABELED) and a confidence for each row."""

    classes: Ints
    confidence: Floats


@dataclass(frozen=True)
class EarlierStage:
    """The pseudo-labels already in the table."""

    guesses: Guesses
    replay: Callable[[Given], Guesses] | None  # that stage run again on other labels, where it can be


@dataclass(frozen=True)
class Task:
    given: Given
    # Each is built on first use and then shared, since many methods need only one of the two.
    load_features: Callable[[], Features]
    load_laplacian: Callable[[], Laplacian]
    seed: int = 0
    load_earlier: Callable[[], EarlierStage | None] = lambda: None

    @property
    def features(self) -> Features:
        return self.load_features()

    @property
    def laplacian(self) -> Laplacian:
        return self.load_laplacian()

    @property
    def size(self) -> int:
        return len(self.given.codes)

    @cached_property
    def folds(self) -> Folds:
        return make_folds(self.given, self.seed)

    def with_labels(self, given: Given) -> "Task":
        """The same table under other labels, without the earlier stage, which has seen them all."""
        return replace(self, given=given, load_earlier=lambda: None)

    def sample(self, count: int) -> Ints:
        """Up to `count` rows at random, ascending. A larger sample holds every smaller one."""
        return np.sort(self._shuffled[:count])

    @cached_property
    def _shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(self.size)
