"""The part of a saved model that gives tags: a student of each tag's log odds, and how sets are written."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from sslcli.arrays import Floats
from sslcli.dataset.cells import is_list
from sslcli.dataset.list_cells import TagSpelling
from sslcli.dataset.notation import Notation
from sslcli.given import Given
from sslcli.models.distilling import LANDMARK_COUNTS, fitted, landmarks_of, learned_rows, with_reach
from sslcli.models.student import Student
from sslcli.numerics.lbfgs import minimize
from sslcli.options import ColumnOptions
from sslcli.tags.stacking import LEAST_DOUBT
from sslcli.tags.tagger import Tagger

WORTHWHILE_GAIN = 0.01  # the part of the log loss that more landmarks must save


@dataclass(frozen=True)
class TagStudent(Student):
    """Its scores are log odds, so `floor` and `power` play no part."""

    rates: Floats  # of each tag, which is what a row gets whose features count for nothing

    def chances(self, scores: Floats, belief: Floats) -> Floats:
        return belief * expit(scores).clip(LEAST_DOUBT, 1 - LEAST_DOUBT) + (1 - belief) * self.rates

    def scores_for(self, probabilities: Floats) -> Floats:
        return np.asarray(logit(probabilities))

    def beliefs_in(self, answers: Floats, truth: Floats) -> Floats:
        """Those that bring the answers nearest to the truth."""
        claimed = answers - self.rates
        borne = np.einsum("air,ir->a", claimed, truth - self.rates)
        return np.clip(borne / np.maximum(np.square(claimed).sum(axis=(1, 2)), 1e-9), 0, 1)


@dataclass(frozen=True)
class Tagging:
    tagger: Tagger
    # How the learned column wrote its sets, for a table that has no such column.
    separator: str
    is_spaced: bool
    is_list: bool
    quote: str | None

    @classmethod
    def of(cls, tagger: Tagger, notation: Notation) -> "Tagging":
        assert notation.tags
        return cls(
            tagger, notation.tags.separator, notation.tags.is_spaced, is_list(notation.kind), notation.quote
        )

    def notation(self, item_type: pa.DataType, options: ColumnOptions) -> Notation:
        kind = pa.list_(item_type) if self.is_list else pa.string()
        return Notation(
            (),
            kind,
            self.quote,
            TagSpelling(options.tags or self.separator, self.is_spaced, options.case_sensitive),
        )


def distill_tags(points: Floats, probabilities: Floats, given: Given, seed: int) -> TagStudent:
    """As `distill`. The student misses some of what the method saw, so its log odds are calibrated anew."""
    rows, probes = learned_rows(len(points), given, seed)
    points, truth, is_given = points[rows], probabilities[rows].astype(np.float64), np.isin(rows, given.rows)
    least = np.inf
    for count in LANDMARK_COUNTS:
        start = probes if len(rows) > count else 0
        tried, held_out = fitted(
            points, logit(truth), probes, landmarks_of(points[start:], is_given[start:], count)
        )
        loss = _cross_entropy(held_out, truth[:probes])
        if loss > (1 - WORTHWHILE_GAIN) * least:
            break
        student, scores, least = tried, held_out, loss
        if len(rows) <= count:
            break
    slopes, shifts = _calibration(scores, truth[:probes])
    student = replace(
        with_reach(replace(student, weights=student.weights * slopes), points),
        linear=student.linear * slopes,
        offsets=student.offsets * slopes + shifts,
    )
    return TagStudent(**vars(student), rates=truth.mean(axis=0))


def _cross_entropy(logits: Floats, truth: Floats) -> float:
    return float(np.sum(np.logaddexp(0, logits) - truth * logits))


def _calibration(scores: Floats, truth: Floats) -> Floats:
    """A slope and a shift for each tag, with a weak prior that leaves the scores as they are."""
    unchanged = np.array([[1.0], [0.0]]).repeat(scores.shape[1], axis=1)

    def objective(both: Floats) -> tuple[float, Floats]:
        logits, moved = scores * both[0] + both[1], both - unchanged
        errors = expit(logits) - truth
        slopes = np.array([(errors * scores).sum(axis=0), errors.sum(axis=0)])
        return _cross_entropy(logits, truth) + float(np.square(moved).sum()) / 2, slopes + moved

    return minimize(objective, unchanged, lambda slopes: slopes / len(scores), 1e-7).astype(np.float32)
