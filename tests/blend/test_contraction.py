"""What stands in for exact work on large tables, brought within reach of a small one."""

import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array
from scipy.sparse.csgraph import connected_components

import sslcli
from sslcli import SslError, label, resources
from sslcli.blend import blend, green
from sslcli.blend.graph_only import learn_on_graph
from sslcli.blend.labeled_only import distance_expert
from sslcli.confidence import inference
from sslcli.confidence.expert import Expert
from sslcli.graphs.views import smoothed_view
from sslcli.numerics.laplace import laplacian
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.workspace import table_inputs
from tests.support import accuracy, blobs, frame_of, hide, task_of


@pytest.fixture
def as_if_large(monkeypatch):
    def start():
        for name, value in {"PRECISE_ROWS": 100, "CHEAP_VALUES": 1, "LEAST_AGGREGATES": 200}.items():
            monkeypatch.setattr(laplacian, name, value)

    return start


def task_and_truth(per_class, rows=3000):
    points, truth = blobs(rows=rows, columns=5, gap=4, classes=3)
    return task_of(points, hide(truth, per_class)), truth


def test_heat_on_aggregates_follows_its_formula(as_if_large):
    as_if_large()
    task, _ = task_and_truth(4, rows=1200)
    graph, rows = task.laplacian, task.given.rows
    weights, degrees = graph.weights.toarray().astype(float), graph.degrees
    members = np.eye((coarse := graph.contracted(len(rows))).size)[coarse.aggregates]
    system = np.diag((1 + green._settings(graph, 3)[0]) * degrees) - weights
    step = weights / degrees[:, None] @ members
    expected = (
        step @ np.linalg.solve(members.T @ system @ members, step[rows].T) + np.diag(1 / degrees)[:, rows]
    )
    basis, sources = green.heat_of(task, graph).basis, task.given.one_hot()
    np.testing.assert_allclose(basis(slice(None)), expected, atol=0.01 * expected.max())
    np.testing.assert_allclose(basis.times(sources)(rows), basis(rows) @ sources, rtol=1e-4)


@pytest.mark.parametrize(
    ("method", "per_class"), [(learn_on_graph, 5), (learn_on_graph, 700), (blend.learn, 5)]
)
def test_aggregates_label_as_well_as_rows(as_if_large, method, per_class):
    task, truth = task_and_truth(per_class, rows=4000)
    exact = accuracy(method(task), truth, task.given.codes)
    as_if_large()
    task, _ = task_and_truth(per_class, rows=4000)
    assert task.laplacian.contracted(3).size < 1500
    found = method(task)
    assert accuracy(found, truth, task.given.codes) > exact - 0.015
    if per_class > 100:
        held_out = np.mean(found.held_out.argmax(axis=1) == truth[task.folds.rows])
        assert held_out == pytest.approx(exact, abs=0.02)


def test_smoothing_on_aggregates_is_close_to_smoothing_on_rows(as_if_large):
    task, _ = task_and_truth(5)
    exact = smoothed_view(task.laplacian, task.features)
    as_if_large()
    rough = smoothed_view(Laplacian(task.laplacian.weights), task.features)
    assert 0 < np.square(rough - exact).sum() < np.square(task.features.dense - exact).sum() / 5


def test_islands_and_lone_rows_stay_apart(as_if_large):
    as_if_large()
    weights = task_and_truth(5, rows=1000)[0].laplacian.weights
    weights = csr_array(block_diag([weights, csr_array((3, 3)), weights[:40, :40]], "csr", np.float32))
    graph, (count, expected) = Laplacian(weights), connected_components(weights)
    assert len(set(graph.components)) == len(set(zip(graph.components, expected, strict=True))) == count
    assert graph.contracted(3).walk(np.arange(998, 1003)).sum(axis=1) == pytest.approx([1, 1, 0, 0, 0])


def test_an_idle_expert_does_not_score_a_large_table(monkeypatch):
    task, truth = task_and_truth(300)
    asked, rng = [], np.random.default_rng(0)

    def noise(rows):
        asked.append(rows)
        return rng.standard_normal((len(truth[rows]), 3), np.float32)

    monkeypatch.setattr(inference, "COSTLY_ROWS", 100)
    found = inference.infer(
        task, [distance_expert(task).named("distance"), Expert(noise, noise(task.folds.rows), "noise")]
    )
    assert found.details["weights"] == {"distance": 1, "noise": 0}
    assert not any(isinstance(rows, slice) for rows in asked)


def test_a_table_too_large_for_memory_is_refused_with_the_way_out(monkeypatch):
    points, truth = blobs()
    monkeypatch.setattr(resources, "memory_limit", lambda: 100_000)
    with pytest.raises(SslError, match="--sample"):
        label(frame_of(points, hide(truth, 3)))


def test_only_the_blend_makes_do_with_a_rough_graph(monkeypatch):
    points, truth = blobs(rows=1500, columns=5, gap=4, classes=3)
    frame, built = frame_of(points, hide(truth, 5)), []
    usual, build_graph = label(frame), table_inputs.build_graph
    monkeypatch.setattr(table_inputs, "MANY_ROWS", 1000)
    monkeypatch.setattr(
        table_inputs, "build_graph", lambda *a, **k: built.append(a[2]) or build_graph(*a, **k)
    )
    rough = label(frame)
    assert built == [{"k": table_inputs.ROUGH_K}]
    assert (rough["label_pseudo"] == usual["label_pseudo"]).mean() > 0.98
    sslcli.propagate(frame, method="poisson")
    label(sslcli.build_graph(frame))
    guessed = frame.assign(guess=np.array(list("abc"))[truth])
    sslcli.evaluate(guessed, method="poisson", guess="guess")
    assert len(built) == 1


def test_near_copies_that_break_up_a_rough_graph_get_the_default_one(monkeypatch):
    rng = np.random.default_rng(0)
    points, truth = blobs(rows=400, columns=3, gap=4, classes=3)
    points = points.repeat(4, axis=0) + rng.normal(0, 0.01, (1600, 3))
    frame = frame_of(points, hide(truth.repeat(4), 5))
    usual = label(frame)
    monkeypatch.setattr(table_inputs, "MANY_ROWS", 1000)
    assert label(frame).equals(usual)
