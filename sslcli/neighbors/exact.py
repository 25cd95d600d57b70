"""Comparing queries with every point, and ranking candidates by their true distance."""

from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.neighbors.distances import CACHED_VALUES, middle, pack, squared_norms, unpack
from sslcli.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.resources import parallel_map


class Neighbors(NamedTuple):
    indices: Ints  # rows x k, int32
    distances: Floats  # rows x k, float32, ascending
    recall: float | None = None  # the share of true neighbors found in a sample; None for an exact search


def scan(queries: Floats, points: Floats, k: int) -> Ints:
    """The k nearest points of each query, with k at most the number of points."""
    blocks, center = blocks_of(points, np.arange(len(points)), k), middle(points, np.float32)
    indices = np.empty((len(queries), k), np.int32)

    def offer_all(shortlist: Shortlist, held: Ints) -> None:
        for block in blocks:
            shortlist.offer(np.arange(len(held)), block)

    def scan_part(part: slice) -> None:
        indices[part] = nearest_offered(queries[part], k, center, offer_all)

    least = 256 if len(queries) > 512 else max(32, (len(queries) + 1) // 2)
    parallel_map(scan_part, chunks(len(queries), min(max(least, len(queries) // 16), 2048)))
    return indices


def rank(queries: Floats, points: Floats, candidates: Ints, k: int, own: Ints | None = None) -> Neighbors:
    """Keep each query's k nearest candidates, other than its `own` index.

    Distances come from differences, which lose nothing to cancellation.
    """
    indices = np.empty((len(queries), k), np.int32)
    distances = np.empty((len(queries), k), np.float32)

    def rank_part(part: slice) -> None:
        batch, offered = queries[part], candidates[part]
        squared = np.empty(offered.shape, np.float32)
        for rows in chunks(len(batch), CACHED_VALUES // max(1, offered.shape[1] * points.shape[1])):
            differences = points.take(offered[rows], axis=0)
            differences -= batch[rows, None]
            squared[rows] = squared_norms(differences)
        if own is not None:
            squared[offered == own[part, None]] = np.inf
        squared, indices[part] = unpack(np.sort(pack(squared, offered), axis=1)[:, :k])
        distances[part] = np.sqrt(squared)

    parallel_map(rank_part, chunks(len(queries), 4096))
    return Neighbors(indices, distances)
