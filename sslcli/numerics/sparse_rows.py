"""Work on a large sparse matrix, a run of rows at a time."""

from collections.abc import Callable
from typing import TypeVar

from scipy.sparse import csr_array

from sslcli.arrays import Rows, chunks
from sslcli.resources import parallel_map

Value = TypeVar("Value")

_CHUNK_ENTRIES = 500_000


def rows_of(matrix: csr_array, rows: Rows) -> csr_array:
    """`matrix[rows]`. For a slice, scipy's own tests every entry's column."""
    if not isinstance(rows, slice) or rows.step:
        return matrix[rows]
    start, stop, _ = rows.indices(matrix.shape[0])
    starts = matrix.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    return csr_array(
        (matrix.data[entries], matrix.indices[entries], starts - starts[0]), (stop - start, matrix.shape[1])
    )


def map_rows(work: Callable[[csr_array, slice], Value], matrix: csr_array) -> list[Value]:
    """`work` gets each run of rows, and where it lies, on all cores."""
    count = matrix.shape[0]
    parts = chunks(count, count * _CHUNK_ENTRIES // max(matrix.nnz, 1)) or [slice(0, 0)]
    return parallel_map(lambda part: work(rows_of(matrix, part), part), parts)
