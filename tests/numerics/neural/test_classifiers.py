"""The terms of the loss against their formulas, and each classifier on the shape made for it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.special import softmax
from scipy.stats import entropy

from sslcli.confidence.task import FurtherRows, SideInputs
from sslcli.errors import UsageError
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.methods.train import net, supervised
from sslcli.methods.transfer import dann, fine_tuning
from sslcli.numerics.neural import classifying, terms
from sslcli.numerics.neural.backend import TorchRun
from sslcli.numerics.neural.classifying import Classifiers
from sslcli.numerics.neural.network import build_network
from sslcli.numerics.neural.training import Schedule
from sslcli.workspace.inputs import Inputs
from tests.numerics.neural.test_coders import prototypes
from tests.support import accuracy, blobs, hide, moons, task_of

LABELS_ALONE = {"entropy_weight": 0, "output_smoothness": 0}


def test_entropy_and_imbalance():
    chances = softmax(np.random.default_rng(0).standard_normal((2, 3, 10)), axis=1)
    shares, tensor = np.array([[0.2, 0.3, 0.5]] * 2), torch.tensor(chances)
    assert terms.entropy(tensor, tensor.log()).item() == pytest.approx(
        entropy(chances, axis=1).mean(axis=1).sum()
    )
    expected = entropy(chances.mean(axis=2), shares, axis=1).sum()
    assert terms.imbalance(tensor, torch.tensor(shares)).item() == pytest.approx(expected, abs=1e-6)


def test_sampled_roughness_is_the_random_walk_laplacians_form():
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((8, 8)) * (rng.random((8, 8)) < 0.6), 1)
    weights += weights.T
    weights[3] = weights[:, 3] = weights[7] = weights[:, 7] = 0
    values = rng.standard_normal((8, 2))
    walk = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    both = (walk + walk.T) / 8
    expected = np.trace(values.T @ (np.diag(both.sum(axis=1)) - both) @ values)
    sampled = torch.tensor(values[terms._EdgeSampler(csr_array(weights), 8, rng)(40_000)])[None]
    assert terms.roughness(sampled).item() == pytest.approx(expected, rel=0.03)
    assert terms.relative_roughness(sampled / 10).item() == pytest.approx(
        terms.relative_roughness(sampled).item(), rel=1e-3
    )


def test_a_reversed_gradient_keeps_the_values():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    reversed_values = terms.reversed_gradient(values, 0.5)
    assert reversed_values.tolist() == [1, -2]
    assert torch.autograd.grad(reversed_values.square().sum(), values)[0].tolist() == [-1, 2]


def test_a_last_layer_alone_is_balanced_logistic_regression(monkeypatch):
    from sklearn.linear_model import LogisticRegression

    monkeypatch.setattr(classifying, "JITTER", 0)
    points, truth = blobs(rows=120, columns=3, gap=1.5, classes=3)
    truth[:40], run = 0, TorchRun(0)
    start = build_network((3, 3), run.rng, hidden="relu", last="linear")
    network = Classifiers(start, points, [Given(truth, 3)], run).fit(Schedule("Fitting", 300, 0.05))[0]
    oracle = LogisticRegression(C=1e6, class_weight="balanced").fit(points, truth)
    assert softmax(network.apply(points), axis=1) == pytest.approx(oracle.predict_proba(points), abs=0.005)


def test_a_copy_never_sees_the_labels_of_its_fold():
    points, truth = blobs(rows=40, columns=3)
    hidden = np.arange(8)

    def second_copy(classes):
        run, whole = TorchRun(0), Given(classes, 2)
        start = build_network((3, 5, 2), run.rng, hidden="relu", last="linear")
        networks = Classifiers(start, points, [whole, whole.without(hidden)], run).fit(
            Schedule("Fitting", 10, 0.05)
        )
        return [network.apply(points) for network in networks]

    honest, flipped = second_copy(truth), second_copy(np.concatenate([1 - truth[hidden], truth[8:]]))
    assert np.array_equal(honest[1], flipped[1])
    assert not np.array_equal(honest[0], flipped[0])


def test_net_beats_the_baseline_on_moons():
    gains = []
    for seed in range(8):
        points, truth = moons(seed)
        task = task_of(points, codes := hide(truth, 3, seed), seed=seed)
        gains.append(accuracy(net.learn(task), truth, codes) - accuracy(supervised.learn(task), truth, codes))
    assert np.mean(gains) > 0.02


@pytest.mark.parametrize(
    "setting",
    [
        {"entropy_weight": 1},
        {"output_smoothness": 2},
        {"hidden_smoothness": 5},
        {"projection_smoothness": 5},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_each_term_helps_on_blobs(setting):
    points, truth = blobs(gap=5)
    task = task_of(points, codes := hide(truth, 1, seed=1))
    inference = net.learn(task, **{"hidden": "16", "steps": 150} | LABELS_ALONE | setting)
    assert accuracy(inference, truth, codes) > accuracy(supervised.learn(task), truth, codes) + 0.04


@pytest.mark.parametrize("pretrain", ["autoencoder", "rbm"])
def test_pretraining_helps_on_noisy_bits(pretrain):
    points, truth = prototypes(rows=400)
    task = task_of(points, codes := hide(truth, 2))
    inference = net.learn(task, hidden="16", steps=150, pretrain=pretrain, **LABELS_ALONE)
    assert accuracy(inference, truth, codes) > accuracy(supervised.learn(task), truth, codes) + 0.04


def borrowing(points, codes, class_count, source_points, source_classes, task_classes):
    features = Features.from_array(points)
    task = replace(task_of(points, codes), given=Given(codes, class_count), inputs=Inputs(features))
    return task, FurtherRows(
        Features.from_array(source_points), source_classes, len(task_classes), np.array(task_classes)
    )


def test_the_adversary_follows_turned_moons():
    (known, classes), (points, truth) = moons(0, noise=0.1), moons(9, noise=0.1)
    cosine, sine = np.cos(np.pi / 6), np.sin(np.pi / 6)
    turned = (points - [0.5, 0.25]) @ [[cosine, sine], [-sine, cosine]]
    task, source = borrowing(turned, codes := np.full(300, -1), 2, known - [0.5, 0.25], classes, [0, 1])
    adapted, alone = (
        dann.learn(replace(task, side=SideInputs(further=source)), adversary_weight=weight)
        for weight in (1, 0)
    )
    assert accuracy(adapted, truth, codes) > accuracy(alone, truth, codes) + 0.03
    assert adapted.guesses().confidence.mean() < accuracy(adapted, truth, codes)


def test_fine_tuning_borrows_the_directions_that_matter():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((2000, 50)) / 50**0.5
    latent = points @ np.linalg.qr(rng.standard_normal((50, 3)))[0]
    truth = (latent[:400].sum(axis=1) > 0).astype(int)
    codes = hide(truth, 5)
    task, source = borrowing(points[:400], codes, 2, points[400:], (latent[400:] > 0) @ [1, 2, 4], [-1] * 8)
    tuned = fine_tuning.learn(replace(task, side=SideInputs(further=source)), hidden="32", steps=600)
    assert accuracy(tuned, truth, codes) > accuracy(supervised.learn(task), truth, codes) + 0.08
    with pytest.raises(UsageError, match="--freeze 2"):
        fine_tuning.learn(replace(task, side=SideInputs(further=source)), freeze=2)


@pytest.mark.parametrize("freeze", [0, 1, 2])
def test_frozen_layers_stay_bit_for_bit(freeze, monkeypatch):
    monkeypatch.setattr(fine_tuning, "TARGET_STEPS", 5)
    (points, truth), run = blobs(rows=20, columns=3), TorchRun(0)
    trained = build_network((3, 4, 4, 3), run.rng, hidden="relu", last="linear")
    start = fine_tuning.with_head(trained, np.array([-1, -1, 0]), 2)
    assert np.array_equal(start.apply(points), trained.apply(points)[:, [2, 0]] * [1, 0])
    tuned = fine_tuning.tuned(start, points, [Given(truth, 2)], freeze, run)[0]
    kept = [np.array_equal(a.weights, b.weights) for a, b in zip(start.layers, tuned.layers, strict=True)]
    assert kept == [depth < freeze for depth in range(3)]
