"""Tables whose rows come in groups of near copies, which use up each other's neighbors."""

import numpy as np
import pytest

from sslcli.blend import blend
from sslcli.blend.fragments import with_fragments_joined
from sslcli.confidence.claims import run_method
from tests.support import accuracy, blobs, hide, moons, task_of


def measured_repeatedly(points, truth, times=12):
    copies = points.repeat(times, axis=0)
    return copies + np.random.default_rng(0).normal(0, 1e-3, copies.shape), truth.repeat(times)


@pytest.mark.parametrize("seed", range(2))
def test_labels_cross_the_gaps_between_groups(seed):
    points, truth = measured_repeatedly(*moons(seed))
    task = task_of(points, hide(truth, 2, seed))
    assert task.laplacian.components.max() > 200
    assert accuracy(blend.learn(task), truth, task.given.codes) > 0.98


def test_groups_whose_classes_are_arbitrary_get_no_confidence():
    rng = np.random.default_rng(0)
    points, truth = measured_repeatedly(rng.normal(size=(300, 6)), rng.integers(3, size=300))
    claims = run_method(blend.learn, task_of(points, hide(truth, 8)))
    assert np.median(claims.inference.guesses().confidence) < 0.5


def test_clusters_without_a_label_stay_apart():
    points, truth = blobs(rows=600, gap=30, classes=10)
    task = task_of(points, np.where(truth < 3, hide(truth, 3), -1))
    assert with_fragments_joined(task) is task
