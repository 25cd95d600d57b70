"""PoissonMBO (Calder, Cook, Thorpe and Slepcev 2020): a graph cut that starts from Poisson's labels.

It alternates short diffusions, U -= dt (L U - B), with rounding to classes of the expected sizes. It wins
when the shares are right (--class-shares) and loses when they are not. Cost: one solve and up to
40 sparse products a round.
"""

import numpy as np
from scipy.sparse import diags_array

from sslcli.arrays import Floats
from sslcli.given import Given, one_hot
from sslcli.propagation import poisson
from sslcli.propagation.laplacian import Laplacian
from sslcli.propagation.shares import offsets_for_shares

DIFFUSION_STEPS = 40


def propagate(laplacian: Laplacian, given: Given, *, rounds: int = 20) -> Floats:
    scores = poisson.propagate(laplacian, given)
    reached = laplacian.reached_from(given.rows)
    # Each row takes the longest stable step, so that one hub cannot slow the whole graph down.
    time_steps = 1 / np.maximum(laplacian.degrees, np.quantile(laplacian.degrees, 0.99) or 1)
    diffusion = diags_array(time_steps) @ laplacian.weights + diags_array(1 - time_steps * laplacian.degrees)
    diffusion = diffusion.tocsr().astype(np.float32)
    labels = given.one_hot()
    sources = (labels - labels.mean(axis=0)) * time_steps[given.rows, None]

    classes = scores.argmax(axis=1)
    for _ in range(rounds):
        scores = one_hot(classes, given.class_count) * reached[:, None]
        for _ in range(DIFFUSION_STEPS):
            scores = diffusion @ scores
            scores[given.rows] += sources
        scores[reached] = scale_to_shares(scores[reached], given.shares)
        previous, classes = classes, scores.argmax(axis=1)
        if np.array_equal(previous, classes):
            break
    return scores


def scale_to_shares(scores: Floats, shares: Floats) -> Floats:
    """Move scores into [0, 1] and scale each class until it wins about its share of the rows."""
    unit = np.maximum((scores - scores.min()) / (np.ptp(scores) or 1), 1e-12)
    scales = np.exp(offsets_for_shares(np.log(unit), shares))
    return unit * (scales / scales.mean())
