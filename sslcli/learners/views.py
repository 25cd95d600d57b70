"""Other coordinates for the rows, learned without labels. Each has a mean squared row norm of about 1."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from sslcli.arrays import Floats, chunks
from sslcli.features.reduction import fit_reduction
from sslcli.learners.task import Task
from sslcli.propagation.solver import degrees_of
from sslcli.resources import parallel_map

METRIC_EDGES = 60_000
METRIC_SHRINKAGE = 0.05


def principal_view(task: Task, dims: int) -> Floats:
    points = task.features.dense
    if points.shape[1] <= dims:
        return points
    return points @ fit_reduction(points, dims, task.seed, max_rows=6000).components


def smoothed_view(points: Floats, weights: csr_array, steps: int) -> Floats:
    """Each row becomes the mean of its neighbors, `steps` times: noise cancels, and what a cluster shares stays."""
    degrees = degrees_of(weights)
    is_alone = degrees == 0
    walk = diags_array(1 / np.where(is_alone, 1, degrees)) @ weights + diags_array(is_alone.astype(float))
    walk = walk.tocsr().astype(np.float32)

    def smooth(columns: slice) -> Floats:
        part = np.ascontiguousarray(points[:, columns])
        for _ in range(steps):
            part = walk @ part
        return part

    return unit_size(np.hstack(parallel_map(smooth, chunks(points.shape[1], 16))))


def whitened_view(points: Floats, weights: csr_array, seed: int) -> Floats:
    """Shrink the directions in which neighbors differ, and so bring out those in which only strangers do."""
    edges = np.sort(np.random.default_rng(seed).choice(weights.nnz, min(weights.nnz, METRIC_EDGES), replace=False))
    gaps = points[np.searchsorted(weights.indptr, edges, side="right") - 1] - points[weights.indices[edges]]
    spreads, directions = np.linalg.eigh((gaps.T @ gaps).astype(np.float64))
    scales = (np.maximum(spreads, 0) + (METRIC_SHRINKAGE * spreads.mean() or 1)) ** -0.5
    return unit_size(points @ (directions * scales / scales.max()).astype(np.float32))


def unit_size(points: Floats) -> Floats:
    points -= points.mean(axis=0, dtype=np.float64).astype(points.dtype)
    points /= np.sqrt(np.einsum("ij,ij->", points, points, dtype=np.float64) / len(points)) or 1
    return points
