"""Groups of rows that are far from every label, and so may be a class that nobody has named."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sslcli.arrays import Floats, Ints
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.islands import islands
from sslcli.confidence.task import Task
from sslcli.graphs.views import smoothed_view
from sslcli.numerics.neighbors.exact import rank
from sslcli.numerics.neighbors.kmeans import assign
from sslcli.numerics.neighbors.search import nearest_among, nearest_neighbors

# A group counts if random labeling would have put this many labels in it, or if no edge leaves it.
EXPECTED_LABELS = 3.0
LEAST_ROWS = 4
LEAST_SHARE = 0.002
MOST_ANCHORS = 2000
MOST_LISTED = 100
REMOTE = 4.0  # times as far from a label as three rows in four are
EXAMPLES = 3
# No held-out label vouches for such a group, so this part of the belief goes back to the classes' shares.
DOUBT = 0.25


def far_group_doubt(task: Task) -> Adjustment:
    """Most tables have some such groups, so only the remote ones are reported."""
    if not (groups := far_groups(task)):
        return Adjustment(details={"far_groups": []})
    points = task.features.dense
    anchors = points[np.random.default_rng(task.seed).permutation(task.given.rows)[:MOST_ANCHORS]]

    def distances(rows: Ints) -> Floats:
        return nearest_among(points[rows], anchors, 1).distances

    rows = np.sort(np.concatenate(groups))
    # The groups may be much of a small table, and must not set the measure that they are held to.
    near = np.setdiff1d(task.open_sample, rows)
    usual = np.quantile(distances(near if 2 * len(near) > len(task.open_sample) else task.open_sample), 0.75)
    remote = [group for group in groups[:MOST_LISTED] if np.median(distances(group[:50])) > REMOTE * usual]
    return Adjustment(rows, DOUBT, task.given.shares, details={"far_groups": described_groups(remote)})


def described_groups(groups: Iterable[Ints]) -> list[dict[str, Any]]:
    """For the summary, with rows counted from 1."""
    return [{"rows": len(group), "examples": (group[:EXAMPLES] + 1).tolist()} for group in groups]


def far_groups(task: Task) -> list[Ints]:
    """Largest first."""
    laplacian, given = task.laplacian_for(task.given), task.given
    if task.links is not None:
        return []  # links leave many rows apart, which says nothing of their class
    is_cut_off = ~laplacian.reached_from(given.rows)
    is_far = is_cut_off.copy()
    if 2 < len(given.rows) <= MOST_ANCHORS:
        points = smoothed_view(laplacian, task.features)
        # Far means farther from a label than nearly every label is from the next.
        usual = np.quantile(nearest_neighbors(points[given.rows], 1).distances, 0.9)
        labels = points[given.rows]
        is_far |= rank(points, labels, assign(points, labels)[:, None], 1).distances[:, 0] > usual
    least = max(LEAST_ROWS, LEAST_SHARE * task.size)
    island_of = islands(task.features.dense, task.sample(MOST_ANCHORS))
    is_empty = np.bincount(island_of, ~task.is_open) == 0
    groups = [
        np.flatnonzero(island_of == each)
        for each in np.flatnonzero(is_empty & (np.bincount(island_of) >= least))
    ]
    for group in groups:
        is_far[group] = False
    rows = np.flatnonzero(is_far & task.is_open)
    group_of = connected_components(laplacian.weights[rows][:, rows], directed=False)[1]
    sizes, cut_off = np.bincount(group_of), np.bincount(group_of, is_cut_off[rows]) > 0
    surprising = cut_off | (sizes * len(given.rows) >= EXPECTED_LABELS * task.size)
    groups += [rows[group_of == group] for group in np.flatnonzero(surprising & (sizes >= least))]
    return sorted(groups, key=len, reverse=True)
