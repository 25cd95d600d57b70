"""The blend's experts on the user's own links, which know things that the features do not."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from sslcli.arrays import Floats
from sslcli.confidence.expert import Expert
from sslcli.learners.em import gaussian_expert
from sslcli.learners.green import heat_of, interpolation_expert, poisson_expert
from sslcli.learners.ridge import laplace_kernel, ridge_expert
from sslcli.learners.task import Task
from sslcli.learners.views import unit_size

STEPS = 10
RESTART = 0.1


def linked_experts(task: Task) -> list[Expert]:
    laplacian = task.laplacian
    heat = heat_of(task, laplacian)
    diffused = diffused_view(task.features.dense, laplacian.weights)
    return [
        *([poisson_expert(task, heat)] if heat else []),
        interpolation_expert("interpolation", task, laplacian, heat),
        ridge_expert("diffused", task, laplace_kernel(diffused), 0.1, 3.0),
        gaussian_expert("diffused blobs", task, diffused, shrinkage=1.0, steps=4, trust=3.0),
    ]


def diffused_view(points: Floats, links: csr_array) -> Floats:
    """Personalized PageRank of the features (Gasteiger et al. 2019), with rows brought to one length."""
    looped = links / (links.data.mean() if links.nnz else 1) + eye_array(links.shape[0])
    scale = diags_array(looped.sum(axis=1) ** -0.5)
    walk = ((1 - RESTART) * scale @ looped @ scale).tocsr().astype(np.float32)
    diffused = points
    for _ in range(STEPS):
        diffused = walk @ diffused + np.float32(RESTART) * points
    return unit_size(diffused / np.maximum(np.linalg.norm(diffused, axis=1, keepdims=True), 1e-9))
