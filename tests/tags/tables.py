"""A table whose tags are known, each along a direction of its own."""

import numpy as np
import pandas as pd

from sslcli.tags.task import GivenTags, TagTask
from tests.support import task_of

NAMES = np.array(["alpha", "beta", "gamma", "rare"])


def tagged_points(rows=300, gap=5.0, rates=(0.4, 0.3, 0.3, 0.08), seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, len(rates))) < rates
    return gap * truth + rng.standard_normal(truth.shape), truth


def tag_task_of(points, truth, rows):
    members, sets = np.unique(truth[rows], axis=0, return_inverse=True)
    codes = np.full(len(truth), -1)
    codes[rows] = sets
    return TagTask(GivenTags.of(codes, members), task_of(points, codes).inputs)


def tagged_frame(labels=60, **shape):
    """With an `id` column. Also returns the true cell of each id."""
    points, truth = tagged_points(**shape)
    frame = pd.DataFrame(points.round(3)).add_prefix("x")
    frame.insert(0, "id", [f"r{row:04}" for row in range(len(frame))])
    cells = pd.Series([";".join(NAMES[row]) or "none" for row in truth])
    return frame.assign(label=cells.where(frame.index < labels)), dict(zip(frame["id"], cells, strict=True))


def tags_in(cell):
    return set(cell.split(";")) - {"none", ""}
