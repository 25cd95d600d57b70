import numpy as np
import pytest

from sslcli.features.profiles import EVENING, find_profile


def counts(seed=0, rate=0.5):
    return np.random.default_rng(seed).poisson(rate, (200, 300)).astype(np.float32)


def test_counts_become_roots_of_nearly_unit_length():
    columns = counts()
    profile = find_profile(columns)
    roots = np.sqrt(columns / profile.unit)
    profile.apply(columns)
    assert columns == pytest.approx(roots / np.linalg.norm(roots, axis=0) ** EVENING, rel=1e-5)


def test_rare_words_weigh_more_than_common_ones():
    columns = counts(rate=0.02)
    columns[0] = 1
    weights = find_profile(columns).weights
    assert weights[0] < weights[1:].min() / 2


def test_an_empty_row_and_a_gap_stay_finite():
    columns = counts()
    columns[:, 0], columns[5, 1] = 0, np.nan
    find_profile(columns).apply(columns)
    assert np.isfinite(columns).all()


def test_a_column_with_a_unit_of_its_own_is_left_alone():
    columns = counts()
    columns[7] *= 1000
    assert set(range(200)) - set(find_profile(columns).members) == {7}


@pytest.mark.parametrize(
    "change",
    [lambda x: x - 1, lambda x: x + 1, lambda x: x[:50], lambda x: x * np.logspace(0, 6, 200)[:, None]],
)
def test_other_tables_are_no_profile(change):
    assert find_profile(change(counts())) is None
