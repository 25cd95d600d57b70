"""What holds for the features of any table, however its columns are scaled and weighed."""

import numpy as np
import pyarrow as pa
import pytest

from sslcli.dataset.cells import as_text
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.features import matrices
from sslcli.features.encoder import encode
from sslcli.features.kinds import infer_columns
from sslcli.options import ColumnOptions

ROWS = 90
TRUTH = np.arange(ROWS) % 3
TOPICS = {
    "english": ["card lost stolen wallet", "refund money charged twice", "login password locked account"],
    "chinese": ["银行 卡片 丢失 被盗", "退款 金额 重复 扣费", "登录 密码 锁定 账户"],
}


def columns(seed=0):
    rng = np.random.default_rng(seed)
    texts = {
        name: [("" if name == "chinese" else " ").join(rng.choice(topics[code].split(), 6)) for code in TRUTH]
        for name, topics in TOPICS.items()
    }
    return texts | {
        "amount": pa.array(np.round(1e4 * TRUTH + rng.normal(0, 500, ROWS), 2), mask=np.arange(ROWS) == 5),
        "city": np.array(["Oslo", "Lima", "Pune"])[TRUTH],
        "day": pa.array((19_000 + 365 * TRUTH + rng.integers(0, 20, ROWS)).astype(np.int32)).cast(
            pa.date32()
        ),
        "vector": np.round(np.eye(8)[TRUTH] + rng.normal(0, 0.1, (ROWS, 8)), 3).tolist(),
    }


def encoded(cells):
    table = Table(pa.table(cells), "t")
    return encode(table, infer_columns(table, ColumnOptions(), ()), 0)


def distances(points):
    return np.linalg.norm(points[:, None] - points[None], axis=2)


@pytest.mark.parametrize("names", [[name] for name in columns()] + [list(columns())], ids=str)
def test_rows_of_one_kind_are_nearest(names):
    points = encoded({name: columns()[name] for name in names})[1].dense
    assert np.isfinite(points).all()
    nearest = (distances(points) + np.diag([np.inf] * ROWS)).argmin(axis=1)
    assert np.mean(TRUTH[nearest] == TRUTH) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_neither_column_order_nor_storage_changes_the_features(seed):
    cells = columns(seed)
    expected = encoded(cells)[1].dense
    shuffled = {str(name): cells[name] for name in np.random.default_rng(seed).permutation(list(cells))}
    np.testing.assert_array_equal(encoded(shuffled)[1].dense, expected)
    spelled = {
        name: as_text(column).fill_null("") for name, column in zip(cells, pa.table(cells), strict=True)
    }
    np.testing.assert_allclose(encoded(spelled)[1].dense, expected, atol=1e-5)


@pytest.mark.parametrize("names", [["amount"], ["city"], ["amount", "city", "day"], list(columns())], ids=str)
def test_counts_made_for_some_rows_are_those_of_the_whole_table(names, monkeypatch):
    monkeypatch.setattr(matrices, "KEPT_COUNT_ROWS", 0)
    features = encoded({name: columns()[name] for name in names})[1]
    for rows in (np.array([7, 5, 5, 80]), slice(3, 40), slice(None)):
        np.testing.assert_array_equal(features.counts_of(rows).toarray(), features.counts[rows].toarray())


def test_a_columns_unit_does_not_matter():
    rng = np.random.default_rng(0)
    cells = {
        "height": rng.normal(170, 10, ROWS),
        "income": rng.normal(5e4, 1e4, ROWS),
        "city": columns()["city"],
    }
    before = distances(encoded(cells)[1].dense)
    after = distances(encoded(cells | {"income": cells["income"] * 1e30})[1].dense)
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_spellings_of_one_category_are_one_point():
    points = encoded({"city": ["Oslo", " OSLO", "oslo.", "Ｏｓｌｏ", "Lima"] * 4})[1].dense
    assert (distances(points)[0, :5] == 0).tolist() == [True] * 4 + [False]


def test_applying_gives_each_row_what_fitting_gave_it():
    encoder, features = encoded(columns())
    applied = encoder.apply(Table(pa.table(columns())[7:9], "new")).dense
    np.testing.assert_allclose(applied, features.dense[7:9], atol=1e-4)


def test_new_rows_may_hold_anything_but_must_have_the_columns():
    encoder = encoded(columns())[0]
    strange = {
        "english": "zzz",
        "chinese": "",
        "amount": "1e300",
        "city": "Rome",
        "day": "soon",
        "vector": "",
    }
    assert np.isfinite(encoder.apply(Table(pa.Table.from_pylist([strange]), "new")).dense).all()
    with pytest.raises(SslError, match="no column 'city'"):
        encoder.apply(Table(pa.table(columns()).drop_columns("city"), "new"))


@pytest.mark.parametrize(("words", "has_grams"), [(20, True), (150, False)])
def test_only_short_texts_are_matched_by_parts_of_words(words, has_grams):
    rng = np.random.default_rng(0)
    encoder, features = encoded(
        {"text": [" ".join(rng.choice(TOPICS["english"][code].split(), words)) for code in TRUTH]}
    )
    misspelled = encoder.apply(Table(pa.table({"text": ["pasword"]}), "new"))
    assert bool(misspelled.sparse.nnz) == has_grams
    np.testing.assert_allclose(features.sparse.power(2).sum(axis=1), 1, rtol=1e-4)
    assert (TRUTH[np.argsort(distances(features.dense))[:, 1]] == TRUTH).all()
