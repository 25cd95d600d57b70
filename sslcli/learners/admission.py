"""Which confident rows join the training set in a round of self-training."""

import numpy as np

from sslcli.arrays import Floats, Ints


def most_confident(classes: Ints, confidence: Floats, room: Ints) -> Ints:
    """Positions of the most confident rows of each class, at most `room[c]` of class c, ascending."""
    order = np.lexsort((-confidence, classes))
    ordered = classes[order]
    rank = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return np.sort(order[rank < room[ordered]])


def apportion(total: int, shares: Floats) -> Ints:
    """Whole numbers in proportion to `shares` that add up to `total`, by largest remainder."""
    exact = total * shares / shares.sum()
    whole = np.floor(exact).astype(np.int64)
    whole[np.argsort(whole - exact, kind="stable")[: total - whole.sum()]] += 1
    return whole
