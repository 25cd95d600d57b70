"""Fewer experts score a large table, and a trial scores only its own rows. Neither may change the answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from sslcli.blend import blend
from sslcli.confidence import inference
from sslcli.confidence.weigher.pruning import BEARABLE_LOSS, sparse_factors
from tests.support import blobs, hide, task_of


@pytest.mark.parametrize("seed", range(5))
def test_the_kept_experts_stay_within_the_bearable_loss(seed):
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(3, 400, 4))
    terms = np.tensordot(rng.random((12, 3)) / 4, sources, 1) + 0.01 * rng.normal(size=(12, 400, 4))
    whole = softmax(terms.sum(axis=0), axis=1)
    factors = sparse_factors(terms, whole)
    fewer = softmax(np.tensordot(factors, terms, 1), axis=1)
    assert np.count_nonzero(factors) <= 4
    assert entropy(whole, fewer, axis=1).mean() < 1.2 * BEARABLE_LOSS * entropy(whole, axis=1).mean()


def test_copies_and_silent_experts_need_no_place():
    one = np.random.default_rng(0).normal(size=(50, 3))
    factors = sparse_factors(np.stack([0 * one, one, one]), softmax(2 * one, axis=1))
    assert sorted(factors) == pytest.approx([0, 0, 2], abs=1e-3)


@pytest.fixture(scope="module")
def task():
    points, truth = blobs()
    points = points + 2 * np.random.default_rng(0).normal(size=points.shape)
    return task_of(points, hide(truth, 8))


def test_a_pruned_blend_gives_nearly_the_same_probabilities(task, monkeypatch):
    whole = blend.learn(task)
    monkeypatch.setattr(inference, "COSTLY_ROWS", 10)
    pruned = blend.learn(task)
    weights = list(pruned.details["weights"].values())
    assert np.count_nonzero(weights) < len(weights) / 2 and sum(weights) == pytest.approx(1, abs=0.01)
    assert np.abs(whole.probabilities - pruned.probabilities)[task.is_open].mean() < 0.02
    np.testing.assert_array_equal(whole.held_out, pruned.held_out)


def test_a_trial_gets_the_same_probabilities_for_its_own_rows(task):
    rows = np.flatnonzero(task.is_open)[::7]
    found = blend.learn(replace(task, tested=rows)).probabilities[rows]
    np.testing.assert_allclose(found, blend.learn(task).probabilities[rows], atol=1e-4)


def test_an_expert_that_only_a_rare_class_needs_is_kept():
    rng = np.random.default_rng(0)
    terms = np.zeros((2, 1200, 3))
    terms[0, :, 0], terms[1, :, 2] = rng.normal(size=(2, 1200))
    whole = softmax(terms.sum(axis=0) + np.array([0, 0, -8]), axis=1)
    assert sparse_factors(terms, whole) == pytest.approx([1, 1], abs=1e-3)
