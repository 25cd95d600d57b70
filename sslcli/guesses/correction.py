"""What the trusted labels correct in the consensus: a logistic regression whose prior mean is no change.

It scales each term and each source, and shifts each class and each symbol.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.confidence.stacking import LABEL_NOISE
from sslcli.dataset.votes import Votes
from sslcli.guesses.label_model import Consensus
from sslcli.numerics.lbfgs import minimize
from sslcli.numerics.softmax import softmax

# The prior's standard deviations.
TERM_SPREAD, COMMON_SPREAD, SOURCE_SPREAD, CLASS_SPREAD, SYMBOL_SPREAD = 0.3, 0.3, 0.3, 0.3, 0.3


@dataclass(frozen=True)
class Correction:
    weights: Floats  # for each term
    offsets: Floats  # for each class
    evidence: Floats  # symbols by classes

    def logits(self, cast: csr_array, terms: Floats) -> Floats:
        """`terms` is terms by rows by classes."""
        return cast @ self.evidence + np.tensordot(self.weights, terms, 1) + self.offsets


def corrected(consensus: Consensus, votes: Votes, terms: Floats, weights: Floats, truth: Ints) -> Correction:
    """`votes` and `terms` are those of the labeled rows, and `weights` the terms' prior means."""
    evidence, count, everyone = consensus.evidence, len(consensus.offsets), np.arange(len(truth))
    if not len(truth):
        return Correction(weights, consensus.offsets, evidence)
    ends = np.cumsum([len(weights), 1, len(votes.names), count, evidence.size])

    def correction(moves: Floats) -> Correction:
        of_terms, common, of_sources, of_classes, of_symbols = np.split(moves, ends[:-1])
        scales = 1 + COMMON_SPREAD * common + SOURCE_SPREAD * of_sources[votes.source_of]
        return Correction(
            weights + TERM_SPREAD * of_terms,
            consensus.offsets + CLASS_SPREAD * of_classes,
            scales[:, None] * evidence + SYMBOL_SPREAD * of_symbols.reshape(evidence.shape),
        )

    def objective(moves: Floats) -> tuple[float, Floats]:
        slopes = softmax(correction(moves).logits(votes.cast, terms))
        clean = (1 - LABEL_NOISE) * slopes[everyone, truth]
        likelihood = clean + LABEL_NOISE / count
        slopes[everyone, truth] -= 1
        slopes *= (clean / likelihood)[:, None]
        by_symbol = votes.cast.T @ slopes
        by_source = votes.by_source @ (by_symbol * evidence).sum(axis=1)
        gradient = [
            TERM_SPREAD * np.tensordot(terms, slopes, 2),
            COMMON_SPREAD * by_source.sum(keepdims=True),
            SOURCE_SPREAD * by_source,
            CLASS_SPREAD * slopes.sum(axis=0),
            SYMBOL_SPREAD * by_symbol.ravel(),
        ]
        return moves @ moves / 2 - np.log(likelihood).sum(), moves + np.concatenate(gradient)

    return correction(minimize(objective, np.zeros(ends[-1]), lambda gradient: gradient, 1e-5))
