from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import adjusted_rand_score

from sslcli.budget.selection import Search, select_rows
from sslcli.confidence.islands import islands
from sslcli.finding.chances import chances_from
from sslcli.finding.marking import best_threshold
from sslcli.finding.ranking import NOISE, SHARE, rank_rows
from sslcli.finding.similarity import similarity_of
from tests.support import blobs, hide, task_of


def test_scores_are_kernel_ridge_and_leave_their_own_label_out():
    points, truth = blobs(rows=80, columns=4)
    task = task_of(points, hide(truth, 6))
    gram, rows = similarity_of(task).among(np.arange(80)), task.given.rows

    def oracle(rows):
        model = KernelRidge(NOISE, kernel="precomputed").fit(gram[np.ix_(rows, rows)], truth[rows] - SHARE)
        return model.predict(gram[:, rows])

    expected = oracle(rows)
    expected[rows] = [oracle(rows[rows != row])[row] for row in rows]
    assert rank_rows(task, 1).scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_no_other_rows_have_a_better_f1(seed):
    chances = np.random.default_rng(seed).random(9) ** 3

    def f1(rows):
        return 2 * chances[list(rows)].sum() / (len(rows) + chances.sum())

    best = max(f1(rows) for size in range(1, 10) for rows in combinations(range(9), size))
    assert f1(np.flatnonzero(chances >= best_threshold(chances))) == pytest.approx(best)


@pytest.mark.parametrize("gathering", ["random", "by class", "search", "search after known rows"])
def test_the_range_holds_however_the_labels_were_gathered(gathering):
    held = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        scores = rng.standard_normal(3000)
        truth = rng.random(3000) < expit(1.8 * scores - 4)
        hits, misses, best = np.flatnonzero(truth), np.flatnonzero(~truth), np.argsort(-scores)[:150]
        rows = {"random": np.arange(150), "by class": [*hits[:40], *misses[:40]], "search": best}
        is_given = np.isin(np.arange(3000), rows.get(gathering, [*best, *hits[:30]]))
        chances = chances_from(scores, truth & is_given, ~is_given, np.zeros(3000, bool))
        assert (chances.gathering == "search") == gathering.startswith("search")
        held += chances.low <= truth[~is_given].sum() <= chances.high
    assert held >= 4


def test_a_search_that_has_hardly_missed_is_not_taken_to_be_done():
    rng = np.random.default_rng(0)
    # The hits so far are one tight kind, which scores far above the class's other kinds.
    scores, is_hit = rng.standard_normal(2000), np.arange(2000) < 40
    scores[is_hit] += 5
    is_open = np.arange(2000) >= 60
    chances = chances_from(scores, is_hit, is_open, np.zeros(2000, bool))
    assert chances.gathering == "search" and chances.high > 150


def test_a_second_kind_of_the_class_is_found():
    rng = np.random.default_rng(0)
    points, kinds = rng.standard_normal((600, 5)), np.repeat([1, 2, 0], [20, 20, 560])
    points[kinds == 1, 0] += 5
    points[kinds == 2, 1] -= 5
    codes = np.full(600, -1)
    codes[[0, 599]] = 1, 0
    for _ in range(5):
        rows = select_rows(task_of(points, codes), 20, search=Search(1)).rows
        codes[rows] = kinds[rows] > 0
    assert np.sum(codes == 1) >= 36


@pytest.mark.parametrize(("has_ids", "asked"), [(False, 0), (True, 5)])
def test_copies_do_not_fill_the_batch(has_ids, asked):
    points = np.random.default_rng(0).standard_normal((200, 3))
    points[:50], codes = 4, np.full(200, -1)
    codes[[0, 199]] = 1, 0
    search = Search(1, has_ids=has_ids)
    assert np.sum(select_rows(task_of(points, codes), 20, search=search).rows < 50) == asked
    codes[:5] = 1
    assert not np.any(select_rows(task_of(points, codes), 20, search=search).rows < 50)


def test_islands_are_parted_by_gaps_alone():
    rng = np.random.default_rng(0)
    groups, everyone = rng.integers(5, size=300), np.arange(300)
    plain = np.column_stack([rng.standard_normal(300), rng.random(300), 10 * rng.integers(3, size=300)])
    assert not islands(plain, everyone).any()
    apart = np.column_stack([plain, 12 * groups + rng.standard_normal(300)])
    assert adjusted_rand_score(groups, islands(apart, everyone)) == 1
