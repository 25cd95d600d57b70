"""Comparing queries with every point, and ranking candidates by their true distance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.numerics.neighbors.distances import CACHED_VALUES, middle, pack, squared_norms, unpack
from sslcli.numerics.neighbors.shortlist import Shortlist, blocks_of, nearest_offered
from sslcli.resources import parallel_map

# Below this share of the two squared norms, a squared distance is recomputed: products lose its digits.
LEAST_PRECISE = 0.005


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


def rank(queries: Floats, points: Floats, candidates: Ints, k: int) -> Neighbors:
    """Keep each query's k nearest candidates, by differences, which lose nothing to cancellation."""

    def measure(part: slice) -> Floats:
        return _by_differences(queries[part], points, candidates[part])

    return _nearest(measure, candidates, k, points.shape[1])


def rank_rows(rows: Ints, points: Floats, candidates: Ints, k: int, norms: Floats | None = None) -> Neighbors:
    """As `rank`, for queries that are `rows` of the points and must not find themselves.

    Given the points' squared `norms`, distances come from products wherever those keep four digits.
    On wide rows that takes half the time.
    """

    def measure(part: slice) -> Floats:
        own, offered = rows[part], candidates[part]
        queries, is_own = points.take(own, axis=0), offered == own[:, None]
        if norms is None:
            squared = _by_differences(queries, points, offered)
        else:
            both = norms.take(offered) + norms[own, None]
            squared = both - 2 * _products(queries, points, offered)
            is_close = ((squared <= LEAST_PRECISE * both) & ~is_own).any(axis=1)
            squared[is_close] = _by_differences(queries[is_close], points, offered[is_close])
        squared[is_own] = np.inf
        return squared

    return _nearest(measure, candidates, k, points.shape[1])


def _nearest(measure: Callable[[slice], Floats], candidates: Ints, k: int, width: int) -> Neighbors:
    found = Neighbors(np.empty((len(candidates), k), np.int32), np.empty((len(candidates), k), np.float32))

    def keep(part: slice) -> None:
        squared, found.indices[part] = unpack(np.sort(pack(measure(part), candidates[part]), axis=1)[:, :k])
        found.distances[part] = np.sqrt(squared)

    parallel_map(keep, chunks(len(candidates), 2 * CACHED_VALUES // (width + candidates.shape[1])))
    return found


def _by_differences(queries: Floats, points: Floats, candidates: Ints) -> Floats:
    squared = np.empty(candidates.shape, np.float32)
    for rows in chunks(len(queries), CACHED_VALUES // max(1, candidates.shape[1] * points.shape[1])):
        differences = points.take(candidates[rows], axis=0)
        differences -= queries[rows, None]
        squared[rows] = squared_norms(differences)
    return squared


def _products(queries: Floats, points: Floats, candidates: Ints) -> Floats:
    products = np.empty(candidates.shape, np.float32)
    for rows in chunks(len(queries), 4 * CACHED_VALUES // (candidates.shape[1] * points.shape[1])):
        np.vecdot(points.take(candidates[rows], axis=0), queries[rows, None], out=products[rows])
    return products
