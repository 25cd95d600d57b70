"""What the trusted labels correct in the consensus: a logistic regression with a normal prior.

It weighs each term and each source, and shifts each class and each symbol.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.dataset.votes import Votes
from sslcli.given import estimate_shares
from sslcli.guesses.consensus import Consensus
from sslcli.numerics.lbfgs import minimize
from sslcli.numerics.softmax import softmax


@dataclass(frozen=True)
class Prior:
    """One view of how far the consensus is from the truth."""

    belief: float  # in this view, before any label
    noise: float  # the part of every row's probability that is spread evenly
    # The mean weights of the consensus, of the blend, and of the log of the classes' shares among the labels.
    consensus: float
    blend: float
    shares: float = 0.0
    # The standard deviations of the consensus's weight, and of the moves of each term, source and so on.
    whole: float = 0.2
    term: float = 0.2
    source: float = 0.1
    offset: float = 0.35
    symbol: float = 0.3


# The consensus is about right; or some rows fool every source; or it may be anything, even the opposite.
PRIORS = (
    Prior(belief=0.55, noise=0.01, consensus=0.8, blend=0.3),
    Prior(belief=0.43, noise=0.2, consensus=0.7, blend=0.4),
    Prior(belief=0.02, noise=0.01, consensus=0.0, blend=1.0, shares=1.0, whole=0.6, offset=0.2, symbol=0.5),
)


@dataclass(frozen=True)
class Correction:
    weights: Floats  # for each term
    offsets: Floats  # for each class
    evidence: Floats  # symbols by classes

    def logits(self, cast: csr_array, terms: Floats) -> Floats:
        """`terms` is terms by rows by classes."""
        return cast @ self.evidence + np.tensordot(self.weights, terms, 1) + self.offsets

    @classmethod
    def mean(cls, corrections: Sequence["Correction"], parts: Floats) -> "Correction":
        fields = zip(*(vars(each).values() for each in corrections), strict=True)
        return cls(*(np.tensordot(parts, np.array(values), 1) for values in fields))


def corrected(
    consensus: Consensus, prior: Prior, votes: Votes, terms: Floats, truth: Ints, rates: Floats
) -> Correction:
    """`votes` and `terms` are those of the labeled rows. A term after the consensus's own is the blend's.

    `rates` are the logs of the classes' rates of being labeled, which the fit allows for and leaves out.
    """
    evidence, count, everyone = consensus.evidence, len(consensus.offsets), np.arange(len(truth))
    is_own = np.arange(len(terms)) < len(consensus.terms)
    leaning = prior.shares * (np.log(estimate_shares(np.bincount(truth, minlength=count))) - rates)
    ends = np.cumsum([1, len(terms), len(votes.names), count, evidence.size])

    def correction(moves: Floats) -> Correction:
        """`moves` are in standard deviations."""
        whole, of_terms, of_sources, of_classes, of_symbols = np.split(moves, ends[:-1])
        weight = prior.consensus + prior.whole * whole
        scales = weight + prior.source * of_sources[votes.source_of]
        return Correction(
            np.where(is_own, weight, prior.blend) + prior.term * of_terms,
            weight * consensus.offsets + leaning + prior.offset * of_classes,
            scales[:, None] * evidence + prior.symbol * of_symbols.reshape(evidence.shape),
        )

    def objective(moves: Floats) -> tuple[float, Floats]:
        slopes = softmax(correction(moves).logits(votes.cast, terms) + rates)
        clean = (1 - prior.noise) * slopes[everyone, truth]
        likelihood = clean + prior.noise / count
        slopes[everyone, truth] -= 1
        slopes *= (clean / likelihood)[:, None]
        by_term, by_class, by_symbol = (
            np.tensordot(terms, slopes, 2),
            slopes.sum(axis=0),
            votes.cast.T @ slopes,
        )
        by_source = votes.by_source @ np.vecdot(by_symbol, evidence)
        gradient = [
            prior.whole * (by_source.sum(keepdims=True) + by_term @ is_own + by_class @ consensus.offsets),
            prior.term * by_term,
            prior.source * by_source,
            prior.offset * by_class,
            prior.symbol * by_symbol.ravel(),
        ]
        return moves @ moves / 2 - np.log(likelihood).sum(), moves + np.concatenate(gradient)

    start = np.zeros(ends[-1])
    return correction(minimize(objective, start, lambda gradient: gradient, 1e-4) if len(truth) else start)
