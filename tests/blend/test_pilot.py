"""The pilot that picks experts for hundreds of classes, brought within reach of a small table."""

import numpy as np
import pytest

from sslcli.blend import blend, pilot
from sslcli.blend.experts import EXPERTS, Family
from tests.support import accuracy, hide, task_of


@pytest.fixture
def costly(monkeypatch):
    monkeypatch.setattr(pilot, "COSTLY_SCORES", 1)


def towns(classes=100, per_class=10):
    """Each class is the rows around one point of a plane, beside a column of noise."""
    rng = np.random.default_rng(0)
    centers, truth = rng.uniform(0, 30, (classes, 2)), rng.permutation(np.arange(30 * classes) % classes)
    points = np.column_stack([centers[truth], np.zeros(len(truth))]) + rng.normal(0, 0.6, (len(truth), 3))
    return task_of(points, hide(truth, per_class)), truth


def test_a_cheap_task_fits_every_expert():
    assert pilot.promising_experts(towns()[0]) == EXPERTS


@pytest.mark.parametrize(("classes", "per_class"), [(60, 10), (100, 2), (100, 1)])
def test_there_is_no_pilot_where_it_would_be_much_of_the_task(costly, classes, per_class):
    assert pilot.pilot_task(towns(classes, per_class)[0]) is None


def test_the_pilot_has_whole_classes_that_lie_together(costly):
    task, _ = towns()
    part = pilot.pilot_task(task)
    assert part.given.counts.tolist() == [10] * pilot.PILOT_CLASSES
    assert 0.15 * task.size < part.size < 0.35 * task.size
    assert part.features.dense.var(axis=0).sum() < 0.5 * task.features.dense.var(axis=0).sum()


def test_the_chosen_experts_label_as_well_as_all(monkeypatch):
    task, truth = towns()
    whole = blend.learn(task)
    monkeypatch.setattr(pilot, "COSTLY_SCORES", 1)
    few = blend.learn(towns()[0])
    families = [entry.family for entry in EXPERTS if entry.name in few.details["weights"]]
    assert len(few.details["weights"]) <= pilot.KEPT + 1 < len(whole.details["weights"])
    assert families.count(Family.LABELED) >= pilot.KEPT_LABELED
    assert accuracy(few, truth, task.given.codes) > accuracy(whole, truth, task.given.codes) - 0.015
