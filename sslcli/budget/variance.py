"""Greedy V-optimal design (Ji and Han 2012): label the row that most lowers the variance at the others.

The classes are modeled as a Gaussian process over a pool of rows. Its covariance is that of the experts
behind `ssl label`: heat along a neighbor graph, and plain nearness. A pick explains its neighbors, and so
lowers their worth.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, lapack, solve_triangular

from sslcli.arrays import Floats, Ints, Mask
from sslcli.graphs import knn
from sslcli.graphs.building import build_graph
from sslcli.learners.ridge import laplace_kernel

NOISE = 0.1
SHIFT = 0.005
HEAT_SHARE = 2 / 3


def covariance_of(views: Sequence[Floats], smoothed: Floats, seed: int) -> Floats:
    """For a pool's rows, linked to their neighbors in each of `views`, and as near as in `smoothed`."""
    count = len(views[0])
    links = sum(build_graph(view, knn.build, {"k": min(10, count - 1)}, seed=seed).weights for view in views)
    system = (-links).astype(np.float32).toarray()
    degrees = -system.sum(axis=1)
    system[np.diag_indices(count)] += degrees + SHIFT * np.maximum(degrees, degrees.mean() / 10 or 1)
    # Symmetric, so the transpose is the same matrix in the order that LAPACK can overwrite.
    heat = lapack.spotri(lapack.spotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0]
    heat = heat.T + np.triu(heat, 1)
    heat -= heat.mean(axis=0)
    heat -= heat.mean(axis=1, keepdims=True)
    scales = np.sqrt(HEAT_SHARE / np.maximum(heat.diagonal(), 1e-12))
    heat *= scales
    heat *= scales[:, None]
    # The kernel halves distances; the nearness that matters here is exp(-distance).
    heat += (1 - HEAT_SHARE) * laplace_kernel(2 * smoothed)(np.arange(count))(slice(None))
    return heat


def greedy_picks(
    covariance: Floats, known: Ints, weights: Floats, allowed: Mask, count: int, musts: Sequence[Mask] = ()
) -> Ints:
    """`count` of the `allowed` positions, given labels at `known`. Each row's variance counts by its weight.

    The first picks come from `musts`, one from each. `covariance` is overwritten.
    """
    if len(known):
        factor = cho_factor(
            covariance[np.ix_(known, known)] + NOISE * np.eye(len(known), dtype=np.float32), True
        )[0]
        explained = solve_triangular(factor, covariance[known], lower=True)
        covariance -= explained.T @ explained
    weights, allowed = (weights / weights.max()).astype(np.float32), allowed.copy()
    variances = covariance.diagonal().copy()
    reach = np.einsum("ij,ij,j->i", covariance, covariance, weights)
    # The covariance after some picks is `covariance - updates.T @ updates`, which is never formed.
    updates, picks = np.zeros((count, len(weights)), np.float32), np.empty(count, np.intp)
    for turn in range(count):
        # A row's own variance is left out, or outliers would win, which explain nothing else.
        gains = (reach - weights * np.square(variances)) / (variances + NOISE)
        wanted = allowed & musts[turn] if turn < len(musts) else allowed
        picks[turn] = pick = np.argmax(np.where(wanted, gains, -np.inf))
        allowed[pick], earlier = False, updates[:turn]
        updates[turn] = update = (covariance[pick] - earlier[:, pick] @ earlier) / np.sqrt(
            variances[pick] + NOISE
        )
        weighted = weights * update
        spread = covariance @ weighted - (earlier @ weighted) @ earlier
        reach += update * (update * (weighted @ update) - 2 * spread)
        variances -= np.square(update)
    return picks
