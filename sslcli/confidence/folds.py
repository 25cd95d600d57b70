"""Which given labels are hidden together to test a method."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Ints
from sslcli.given import Given

# More held-out labels than this, or than ten a class, no longer sharpen the calibration.
ENOUGH_HELD_OUT = 2000


@dataclass(frozen=True)
class Folds:
    rows: Ints  # the table rows that get held out, ascending
    fold_of: Ints  # the fold of each of them

    @property
    def count(self) -> int:
        return int(self.fold_of.max(initial=-1)) + 1

    def members(self) -> list[Ints]:
        """For each fold, its positions in `rows`."""
        return [np.flatnonzero(self.fold_of == fold) for fold in range(self.count)]


def make_folds(given: Given, seed: int, count: int = 5, *, with_singles: bool = False) -> Folds:
    """Deal each class's labels over the folds. A class's only label is held out only `with_singles`."""
    shuffled = np.random.default_rng(seed).permutation(
        given.rows[given.counts[given.classes] > 1 - with_singles]
    )
    dealt = shuffled[np.argsort(given.codes[shuffled], kind="stable")]
    enough = max(ENOUGH_HELD_OUT, 10 * given.class_count)
    # With plenty of labels, one fold that hides a small part of them says all that five would.
    parts = max(count, len(dealt) // enough)
    fold_of = np.arange(len(dealt)) % parts
    used = fold_of < max(1, round(parts * enough / max(len(dealt), 1)))
    order = np.argsort(dealt[used])
    return Folds(dealt[used][order], fold_of[used][order])
