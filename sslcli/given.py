"""The labels that a method may see."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma
from typing import Self

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints

# Fewer unlabeled rows than this need not hold every class, so no class's mass may be measured on them.
FEW_UNLABELED = 10
# The same for given labels. Classes below their even part of this keep all of theirs.
MOST_GIVEN_ROWS = 20_000


@dataclass(frozen=True)
class Given:
    codes: Ints  # one per table row: a class from 0, or UNLABELED
    class_count: int
    known_shares: Floats | None = None  # the user's --class-shares

    @classmethod
    def of_present_classes(cls, codes: Ints) -> tuple["Given", Ints]:
        """The labels with their classes numbered anew from 0, and the code that each class had."""
        present = np.unique(codes[codes != UNLABELED])
        renumbered = np.where(codes == UNLABELED, UNLABELED, np.searchsorted(present, codes))
        return cls(renumbered, len(present)), present

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.codes != UNLABELED)

    @property
    def unlabeled_count(self) -> int:
        return len(self.codes) - len(self.rows)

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
        return estimate_shares(self.counts)

    def one_hot(self) -> Floats:
        """A row for each of `rows`."""
        return one_hot(self.classes, self.class_count)

    def without(self, rows: Ints) -> Self:
        codes = self.codes.copy()
        codes[rows] = UNLABELED
        return replace(self, codes=codes)

    def take(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])


def estimate_shares(counts: Ints) -> Floats:
    """The posterior mean under a mix of symmetric Dirichlet priors: even counts give even shares."""
    strengths, total, classes = 2.0 ** np.arange(-1, 7), int(counts.sum()), len(counts)
    values, repeats = np.unique(counts, return_counts=True)
    evidence = np.array(
        [
            lgamma(each * classes)
            - lgamma(each * classes + total)
            + repeats @ [lgamma(each + value) - lgamma(each) for value in values]
            for each in strengths
        ]
    )
    belief = np.exp(evidence - evidence.max())
    return belief / belief.sum() @ ((counts + strengths[:, None]) / (total + classes * strengths[:, None]))


def one_hot(classes: Ints, class_count: int) -> Floats:
    matrix = np.zeros((len(classes), class_count), np.float32)
    matrix[np.arange(len(classes)), classes] = 1
    return matrix


def training_rows(given: Given, seed: int) -> Ints:
    """The labeled rows to fit on: all of them or, of very many, a sample of the larger classes."""
    if len(given.rows) <= MOST_GIVEN_ROWS:
        return given.rows
    counts = np.sort(given.counts)
    # The even part that each class gets, once all smaller classes have kept all they have.
    room = np.max((MOST_GIVEN_ROWS - (np.cumsum(counts) - counts)) // np.arange(len(counts), 0, -1))
    luck = np.random.default_rng(seed).random(len(given.codes))[given.rows]
    return given.rows[most_confident(given.classes, luck, np.full(given.class_count, room))]


def most_confident(classes: Ints, confidence: Floats, room: Ints) -> Ints:
    """Positions of the most confident rows of each class, at most `room[c]` of class c, ascending."""
    order = np.lexsort((-confidence, classes))
    ordered = classes[order]
    rank = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return np.sort(order[rank < room[ordered]])
