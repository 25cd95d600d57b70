"""Numbers as counts: which quantile bin each falls in."""

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints

BINS = 5


def sorted_quantiles(ordered: Floats, shares: Floats | list[float]) -> Floats:
    """(columns, shares), from sorted columns (one to a row) whose gaps are last."""
    filled = ordered.shape[1] - np.isnan(ordered).sum(axis=1)
    positions = np.rint(np.outer(np.maximum(filled - 1, 0), shares)).astype(np.intp)
    return np.nan_to_num(np.take_along_axis(ordered, positions, axis=1))


def bin_edges(ordered: Floats) -> Floats:
    """A value's bin is the number of its column's edges below it. Unused edges are infinite."""
    quantiles = sorted_quantiles(ordered, np.arange(BINS + 1) / BINS)
    edges, top = quantiles[:, 1:-1], quantiles[:, -1:]
    # Where the top value fills several quantiles, it still needs parting from the rest.
    edges = np.where(edges == top, np.nextafter(top, -np.inf), edges)
    repeated = np.diff(edges, axis=1, prepend=-np.inf) == 0
    return np.sort(np.where(repeated, np.inf, edges), axis=1).astype(np.float32)


def bin_counts(columns: Floats, edges: Floats) -> csr_array:
    sizes = np.isfinite(edges).sum(axis=1) + 1
    bins = np.zeros(columns.shape, np.int8)
    for edge in edges.T:
        bins += (columns > edge[:, None]).view(np.int8)
    bins[np.isnan(columns)] = -1
    return indicators(bins, sizes)


def indicators(codes: Ints, sizes: Ints) -> csr_array:
    """One-hot rows from codes of shape (columns, rows). A negative code marks nothing."""
    indices = (codes + (np.cumsum(sizes) - sizes).astype(np.int32)[:, None]).T.ravel()
    starts = np.arange(codes.shape[1] + 1, dtype=np.int32) * len(codes)
    marks = csr_array(
        ((codes >= 0).T.astype(np.float32, order="C").ravel(), indices, starts),
        shape=(codes.shape[1], int(sizes.sum())),
    )
    if codes.min(initial=0) < 0:
        marks.eliminate_zeros()
    return marks
