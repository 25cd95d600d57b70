"""Intervals for a share of successes."""

from math import ceil, floor, sqrt

Z_95 = 1.959963984540054


def wilson_interval(right: float, total: float) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays honest for few trials and shares near 0 or 1."""
    center = (right + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * sqrt(right * (total - right) / total + Z_95**2 / 4) / (total + Z_95**2)
    return max(0.0, center - half), min(1.0, center + half)


def prediction_interval(right: float, total: float, further: int) -> tuple[float, float]:
    """The 95% interval for the share among `further` new trials, which is a draw too. With none, Wilson's."""
    if not further:
        return wilson_interval(right, total)
    part = further / (further + total)
    low, high = wilson_interval(part * right, part * total)
    return floor(low * further) / further, ceil(high * further) / further
