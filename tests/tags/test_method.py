"""The mathematics of tags, against independent oracles."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from sslcli.blend import green, ridge
from sslcli.blend.labeled_only import distance_expert
from sslcli.confidence.accuracy import NoEstimate
from sslcli.numerics.laplace import laplacian
from sslcli.tags import stacking
from sslcli.tags.claims import run_tags
from sslcli.tags.grading import grade_tags, macro_f1, ratio
from sslcli.tags.methods import blend
from sslcli.tags.tagger import LEAST_THRESHOLD, fit_tagger, thresholds_for
from tests.support import task_of
from tests.tags.tables import tag_task_of, tagged_points


@pytest.mark.parametrize("way", ["exact", "landmarks", "graph", "cells"])
def test_shared_solves_equal_one_for_each_tag(way, monkeypatch):
    points, truth = tagged_points(rows=1200)
    rows = np.arange(60)
    if way == "landmarks":
        monkeypatch.setattr(ridge, "MOST_ANCHORS", 30)
    if way == "cells":
        for name, value in {"PRECISE_ROWS": 100, "CHEAP_VALUES": 1, "LEAST_AGGREGATES": 200}.items():
            monkeypatch.setattr(laplacian, name, value)
        monkeypatch.setattr(green, "CELLS_PER_CLASS", 1)
        assert task_of(points, truth[:, 0] * 1).laplacian.contracted(4)

    def scores(task):
        is_ridge = way in ("exact", "landmarks")
        expert = distance_expert(task) if is_ridge else green.interpolation_expert(task, task.laplacian, None)
        return expert.score(np.arange(60, 300))

    together = scores(tag_task_of(points, truth, rows))
    for tag in (0, 3):
        alone = scores(task_of(points, np.where(np.arange(1200) < 60, truth[:, tag], -1)))[:, 1]
        assert np.corrcoef(together[:, tag], alone)[0, 1] > 0.999


def test_the_stack_is_a_penalized_logistic_regression():
    rng, (experts, rows, tags) = np.random.default_rng(0), (2, 80, 3)
    scores = rng.standard_normal((experts, rows, tags))
    truth = rng.random((rows, tags)) < expit(2 * scores[0] - 1)
    terms = stacking.KNEE * np.arcsinh(scores / stacking.KNEE)
    # Every parameter as a column of one design, in units of its prior's spread.
    of_tag = np.eye(tags)[:, None, :]
    columns = [
        terms.sum(axis=0) * stacking.COMMON_SPREAD / experts,
        *(terms * stacking.EXPERT_SPREAD / experts**0.5),
        *(terms.sum(axis=0) * of_tag * stacking.TAG_SPREAD / experts),
        *(each * one * stacking.OWN_SPREAD / experts**0.5 for each in terms for one in of_tag),
        *(
            terms.mean(axis=0)[:, [other]] * of_tag[tag] * stacking.CROSS_SPREAD / tags**0.5
            for tag in range(tags)
            for other in set(range(tags)) - {tag}
        ),
        *(np.ones((rows, 1)) * of_tag * stacking.OFFSET_SPREAD),
    ]
    design = np.column_stack([each.ravel() for each in columns])
    start = (terms.mean(axis=0) + logit((truth.sum(axis=0) + 0.5) / (rows + 1))).ravel()
    best = minimize(
        lambda w: np.sum(np.logaddexp(0, z := start + design @ w) - truth.ravel() * z) + w @ w / 2,
        np.zeros(design.shape[1]),
    ).x
    found = stacking.fit_stack(scores, truth, np.ones((experts, tags), np.float32)).probabilities(scores)
    assert found.ravel() == pytest.approx(expit(start + design @ best), abs=0.01)


def test_a_tag_gains_from_one_that_it_comes_with():
    rng = np.random.default_rng(0)
    first = rng.random(400) < 0.4
    truth = np.column_stack([first, first & (rng.random(400) < 0.8)])
    scores = np.column_stack([2 * first - 1, np.zeros(400)]) + rng.standard_normal((400, 2)) / 2
    found = stacking.fit_stack([scores], truth, np.ones((1, 2), np.float32)).probabilities([scores])
    assert found[first, 1].mean() > 0.6 > 0.15 > found[~first, 1].mean()


@pytest.mark.parametrize(("right", "low", "high"), [(1, 0.99, 1), (0.8, 0.76, 0.84)])
def test_the_ceiling_is_how_often_the_surest_tags_are_right(right, low, high):
    assert low < stacking.ceiling_for(np.full((300, 1), 0.999), np.arange(300)[:, None] < 300 * right) < high


def test_a_rare_tag_gets_a_lower_threshold_unless_nothing_shows_it():
    rng = np.random.default_rng(0)
    rare = np.where(np.arange(1000) < 50, 0.25, 0.001)
    common, lowered, blind = thresholds_for(
        np.column_stack([rng.beta(0.3, 0.3, 1000), rare, np.full(1000, 0.02)])
    )
    assert lowered <= 0.25 < common <= 0.5
    assert blind == LEAST_THRESHOLD


@pytest.mark.parametrize("are_tied", [False, True])
def test_the_confidence_is_the_chance_of_the_whole_set(are_tied):
    rng = np.random.default_rng(0)
    chances = rng.beta(0.5, 0.5, (6000, 1 if are_tied else 3)).clip(0.01, 0.99)
    truth = rng.random(chances.shape) < chances
    if are_tied:
        chances, truth = chances.repeat(3, axis=1), truth.repeat(3, axis=1)
    marks, confidence = fit_tagger(chances, chances[:1000], truth[:1000], False).decided(chances[1000:])
    is_right = (marks == truth[1000:]).all(axis=1)
    for half in (confidence > np.median(confidence), confidence <= np.median(confidence)):
        assert confidence[half].mean() == pytest.approx(is_right[half].mean(), abs=0.04)


def test_grades_match_scikit_learn_and_wilson():
    rng = np.random.default_rng(0)
    truth, chosen = rng.random((2, 50, 4)) < 0.4
    assert grade_tags(truth, chosen)["f1"]["estimate"] == pytest.approx(
        f1_score(truth, chosen, average="micro"), abs=1e-4
    )
    assert macro_f1(truth, chosen) == pytest.approx(f1_score(truth, chosen, average="macro"))
    # Three tags that are right or wrong together are one trial.
    found, wilson = (
        ratio(3 * (np.arange(50) < 40), np.full(50, 3)),
        binomtest(40, 50).proportion_ci(method="wilson"),
    )
    assert (found["low"], found["high"]) == pytest.approx(wilson, abs=1e-4)


def test_random_labels_give_good_tags_and_a_true_estimate():
    points, truth = tagged_points(rows=600, gap=3.5)
    claims = run_tags(blend, tag_task_of(points, truth, np.arange(100)))
    marks, confidence = claims.tagger.decided(claims.inference.probabilities[100:])
    right = (marks == truth[100:]).all(axis=1).mean()
    assert f1_score(truth[100:], marks, average=None).min() > 0.7
    assert claims.accuracy.low <= right <= claims.accuracy.high
    assert confidence.mean() == pytest.approx(right, abs=0.07)


def test_a_single_tag_is_enough():
    points, truth = tagged_points(rates=(0.3,))
    assert run_tags(blend, tag_task_of(points, truth, np.arange(60))).accuracy.low > 0.8


@pytest.mark.parametrize("way", ["a corner", "one tag", "obvious rows"])
def test_picked_labels_get_no_estimate(way):
    points, truth = tagged_points(rows=600, gap=3.5)
    last = {
        "a corner": points[:, 0],
        "one tag": ~truth[:, 1],
        "obvious rows": -np.abs(points - 1.75).min(axis=1),
    }[way]
    claims = run_tags(blend, tag_task_of(points, truth, np.sort(np.argsort(last, kind="stable")[:100])))
    assert isinstance(claims.accuracy, NoEstimate)
    assert claims.tagger.decided(claims.inference.probabilities)[1].max() <= 0.85
