"""The order of features by variance. Standardized columns tie, but for rounding that varies with the CPU."""

import numpy as np

from sslcli.arrays import Floats, Ints

_TIE = 1e-4  # the relative gap within which two variances count as equal


def variance_ranks(variances: Floats) -> Ints:
    """0 for the largest. Tied variances share a rank."""
    order = np.argsort(-variances)
    falling = variances[order]
    ranks = np.zeros(len(order), np.int64)
    ranks[order[1:]] = np.cumsum(falling[1:] < (1 - _TIE) * falling[:-1])
    return ranks
