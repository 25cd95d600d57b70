"""Each class's rows in each group, from a random sample and a model's probabilities.

The estimate is the sample's share, moved by how the probabilities of the other rows differ from the sample's
(prediction-powered inference, power-tuned as in PPI++). A poor model costs width, and not validity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.given import one_hot
from sslcli.numerics.intervals import Z_95

# Timid probabilities deserve a weight above 1. One lucky hit of a rare class must not make it huge.
MOST_POWER = 1.5


@dataclass(frozen=True)
class Scores:
    """Probabilities that did not see the class of their own row."""

    rows: Ints  # ascending: the whole sample, and all or a random part of the others
    probabilities: Floats  # those rows by classes


@dataclass(frozen=True)
class Sample:
    """Rows drawn uniformly, without replacement."""

    rows: Ints
    classes: Ints  # UNLABELED for a row that was asked about and has no answer
    rest: Mask  # over the table: the other rows that could have been drawn
    scores: Scores | None = None

    def with_classes(self, count: int) -> "Sample":
        """Classes that only another sample names come last, and have no probability."""
        if self.scores is None:
            return self
        known = self.scores.probabilities
        padded = np.pad(known, ((0, 0), (0, count - known.shape[1])))
        return replace(self, scores=Scores(self.scores.rows, padded))


@dataclass(frozen=True)
class Groups:
    of_row: Ints
    count: int

    def sums(self, rows: Ints, values: Floats | None = None, weights: Floats | None = None) -> Floats:
        """Groups by the columns of `values`. Without them, one column that counts the rows."""
        weights = np.ones(len(rows)) if weights is None else weights
        members = csr_array((weights, (self.of_row[rows], np.arange(len(rows)))), (self.count, len(rows)))
        return members @ (np.ones((len(rows), 1)) if values is None else values)

    def tally(self, codes: Ints, class_count: int) -> Floats:
        """Groups by classes: how many rows have each code."""
        cells = (self.of_row * class_count + codes)[codes != UNLABELED]
        return (
            np.bincount(cells, minlength=self.count * class_count)
            .reshape(self.count, class_count)
            .astype(float)
        )

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.of_row, minlength=self.count)[:, None].astype(float)


@dataclass(frozen=True)
class Counts:
    """Numbers of rows, as groups by classes."""

    estimate: Floats  # NaN in a group with open rows and none of the sample
    low: Floats
    high: Floats


@dataclass(frozen=True)
class _Finding:
    """What one sample says. Margins are pairs, below and above, of groups by classes."""

    estimate: Floats
    chance: Floats  # the margins of sampling
    unseen: Floats  # the margins for rows that the sample does not speak for, which may be of any class
    worth: Floats  # for each group, a column: about 1 over the largest variance, and 0 with no sample


def count_classes(known: Ints, class_count: int, samples: Sequence[Sample], groups: Groups) -> Counts:
    """`known` has a class or UNLABELED for each row of the table. The samples must be independent."""
    least = groups.tally(known, class_count)
    most = least + groups.sizes - least.sum(axis=1, keepdims=True)
    findings = [_finding(known, class_count, sample, groups) for sample in samples]
    total = sum((each.worth for each in findings), np.zeros((groups.count, 1)))
    estimate, (squares, unseen) = np.zeros_like(least), np.zeros((2, 2, *least.shape))
    for each in findings:
        part = _ratio(each.worth, total)
        estimate += part * each.estimate
        squares += np.square(part * each.chance)
        unseen += part * each.unseen
    below, above = np.where(total > 0, np.sqrt(squares) + unseen, np.inf)
    # Where the sample's figure lies beyond what is known, its margins start from the nearest possible one.
    possible = np.clip(estimate, least, most)
    low, high = np.clip(np.round([possible - below, possible + above]), least, most)
    estimate = least + (most - least) * _normalized(possible - least)
    estimate = np.where((total > 0) | (most == least), estimate, np.nan)
    return Counts(estimate, np.fmin(low, estimate), np.fmax(high, estimate))


def count_tags(known: Ints, members: Mask, samples: Sequence[Sample], groups: Groups) -> Counts:
    """Each tag as a column of two classes. `known` and the samples have sets, which are rows of `members`."""

    def count(tag: int) -> Floats:
        has_tag = np.append(members[:, tag], UNLABELED)
        own = [
            replace(each, classes=has_tag[each.classes], scores=_two_sided(each.scores, tag))
            for each in samples
        ]
        found = count_classes(has_tag[known], 2, own, groups)
        return np.array([found.estimate[:, 1], found.low[:, 1], found.high[:, 1]])

    counts = np.reshape([count(tag) for tag in range(members.shape[1])], (-1, 3, groups.count))
    return Counts(*counts.transpose(1, 2, 0))


def _two_sided(scores: Scores | None, tag: int) -> Scores | None:
    return scores and Scores(
        scores.rows, np.column_stack([1 - scores.probabilities[:, tag], scores.probabilities[:, tag]])
    )


def _finding(known: Ints, class_count: int, sample: Sample, groups: Groups) -> _Finding:
    is_answered = sample.classes != UNLABELED
    rows, hits = sample.rows[is_answered], one_hot(sample.classes[is_answered], class_count)
    size, rest = groups.sums(rows), groups.sums(np.flatnonzero(sample.rest))

    def mean(values: Floats) -> Floats:
        return _ratio(groups.sums(rows, values), size)

    share, explained = mean(hits), np.zeros((groups.count, class_count))
    if sample.scores is not None:
        scores = sample.scores.probabilities[np.searchsorted(sample.scores.rows, rows)].astype(float)
        center, variance = mean(scores), share * (1 - share)
        scores -= center[groups.of_row[rows]]
        covariance, spread = mean(scores * hits), mean(scores**2)
        power = np.clip(_ratio(covariance, spread), 0, MOST_POWER)
        # Tuning the power uses up one row of the sample.
        left = (variance - 2 * power * covariance + power**2 * spread) * (size - 1)
        left = np.maximum(_ratio(left, variance * (size - 2), otherwise=1), 0)
        outside, scored = _mean_of_rest(known, sample.scores, sample.rest, groups)
        # That mean has an error of its own, where only part of the rest was scored.
        trust = _ratio(scored * (size + rest), rest * (size + scored)) * (left < 1)
        share = _normalized(np.clip(share + trust * power * (outside - center), 0, 1))
        explained = trust * (1 - left)

    sure = groups.tally(np.where(sample.rest, UNLABELED, known), class_count)
    others = groups.sizes - sure.sum(axis=1, keepdims=True)
    # Rows like those that got no answer may be of any class.
    reached = rest * _ratio(size, groups.sums(sample.rows))
    # The share of these very rows is asked for, and they are a random sample too.
    trials = _ratio(size * rest, size + rest)
    chance = reached * np.stack([score_margin(side, explained, trials) for side in (share, 1 - share)])
    unseen = (others - reached) * np.stack([share, 1 - share])
    widest = Z_95 * _ratio(reached, np.sqrt(trials)) + others - reached
    return _Finding(sure + others * share, chance, unseen, (size > 0) / (1 + widest**2))


def score_margin(share: Floats, explained: Floats, trials: Floats) -> Floats:
    """How far below `share` the 95% interval reaches, if the model explains this part of the variance.

    As in Wilson's interval, which this is where nothing is explained, a lower share is tested with the
    variance that it would have: here, had that many of the class's rows been of another class. So a model
    that happened to make no error in the sample leaves a margin all the same.
    """
    variance = share * (1 - share) * (1 - explained)
    slope = 1 - 2 * (1 - share) * (1 - explained)
    curve = trials / Z_95**2 + 1 + explained * _ratio(1 - share, share)
    return np.minimum((slope + np.sqrt(slope**2 + 4 * curve * variance)) / (2 * curve), share)


def _mean_of_rest(known: Ints, scores: Scores, rest: Mask, groups: Groups) -> tuple[Floats, Floats]:
    """The mean probabilities, and how many rows they rest on. Scored open rows stand for the unscored."""
    is_used = rest[scores.rows]
    rows, is_open = scores.rows[is_used], rest & (known == UNLABELED)
    stands_for = _ratio(groups.sums(np.flatnonzero(is_open)), groups.sums(rows[is_open[rows]]))
    weights = np.where(is_open[rows], stands_for[groups.of_row[rows], 0], 1)
    total = groups.sums(rows, weights=weights)
    mean = _ratio(groups.sums(rows, scores.probabilities[is_used], weights), total)
    return mean, _ratio(total**2, groups.sums(rows, weights=weights**2))


def _normalized(values: Floats) -> Floats:
    return _ratio(values, values.sum(axis=1, keepdims=True))


def _ratio(top: Floats | float, bottom: Floats, otherwise: float = 0) -> Floats:
    is_defined = bottom > 1e-12
    return np.where(is_defined, top / np.where(is_defined, bottom, 1), otherwise)
