"""Which few experts give nearly the probabilities that all do. Scoring a large table with all is slow."""

import numpy as np

from sslcli.arrays import Floats

# The Kullback-Leibler divergence from the whole blend, as a share of its entropy: about the log loss added.
BEARABLE_LOSS = 0.001


def sparse_factors(terms: Floats, probabilities: Floats) -> Floats:
    """A factor for each expert's weight, 0 for most, by forward selection.

    `terms` are what each expert adds to the logits: experts by rows by classes. Near the blend, the
    divergence is half the variance of the logits' error, so the selection is one of least squares.
    Each class's part of it counts against that class's own entropy, or a rare class would count for nothing.
    """
    entropies = -(probabilities * np.log(probabilities)).sum(axis=0)
    centered = terms - np.vecdot(terms, probabilities)[..., None]
    flat = (centered * np.sqrt(probabilities / (2 * entropies))).reshape(len(terms), -1)
    gram = (flat @ flat.T).astype(np.float64)
    gram += np.diag(1e-5 * gram.diagonal() + 1e-30)  # experts may be copies of each other
    bearable = BEARABLE_LOSS * len(entropies)
    left, is_kept, factors = gram.copy(), np.zeros(len(terms), bool), np.zeros(len(terms), np.float32)
    while not is_kept.all() and (left.sum() > bearable or not is_kept.any()):
        free = np.flatnonzero(~is_kept)
        best = free[np.argmax(np.square(left[free].sum(axis=1)) / left[free, free])]
        left -= np.outer(left[best], left[best]) / left[best, best]
        is_kept[best] = True
    factors[is_kept] = np.linalg.solve(gram[is_kept][:, is_kept], gram[is_kept].sum(axis=1))
    return factors
