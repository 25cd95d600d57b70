import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

from sslcli.confidence.folds import make_folds
from sslcli.confidence.grading import gain, grade
from sslcli.confidence.inference import Inference
from sslcli.confidence.validation import pick_in_each_fold, run_trial
from tests.support import blobs, hide, task_of


def test_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, confidence = rng.choice(3, 500, p=[0.7, 0.2, 0.1]), rng.uniform(0.3, 1, 500)
    guesses = np.where(rng.random(500) < 0.6, truth, rng.integers(-1, 4, 500))
    found = grade(truth, guesses, confidence, tuple("abcd"), 0)
    assert found["accuracy"] == pytest.approx(np.mean(truth == guesses))
    assert found["macro_f1"] == pytest.approx(
        f1_score(truth, guesses, labels=range(3), average="macro"), abs=1e-4
    )
    recalls = [*recall_score(truth, guesses, labels=range(3), average=None), None]
    assert [each["recall"] for each in found["classes"]] == pytest.approx(recalls, abs=1e-4)
    bins = [(guesses >= 0) & (at <= 10 * confidence) & (10 * confidence < at + 1) for at in range(10)]
    gaps = [abs(np.sum(truth[rows] == guesses[rows]) - confidence[rows].sum()) for rows in bins]
    assert found["calibration_error"] == pytest.approx(sum(gaps) / np.sum(guesses >= 0), abs=1e-4)
    assert found["withheld"] == np.sum(guesses < 0)


def test_a_few_right_guesses_are_not_certainty():
    truth = np.arange(10) % 2
    found = grade(truth, truth, np.ones(10), ("a", "b"), 0)
    assert found["accuracy_interval"] == found["macro_f1_interval"] == [0.7225, 1]


def test_the_interval_of_a_gain_covers_the_true_one():
    rng = np.random.default_rng(0)
    intervals = [gain(rng.random(40) < 0.85, rng.random(40) < 0.7)["gain_interval"] for _ in range(500)]
    assert np.mean([low <= 0.15 <= high for low, high in intervals]) == pytest.approx(0.95, abs=0.03)


def test_picking_the_best_of_many_guessers_still_scores_chance():
    points, truth = blobs(rows=200)
    task = task_of(points, hide(truth, 50))
    folds, rng = make_folds(task.given, 0), np.random.default_rng(0)

    def guess(inner):
        assert len(inner.given.rows) == 80
        return Inference(rng.dirichlet([1, 1], 200), rng.dirichlet([1, 1], len(inner.folds.rows)))

    trials = [run_trial(guess, task, folds) for _ in range(100)]
    assert max(np.mean(trial.guesses.classes == truth[folds.rows]) for trial in trials) > 0.6
    assert np.mean(pick_in_each_fold(trials).classes == truth[folds.rows]) < 0.6
