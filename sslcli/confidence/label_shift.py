"""How common each class is among the unlabeled rows, where the labels' counts do not say.

This is the adjusted count (Forman 2008), class by class: the unlabeled rows' mean score for a class lies
between that of the class's held-out labels and that of the others, in proportion to its share.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints

GRID = np.linspace(0.005, 0.995, 100) ** 2  # of shares, denser near 0, where most of many classes lie
# Held-out scores come from slightly other fits than the rows' scores do. In standard deviations.
TOLERANCE = 0.07
LEAST_SPREAD = 0.01
FITTING_STEPS = 20
# The shares are only estimates, so they may settle close calls but not split a clear cluster.
MOST_FACTOR = 2.5


@dataclass(frozen=True)
class Shares:
    """The posterior of each class's share, under a flat prior."""

    mean: Floats
    variance: Floats


def unlabeled_shares(held_out: Floats, classes: Ints, probabilities: Floats) -> Shares:
    """`classes` are those of the held-out rows; `probabilities` are a sample of the unlabeled rows'."""
    class_count = held_out.shape[1]
    counts = np.bincount(classes, minlength=class_count)
    # On the scale of the unlabeled rows, whose mean is then 0 for every class.
    scores = (held_out - probabilities.mean(axis=0)) / (probabilities.std(axis=0) + LEAST_SPREAD)
    own = scores[np.arange(len(classes)), classes]
    moments = np.array([np.bincount(classes, own**power, class_count) for power in (0, 1, 2)], float)
    inside, inside_error = _mean_and_error(*moments)
    grid, shares = GRID[:, None], np.full(class_count, 1 / class_count)
    log_prior = (class_count - 2) * np.log1p(-grid) + np.log(np.gradient(GRID))[:, None]
    for _ in range(3):
        # The other classes' labels count by those classes' shares, which the last round estimated.
        weights = (shares / np.maximum(counts, 1))[classes, None] * (
            classes[:, None] != np.arange(class_count)
        )
        weights *= weights.sum(axis=0) / np.maximum(np.square(weights).sum(axis=0), 1e-30)
        outside, outside_error = _mean_and_error(*((weights * scores**p).sum(axis=0) for p in (0, 1, 2)))
        # A class's own rows do not score lower for it than other rows do.
        expected = grid * np.maximum(inside, outside) + (1 - grid) * outside
        variance = grid**2 * inside_error + (1 - grid) ** 2 * outside_error + TOLERANCE**2
        log_belief = log_prior - (np.square(expected) / variance + np.log(variance)) / 2
        belief = np.exp(log_belief - log_belief.max(axis=0))
        belief /= belief.sum(axis=0)
        means = GRID @ belief
        shares = means / means.sum()
    return Shares(shares, np.square(GRID) @ belief - np.square(means))


def _mean_and_error(count: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Of some scores: their mean and its variance, with one typical row added for the sake of few."""
    mean = total / (count + 1)
    spread = (squares + 1) / (count + 1) - np.square(mean)
    return mean, spread / np.maximum(count, 1)


def factors_for_shares(probabilities: Floats, shares: Floats, most: float = MOST_FACTOR) -> Floats:
    """What to multiply each class's probability by, so that their mean nears `shares`."""
    factors = np.ones(len(shares))
    for _ in range(FITTING_STEPS):
        factors *= shares / rescaled(probabilities, factors).mean(axis=0)
        factors = np.clip(factors / np.exp(np.log(factors).mean()), 1 / most, most)
    return factors.astype(np.float32)


def rescaled(probabilities: Floats, factors: Floats) -> Floats:
    scaled = probabilities * factors
    return scaled / scaled.sum(axis=1, keepdims=True)
