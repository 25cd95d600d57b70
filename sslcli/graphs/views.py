"""Other coordinates for the rows, learned without labels. Each has a mean squared row norm of about 1."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, diags_array

from sslcli.arrays import Floats, chunks
from sslcli.features.matrices import Features
from sslcli.numerics.laplace.contraction import Contraction
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.numerics.laplace.solver import degrees_of
from sslcli.numerics.reduction import fit_reduction, sample_rows
from sslcli.numerics.sparse_rows import map_rows
from sslcli.resources import parallel_map

METRIC_EDGES = 60_000
METRIC_SHRINKAGE = 0.05
SMOOTHING_STEPS = 6
COARSE_STEPS = 2
MEASURED_ROWS = 50_000

# Kept as long as the graph is, since every set of labels on it needs the same.
_smoothed: WeakKeyDictionary[Laplacian, tuple[Features, Floats]] = WeakKeyDictionary()


def principal_view(features: Features, dims: int, seed: int) -> Floats:
    points = features.dense
    if points.shape[1] <= dims:
        return points
    return points @ fit_reduction(points, dims, seed, max_rows=6000).components


def smoothed_view(laplacian: Laplacian, features: Features) -> Floats:
    """Each row becomes its neighbors' mean, repeatedly: noise cancels, and what a cluster shares stays."""
    known = _smoothed.get(laplacian)
    if known is None or known[0] is not features:
        points = features.dense
        if coarse := laplacian.contracted(points.shape[1]):
            # A few steps are cheap even on the finest coarse graph, and coarser ones blur too much.
            smoothed = _smooth_on_aggregates(points, replace(coarse, graph=laplacian.hierarchy[0]))
        else:
            smoothed = _smooth(points, laplacian.weights, laplacian.degrees)
        known = _smoothed[laplacian] = (features, smoothed)
    return known[1]


def _smooth(points: Floats, weights: csr_array, degrees: Floats) -> Floats:
    is_alone = degrees == 0
    walk = diags_array(1 / np.where(is_alone, 1, degrees)) @ weights + diags_array(is_alone.astype(float))
    walk = walk.tocsr().astype(np.float32)

    def smooth(columns: slice) -> Floats:
        part = np.ascontiguousarray(points[:, columns])
        for _ in range(SMOOTHING_STEPS):
            part = walk @ part
        return part

    return unit_size(np.hstack(parallel_map(smooth, chunks(points.shape[1], 16))))


def _smooth_on_aggregates(points: Floats, coarse: Contraction) -> Floats:
    """An aggregate's mean stands for the first steps."""
    means, between = coarse.means(points), coarse.graph.between
    volumes = np.maximum(np.bincount(coarse.aggregates, coarse.degrees), 1e-30).astype(np.float32)[:, None]
    staying = volumes - degrees_of(between).astype(np.float32)[:, None]
    for _ in range(COARSE_STEPS):
        means = _step(between, staying, volumes, means)
    smoothed = np.empty_like(points)

    def fill(rows: slice) -> None:
        smoothed[rows] = coarse.walk(rows) @ means

    parallel_map(fill, chunks(len(points), 16_384))
    smoothed[coarse.degrees == 0] = points[coarse.degrees == 0]
    return unit_size(smoothed)


def _step(between: csr_array, staying: Floats, volumes: Floats, means: Floats) -> Floats:
    return np.vstack(map_rows(lambda run, at: (run @ means + staying[at] * means[at]) / volumes[at], between))


def whitened_view(points: Floats, weights: csr_array, seed: int) -> Floats:
    """Shrink the directions in which neighbors differ, and so bring out those in which only far rows do."""
    edges = np.sort(
        np.random.default_rng(seed).choice(weights.nnz, min(weights.nnz, METRIC_EDGES), replace=False)
    )
    gaps = points[np.searchsorted(weights.indptr, edges, side="right") - 1] - points[weights.indices[edges]]
    spreads, directions = np.linalg.eigh((gaps.T @ gaps).astype(np.float64))
    scales = (np.maximum(spreads, 0) + (METRIC_SHRINKAGE * spreads.mean() or 1)) ** -0.5
    turn, whitened = (directions * scales / scales.max()).astype(np.float32), np.empty_like(points)
    parallel_map(lambda rows: np.matmul(points[rows], turn, out=whitened[rows]), chunks(len(points), 16_384))
    return unit_size(whitened)


def unit_size(points: Floats) -> Floats:
    """In place. A large table is measured on a sample."""
    rows = sample_rows(len(points), MEASURED_ROWS, 0)
    mean = points[rows].mean(axis=0, dtype=np.float64).astype(points.dtype)
    sample = points[rows] - mean
    size = np.sqrt(np.einsum("ij,ij->", sample, sample, dtype=np.float64) / len(sample)) or 1

    def scale(part: slice) -> None:
        points[part] -= mean
        points[part] /= points.dtype.type(size)

    parallel_map(scale, chunks(len(points), 16_384))
    return points
