"""The migration of a table embedded in format 1, which does not store the order of tied features.

Rounding chose that order, so another CPU fits the encoder in another. The stored codes show the right one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.embeddings.embedding import LearnedEmbedding
from sslcli.features.encoder import SAMPLE_ROWS
from sslcli.features.ordering import variance_ranks
from sslcli.numerics.reduction import sample_rows

_STARTS = 5


def reordered(
    embedding: LearnedEmbedding, points: Floats, codes: Floats, seed: int
) -> Iterator[LearnedEmbedding]:
    """Candidates: from a random order, ties are swapped while that brings the first rows nearer `codes`."""
    encoder, first, rng = embedding.encoder, points[: len(codes)], np.random.default_rng(0)
    if not encoder.texts or encoder.has_columnwise:
        return  # the coder reads the columns in the order of their names
    ranks = variance_ranks(points[sample_rows(len(points), SAMPLE_ROWS, seed)].var(axis=0, dtype=np.float64))
    ties = [[one, other] for one, other in combinations(range(len(ranks)), 2) if ranks[one] == ranks[other]]

    def error(order: Ints) -> float:
        return float(np.square(embedding.coder.apply(first[:, order]) - codes).sum())

    for _ in range(_STARTS):
        order = np.lexsort((rng.random(len(ranks)), ranks))
        least, before = error(order), np.inf
        while least < before:
            before = least
            for pair in ties:
                swapped = order.copy()
                swapped[pair] = order[pair[::-1]]
                if (found := error(swapped)) < least:
                    order, least = swapped, found
        yield replace(embedding, encoder=replace(encoder, order=encoder.order[order]))
