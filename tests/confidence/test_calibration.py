import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import binom, binomtest, dirichlet_multinomial

from sslcli.confidence import stacking
from sslcli.confidence.calibration import Calibrator
from sslcli.confidence.expert import Expert
from sslcli.confidence.folds import make_folds
from sslcli.confidence.shares import reestimated
from sslcli.given import Given, estimate_shares
from sslcli.numerics.intervals import prediction_interval, wilson_interval
from tests.support import hide


def gaussian_scores(rng, truth, classes, gap):
    """Scores whose true posterior is softmax(gap * scores + log shares)."""
    return (rng.standard_normal((len(truth), classes)) + gap * np.eye(classes)[truth]).astype(np.float32)


def calibrated(all_scores, given):
    folds = make_folds(given, 0)
    experts = [Expert(each.__getitem__, each[folds.rows]) for at, each in enumerate(all_scores)]
    calibrator = Calibrator(experts, given, folds, np.flatnonzero(given.codes < 0)[:1200])
    calibration = calibrator.fit()
    return calibration, calibration.probabilities(all_scores), calibrator.cross_fitted()


def first_labeled(truth, count):
    return Given(np.where(np.arange(len(truth)) < count, truth, -1), truth.max() + 1)


def test_weights_are_the_optimum_that_a_general_minimizer_finds():
    rng = np.random.default_rng(0)
    truth, trust, shares = rng.integers(3, size=80), np.array([1.0, 3.0]), np.array([0.2, 0.3, 0.5])
    terms, importance = (
        np.array([gaussian_scores(rng, truth, 3, gap) for gap in (2, 0.5)]),
        rng.uniform(0.5, 2, 80),
    )

    def loss(parameters):
        logits = np.tensordot(np.exp(parameters[:2]), terms, 1) + parameters[2:]
        chance = np.exp(logits[np.arange(80), truth] - logsumexp(logits, axis=1))
        gaps = parameters[:2] - np.log(trust / trust.sum())
        prior = (gaps.mean() / stacking.STRENGTH_SPREAD) ** 2 + np.sum(
            (gaps - gaps.mean()) ** 2
        ) / stacking.OWN_SPREAD**2
        prior += np.sum((parameters[2:] - np.log(shares)) ** 2) / 0.5**2
        return prior / 2 - importance @ np.log(chance * (1 - stacking.LABEL_NOISE) + stacking.LABEL_NOISE / 3)

    found = stacking.fit_stack(terms, truth, importance, trust, shares, 0.5)
    assert loss(np.r_[np.log(found.weights), found.offsets]) == pytest.approx(
        minimize(loss, np.zeros(5)).fun, abs=0.01
    )


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_plenty_of_labels_recover_the_true_posterior_and_ignore_a_useless_expert(seed):
    rng, shares = np.random.default_rng(seed), np.array([0.6, 0.3, 0.1])
    truth = rng.choice(3, 6000, p=shares)
    useful, useless = gaussian_scores(rng, truth, 3, 1.5), gaussian_scores(rng, truth, 3, 0)
    calibration, chances, _ = calibrated([40 * useful, useless], first_labeled(truth, 2000))
    assert np.abs(chances - softmax(1.5 * useful + np.log(shares), axis=1)).mean() < 0.02
    assert calibration.parts[1] < 0.1 * calibration.parts[0]


def test_few_labels_give_less_confidence_than_many():
    rng = np.random.default_rng(2)
    truth = np.arange(2000) % 2
    scores = gaussian_scores(rng, truth, 2, 6)
    few, many = (
        calibrated([scores], first_labeled(truth, count))[1].max(axis=1).mean() for count in (4, 200)
    )
    assert few < 0.95 < 0.98 < many


def test_choosing_among_many_useless_experts_does_not_flatter_the_estimate():
    hits = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=300)
        given = first_labeled(truth, 30)
        held_out = calibrated([gaussian_scores(rng, truth, 2, 0) for _ in range(12)], given)[2]
        hits.append(np.mean(held_out.argmax(axis=1) == truth[make_folds(given, 0).rows]))
    assert np.mean(hits) < 0.57


def test_equal_numbers_of_labels_do_not_make_the_classes_equal():
    rng = np.random.default_rng(3)
    truth = rng.choice(2, 4000, p=[0.9, 0.1])
    scores = gaussian_scores(rng, truth, 2, 2.5)
    chances = calibrated([scores - scores.mean(axis=0)], Given(hide(truth, 40), 2))[1]
    assert chances[:, 1].mean() == pytest.approx(0.1, abs=0.04)


def test_nearly_equal_numbers_of_labels_do_not_make_the_classes_equal():
    truth = (np.arange(500) % 25 == 0).astype(int)
    scores, codes = gaussian_scores(np.random.default_rng(0), truth, 2, 6), hide(truth, 6)
    codes[np.flatnonzero(codes == 1)[:2]] = -1
    chances = calibrated([scores - scores.mean(axis=0)], Given(codes, 2))[1]
    assert np.mean(chances.argmax(axis=1) == truth) > 0.98


def test_labels_picked_at_the_boundary_leave_the_small_class_its_share():
    shares = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth = rng.choice(2, 5000, p=[0.75, 0.25])
        scores = gaussian_scores(rng, truth, 2, 1.0)
        margins, codes = np.abs(scores @ [-1, 1] - np.log(3)), np.full(5000, -1)
        picked = np.r_[:50, np.argsort(margins)[:150]]
        codes[picked] = truth[picked]
        shares.append(calibrated([scores - scores.mean(axis=0)], Given(codes, 2))[1][:, 1].mean())
    assert shares == pytest.approx([0.25] * 5, abs=0.1)


def test_logits_that_tell_no_rows_apart_leave_the_shares_alone():
    logits = np.log([0.85, 0.15]) + 0.05 * np.random.default_rng(0).standard_normal((500, 2))
    prior = Given(np.zeros(0, int), 2, np.array([0.9, 0.1]))
    assert reestimated(logits, prior) == pytest.approx([0, 0], abs=0.02)


def test_hundreds_of_classes_do_not_take_their_shares_from_a_few_rows_each():
    rng = np.random.default_rng(0)
    truth = rng.choice(200, 12_000, p=(shares := rng.dirichlet(np.full(200, 5))))
    scores, given = gaussian_scores(rng, truth, 200, 3), first_labeled(truth, 8000)
    folds = make_folds(given, 0)
    expert = Expert(scores.__getitem__, scores[folds.rows])
    guesses = (
        Calibrator([expert], given, folds, np.arange(8000, 8600)).fit().probabilities([scores]).argmax(axis=1)
    )
    best = (3 * scores + np.log(shares)).argmax(axis=1)
    assert np.mean((guesses == truth)[8600:]) > np.mean((best == truth)[8600:]) - 0.02


def test_known_shares_are_met_even_when_the_scores_say_little():
    rng, shares = np.random.default_rng(4), np.array([0.85, 0.15])
    truth = rng.choice(2, 3000, p=shares)
    chances = calibrated([gaussian_scores(rng, truth, 2, 0.5)], Given(hide(truth, 10), 2, shares))[1]
    assert chances.mean(axis=0) == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize("counts", [[3, 1], [18, 2], [4, 2, 3, 5, 1, 3], [90, 5, 5]])
def test_shares_match_scipys_dirichlet_multinomial(counts):
    counts, strengths = np.array(counts), 2.0 ** np.arange(-1, 7)
    belief = np.array(
        [dirichlet_multinomial.pmf(counts, np.full(len(counts), a), counts.sum()) for a in strengths]
    )
    means = np.array([(counts + a) / (counts + a).sum() for a in strengths])
    assert estimate_shares(counts) == pytest.approx(belief @ means / belief.sum())


@pytest.mark.parametrize(("right", "total"), [(0, 5), (7, 10), (30, 30), (912, 1000)])
def test_the_interval_matches_scipys(right, total):
    assert wilson_interval(right, total) == pytest.approx(
        tuple(binomtest(right, total).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize("share", [0.5, 0.8, 0.97, 0.999])
@pytest.mark.parametrize(("total", "further"), [(30, 1), (30, 2000), (100, 100), (900, 10), (900, 300)])
def test_a_prediction_interval_covers_the_share_of_new_trials(total, further, share):
    ends = np.array([prediction_interval(right, total, further) for right in range(total + 1)])
    low, high = np.round(ends * further).T
    inside = binom.cdf(high, further, share) - binom.cdf(low - 1, further, share)
    assert binom.pmf(np.arange(total + 1), total, share) @ inside >= 0.94


@pytest.mark.parametrize("seed", range(5))
def test_every_fold_leaves_each_class_a_label(seed):
    codes = np.random.default_rng(seed).integers(-20, 12, 60).clip(-1)
    given = Given(codes, 12)
    folds = make_folds(given, seed)
    assert set(folds.rows) == {row for row in given.rows if given.counts[codes[row]] > 1}
    for members in folds.members():
        assert set(given.without(folds.rows[members]).classes) == set(given.classes)
