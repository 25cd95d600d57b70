"""The mathematics against independent oracles, and the kinds of source that the model must cope with."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge

from sslcli.blend.blend import learn
from sslcli.confidence.accuracy import NoEstimate
from sslcli.confidence.claims import UNCHECKED_CEILING, run_method
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.guesses import end_model, label_model
from sslcli.guesses.consensus import Consensus, consensus_of
from sslcli.guesses.correction import Prior, corrected
from sslcli.guesses.dependence import Dependence
from sslcli.guesses.gathering import gathering_of
from sslcli.guesses.rating import gain_over_best, ratings
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import Outside, SoftEvidence
from tests.benchmarks import guess_sources as sources
from tests.support import blobs

ROWS = 600


def votes_of(guesses):
    rows, columns = np.nonzero(guesses >= 0)
    symbols, places = np.unique(columns * 100 + guesses[rows, columns], return_inverse=True)
    cast = csr_array((np.ones(len(rows), np.float32), (rows, places)), (len(guesses), len(symbols)))
    return Votes(tuple(map(str, range(guesses.shape[1]))), cast, symbols // 100, symbols % 100)


def table(classes=3, gap=4.0):
    points, truth = blobs(rows=ROWS, columns=6, gap=gap, classes=classes)
    points = points - points.mean(axis=0)
    return points / np.sqrt(points.var(axis=0).sum()), truth, np.random.default_rng(1)


def task_with(guesses, truth, labeled=(), points=None, soft=()):
    votes = None if guesses is None else votes_of(guesses)
    codes = np.where(np.isin(np.arange(len(truth)), labeled), truth, -1)
    inputs = Inputs(Features.from_array(votes.cast.toarray() if points is None else points))
    return Task(Given(codes, truth.max() + 1), inputs, outside=Outside(votes, soft, points is None))


def accuracy(task, truth):
    return np.mean((learn(task).probabilities.argmax(axis=1) == truth)[task.is_open])


def test_with_the_truth_known_the_evidence_is_the_log_of_the_confusion(monkeypatch):
    monkeypatch.setattr(label_model, "LONE_WORTH", 1e9)
    monkeypatch.setattr(label_model, "MOST_WORTH", 1e9)
    rng, confusion = np.random.default_rng(0), np.array([[0.8, 0.15, 0.05], [0.3, 0.6, 0.1], [0.5, 0.3, 0.2]])
    truth, fires = rng.choice(3, 100_000, p=[0.6, 0.3, 0.1]), np.array([0.05, 0.4, 0.1])
    guess = (rng.random((len(truth), 1)) > confusion[truth].cumsum(axis=1)).sum(axis=1)
    rule = np.where(rng.random(len(truth)) < fires[truth], 1, -1)
    found = label_model.learned_evidence(votes_of(np.column_stack([guess, rule])), np.eye(3)[truth])
    expected = np.log(np.vstack([confusion.T, fires]))
    np.testing.assert_allclose(softmax(found, axis=1), softmax(expected, axis=1), atol=0.015)


def test_the_end_models_scores_are_those_of_a_refit_without_the_row():
    points, truth, rng = table()
    task, belief = task_with(truth[:40, None], truth[:40], points=points[:40]), rng.dirichlet([1] * 3, 40)
    is_taught = np.arange(40) % 4 > 0
    model = end_model.EndModel(task, np.arange(40), is_taught)
    for row in (0, 1, 7):
        kept = is_taught & (np.arange(40) != row)
        ridge = Ridge(end_model.RIDGE, fit_intercept=False).fit(model._inputs[kept], belief[kept])
        np.testing.assert_allclose(
            model.held_out(belief)[row], ridge.predict(model._inputs[[row]])[0], atol=2e-3
        )


def test_the_correction_is_the_posteriors_mode():
    rng, count = np.random.default_rng(0), 30
    truth, guess, terms = (
        rng.integers(2, size=count),
        rng.integers(2, size=count),
        rng.normal(size=(2, count, 2)),
    )
    evidence, offsets, rates = rng.normal(size=(2, 2)), rng.normal(size=2), rng.normal(size=2)
    prior = Prior(
        1, noise=0.05, consensus=0.8, blend=0.3, whole=0.2, term=0.3, source=0.4, offset=0.5, symbol=0.6
    )

    def logits(x):
        whole = 0.8 + 0.2 * x[0]
        from_votes = ((whole + 0.4 * x[3]) * evidence + 0.6 * x[6:].reshape(2, 2))[guess]
        from_terms = (whole + 0.3 * x[1]) * terms[0] + (0.3 + 0.3 * x[2]) * terms[1]
        return from_votes + from_terms + whole * offsets + 0.5 * x[4:6]

    def loss(x):
        return (
            x @ x / 2 - np.log(0.95 * softmax(logits(x) + rates, axis=1)[range(count), truth] + 0.025).sum()
        )

    votes, consensus = votes_of(guess[:, None]), Consensus(offsets, evidence, {"features": terms[0]})
    found = corrected(consensus, prior, votes, terms, truth, rates).logits(votes.cast, terms)
    np.testing.assert_allclose(found, logits(minimize(loss, np.zeros(10)).x), atol=0.05)


def test_copies_share_one_say_and_independent_sources_keep_theirs():
    _, truth, rng = table()
    own, rule = [sources.noisy(truth, 0.8, rng) for _ in range(3)], np.where(truth[::-1] == 1, 1, -1)
    votes = votes_of(np.column_stack([*own, own[2], own[2], rule, rule]))
    weights = Dependence(votes, 3).weights(np.eye(3)[truth])
    np.testing.assert_allclose(weights, [1, 1, 1 / 3, 1 / 3, 1 / 3, 1 / 2, 1 / 2], atol=0.06)


@pytest.mark.parametrize(("kind", "least"), [("crowd", 0.75), ("copies", 0.87), ("one_contrary", 0.85)])
def test_guesses_alone_beat_their_majority(kind, least):
    points, truth, rng = table()
    task = task_with(getattr(sources, kind)(points, truth, rng), truth)
    majority = np.mean(task.outside.votes.tally(3).argmax(axis=1) == truth)
    assert accuracy(task, truth) > max(least, majority + 0.02)


@pytest.mark.parametrize("kind", ["independent", "abstainers"])
def test_the_features_correct_guesses_and_fill_their_gaps(kind):
    points, truth, rng = table()
    guesses = getattr(sources, kind)(points, truth, rng)
    assert (
        accuracy(task_with(guesses, truth, points=points), truth)
        > 0.93
        > np.mean(guesses[:, 0] == truth) + 0.05
    )


def test_rules_for_one_class_leave_the_other_rows_to_the_other():
    points, truth, rng = table(classes=2)
    guesses = np.where((truth[:, None] == 1) & (rng.random((ROWS, 3)) < 0.4), 1, -1)
    assert accuracy(task_with(guesses, truth, points=points), truth) > 0.9


def test_labels_overrule_a_reversed_source():
    points, truth, rng = table()
    task = task_with(sources.contrary(points, truth, rng), truth, rng.permutation(ROWS)[:40], points)
    assert accuracy(task, truth) > accuracy(replace(task, outside=None), truth) - 0.02


@pytest.mark.parametrize("labels", ["none", "of one class", "corrections"])
def test_labels_that_test_nothing_do_no_harm_and_give_no_estimate(labels):
    points, truth, rng = table(classes=2, gap=2)
    guess = sources.noisy(truth, 0.85, rng)
    chosen = {"none": truth < 0, "of one class": truth == 1, "corrections": guess != truth}[labels]
    task = task_with(guess[:, None], truth, np.flatnonzero(chosen)[:40], points)
    claims = run_method(learn, task)
    probabilities = claims.inference.probabilities[task.is_open]
    assert isinstance(claims.accuracy, NoEstimate)
    assert probabilities.max() <= UNCHECKED_CEILING + 1e-6
    assert np.mean(probabilities.argmax(axis=1) == truth[task.is_open]) > 0.84
    assert ratings(claims, task.outside.votes)[0]["accuracy"] is None


def judging(task):
    """How many labels are let judge the guesses."""
    consensus, votes = consensus_of(task, task.outside), task.outside.votes
    return len(gathering_of(task, votes, consensus, consensus.at(votes, task.typical_rows)).fair)


@pytest.mark.parametrize("classes", [3, 12])
def test_corrections_are_told_from_random_labels_beside_a_source_that_is_never_right(classes):
    rng = np.random.default_rng(0)
    truth = np.arange(ROWS) % classes
    points = (rng.normal(size=(classes, 20))[truth] + rng.normal(size=(ROWS, 20))) / 40**0.5
    guess, order = sources.noisy(truth, 0.8, rng), rng.permutation(ROWS)
    corrections = order[(guess != truth)[order]][:30]
    assert judging(task_with(guess[:, None], truth, corrections, points)) == 0
    shifted = (guess + 1) % classes
    assert judging(task_with(shifted[:, None], truth, order[(shifted != truth)[order]][:30], points)) == 30


def test_a_few_labels_are_enough_to_drop_a_useless_source():
    points, truth, rng = table()
    task = task_with(sources.useless(points, truth, rng), truth, rng.permutation(ROWS)[:9], points)
    assert accuracy(task, truth) > accuracy(replace(task, outside=None), truth) - 0.03


def test_a_source_that_has_seen_the_labels_gives_no_estimate():
    _, truth, rng = table()
    guess, labeled = sources.noisy(truth, 0.7, rng), rng.permutation(ROWS)[:40]
    guess[labeled] = truth[labeled]
    task = task_with(guess[:, None], truth, labeled)
    claims = run_method(learn, task)
    assert "matches every label" in claims.accuracy.reason
    assert gain_over_best(claims, task.outside.votes) is None


def test_labels_by_class_do_not_inflate_a_rare_class():
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < 0.1).astype(int)
    guesses = np.column_stack([sources.noisy(truth, 0.8, rng) for _ in range(3)])
    labeled = np.concatenate([np.flatnonzero(truth == code)[:100] for code in (0, 1)])
    assert learn(task_with(guesses, truth, labeled)).probabilities[:, 1].mean() == pytest.approx(
        0.1, abs=0.06
    )


def test_a_held_out_label_does_not_reach_its_own_probabilities():
    points, truth, rng = table()
    task = task_with(sources.crowd(points, truth, rng), truth, np.arange(30))
    codes = task.given.codes.copy()
    codes[0] = (codes[0] + 1) % 3
    changed = task.with_labels(Given(codes, 3))
    vars(changed)["folds"] = task.folds
    before, after, own = learn(task).held_out, learn(changed).held_out, task.folds.rows == 0
    # The label still has a small part in the other folds' fits, which choose among the priors.
    np.testing.assert_allclose(before[own], after[own], atol=0.02)
    assert not np.allclose(before, after)


def test_soft_evidence_labels_by_itself_and_fades_where_labels_refute_it():
    points, truth, rng = table()
    scores = log_softmax(3 * np.eye(3)[truth] + rng.normal(size=(ROWS, 3)), axis=1)
    assert accuracy(task_with(None, truth, (), points, (SoftEvidence("names", scores),)), truth) > 0.9
    task = task_with(None, truth, np.arange(40), points, (SoftEvidence("names", rng.permutation(scores)),))
    assert abs(learn(task).details["evidence"]["names"]) < 0.4
    assert accuracy(task, truth) > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_any_small_table_of_guesses_gets_probabilities(seed):
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.choice([2, 5, 30])), int(rng.integers(2, 5))
    guesses = np.where(rng.random((rows, 4)) < rng.random(4), rng.integers(classes, size=(rows, 4)), -1)
    guesses[0, 0], truth = 0, np.append(rng.integers(classes, size=rows - 1), classes - 1)
    points = rng.normal(size=(rows, 2)) if seed % 2 else None
    task = task_with(guesses, truth, np.arange(rng.integers(rows)), points)
    np.testing.assert_allclose(run_method(learn, task).inference.probabilities.sum(axis=1), 1, atol=1e-4)


def test_many_classes_with_a_label_each_are_learned_and_tested():
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 40
    points = (rng.normal(size=(40, 20))[truth] + rng.normal(size=(1200, 20))) / 40**0.5
    task = task_with(sources.noisy(truth, 0.7, rng)[:, None], truth, np.arange(30), points)
    claims = run_method(learn, task)
    assert np.mean(claims.inference.probabilities.argmax(axis=1) == truth) > 0.88
    assert claims.inference.held_out.shape == (30, 40)


def test_links_carry_the_guesses_in_a_table_with_no_feature():
    _, truth, rng = table()
    ends = [
        (row, other) for row in range(ROWS) for other in rng.choice(np.flatnonzero(truth == truth[row]), 3)
    ]
    links = csr_array((np.ones(len(ends), np.float32), tuple(np.transpose(ends))), (ROWS, ROWS))
    task = task_with(sources.noisy(truth, 0.65, rng, 0.5)[:, None], truth)
    inputs = Inputs(None, Laplacian(links + links.T), links + links.T)
    assert accuracy(replace(task, inputs=inputs, outside=Outside(task.outside.votes)), truth) > 0.95


def test_a_class_that_no_source_names_is_learned_from_its_labels():
    points, truth, rng = table(classes=6, gap=6)
    guess = sources.noisy(truth, 0.9, rng).clip(max=4)
    task = task_with(guess[:, None], truth, rng.permutation(ROWS)[:40], points)
    assert np.mean(learn(task).probabilities.argmax(axis=1)[truth == 5] == 5) > 0.85
