"""What a labeling method gets, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.confidence.folds import Folds, make_folds
from sslcli.features.matrices import Features
from sslcli.given import FEW_UNLABELED, Given
from sslcli.propagation.laplacian import Laplacian

TYPICAL_ROWS = 1200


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
    load_links: Callable[[], csr_array | None] = lambda: None
    rebuild_laplacian: Callable[[Given], Laplacian] | None = None  # only where the builder uses labels
    has_features: Callable[[], bool] = lambda: True  # a table may bring links alone

    @property
    def features(self) -> Features:
        return self.load_features()

    @property
    def laplacian(self) -> Laplacian:
        """A graph that has seen no label, and so is safe to test on."""
        return self.load_laplacian()

    def laplacian_for(self, given: Given) -> Laplacian:
        """The graph as its builder makes it from these labels. For most builders that is `laplacian`."""
        return self.rebuild_laplacian(given) if self.rebuild_laplacian else self.laplacian

    @property
    def links(self) -> csr_array | None:
        """The user's own links, without any feature edges."""
        return self.load_links()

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
    def typical_rows(self) -> Ints:
        """Some unlabeled rows at random, ascending; labeled ones too where the unlabeled are few."""
        is_open = self.given.codes[self._shuffled] == UNLABELED
        few = self.given.unlabeled_count < np.clip(len(self.given.rows) // 4, FEW_UNLABELED, TYPICAL_ROWS)
        return np.sort((self._shuffled if few else self._shuffled[is_open])[:TYPICAL_ROWS])

    @cached_property
    def _shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(self.size)
