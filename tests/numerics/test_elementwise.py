import numpy as np
import pytest

from sslcli.numerics.elementwise import arcsinh, less_mean


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arcsinh_agrees_with_numpy_over_all_sizes(dtype):
    sizes = np.append(0, np.geomspace(1e-12, 1e17, 500))
    values = np.append(sizes, -sizes).astype(dtype)
    found, rounding = arcsinh(values), 4 * np.finfo(dtype).eps
    assert found.dtype == dtype
    np.testing.assert_allclose(found, np.arcsinh(values), rtol=rounding, atol=rounding)


def test_arcsinh_of_the_largest_float_is_finite():
    assert 40 < arcsinh(np.array([np.finfo(np.float32).max]))[0] < 90


def test_the_mean_comes_off_the_last_axis():
    values = np.random.default_rng(0).normal(size=(3, 5, 7))
    np.testing.assert_allclose(less_mean(values), values - values.mean(axis=2, keepdims=True), atol=1e-14)
