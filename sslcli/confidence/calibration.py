"""From experts' scores to probabilities: the softmax of a weighted sum plus offsets, over a floor.

The weigher sets the weights, the offsets and the floor. With one expert this is temperature scaling with a
bias for each class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.confidence.expert import Expert
from sslcli.confidence.folds import Folds
from sslcli.confidence.shares import toward_shares
from sslcli.confidence.small_classes import handicaps_for, with_handicaps
from sslcli.confidence.weigher.evidence import Scores, compressed, scales_of, stacked
from sslcli.confidence.weigher.network import Blend, Weigher, load_weigher
from sslcli.confidence.weigher.pruning import sparse_factors
from sslcli.confidence.weigher.refitting import Refit, refit_for, reweighted
from sslcli.given import Given
from sslcli.numerics.softmax import softmax
from sslcli.resources import parallel_map

# The least doubt about any inferred row, spread evenly over the classes.
LEAST_DOUBT = 0.003
# In experts times rows times classes. Of more held-out scores than this, the weigher sees a sample.
MOST_VALUES = 20_000_000
# Several fits with this many scores in all are made at once, since a small fit is mostly overhead.
BATCH_VALUES = 2_000_000
ENOUGH_TYPICAL = 1000
SHARE_STEPS = 2
ROUNDING = 1e-5  # of a score's size
CROSS_FITS = 4  # where the held-out labels form one fold


@dataclass(frozen=True)
class Calibration:
    scales: Floats  # for each expert: what brings its scores to a common size
    weights: Floats  # experts by classes
    parts: Floats  # each expert's part of the weight
    centers: Floats  # for each class: its weighted scores' mean sum
    refit: Refit | None
    offsets: Floats  # for each class
    floors: Floats  # for each class: what it keeps in every row
    handicaps: Floats  # for each class: see `small_classes.py`

    def probabilities(self, scores: Sequence[Floats]) -> Floats:
        sums = np.tile(-self.centers, (len(scores[0]), 1))
        for each, scale, weights in zip(scores, self.scales, self.weights, strict=True):
            sums += weights * compressed(each, scale)
        logits = (self.refit(sums) if self.refit else sums) + self.offsets
        return with_handicaps(_over_floors(logits, self.floors), self.handicaps)

    def pruned(self, typical: Sequence[Floats]) -> tuple["Calibration", Mask]:
        """Nearly the same from fewer experts, and which those are. `typical` are the scores of some rows."""
        scaled = zip(typical, self.scales, self.weights, strict=True)
        terms = np.stack([weights * compressed(each, scale) for each, scale, weights in scaled])
        means = terms.mean(axis=1)
        factors = sparse_factors(terms - means[:, None], self.probabilities(typical))
        parts, is_kept = np.abs(factors) * self.parts, factors != 0
        fewer = replace(
            self,
            scales=self.scales[is_kept],
            weights=(factors[:, None] * self.weights)[is_kept],
            parts=parts[is_kept] / parts.sum(),
            centers=self.centers + (factors - 1) @ means,
        )
        return fewer, is_kept


class Calibrator:
    """Fits calibrations to these experts, from all the held-out labels or from some."""

    def __init__(
        self,
        experts: Sequence[Expert],
        given: Given,
        folds: Folds,
        typical_rows: Ints,
        weigher: Weigher | None = None,
    ) -> None:
        self._experts, self._given, self._folds = experts, given, folds
        self._weigher, self._truth = weigher or load_weigher(), given.codes[folds.rows]
        most = MOST_VALUES // (len(experts) * given.class_count)
        self._seen = np.sort(np.random.default_rng(0).permutation(len(folds.rows))[:most])
        typical = np.stack([_honest_scores(each, folds, typical_rows) for each in experts], dtype=np.float32)
        held_out = np.stack([expert.held_out[self._seen] for expert in experts], dtype=np.float32)
        is_blind = [_is_blind(scores, each, folds) for scores, each in zip(typical, experts, strict=True)]
        # The mean of a few open rows strays from that of many labels by chance, which would pass for a shift.
        lacking = min(2 * len(self._seen), ENOUGH_TYPICAL) - len(typical_rows)
        added = np.random.default_rng(0).permutation(len(self._seen))[: max(lacking, 0)]
        typical = np.hstack([typical, held_out[:, added]])
        self._values = typical.size + held_out.size
        self._scales = scales_of(typical, held_out) * np.logical_not(is_blind)
        held_out = compressed(held_out, self._scales[:, None, None])
        kinds = np.array([[expert.kind == kind for kind in self._weigher.kinds] for expert in experts])
        typical = compressed(typical, self._scales[:, None, None])
        self._scores = Scores(typical, given.counts, given.known_shares, kinds)
        self._tested = self._scores.tested(held_out, self._truth[self._seen])

    def fit(self) -> Calibration:
        return self._fits([np.empty(0, np.intp)])[0]

    def _fits(self, omitted: Sequence[Ints]) -> list[Calibration]:
        """One without each of these sets of positions among the folds' rows."""
        prior_weights = np.array([expert.prior_weight for expert in self._experts])
        parts = [self._tested.of(~np.isin(self._seen, each)) for each in omitted]
        blend = self._weigher(stacked([self._scores.evidence(part, prior_weights) for part in parts]))
        blend = blend._replace(candidate=reweighted(blend.candidate, [part.truth for part in parts]))
        return [self._calibration(blend, place, part.truth) for place, part in enumerate(parts)]

    def _calibration(self, blend: Blend, place: int, truth: Ints) -> Calibration:
        candidate, floors = blend.candidate, blend.floors[place]
        weights, offsets = candidate.weights[place], candidate.table_offsets[place]
        refit, sums = refit_for(candidate, place, truth), candidate.typical.sums[place].T
        logits, shares = (refit(sums) if refit else sums) + offsets, self._given.known_shares
        floors = floors if shares is None else floors.sum() * shares
        floors = ((1 - LEAST_DOUBT) * floors + LEAST_DOUBT / len(floors)).astype(np.float32)
        if shares is None:
            handicaps = handicaps_for(_over_floors(logits, floors), None)
        else:
            moves, handicaps = self._meeting_shares(logits, floors, shares)
            offsets = offsets + moves
        centers, parts = (weights * candidate.evidence.means[place]).sum(axis=1), candidate.parts[place]
        offsets = offsets.astype(np.float32)
        return Calibration(self._scales, weights.T, parts, centers, refit, offsets, floors, handicaps)

    def _meeting_shares(self, logits: Floats, floors: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Moves of the offsets, and handicaps. Toss-ups add to a class's total, which the moves take back."""
        moves = toward_shares(logits, self._given)
        for _ in range(SHARE_STEPS):
            chances = _over_floors(logits + moves, floors)
            totals = with_handicaps(chances, handicaps_for(chances, shares)).mean(axis=0)
            moves += np.log((shares + 1 / len(logits)) / (totals + 1 / len(logits)))
        return moves, handicaps_for(_over_floors(logits + moves, floors), shares)

    def cross_fitted(self) -> Floats:
        """Probabilities for the held-out rows, from weights that were also fitted without them."""
        folds = self._folds
        held_out = np.empty((len(folds.rows), self._given.class_count), np.float32)
        parts = np.arange(len(folds.rows)) % CROSS_FITS if folds.count == 1 else folds.fold_of
        members = [np.flatnonzero(parts == part) for part in np.unique(parts)]

        def fill(batch: slice) -> None:
            for inside, calibration in zip(members[batch], self._fits(members[batch]), strict=True):
                held_out[inside] = calibration.probabilities(
                    [each.held_out[inside] for each in self._experts]
                )

        parallel_map(fill, chunks(len(members), max(1, BATCH_VALUES // self._values)))
        return held_out


def _honest_scores(expert: Expert, folds: Folds, rows: Ints) -> Floats:
    """In a nearly full table, typical rows have labels. Their held-out scores show how new rows would do."""
    scores = np.array(expert.score(rows))
    _, here, there = np.intersect1d(rows, folds.rows, assume_unique=True, return_indices=True)
    scores[here] = expert.held_out[there]
    return scores


def _is_blind(typical: Floats, expert: Expert, folds: Folds) -> bool:
    """Whether each of its fits scores all rows alike. Then only the fits differ, which is no evidence."""

    def are_alike(scores: Floats) -> bool:
        return bool(np.ptp(scores, axis=0).max() <= ROUNDING * np.abs(scores).max())

    return (
        len(folds.rows) > folds.count
        and are_alike(typical)
        and all(are_alike(expert.held_out[members]) for members in folds.members())
    )


def _over_floors(logits: Floats, floors: Floats) -> Floats:
    return softmax(logits) * (1 - floors.sum()) + floors
