"""What the summary needs to know of any number of labeled rows, in constant memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sslcli.arrays import Ints, Mask
from sslcli.dataset.added import PseudoLabels
from sslcli.models.drift import Counts

SOURCES = ("given", "method", "unfamiliar", "low-confidence")  # in the order of `decide`
CONFIDENCE_STEPS = 10_000  # bins of the histogram, which gives the median to four decimals


@dataclass(frozen=True)
class Tally:
    sources: Ints  # rows for each of SOURCES
    given: Ints  # rows for each class
    labeled: Ints
    confidence: Ints  # rows without a given label, at each step from 0 to 1
    drift: Counts | None

    @classmethod
    def of(
        cls, pseudo: PseudoLabels, class_count: int, drift: Counts | None, marks: Mask | None = None
    ) -> "Tally":
        """For tags, `marks` has each row's."""
        is_given, is_labeled = (pseudo.source == SOURCES.index(name) for name in ("given", "method"))
        steps = np.rint(pseudo.confidence[~is_given] * CONFIDENCE_STEPS).astype(np.int64)
        given, labeled = (
            np.bincount(pseudo.codes[rows], minlength=class_count)[:class_count]
            if marks is None
            else marks[rows].sum(axis=0)
            for rows in (is_given, is_labeled)
        )
        return cls(
            np.bincount(pseudo.source, minlength=len(SOURCES)),
            given,
            labeled,
            np.bincount(steps, minlength=CONFIDENCE_STEPS + 1),
            drift,
        )

    def __add__(self, other: "Tally") -> "Tally":
        sums: dict[str, Any] = {
            name: None if own is None else own + getattr(other, name) for name, own in vars(self).items()
        }
        return Tally(**sums)


def added(total: list[Tally], more: list[Tally]) -> list[Tally]:
    """Each list has a tally for each label column, or none yet."""
    return [a + b for a, b in zip(total, more, strict=True)] if total and more else total or more
