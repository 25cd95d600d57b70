"""The weigher's symmetries and mathematics, its rule for small classes, and the code that fits it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax

from sslcli.blend import blend
from sslcli.confidence.calibration import Calibrator
from sslcli.confidence.expert import Expert, Kind
from sslcli.confidence.folds import Folds, make_folds
from sslcli.confidence.small_classes import handicaps_for, with_handicaps
from sslcli.confidence.weigher.candidate import Backend, Candidate
from sslcli.confidence.weigher.evidence import Evidence, Scores
from sslcli.confidence.weigher.network import load_weigher
from sslcli.given import Given
from tests.support import blobs, frame_of, hide, task_of

KINDS = [Kind.KERNEL, Kind.TREES, Kind.OTHER]


def noisy_scores(truth, gaps, seed=0):
    signal = np.multiply.outer(gaps, np.eye(truth.max() + 1)[truth])
    return (signal + np.random.default_rng(seed).standard_normal(signal.shape)).astype(np.float32)


def probabilities(scores, given, kinds=KINDS, folds=None):
    folds = folds or make_folds(given, 0)
    experts = [
        Expert(each.__getitem__, each[folds.rows], kind=kind)
        for each, kind in zip(scores, kinds, strict=False)
    ]
    return (
        Calibrator(experts, given, folds, np.flatnonzero(given.codes < 0)[:1200]).fit().probabilities(scores)
    )


def evidence_of(scores, truth, labels):
    kinds = np.zeros((len(scores), len(load_weigher().kinds)))
    described = Scores(scores[:, labels:], np.bincount(truth[:labels]), None, kinds)
    return described.evidence(described.tested(scores[:, :labels], truth[:labels]), np.ones(len(scores)))


@pytest.mark.parametrize("per_class", [1, 8])
def test_the_order_of_classes_and_experts_and_the_scale_of_scores_do_not_matter(per_class):
    truth = np.random.default_rng(0).choice(4, 500, p=[0.4, 0.3, 0.2, 0.1])
    scores, given, order = (
        noisy_scores(truth, [2, 1, 0]),
        Given(hide(truth, per_class), 4),
        np.array([2, 0, 3, 1]),
    )
    renamed = Given(np.where(given.codes < 0, -1, np.argsort(order)[given.codes]), 4)
    changed = probabilities(1000 * scores[::-1, :, order] + 7, renamed, KINDS[::-1])
    assert changed == pytest.approx(probabilities(scores, given)[:, order], abs=1e-3)


def test_the_gradient_and_the_information_are_those_of_the_likelihood():
    truth = np.arange(200) % 3
    evidence = evidence_of(noisy_scores(truth, [2, 1]), truth, 60)
    batch, start = (
        Evidence(*(part[None].astype(float) for part in evidence)),
        np.array([-0.3, -1, 0.2, 0, -0.4]),
    )
    blank = np.zeros((1, 3))
    candidate = Candidate(
        Backend(), batch, start[None, :2], blank[:, :2], blank[:, :2], start[None, 2:], blank
    )
    gradient, information = candidate.likelihood(np.zeros((1, 1)))

    def log_chances(at):
        return log_softmax(np.einsum("e,cei->ic", np.exp(at[:2]), batch.held_out[0]) + at[2:], axis=1)

    slopes = approx_fprime(start, lambda at: log_chances(at).ravel()).reshape(60, 3, 5)
    assert gradient[0] == pytest.approx(slopes[np.arange(60), truth[:60]].sum(axis=0), abs=1e-3)
    wanted = np.einsum("ic,icj,ick->jk", np.exp(log_chances(start)), slopes, slopes)
    assert information[0] == pytest.approx(wanted, abs=0.05)


def test_an_expert_of_an_unknown_kind_earns_its_weight_from_the_labels():
    truth = np.arange(1500) % 3
    chances = probabilities(noisy_scores(truth, [0.5, 0.5, 4]), Given(hide(truth, 10), 3))
    assert np.mean(chances.argmax(axis=1) == truth) > 0.97


def test_two_thousand_classes_get_confidence_near_their_accuracy():
    truth = np.arange(5000) % 2000
    scores, given = noisy_scores(truth, [4.5]), Given(np.where(np.arange(5000) < 4000, truth, -1), 2000)
    chances = probabilities(scores, given, folds=Folds(np.arange(1500), np.zeros(1500, int)))[4000:]
    right = np.mean(chances.argmax(axis=1) == truth[4000:])
    assert right > np.mean(scores[0].argmax(axis=1) == truth) - 0.05
    assert chances.max(axis=1).mean() == pytest.approx(right, abs=0.1)


@pytest.mark.parametrize(("shares", "least"), [(None, 0.005), (np.array([0.89, 0.11]), 0.07)])
def test_a_small_class_wins_its_likeliest_rows_however_weak_the_signal(shares, least):
    truth = (np.random.default_rng(0).random(3000) < 0.11).astype(int)
    scores = noisy_scores(truth, [0.4])
    chances = probabilities(scores, Given(np.where(np.arange(3000) < 200, truth, -1), 2, shares))
    is_picked, leads = chances.argmax(axis=1) == 1, scores[0] @ [-1, 1]
    assert least < is_picked.mean() < 0.13
    assert leads[is_picked].min() > leads[~is_picked].max()
    assert chances[is_picked, 1].max() < 0.7


def test_handicaps_touch_only_the_rows_whose_winner_they_change():
    before = softmax(np.random.default_rng(0).normal([2, 1, 0, -2], 1, (900, 4)), axis=1)
    handicaps = handicaps_for(before, np.array([0.5, 0.3, 0.15, 0.05]))
    after, winners = with_handicaps(before.copy(), handicaps), (np.log(before) + handicaps).argmax(axis=1)
    is_kept = winners == before.argmax(axis=1)
    assert np.array_equal(after.argmax(axis=1), winners)
    assert np.array_equal(after[is_kept], before[is_kept])
    assert after.sum(axis=1) == pytest.approx(1)
    assert np.bincount(winners).min() >= 30


def test_many_classes_with_as_many_labels_each_are_not_taken_for_even_in_size():
    points = np.random.default_rng(0).standard_normal((3000, 6))
    nearest = (points @ points[:30].T - np.square(points[:30]).sum(axis=1) / 2).argmax(axis=1)
    is_kept = np.bincount(nearest)[nearest] >= 12
    truth = np.unique(nearest[is_kept], return_inverse=True)[1]
    task = task_of(points[is_kept], hide(truth, 8))
    found = blend.learn(task).probabilities[task.is_open]
    shares = np.bincount(truth[task.is_open]) / len(found)
    assert np.polyfit(shares, found.mean(axis=0), 1)[0] > 0.42  # 0 if all seem even, and 1 if all are known


def test_a_thousand_labels_in_many_classes_find_the_one_good_expert_and_its_scale():
    truth, gap = np.arange(4000) % 100, 3.5
    scores, given = noisy_scores(truth, [gap, 0.3, 0.3]), Given(hide(truth, 10), 100)
    rows = np.flatnonzero(given.codes < 0)
    best = -log_softmax(gap * scores[0], axis=1)[rows, truth[rows]].mean()  # of the exact posterior
    assert -np.log(probabilities(scores, given)[rows, truth[rows]]).mean() < 1.1 * best


def test_a_fit_in_pytorch_lowers_the_loss_and_runs_the_same_in_numpy(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from tests.fitting import ideal, scoring, training

    examples = [each for each in map(ideal.ideal_example, range(60)) if len(each.counts) == 2]
    items = [training.item_of(example, np.random.default_rng(0)) for example in examples]
    losses = []
    for epochs in (0, 30):
        monkeypatch.setattr(training, "EPOCHS", epochs)
        training.save(training.fit(items), path := tmp_path / f"{epochs}.npz")
        found = [scoring.figures(scoring.probabilities(load_weigher(path), each), each) for each in examples]
        losses.append(np.mean([each["loss"] for each in found]))
    assert losses[1] < losses[0] - 0.01


def test_every_way_of_gathering_labels_gives_examples():
    from tests.fitting import gathering
    from tests.fitting.examples import Table, other_methods
    from tests.fitting.tables import Drawn

    points, truth = blobs(rows=150, columns=3, classes=3)
    table, rng = Table(Drawn("blobs", frame_of(points, truth)), 0), np.random.default_rng(0)
    examples = [*gathering._selected(rng, table), *gathering.PLANS[0].tasks(rng, table)]
    assert {example.way for example in examples} > {"select", "random"}
    assert all(example.typical.shape[1:] == (len(example.truth), len(example.counts)) for example in examples)
    task, _ = table.task(np.arange(20), table.classes)
    assert len(other_methods(replace(task, seed=1), rng)) == 3
