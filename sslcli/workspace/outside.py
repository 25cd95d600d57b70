"""Evidence on each row's class that comes from outside the label column, and has seen no label."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.dataset.votes import Votes


@dataclass(frozen=True, eq=False)
class SoftEvidence:
    name: str  # for the summary
    log_probabilities: Floats  # rows by classes, roughly calibrated


@dataclass(frozen=True, eq=False)
class Outside:
    votes: Votes | None = None
    soft: tuple[SoftEvidence, ...] = ()
    # If so, the task's features are the votes: they tell rows apart, and nothing may be learned from them.
    stands_alone: bool = False
    fitted: dict[int, Any] = field(default_factory=dict)  # by class count: what needs no label is fitted once

    def take(self, rows: Ints) -> "Outside":
        soft = tuple(replace(each, log_probabilities=each.log_probabilities[rows]) for each in self.soft)
        return Outside(self.votes and self.votes.take(rows), soft, self.stands_alone)

    def soft_scores(self, class_count: int) -> list[Floats]:
        """A class that was named later, as `annotate` allows, gets each row's mean."""
        return [
            np.pad(scores, ((0, 0), (0, class_count - scores.shape[1])), "mean")
            for scores in (each.log_probabilities for each in self.soft)
        ]
