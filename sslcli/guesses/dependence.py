"""Sources that repeat each other, and so must share one say.

A source's weight is 1 over the number of its copies, itself included. Another source counts as a part of a
copy: the correlation of their mistakes, on the share of the rows where both speak.
"""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats
from sslcli.dataset.votes import Votes
from sslcli.guesses.label_model import is_rule, names_class, shares_in

# Before the mistakes are known, Cohen's kappa to this power stands for their correlation. Good sources agree
# too, but less than copies do.
KAPPA_POWER = 3
MOST_PAIRS = 20_000_000  # of guesses on one row; beyond that, the first rows do


class Dependence:
    """`votes` are in a random order. Matrices here are sources by sources."""

    def __init__(self, votes: Votes, class_count: int) -> None:
        pairs = np.cumsum(np.diff(votes.cast.indptr).astype(np.int64) ** 2)
        self._votes = votes = votes.take(np.arange(max(1, int(np.sum(pairs <= MOST_PAIRS)))))
        self._is_right = names_class(votes, class_count)
        self._speaks = votes.cast @ votes.by_source.T
        self._both = (self._speaks.T @ self._speaks).toarray()
        self._cast = np.maximum(np.diag(self._both), 1)
        self._same = self._agreeing(votes.cast)
        self._is_rule = votes.by_source @ is_rule(votes) > 0

    def first_weights(self) -> Floats:
        votes = self._votes
        rates = votes.by_source @ (votes.totals[:, None] * self._is_right) / self._cast[:, None]
        chance = self._both * (rates @ rates.T)
        return self._weights(((self._same - chance) / (self._both - chance + 2)).clip(0, 1) ** KAPPA_POWER)

    def weights(self, belief: Floats) -> Floats:
        """From how much more often two sources make the same mistake than their confusions explain."""
        votes, errors = self._votes, self._votes.cast.copy()
        belief = belief[: errors.shape[0]]
        errors.data = 1 - belief[errors.tocoo().row, votes.class_of[errors.indices]].astype(np.float32)
        wrong = ((errors @ votes.by_source.T).T @ self._speaks).toarray()
        seen = votes.cast.T @ belief
        confusion = seen / ((votes.by_source @ seen)[votes.source_of] + 0.01) * ~self._is_right
        chance, shares = np.zeros_like(self._both), shares_in(belief)
        for code in np.unique(votes.class_of):
            sources, own = (each[votes.class_of == code] for each in (votes.source_of, confusion))
            chance[np.ix_(sources, sources)] += (own * shares) @ own.T
        chance *= self._both
        # One standard deviation comes off, or many sparse sources would add up to copies by chance.
        excess = self._agreeing(errors) - chance - np.sqrt(chance + 0.5)
        return self._weights((excess / np.maximum(np.sqrt(wrong * wrong.T) - chance, 1)).clip(0, 1))

    def _agreeing(self, values: csr_array) -> Floats:
        """The sum of `values`, rows by symbols, over the rows where two sources name the same class."""
        votes, count = self._votes, len(self._votes.names)
        pairs = (votes.cast.T @ values).tocoo()
        is_same = votes.class_of[pairs.row] == votes.class_of[pairs.col]
        cells = votes.source_of[pairs.row] * count + votes.source_of[pairs.col]
        return np.bincount(cells, pairs.data * is_same, count**2).reshape(count, count).astype(float)

    def _weights(self, correlation: Floats) -> Floats:
        # One-class rules make no choice to agree in, so they are copies as far as they fire together.
        rules = self._is_rule
        correlation = np.where(rules[:, None] | rules, self._same / self._cast, correlation)
        correlation *= rules[:, None] == rules
        np.fill_diagonal(correlation, 0)
        return 1 / (1 + (correlation * self._both).sum(axis=1) / self._cast)
