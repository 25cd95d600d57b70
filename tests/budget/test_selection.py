from dataclasses import replace

import numpy as np
import pytest

import sslcli
from sslcli.budget import selection, v_optimal
from sslcli.budget.selection import select_rows
from sslcli.workspace.inputs import Inputs
from tests.support import blobs, frame_of, hide, task_of


def clusters(centers, rows=30, spread=0.3, seed=0):
    member = np.repeat(np.arange(len(centers)), rows)
    return np.array(centers, float)[member] + spread * np.random.default_rng(seed).normal(
        size=(len(member), 2)
    ), member


@pytest.mark.parametrize("seed", range(3))
def test_each_pick_removes_the_most_variance_from_the_other_rows(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(30, 3)).astype(np.float32), rng.random(30)
    covariance = v_optimal.covariance_of([points], points, seed)
    exact, known = covariance.astype(float), [27, 28, 29]
    weights[known] = 0
    assert np.allclose(exact, exact.T, atol=1e-4)
    assert np.linalg.eigvalsh(exact).min() > 0

    def left(rows):
        gram = exact[np.ix_(rows, rows)] + v_optimal.NOISE * np.eye(len(rows))
        return weights * np.diag(exact - exact[:, rows] @ np.linalg.solve(gram, exact[rows]))

    for pick in v_optimal.greedy_picks(covariance, 10 * points[:27], weights[:27], 8):
        gains = {
            row: np.delete(left(known) - left([*known, row]), row).sum()
            for row in range(30)
            if row not in known
        }
        assert gains[pick] == pytest.approx(max(gains.values()), rel=1e-3)
        known.append(pick)
        weights[pick] = 0


def test_a_pool_stands_for_the_worth_of_the_whole_table():
    rng = np.random.default_rng(0)
    worth = rng.random(200) ** 4 * (np.arange(200) >= 20)
    totals = np.zeros(200)
    for _ in range(1000):
        drawn, weights = selection._draw_pool(worth, 50, [], rng)
        totals[drawn] += weights / 1000
    assert totals == pytest.approx(worth, rel=0.3)


@pytest.mark.parametrize("labeled", [[], [0]])
def test_it_starts_with_a_typical_row_of_each_cluster(labeled):
    centers = [(0, 0), (10, 0), (0, 10), (10, 10)]
    points, member = clusters(centers, spread=1)
    codes = np.where(np.isin(np.arange(len(points)), labeled), 0, -1)
    chosen = select_rows(task_of(points, codes), 4 - len(labeled))
    assert sorted(member[[*labeled, *chosen.rows]]) == [0, 1, 2, 3]
    from_center = np.linalg.norm(points - np.array(centers)[member], axis=1)
    assert from_center[chosen.rows].mean() < 0.8 * from_center.mean()
    assert chosen.strategy == "cover"
    assert (chosen.suggested == -1).all()


def test_unlabeled_clusters_come_before_boundaries():
    points, member = clusters([(4 * at, 0) for at in range(8)])
    codes = np.where(np.isin(np.arange(240), [0, 1, 30, 31]), member % 2, -1)
    assert sorted(member[select_rows(task_of(points, codes), 6).rows]) == [2, 3, 4, 5, 6, 7]


def test_a_group_that_no_label_reaches_is_offered_first():
    points, member = clusters([(0, 0), (100, 0), (0, 100)], rows=4)
    codes = np.where(np.isin(np.arange(12), [0, 4]), member, -1)
    assert member[select_rows(task_of(points, codes, k=2), 3).rows[0]] == 2


def test_a_batch_is_not_spent_on_near_copies():
    sides, member = clusters([(-4, 0), (0, 0), (4, 0)], spread=0.4)
    copies = [-2, 0] + 1e-3 * np.random.default_rng(0).normal(size=(20, 2))
    varied = np.column_stack([np.full(5, 2), np.linspace(-1.5, 1.5, 5)])
    codes = np.concatenate([hide(member, 4), np.full(25, -1)])
    rows = select_rows(task_of(np.vstack([sides, copies, varied]), codes), 5).rows
    assert np.count_nonzero((rows >= 90) & (rows < 110)) == 1
    assert (rows >= 110).any()


def test_a_rare_class_is_found():
    points, member = clusters([(0, 0)] * 10 + [(3, 0)] * 10 + [(1.5, 6)], rows=15, spread=0.7)
    codes = np.concatenate([hide(member[:300] // 10, 5), np.full(15, -1)])
    assert 20 in member[select_rows(task_of(points, codes), 4).rows]


def test_once_all_is_covered_it_asks_near_the_boundary():
    points = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    task = task_of(points, hide((points[:, 0] > 0).astype(int), 20))
    chosen = select_rows(task, 6)
    assert np.median(np.abs(points[chosen.rows, 0])) < 0.2
    assert np.ptp(points[chosen.rows, 1]) > 1
    assert np.array_equal(chosen.rows, select_rows(task, 6).rows)


@pytest.mark.parametrize("strategy", ["auto", "cover", "margin", "random"])
def test_every_open_distinct_row_is_asked_once_over_several_pools(strategy, monkeypatch):
    for name, value in {
        "POOL_ROWS": 12,
        "POOL_ROWS_PER_PICK": 2,
        "MOST_PICKS_PER_POOL": 7,
        "MOST_KNOWN": 9,
    }.items():
        monkeypatch.setattr(selection, name, value)
    points, truth = blobs(rows=40, columns=3)
    codes = np.concatenate([hide(truth, 2), np.full(40, -1)])
    barred = np.arange(80) >= 75
    rows = select_rows(task_of(np.vstack([points, points]), codes), 80, strategy, barred).rows
    assert sorted(rows) == [row for row in range(35) if codes[row] < 0]


@pytest.mark.parametrize("points", [[[0.0], [1.0]], [[0.0], [0.0], [1.0]], [[0.0], [1.0], [1e6]]])
def test_the_smallest_tables(points):
    task = task_of(np.array(points), np.full(len(points), -1))
    assert len(select_rows(task, 5).rows) == len(np.unique(points))


def test_links_alone_are_enough():
    points, member = clusters([(0, 0), (10, 0), (0, 10)], rows=20)
    task = task_of(points, np.full(60, -1))
    linked = replace(task, inputs=Inputs(None, task.laplacian, task.laplacian.weights))
    assert sorted(member[select_rows(linked, 3).rows]) == [0, 1, 2]


def test_the_estimated_accuracy_allows_for_selected_labels():
    points, truth = blobs(rows=2000, columns=6, gap=4, classes=3)
    codes = np.full(2000, -1)
    for budget in (9, 20, 30):
        rows = sslcli.select(frame_of(points, codes).set_axis(np.arange(2000) + 5), budget=budget).index - 5
        codes[rows] = truth[rows]
    labeled = sslcli.label(frame_of(points, codes))
    summary = labeled.attrs["ssl_summary"]["labels"][0]
    real = np.mean((labeled["label_pseudo"] == np.array(list("abc"))[truth])[codes < 0])
    assert np.mean([each["recall"] for each in summary["classes"]]) < real - 0.1
    assert summary["accuracy"]["estimate"] == pytest.approx(real, abs=0.05)
    assert summary["accuracy"]["low"] < real < summary["accuracy"]["high"]
    assert summary["accuracy"]["basis"] == "random sample"


def test_rows_that_differ_only_in_their_guesses_are_no_copies():
    rng = np.random.default_rng(0)
    frame = frame_of(np.arange(200)[:, None] % 2, [-1] * 200)
    frame = frame.assign(**{f"g{at}": rng.choice(["a", "b"], 200) for at in range(4)})
    assert len(sslcli.select(frame, budget=12, guess="g*")) == 12
