import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from sslcli.numerics import sparse_rows

MATRIX = random_array((50, 30), density=0.1, format="csr", rng=0)


@pytest.mark.parametrize(
    "rows", [slice(None), slice(7, 19), slice(40, 99), slice(5, 5), slice(1, 30, 4), np.array([9, 2, 2])]
)
def test_rows_are_those_of_the_dense_matrix(rows):
    assert np.array_equal(sparse_rows.rows_of(MATRIX, rows).toarray(), MATRIX.toarray()[rows])


@pytest.mark.parametrize("matrix", [MATRIX, csr_array((4, 30)), csr_array((0, 30))])
@pytest.mark.parametrize("entries", [1, 20, 10**6])
def test_the_runs_cover_each_row_once(monkeypatch, matrix, entries):
    monkeypatch.setattr(sparse_rows, "_CHUNK_ENTRIES", entries)
    numbers = np.arange(matrix.shape[0])
    sums = sparse_rows.map_rows(lambda run, at: run.sum(axis=1) + numbers[at], matrix)
    assert np.concatenate(sums) == pytest.approx(matrix.toarray().sum(axis=1) + numbers)
