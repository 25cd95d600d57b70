"""The large tables that the benchmarks run on."""

import gzip
from pathlib import Path

import numpy as np

CLASSES = 10
MANIFOLD_DIMENSIONS = 8
MANIFOLD_COLUMNS = 32


def fashion_mnist(folder):
    """70,000 x 784 uint8 pixels and their classes, from the four IDX files in `folder`."""

    def read(kind, header_bytes):
        files = (Path(folder) / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        contents = (gzip.decompress(file.read_bytes()) for file in files)
        return np.concatenate([np.frombuffer(each, np.uint8, offset=header_bytes) for each in contents])

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8).astype(np.int64)


def manifold(rows, seed=0, columns=MANIFOLD_COLUMNS):
    """Ten overlapping Gaussian classes in 8 dimensions, bent into float32 columns, with a little noise.

    The seed fixes the classes and the bend, so tables of different lengths come from one distribution.
    """
    rng = np.random.default_rng(seed)
    centers = 1.5 * rng.standard_normal((CLASSES, MANIFOLD_DIMENSIONS), np.float32)
    frequencies = 0.2 * rng.standard_normal((MANIFOLD_DIMENSIONS, columns), np.float32)
    phases = 2 * np.pi * rng.random(columns, np.float32)
    labels = rng.integers(CLASSES, size=rows)
    positions = centers[labels] + rng.standard_normal((rows, MANIFOLD_DIMENSIONS), np.float32)
    points = np.sin(positions @ frequencies + phases)
    points += 0.02 * rng.standard_normal(points.shape, np.float32)
    return points, labels
