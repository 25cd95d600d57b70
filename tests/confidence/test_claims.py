"""What is claimed for labels that were not drawn at random."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from sslcli.blend import blend
from sslcli.confidence.accuracy import Estimate, NoEstimate, _as_if_typical
from sslcli.confidence.claims import UNCHECKED_CEILING, _blend_in_undersampled, assess, run_method
from sslcli.confidence.inference import Inference
from sslcli.confidence.label_shift import unlabeled_shares
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.twins import with_twins_grouped
from sslcli.numerics.softmax import softmax
from tests.support import accuracy, blobs, hide, task_of


def only(truth, rows):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def two_gaussians(seed, share, rows=1500):
    """Rows, their classes, and the exact posterior under even shares: an inference with no fitting."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < share).astype(int)
    points = rng.standard_normal((rows, 3)) + [1.6, 0, 0] * truth[:, None]
    return points, truth, softmax(np.outer(1.6 * (points[:, 0] - 0.8), [0, 1])).astype(np.float32)


def claimed(points, truth, chances, rows):
    """The claims for these labeled rows, and the true accuracy on the others."""
    task = task_of(points, only(truth, rows))
    claims = assess(task, Inference(chances.copy(), chances[task.folds.rows]))
    return claims, np.mean((claims.inference.guesses().classes == truth)[task.is_open])


def test_random_labels_get_a_score_interval_and_keep_their_confidence():
    points, truth, chances = two_gaussians(0, 0.5)
    claims, _ = claimed(points, truth, chances, np.arange(101))
    found, rows = np.mean(chances[:101].argmax(axis=1) == truth[:101]), len(truth) - 101
    shares = np.arange(1, rows) / rows
    passing = shares[np.abs(shares - found) <= 1.96 * np.sqrt(shares * (1 - shares) * (1.3 / 101 + 1 / rows))]
    assert astuple(claims.accuracy)[1:3] == pytest.approx((passing[0] - 1 / rows, passing[-1] + 1 / rows))
    assert np.array_equal(claims.inference.probabilities, chances)


@pytest.mark.parametrize("open_rows", [5, 40, 150])
def test_the_interval_holds_on_fewer_rows_than_there_are_labels(open_rows):
    held = []
    for seed in range(30):
        claims, real = claimed(*two_gaussians(seed, 0.5, rows=600), np.arange(open_rows, 600))
        if isinstance(claims.accuracy, Estimate):
            held.append(claims.accuracy.low <= real <= claims.accuracy.high)
    assert sum(held) >= 27


@pytest.mark.parametrize("counts", [None, (20, 20), (10, 60)])
def test_intervals_hold_whatever_the_classes_were_labeled_at(counts):
    held = []
    for seed in range(25):
        points, truth, chances = two_gaussians(seed, 0.2)
        chances = softmax(np.log(chances) + np.float32([0, 1]))  # so that the two recalls differ
        by_class = [np.flatnonzero(truth == code)[:count] for code, count in enumerate(counts or ())]
        claims, real = claimed(points, truth, chances, np.concatenate(by_class) if counts else np.arange(80))
        held.append(claims.accuracy.low <= real <= claims.accuracy.high)
    assert np.mean(held) >= 0.88


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9])
def test_the_shares_of_the_unlabeled_rows_are_recovered(share):
    _, truth, chances = two_gaussians(1, share, rows=6000)
    rows = np.concatenate([np.flatnonzero(truth == code)[:200] for code in (0, 1)])
    shares = unlabeled_shares(chances[rows], truth[rows], chances)
    assert abs(shares.mean[1] - share) < 2 * np.sqrt(shares.variance[1]) < 0.2


@pytest.mark.parametrize(
    ("pick", "reason"),
    [
        (lambda points, truth: np.argsort(-np.abs(points[:, 0] - 0.8))[:400:3], "easier"),
        (lambda points, truth: np.flatnonzero(points[:, 1] > 0.7)[:100], "part of the table"),
        (lambda points, truth: np.append(np.flatnonzero(truth)[:300], truth.argmin()), "one class"),
    ],
)
def test_flattering_labels_get_no_estimate_and_no_high_confidence(pick, reason):
    points, truth, chances = two_gaussians(2, 0.5)
    claims, _ = claimed(points, truth, chances, pick(points, truth))
    assert isinstance(claims.accuracy, NoEstimate)
    assert reason in claims.accuracy.reason
    lowered = claims.inference.probabilities
    assert lowered[claims.task.is_open].max() <= UNCHECKED_CEILING + 1e-6
    assert np.array_equal(lowered.argmax(axis=1), chances.argmax(axis=1))


def test_a_random_sample_brings_the_estimate_back():
    points, truth, chances = two_gaussians(2, 0.5)
    obvious = np.argsort(-np.abs(points[:, 0] - 0.8))[:400:3]
    sample = task_of(points, truth).inputs.random_order[:50]
    claims, real = claimed(points, truth, chances, np.append(obvious, sample))
    assert isinstance(claims.accuracy, Estimate)
    assert (claims.accuracy.basis, claims.accuracy.labels) == ("random sample", pytest.approx(51, abs=1))
    assert claims.accuracy.low < real < claims.accuracy.high


def test_scaling_a_small_samples_errors_by_its_doubt_adds_no_bias_and_lowers_the_variance():
    _, truth, chances = two_gaussians(0, 0.5, rows=20_000)
    is_right, rng = chances.argmax(axis=1) == truth, np.random.default_rng(0)
    samples = rng.integers(len(truth), size=(1000, 15))
    plain = is_right[samples].mean(axis=1)
    scaled = (
        np.array([_as_if_typical(is_right[rows].sum(), chances[rows], chances[:2000]) for rows in samples])
        / 15
    )
    assert scaled.mean() == pytest.approx(is_right.mean(), abs=0.012)
    assert scaled.std() < 0.97 * plain.std()


def test_the_sample_is_found_despite_a_skipped_row_and_seldom_by_chance():
    points, truth = blobs(rows=500)
    order = task_of(points, truth).inputs.random_order
    found = random_sample(task_of(points, only(truth, np.delete(order[:20], 7))))
    assert (found.length, found.skipped, found.is_member.sum()) == (20, 1, 19)
    by_chance = [random_sample(task_of(points, hide(truth, 25, seed))).length for seed in range(200)]
    assert np.count_nonzero(by_chance) <= 3


def test_undersampling_helps_classes_of_one_label_and_keeps_their_totals():
    gains = []
    for seed in range(3):
        points, truth = blobs(rows=900, columns=30, gap=4, classes=3, seed=seed)
        firsts = [np.flatnonzero(truth == code)[: 1 if code else 150] for code in range(3)]
        task = task_of(points, codes := only(truth, np.concatenate(firsts)))
        plain = blend.learn(task)
        pooled = replace(plain, probabilities=plain.probabilities.copy())
        _blend_in_undersampled(blend.learn, task, pooled.probabilities)
        totals = [each.probabilities[task.open_sample].mean(axis=0) for each in (plain, pooled)]
        assert totals[1] == pytest.approx(totals[0], abs=0.02)
        gains.append(accuracy(pooled, truth, codes) - accuracy(plain, truth, codes))
    assert np.mean(gains) > 0


def test_one_label_on_a_much_repeated_row_is_no_sample():
    points, truth = blobs(rows=500)
    order = task_of(points, truth).inputs.random_order
    points[order[:4]] = points[order[-1]]
    assert random_sample(task_of(points, only(truth, order[-20:]))).length == 0


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_count_once_but_only_where_the_unlabeled_rows_have_none(noise):
    rng = np.random.default_rng(0)
    things, truth = blobs(rows=150, columns=5, gap=2)
    points, truth = things.repeat(6, axis=0) + noise * rng.standard_normal((900, 5)), truth.repeat(6)
    assert len(with_twins_grouped(task_of(points, only(truth, np.arange(180)))).given.rows) == 30
    assert not len(with_twins_grouped(task_of(points, only(truth, rng.permutation(900)[:180]))).repeats)


def test_a_class_that_nobody_named_is_reported_and_gets_low_confidence():
    points, truth = blobs(rows=800, columns=6, gap=7, classes=4)
    claims = run_method(blend.learn, task_of(points, np.where(truth == 3, -1, hide(truth, 20))))
    far = np.concatenate(claims.far_groups)
    assert np.mean(truth[far] == 3) > 0.8
    assert np.mean(claims.inference.guesses().confidence[truth == 3] < 0.9) > 0.9
    assert isinstance(claims.accuracy, NoEstimate) or claims.accuracy.low < 0.73
    assert run_method(blend.learn, task_of(points, hide(truth, 20))).far_groups == ()


def test_skewed_labels_do_not_pass_their_shares_on_to_the_table():
    points, truth, chances = two_gaussians(3, 0.15)
    swayed = softmax(np.log(chances) + np.float32([0, 1]))
    rows = np.append(np.flatnonzero(truth)[:80], np.flatnonzero(truth == 0)[:15])
    claims, after = claimed(points, truth, swayed, rows)
    before = np.mean((swayed.argmax(axis=1) == truth)[claims.task.is_open])
    assert after > before + 0.15
    assert claims.accuracy.low < after < claims.accuracy.high


@pytest.mark.parametrize("count", [5, 19])
def test_the_last_few_rows_get_an_estimate_only_if_they_are_like_the_labels(count):
    points, truth, chances = two_gaussians(0, 0.5, rows=200)
    assert isinstance(claimed(points, truth, chances, np.arange(count, 200))[0].accuracy, Estimate)
    points[:count, 1] += 8
    claims, _ = claimed(points, truth, chances, np.arange(count, 200))
    assert isinstance(claims.accuracy, NoEstimate)
    assert claims.inference.probabilities[:count].max() <= UNCHECKED_CEILING


@pytest.mark.parametrize("columns", [2, 3, 5, 10])
def test_a_densely_labeled_class_has_no_twins(columns):
    for seed in range(4):
        points, truth = blobs(seed, rows=600, columns=columns, gap=6, classes=min(columns, 4))
        order = np.argsort(truth, kind="stable")
        assert not len(
            with_twins_grouped(
                task_of(points[order], only(truth[order], range(10 + 600 // min(columns, 4))))
            ).repeats
        )


@pytest.mark.parametrize(("columns", "copies"), [(2, 6), (3, 2), (5, 6), (20, 3)])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_twins_are_found_in_few_dimensions_and_in_many(columns, copies, noise):
    things, truth = blobs(rows=900 // copies, columns=columns, gap=2)
    points = things.repeat(copies, axis=0) + noise * np.random.default_rng(0).standard_normal((900, columns))
    task = with_twins_grouped(task_of(points, only(truth.repeat(copies), range(180))))
    assert len(task.given.rows) <= 1.2 * 180 / copies
