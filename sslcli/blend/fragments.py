"""A graph that has fallen into fragments, joined again for the experts.

Where each row has several near copies, as with repeated measurements, they use up its neighbors, and no label
gets far. A second graph, on about one row of each fragment, carries labels across the gaps.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sslcli.confidence.task import Task
from sslcli.graphs.builders import knn
from sslcli.graphs.building import build_graph
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.workspace.inputs import DerivedInputs

FRAGMENT_SHARE = 0.02  # of the rows; a larger component is a cluster in its own right
MOST_UNREACHED = 0.2  # the share of the rows that may lie in fragments without a label


def with_fragments_joined(task: Task) -> Task:
    """The same task, unless many of its rows lie in fragments that no label reaches."""
    if task.links is not None or task.inputs.graph_uses_labels:
        return task
    laplacian = task.laplacian
    sizes = np.bincount(laplacian.components)[laplacian.components]
    is_stranded = (sizes < FRAGMENT_SHARE * task.size) & ~laplacian.reached_from(task.given.rows)
    if is_stranded.mean() <= MOST_UNREACHED:
        return task
    rng, firsts = np.random.default_rng(task.seed), np.unique(laplacian.components, return_index=True)[1]
    # Larger components are sampled as densely as the small ones, so that they get their share of the edges.
    rows = np.union1d(firsts, rng.choice(task.size, int(task.size / np.median(sizes[firsts]))))
    edges = build_graph(task.features.dense[rows], knn.build, {}, seed=task.seed).weights.tocoo()
    across = csr_array((edges.data, (rows[edges.row], rows[edges.col])), laplacian.weights.shape)
    joined = Laplacian(laplacian.weights + across)
    return replace(task, inputs=DerivedInputs(task.inputs, task.features, joined))
