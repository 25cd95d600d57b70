"""The labels that a method may see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints


@dataclass(frozen=True)
class Given:
    codes: Ints  # one per table row: a class from 0, or UNLABELED
    class_count: int
    known_shares: Floats | None = None  # the user's --class-shares

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.codes != UNLABELED)

    @cached_property
    def classes(self) -> Ints:
        """The class of each of `rows`."""
        return self.codes[self.rows]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.classes, minlength=self.class_count)

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the table: the user's, else estimated from the labels."""
        if self.known_shares is not None:
            return self.known_shares
        return (self.counts + 1) / (len(self.rows) + self.class_count)

    def one_hot(self) -> Floats:
        """A row for each of `rows`."""
        return one_hot(self.classes, self.class_count)

    def without(self, rows: Ints) -> "Given":
        codes = self.codes.copy()
        codes[rows] = UNLABELED
        return replace(self, codes=codes)

    def take(self, rows: Ints) -> "Given":
        return replace(self, codes=self.codes[rows])


def one_hot(classes: Ints, class_count: int) -> Floats:
    matrix = np.zeros((len(classes), class_count), np.float32)
    matrix[np.arange(len(classes)), classes] = 1
    return matrix
