"""What the page shows, as arrays and text."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.list_cells import NO_TAG

MAPPED_ROWS = 4000
LEAST_CERTAIN_ROWS = 25


@dataclass(frozen=True)
class Outcome:
    """A labeled column. Each array has an entry for each row of the table."""

    names: tuple[str, ...]
    codes: Ints  # UNLABELED where withheld
    confidence: Floats
    is_given: Mask
    # Each class's share of the table and its 95% interval, where a random sample shows them.
    shares: tuple[tuple[float | None, ...] | None, ...] = ()
    is_checked: bool = True  # whether the given labels can vouch for the confidence
    is_audited: Mask | bool = False  # whether the row holds an audit's answer
    # For tags, `codes` has each row's likeliest, and the last of `names` stands for a row with none.
    marks: Mask | None = None  # rows by `names`
    probabilities: Floats | None = None

    def with_tags(self, marks: Mask, probabilities: Floats) -> "Outcome":
        """`names` are the tags so far, and `codes` tell only which rows are withheld."""
        is_bare = ~marks.any(axis=1) & (self.codes != UNLABELED)
        marks, probabilities = (
            np.column_stack([marks, is_bare]),
            np.column_stack([probabilities, self.confidence]),
        )
        # Of equally likely tags, as given ones are, the rarest says most about the row.
        leads = np.where(marks, probabilities - marks.mean(axis=0) / 1e5, -1).argmax(axis=1)
        codes = np.where(self.codes == UNLABELED, UNLABELED, leads)
        return replace(
            self, names=(*self.names, NO_TAG), codes=codes, marks=marks, probabilities=probabilities
        )

    @property
    def noun(self) -> str:
        return "class" if self.marks is None else "tag"

    def entries(self, rows: Ints | Mask) -> tuple[Ints, Floats]:
        """The class of each of these rows that has one, or each of its tags, with the confidence in it."""
        if self.marks is None or self.probabilities is None:
            codes = self.codes[rows]
            return codes[codes != UNLABELED], self.confidence[rows][codes != UNLABELED]
        return np.nonzero(self.marks[rows])[1], self.probabilities[rows][self.marks[rows]]

    def codes_of(self, row: int) -> list[int]:
        return self.entries(np.array([row]))[0].tolist()

    @cached_property
    def is_known(self) -> Mask:
        return self.is_given | self.is_audited

    @cached_property
    def inferred(self) -> Ints:
        """The rows with a pseudo-label."""
        return np.flatnonzero(~self.is_known & (self.codes != UNLABELED))

    @cached_property
    def withheld(self) -> Ints:
        return np.flatnonzero(~self.is_known & (self.codes == UNLABELED))

    @cached_property
    def largest_first(self) -> list[int]:
        """The classes' codes."""
        sizes = np.bincount(self.entries(self.codes != UNLABELED)[0], minlength=len(self.names))
        order = np.argsort(-sizes, kind="stable").tolist()
        return [code for code in order if sizes[code] or self.marks is None or code < len(sizes) - 1]

    def least_certain(self) -> Ints:
        rows = np.flatnonzero(~self.is_known)
        return rows[np.argsort(self.confidence[rows], kind="stable")[:LEAST_CERTAIN_ROWS]]

    def rows_to_map(self, seed: int) -> Ints:
        """A random sample that also holds a row of every class, and given labels up to a quarter of it."""
        shuffled = np.random.default_rng(seed).permutation(len(self.codes))
        firsts = shuffled[np.unique(self.codes[shuffled], return_index=True)[1]]
        wanted = np.union1d(firsts, shuffled[self.is_given[shuffled]][: MAPPED_ROWS // 4])
        others = shuffled[:MAPPED_ROWS][~np.isin(shuffled[:MAPPED_ROWS], wanted)]
        return np.union1d(wanted, others[: MAPPED_ROWS - len(wanted)])

    def precision_curve(self, points: int) -> tuple[Floats, Floats, Floats]:
        """Cut-offs, highest first; the share of the unlabeled rows that each keeps; their mean confidence."""
        ranked = -np.sort(-self.confidence[self.inferred].astype(np.float64))
        cutoffs = np.unique(ranked[np.linspace(0, len(ranked) - 1, min(points, len(ranked))).astype(int)])[
            ::-1
        ]
        kept = np.searchsorted(-ranked, -cutoffs, side="right")
        return cutoffs, kept / max(len(ranked) + len(self.withheld), 1), np.cumsum(ranked)[kept - 1] / kept


@dataclass(frozen=True)
class Excerpt:
    """Some rows of the table, with the cells to show."""

    rows: Ints
    places: list[str]  # where each is in its file
    sources: list[str]
    columns: list[str]
    cells: list[tuple[str, ...]]
    thumbnails: list[str | None] | None = None  # each row's as a data: address, if the table has pictures
