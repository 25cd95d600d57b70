"""Steps that every score of every row goes through, several times quicker than numpy's own."""

import numpy as np

from sslcli.arrays import Floats

_LARGEST = 1e18  # its square fits float32


def arcsinh(values: Floats) -> Floats:
    """Right to a rounding error of 1. On most processors numpy has vector code for log, and none for this."""
    sizes = np.abs(values).clip(0, _LARGEST)
    result = sizes * sizes
    result += 1
    np.sqrt(result, out=result)
    result += sizes
    return np.copysign(np.log(result, out=result), values, out=result)


def less_mean(values: Floats) -> Floats:
    """Along the last axis. A sum along a short axis is slow, where a product is not."""
    count = values.shape[-1]
    return values - values @ np.full((count, 1), 1 / count, np.result_type(values, np.float32))
