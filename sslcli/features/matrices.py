"""The matrices that methods see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Mask, Rows
from sslcli.features.bins import bin_counts, bin_edges

KEPT_COUNT_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Features:
    dense: Floats  # (rows, dims), float32, centered, with a mean squared row norm of about 1
    origin: Floats  # where a row of raw zeros lands in `dense`
    kinds: dict[str, float]  # each kind's share of the variance of `dense`
    make_counts: Callable[[], csr_array] = field(repr=False)
    make_sparse: Callable[[], csr_array | None] = field(default=lambda: None, repr=False)
    make_columnwise: Callable[[], Floats] | None = field(default=None, repr=False)
    columnwise_width: int = 0  # known without building that view; 0 where it is `dense`
    counts_per_row: float = 0.0  # likewise: the entries in a row of `counts`, apart from words
    unread: dict[str, Mask] = field(default_factory=dict)  # each picture column's rows that could not be read
    count_rows: Callable[[Rows], csr_array] | None = field(default=None, repr=False)  # without the other rows

    @classmethod
    def from_array(cls, x: ArrayLike) -> "Features":
        """Use `x` as it is, unscaled."""
        dense = np.ascontiguousarray(x, np.float32)
        origin = np.zeros(dense.shape[1], np.float32)
        return cls(dense, origin, {"number": 1.0}, lambda: bin_counts(dense.T, bin_edges(np.sort(dense.T))))

    def __len__(self) -> int:
        return len(self.dense)

    @cached_property
    def sparse(self) -> csr_array | None:
        """Unit-length TF-IDF beside the other columns' features; None without text."""
        return self.make_sparse()

    @cached_property
    def counts(self) -> csr_array:
        """Word counts, one-hot categories, and numbers in quantile bins."""
        return self.make_counts()

    def counts_of(self, rows: Rows) -> csr_array:
        """Rows of `counts`. A large table's are made when needed, since all would double its memory."""
        return self.count_rows(rows) if self.count_rows and len(self) > KEPT_COUNT_ROWS else self.counts[rows]

    @cached_property
    def columnwise(self) -> Floats:
        """One feature for each number and category level, unrotated."""
        return self.dense if self.make_columnwise is None else self.make_columnwise()

    def take(self, rows: Rows) -> "Features":
        return Features(
            np.ascontiguousarray(self.dense[rows]),
            self.origin,
            self.kinds,
            lambda: self.counts[rows],
            lambda: None if self.sparse is None else self.sparse[rows],
            None if self.make_columnwise is None else lambda: self.columnwise[rows],
            self.columnwise_width,
            self.counts_per_row,
            {name: each[rows] for name, each in self.unread.items()},
        )
