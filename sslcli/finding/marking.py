"""Which rows to mark as the sought class, for the best expected F1."""

from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.added import PseudoLabels, decide
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.table import Table
from sslcli.options import LabelingOptions


@dataclass(frozen=True)
class Marking:
    sought: int
    threshold: float  # the least probability at which a row is marked
    ceiling: float = 1.0  # of the confidence


def best_threshold(chances: Floats) -> float:
    """F1 is twice the hits over the marked rows plus the class's rows, each taken at its expectation."""
    ordered = np.sort(chances)[::-1].astype(np.float64)
    if not len(ordered) or not ordered[0]:
        return 0.5
    scores = 2 * ordered.cumsum() / (np.arange(1, len(ordered) + 1) + ordered.sum())
    # A row adds to F1 just when its chance is above half of it.
    return float(scores.max() / 2)


def marked_only(probabilities: Floats, sought: int, threshold: float) -> Floats:
    """The probabilities, with 0 for each class that the row must not get, so that the largest wins."""
    is_marked = probabilities[:, sought] >= threshold
    is_sought = np.arange(probabilities.shape[1]) == sought
    return np.where(is_marked[:, None] == is_sought, probabilities, 0)


def decide_marks(
    probabilities: Floats,
    marking: Marking | None,
    given: Ints,
    method: str,
    blank: tuple[str, Mask | None],
    options: LabelingOptions,
) -> PseudoLabels:
    """As `decide`. With a `marking`, there are always probabilities.

    A row's confidence is the chance of the class that it gets, scaled above 0.5 to end at the ceiling.
    """
    if marking is None:
        return decide(probabilities, given, method, blank, options)
    marked = marked_only(probabilities, marking.sought, marking.threshold)
    marked -= 2 * (1 - marking.ceiling) * np.maximum(marked - 0.5, 0)
    pseudo = decide(marked, given, method, blank, replace(options, probabilities=False))
    is_given = given[:, None] != UNLABELED
    known = given[:, None] == np.arange(probabilities.shape[1])
    return replace(pseudo, probabilities=np.where(is_given, known, probabilities))


def with_one_probability(table: Table, labels: Labels, stem: str, marking: Marking) -> Table:
    others = [f"{stem}_p_{name}" for code, name in enumerate(labels.names) if code != marking.sought]
    return replace(table, data=table.data.drop_columns(others))
