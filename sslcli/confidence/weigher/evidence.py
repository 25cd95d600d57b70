"""What the weigher is told: the experts' scores on one scale, and statistics of them.

No statistic names a class or a column, and each is scaled to lie within a few units of 0. The weigher's
parameters are fitted to these very numbers, so changing one means fitting it anew.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.given import estimate_shares, one_hot
from sslcli.numerics.elementwise import arcsinh, less_mean
from sslcli.numerics.softmax import best_two, margins

Array: TypeAlias = Any  # numpy's, or PyTorch's while the weigher is fitted

# A typical score is scaled to this size before arcsinh, which bends only what is larger than about 1.
COMPRESSION = 1.7
# Of the held-out scores' size. Typical rows that all tie differ by rounding alone, which is no evidence.
LEAST_SIZE = 0.02
ROWS_PER_SPREAD = 8  # from so few typical rows of a class, half of its measured spread is taken for noise
TEST_STATISTICS = 11  # how many of an expert's statistics, from the first, are scores on held-out labels


class Evidence(NamedTuple):
    """For one task. Stacked along a further first axis, and padded with zeros, it holds a batch of tasks."""

    typical: Array  # classes by experts by rows: scores, less each class's mean
    held_out: Array  # the same for the held-out rows
    truth: Array  # classes by held-out rows, one-hot
    means: Array  # classes by experts: what was taken off
    spreads: Array  # classes by experts: the log of a class's spread of scores, against the expert's usual
    agreement: Array  # experts by experts: correlations on the typical rows
    statistics: Array  # experts by statistics
    kinds: Array  # experts by kinds: one-hot, or zeros for an unknown kind
    prior_weights: Array  # for each expert; 0 leaves it out
    counts: Array  # the labels of each class
    label_shares: Array  # the classes' shares as those suggest
    shares: Array  # the known shares, or else the same
    task: Array  # statistics of the counts


class Tested(NamedTuple):
    """What can be said of each held-out row by itself, so that fits to different rows share the work."""

    scores: Floats  # classes by experts by rows, less each class's typical mean
    truth: Ints
    own: Floats  # experts by rows, as are the rest: the true class's score
    lead: Floats  # over the best other class
    is_right: Mask
    is_right_with_shares: Mask
    margins: Floats
    squares: Floats  # the mean over the classes

    def of(self, is_used: Mask) -> "Tested":
        return self if is_used.all() else Tested(*(part.compress(is_used, axis=-1) for part in self))


def stacked(tasks: Sequence[Evidence]) -> Evidence:
    return Evidence(*map(_padded, zip(*tasks, strict=True)))


def _padded(parts: Sequence[Floats]) -> Floats:
    whole = np.zeros((len(parts), *map(max, zip(*(part.shape for part in parts), strict=True))), np.float32)
    for place, part in enumerate(parts):
        whole[place][tuple(map(slice, part.shape))] = part
    return whole


def scales_of(typical: Floats, held_out: Floats) -> Floats:
    """A factor for each expert. Scores are experts by rows by classes."""
    sizes = typical.std(axis=2).mean(axis=1)
    if held_out.shape[1]:
        sizes = np.maximum(sizes, LEAST_SIZE * held_out.std(axis=2).mean(axis=1))
    return COMPRESSION / np.where(sizes > 1e-20, sizes, 1)


def compressed(scores: Floats, scale: Floats | float) -> Floats:
    """Bent by arcsinh, since beside a label they peak far more than the chance of being right does."""
    return less_mean(arcsinh(less_mean(scores) * scale))


class Scores:
    """Compressed scores, with all that can be said of them before any label is held against them."""

    def __init__(self, typical: Floats, counts: Ints, known_shares: Floats | None, kinds: Floats) -> None:
        self._counts, self._is_known, self._kinds = counts, known_shares is not None, kinds
        self._label_shares = estimate_shares(counts)
        self._shares = self._label_shares if known_shares is None else known_shares.clip(1e-6)
        self._log_shares = np.log(self._shares)[:, None] - np.log(self._shares).mean()
        typical = np.ascontiguousarray(typical.transpose(2, 0, 1))
        self._means = typical.mean(axis=2, keepdims=True)
        self._typical = typical - self._means
        variances = np.square(self._typical).mean(axis=2)
        self._sizes = np.sqrt(variances.mean(axis=0)) + 1e-3
        certainty = typical.shape[2] / (typical.shape[2] + ROWS_PER_SPREAD * len(counts))
        self._spreads = certainty * np.log(variances / self._sizes**2 + 0.01) / 2
        standard = self._typical / (np.sqrt(variances)[..., None] + 1e-2)
        self._agreement = (standard @ standard.mT).mean(axis=0) / typical.shape[2]
        row_margins = margins(self._typical.transpose(1, 2, 0))
        self._margins = row_margins.mean(axis=1)
        self._shape = [*self._decisiveness(row_margins), *self._moments(standard), *self._class_masses()]

    def tested(self, held_out: Floats, truth: Ints) -> Tested:
        """`held_out` are compressed scores: experts by rows by classes."""
        at = slice(None), np.arange(len(truth)), truth
        with_shares = (held_out + (self._log_shares[:, 0] / 2).astype(np.float32)).argmax(axis=2)
        scores = held_out - self._means.T[0][:, None]
        own, best, second = scores[at], *best_two(scores)
        return Tested(
            np.ascontiguousarray(scores.transpose(2, 0, 1)),
            truth,
            own,
            own - np.where(own == best, second, best),
            scores.argmax(axis=2) == truth,
            with_shares == truth,
            best - second,
            np.vecdot(scores, scores) / scores.shape[2],
        )

    def evidence(self, tested: Tested, prior_weights: Floats) -> Evidence:
        held_out, truth = tested.scores, tested.truth
        # Weights that count every class alike, and add up to their effective sample size.
        even = 1 / np.bincount(truth)[truth]
        even *= even.sum() / max(even @ even, 1e-9)
        statistics = np.transpose([*self._tests(tested, even), *self._shape]).clip(-5, 5)
        parts = Evidence(
            self._typical,
            held_out,
            one_hot(truth, len(self._counts)).T,
            self._means[..., 0],
            self._spreads,
            self._agreement,
            statistics,
            self._kinds,
            prior_weights,
            self._counts,
            self._label_shares,
            self._shares,
            self._of_counts(len(truth), even.sum()),
        )
        return Evidence(*(np.asarray(part, np.float32) for part in parts))

    def _decisiveness(self, row_margins: Floats) -> list[Floats]:
        """An expert that has found well-parted clusters leaves few rows near a boundary."""
        return [
            2 * self._sizes - 2,
            self._margins - 1.5,
            2 * row_margins.std(axis=1) / (self._margins + 0.05) - 1,
            6 * (row_margins < 0.3 * self._margins[:, None]).mean(axis=1) - 1,
        ]

    def _moments(self, standard: Floats) -> list[Floats]:
        """A small class shows as a long upper tail in its scores."""
        cubes = standard * standard * standard
        skew, kurtosis = cubes.mean(axis=2), (cubes * standard).mean(axis=2)
        return [
            2 * np.log(kurtosis + 0.1).mean(axis=0) - 1.5,
            np.arcsinh(skew).mean(axis=0),
            np.arcsinh(skew).std(axis=0),
            np.arcsinh((skew * self._log_shares).mean(axis=0)),
            2 * self._spreads.std(axis=0),
        ]

    def _class_masses(self) -> list[Floats]:
        """How far the parts of the rows that the classes win are from their shares, and from even."""
        classes, _, rows = self._typical.shape
        won = np.transpose([np.bincount(each, minlength=classes) for each in self._typical.argmax(axis=0)])
        won = won / rows + 0.02 / classes
        return [
            np.sqrt(np.abs(self._shares @ np.log(self._shares[:, None] / won))),
            2 * np.sqrt(np.abs((won * np.log(won * classes)).sum(axis=0))),
            np.sqrt(np.square(self._means).mean(axis=(0, 2))),
        ]

    def _tests(self, tested: Tested, even: Floats) -> list[Floats]:
        """How well each expert scores the held-out labels, and how unlike typical rows those look."""
        held_out, truth, own, lead, right, right_with_shares, own_margins, squares = tested
        classes, plain = len(self._counts), np.ones(len(truth))

        def mean(values: Floats, weights: Floats = plain) -> Floats:
            """Shrunk toward 0 by the weight of two labels."""
            return values @ weights / (weights.sum() + 2)

        def t_statistic(values: Floats, weights: Floats = plain) -> Floats:
            center = mean(values, weights)
            variance = mean(np.square(values - center[:, None]), weights) + 1 / (len(truth) + 1)
            return np.arcsinh(center * np.sqrt(weights.sum() / variance)) / 2

        # Measured from the middle of the labels, a score is free of any error in the classes' offsets.
        middle = held_out @ (even / max(even.sum(), 1e-9)).astype(held_out.dtype)
        apart, off_center = own - middle[truth].T, np.square(middle).mean(axis=0)
        spread = (mean(squares, even) - off_center * mean(plain, even)).clip(0)
        return [
            2 * mean(right - 1 / classes),
            2 * mean(right - 1 / classes, even),
            3 * mean(right_with_shares - self._shares.max()),
            mean(own),
            mean(apart, even),
            mean(lead),
            t_statistic(own),
            t_statistic(apart, even),
            t_statistic(lead),
            mean(np.tanh(2 * apart), even),
            mean(apart, even) / np.sqrt(spread + 0.05),
            mean(own_margins - self._margins[:, None]),
            np.arcsinh(mean(squares - self._sizes[:, None] ** 2)),
            np.sqrt(off_center),
        ]

    def _of_counts(self, tested: int, evenly_tested: float) -> list[Array]:
        """Each is capped at the most that the fit saw."""
        counts, classes, total = self._counts, len(self._counts), self._counts.sum()
        parts = counts / max(total, 1) + 1e-6
        unevenness = abs(parts @ np.log(parts * classes))
        return [
            np.log(min(classes, 150)) - 1,
            classes == 2,
            np.log(np.clip(total / classes, 1, 300)) / 2 - 1,
            np.log1p(min(tested, 1000)) / 2 - 1.5,
            np.log1p(min(evenly_tested, 1000)) / 2 - 1.5,
            2 / np.sqrt(tested + 1),
            np.mean(counts < 2),
            counts.min() == counts.max(),
            2 * np.sqrt(unevenness),
            np.log1p(2 * min(total, 1000) * unevenness / max(classes - 1, 1)) / 2,
            self._is_known,
        ]
