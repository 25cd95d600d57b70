"""Whether new rows as a whole differ from the learned ones, and which of them are of a new kind.

Three tests on principal components see different changes, and Fisher's method joins them: the components'
means, the histograms of the leading ones, and the distance to the nearest k-means center. The excess of
distant rows then estimates the share of new kinds at each distance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from sslcli.arrays import Floats, Ints
from sslcli.models.change_points import stretches
from sslcli.models.student import as_queries, as_targets, distances
from sslcli.numerics.neighbors.kmeans import refine_centers
from sslcli.numerics.reduction import Reduction, fit_reduction

COMPONENTS = 24
BINNED_COMPONENTS = 3
BINS = 5
MOST_CENTERS = 128
ROWS_PER_CENTER = 6
LEAST_CLUSTER = 3  # a smaller cluster's center would give its rows away
FOLDS = 8
LEAST_OLD_ROWS = 50
LEAST_NEW_ROWS = 20
FALSE_ALARMS = 0.03
NOTABLE_SHARE = 0.05  # of rows of new kinds
# The chi-square statistic must exceed its mean by this much a row, however many rows prove a change.
LEAST_EFFECT = 0.01
CLIP = 2.5  # standard deviations, so that a few outliers raise no alarm
DEPENDENCE = 1.3  # Brown's correction to Fisher's method, as the tests' logarithms correlate a little
BAND_QUANTILES = (0.25, 0.5, 0.75, 0.9, 0.97)
BANDS = len(BAND_QUANTILES) + 1
_FAR_BANDS = (BANDS - 2, BANDS - 1)
_BAND_RANKS = np.convolve([0, *BAND_QUANTILES, 1], [0.5, 0.5], "valid")


@dataclass(frozen=True)
class RowCounts:
    """Sums over rows, which add over batches."""

    scores: Floats  # for each component
    bins: Floats  # (components, bins): rows
    bands: Floats  # the rows in each band of distance

    @property
    def rows(self) -> float:
        return float(self.bands.sum())

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.scores + other.scores, self.bins + other.bins, self.bands + other.bands)


@dataclass(frozen=True)
class RowReference:
    reduction: Reduction
    spectrum: Floats  # the eigenvalues of the scores' covariance
    bin_edges: Floats  # (edges, components)
    centers: Floats
    band_edges: Floats
    learned: RowCounts

    @classmethod
    def fit(cls, points: Floats, seed: int) -> "RowReference | None":
        if len(points) < LEAST_OLD_ROWS or not np.ptp(points, axis=0).any():
            return None
        reduction = fit_reduction(points, COMPONENTS, seed)
        codes = np.random.default_rng(seed).permutation(reduction.apply(points))
        # A row lies nearer to a center that it helped to place than a new row would, so each is held out.
        apart, folds = np.empty(len(codes)), np.arange(len(codes)) % FOLDS
        for fold in range(FOLDS):
            apart[folds == fold] = _apart(codes[folds == fold], _centers(codes[folds != fold]))
        scores = _scores(codes, reduction)
        spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(scores.T)))
        bin_edges = _edges(codes[:, :BINNED_COMPONENTS], np.arange(1, BINS) / BINS)
        band_edges = _edges(apart, np.array(BAND_QUANTILES))
        learned = _counted(scores, codes, bin_edges, np.searchsorted(band_edges, apart))
        return cls(reduction, spectrum, bin_edges, _centers(codes), band_edges, learned)

    def bands(self, codes: Floats) -> Ints:
        return np.searchsorted(self.band_edges, _apart(codes, self.centers))

    def counts(self, codes: Floats, bands: Ints) -> RowCounts:
        return _counted(_scores(codes, self.reduction), codes, self.bin_edges, bands)

    def p_value(self, new: RowCounts) -> float:
        """1 if the rows are too few, or their change too slight to matter."""
        old = self.learned
        if new.rows < LEAST_NEW_ROWS:
            return 1.0
        noise = 1 / old.rows + 1 / new.rows
        # Satterthwaite's approximation, for a sum of squares with unequal variances.
        unit = np.square(self.spectrum).sum() / self.spectrum.sum()
        means = np.square(new.scores / new.rows - old.scores / old.rows).sum() / noise / unit
        tests = [(self.spectrum.sum() / unit, means), _homogeneity(old.bins, new.bins)]
        farther = _trend(old.bands, new.bands, _BAND_RANKS)
        if (sum(value - freedom for freedom, value in tests) + max(farther, 0) ** 2) * noise < LEAST_EFFECT:
            return 1.0
        each = np.maximum([*(chdtrc(*test) for test in tests), ndtr(-farther)], 1e-300)
        return float(chdtrc(2 * len(each) / DEPENDENCE, -2 * np.log(each).sum() / DEPENDENCE))

    def changed(self, codes: Floats, bands: Ints, level: float) -> list[tuple[slice, RowCounts]]:
        """The stretches of these rows that differ from the learned ones. `level` is for all rows as one."""
        whole = self.counts(codes, bands)
        has_changed, found = self.p_value(whole) < level, []
        # Sorting gathers distant rows too, but makes no more of them.
        if has_changed or self._has_more_distant_rows(whole):
            parts = stretches([bands >= band for band in _FAR_BANDS], 0, len(bands))
            found = [(rows, self.counts(codes[rows], bands[rows])) for rows in parts if len(parts) > 1]
        found = [
            (rows, counts)
            for rows, counts in found
            if self.p_value(counts) < FALSE_ALARMS and self.new_share(counts) >= NOTABLE_SHARE
        ]
        return found or [(slice(0, len(bands)), whole)] * has_changed

    def _has_more_distant_rows(self, new: RowCounts) -> bool:
        tails = (1.0 * (np.arange(BANDS) >= band) for band in _FAR_BANDS)
        return any(ndtr(-_trend(self.learned.bands, new.bands, tail)) < FALSE_ALARMS for tail in tails)

    def familiar_shares(self, new: RowCounts) -> Floats:
        """In each band, the share of rows that are of the old kinds. The nearest is taken to be all old."""
        expected = (self.learned.bands + 1) / (self.learned.rows + BANDS)
        ratios = expected / (new.bands + LEAST_NEW_ROWS * expected)
        return np.minimum.accumulate(ratios / ratios[0])

    def new_share(self, new: RowCounts) -> float:
        return float(1 - self.familiar_shares(new) @ new.bands / new.rows)


def _scores(codes: Floats, reduction: Reduction) -> Floats:
    """Whitened, since a new kind of row may differ in any component. Only the faintest count less."""
    spreads = np.sqrt(reduction.variances + 0.01 * reduction.variances.max(), dtype=np.float64)
    return np.clip(codes / spreads, -CLIP, CLIP)


def _edges(values: Floats, shares: Floats) -> Floats:
    """Just above the quantiles, so that rounding cannot part a row from its copies."""
    return np.quantile(values, shares, axis=0) + 1e-3 * values.std(axis=0) + 1e-4


def _counted(scores: Floats, codes: Floats, bin_edges: Floats, bands: Ints) -> RowCounts:
    pairs = zip(bin_edges.T, codes.T, strict=False)
    bins = [np.bincount(np.searchsorted(edges, values), minlength=BINS) for edges, values in pairs]
    return RowCounts(scores.sum(axis=0), np.array(bins, float), np.bincount(bands, minlength=BANDS) * 1.0)


def _centers(codes: Floats) -> Floats:
    starts = codes[np.sort(np.unique(codes, axis=0, return_index=True)[1])]
    starts = starts[: min(MOST_CENTERS, len(codes) // ROWS_PER_CENTER)]
    centers = refine_centers(codes, starts, np.ones(len(codes)), 2)
    nearest = distances(as_queries(codes), as_targets(centers)).argmin(axis=1)
    return centers[np.bincount(nearest, minlength=len(centers)) >= LEAST_CLUSTER]


def _apart(codes: Floats, centers: Floats) -> Floats:
    return np.sqrt((as_queries(codes) @ as_targets(centers)).min(axis=1))


def _homogeneity(old: Floats, new: Floats) -> tuple[float, float]:
    """Degrees of freedom and Pearson's statistic, summed over histograms."""
    both, share = old + new, new.sum() / (old.sum() + new.sum())
    squares = np.square(new - share * both)[both > 0] / (both[both > 0] * share * (1 - share))
    return max(len(squares) - len(both), 1), float(squares.sum())


def _trend(old: Floats, new: Floats, scores: Floats) -> float:
    """The Cochran-Armitage statistic: standard normal, and positive if the new rows score higher."""
    both = (old + new) / (old + new).sum()
    variance = both @ np.square(scores - both @ scores) * (1 / old.sum() + 1 / new.sum())
    return float((new / new.sum() - old / old.sum()) @ scores / np.sqrt(variance + 1e-12))
