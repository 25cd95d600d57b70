"""Groups of labels, and adjustments."""

from dataclasses import replace

import numpy as np
import pytest

from sslcli.blend import blend
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.copy_votes import copy_votes
from sslcli.confidence.task import SideInputs
from tests.support import blobs, hide, task_of


def test_a_group_counts_once_and_is_not_inferred():
    task = task_of(np.arange(9.0)[:, None], [0, 0, 0, 1, 1, 2, -1, -1, -1])
    grouped = task.with_groups(np.array([0, 0, 0, 1, 1, 1]))
    assert grouped.given.counts.tolist() == [1, 1, 1]
    assert grouped.is_open.tolist() == [False] * 6 + [True] * 3


def test_copies_in_a_group_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    points = np.repeat(rng.standard_normal((100, 20)), 4, axis=0) + 0.01 * rng.standard_normal((400, 20))
    task = task_of(points, np.r_[rng.integers(2, size=60).repeat(4), np.full(160, -1)])

    def held_out_accuracy(task):
        return np.mean(blend.learn(task).held_out.argmax(axis=1) == task.held_out_classes)

    assert held_out_accuracy(task) > 0.95
    assert held_out_accuracy(task.with_groups(np.arange(240) // 4)) < 0.7


def test_an_adjustment_moves_only_its_own_rows():
    probabilities = np.array([[1.0, 0.0]] * 3)
    Adjustment(np.array([2, 7]), np.array([0.5, 1.0]), np.array([0.2, 0.8])).apply(
        probabilities, np.array([7, 9, 2])
    )
    assert probabilities == pytest.approx(np.array([[0.2, 0.8], [1, 0], [0.6, 0.4]]))


def test_no_copy_votes_for_its_own_label():
    points, truth = blobs(rows=60, columns=3)
    points[:4], codes = points[0], hide(truth, 5)
    codes[:4] = 0, 0, 1, -1
    votes = copy_votes(task_of(points, codes))
    assert votes.rows.tolist() == [0, 1, 2, 3]
    assert votes.target == pytest.approx(np.array([[1 / 2, 1 / 2], [1 / 2, 1 / 2], [1, 0], [2 / 3, 1 / 3]]))


def test_names_follow_their_classes_when_some_are_missing_or_added():
    task = replace(task_of(np.arange(4.0)[:, None], [0, 1, 2, -1]), side=SideInputs(("ant", "bee", "cow")))
    assert task.with_codes(np.array([2, -1, 0, -1]))[0].side.class_names == ("ant", "cow")
    assert task.with_codes(np.array([2, 3, 0, -1]))[0].side.class_names == ()
