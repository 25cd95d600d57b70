import io
import json

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.errors import SslError
from tests.support import blobs, frame_of, hide


def rare_table(hits, misses, rows=400, seed=0):
    """A tenth of the rows are of the class b."""
    rng = np.random.default_rng(seed)
    truth = (np.arange(rows) % 10 == 0).astype(int)
    codes = np.full(rows, -1)
    codes[np.flatnonzero(truth)[:hits]], codes[np.flatnonzero(truth == 0)[:misses]] = 1, 0
    return frame_of(rng.standard_normal((rows, 6)) + 2 * truth[:, None], codes), truth == 1


@pytest.mark.parametrize("misses", [0, 5])
def test_select_goes_after_the_class(misses):
    frame, is_rare = rare_table(3, misses)
    assert is_rare[sslcli.select(frame, budget=20, find="b").index].sum() >= 16


def test_a_misspelled_class_is_refused():
    frame = rare_table(3, 3)[0].replace({"b": "fraud"})
    for call in (sslcli.label, lambda *given, **more: sslcli.select(*given, budget=5, **more)):
        with pytest.raises(SslError, match="Did you mean 'fraud'"):
            call(frame, find="fruad")


def test_label_works_from_positives_alone(shell, tmp_path):
    frame, is_rare = rare_table(12, 0)
    frame.to_csv(tmp_path / "in.csv", index=False)
    done = shell("ssl label in.csv --find b -o out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert list(out.filter(like="label_p_")) == ["label_p_b"]
    assert set(out["label_pseudo"]) == {"b", "other"}
    assert np.mean((out["label_pseudo"] == "b") == is_rare) > 0.9
    assert '"find":"b"' in out["ssl_recipe"][0]
    assert out["label_confidence"][out["label"].isna()].max() <= 0.85
    assert "accuracy is unknown" in done.stderr


@pytest.mark.parametrize("misses", [0, 8])
def test_select_starts_without_a_row_of_the_class(misses):
    frame, is_rare = rare_table(0, misses)
    assert is_rare[sslcli.select(frame, budget=12, find="b").index].sum() >= 2


def test_select_says_what_is_left_only_when_it_can(shell, tmp_path):
    for hits, misses in ((3, 3), (10, 90)):
        rare_table(hits, misses)[0].to_csv(tmp_path / "in.csv", index=False)
        shell("ssl select in.csv --find b --budget 5 --summary s.json")
        said = json.loads((tmp_path / "s.json").read_text())["find"]
        assert said["found"] == hits
        assert said["left"] is None if hits == 3 else said["left"]["low"] <= 30 <= said["left"]["high"]


def test_select_searches_for_a_class_that_has_no_label(shell, tmp_path):
    points, truth = blobs(rows=600, columns=4)
    points[:4] += 7 * np.eye(4)
    codes = hide(truth, 10)
    codes[:4] = -1
    frame_of(points, codes).assign(row=range(600)).to_csv(tmp_path / "in.csv", index=False)
    done = shell("ssl select in.csv --id row --classes a,b,defect --budget 12")
    assert "No row has the label 'defect' yet" in done.stderr
    assert (pd.read_csv(io.StringIO(done.stdout))["row"] < 4).any()


def test_numbered_positives_and_a_known_share():
    frame, is_rare = rare_table(12, 0)
    frame["label"] = frame["label"].map({"b": 1.0})
    out = sslcli.label(frame, find=1, class_shares={1: 0.1})
    assert out.filter(like="label_p_").iloc[:, 0].sum() == pytest.approx(is_rare.sum(), rel=0.3)
    assert out.attrs["ssl_summary"]["labels"][0]["accuracy"] is None


def test_unmarked_rows_get_the_likeliest_other_class():
    points, truth = blobs(rows=300, columns=4, gap=6, classes=3)
    out = sslcli.label(
        frame_of(points, np.where(np.arange(300) < 60, truth, -1)), find="c", probabilities=True
    )
    assert np.mean(out["label_pseudo"] == np.array(list("abc"))[truth]) > 0.95
    chosen = [row[f"label_p_{row['label_pseudo']}"] for _, row in out.iterrows()]
    assert out["label_confidence"].to_numpy() == pytest.approx(chosen, abs=1e-3)
    assert out.attrs["ssl_summary"]["labels"][0]["accuracy"]["estimate"] > 0.9


def test_every_unlabeled_cluster_is_asked_about_despite_a_column_of_noise():
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(7), 30)
    points = rng.standard_normal((210, 2)) + np.outer(groups, [11, 0])
    codes = np.where((groups < 2) & (np.arange(210) % 30 < 3), groups, -1)
    assert sorted(groups[sslcli.select(frame_of(points, codes), budget=5).index]) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("seed", [0, 2, 3, 9, 14])  # these leave one row of the class or none
def test_after_a_search_label_marks_few_rows_and_its_range_holds(seed):
    rng = np.random.default_rng(seed)
    is_rare = np.arange(1000) < 60
    frame = pd.DataFrame(rng.standard_normal((1000, 4)) + 2 * is_rare[:, None]).add_prefix("x")
    truth = pd.Series(np.where(is_rare, "rare", "usual"))
    frame["label"] = truth.where(truth.index.isin([0, 1, 2]))
    for _ in range(2):
        rows = sslcli.select(frame, budget=45, find="rare").index
        frame.loc[rows, "label"] = truth[rows]
    out, is_open = sslcli.label(frame, find="rare"), frame["label"].isna()
    left = out.attrs["ssl_summary"]["labels"][0]["details"]["find"]["left"]
    assert left["low"] <= is_rare[is_open].sum() <= left["high"]
    assert (out["label_pseudo"][is_open] == "rare").sum() < 100


def test_a_far_group_smaller_than_a_neighborhood_is_reported():
    points = np.repeat([[0, 0], [30, 5], [-20, 60]], 5, axis=0) + np.random.default_rng(0).random((15, 2))
    out = sslcli.label(frame_of(points, [0, *[-1] * 4, 1, *[-1] * 9]))
    assert [group["rows"] for group in out.attrs["ssl_summary"]["labels"][0]["details"]["far_groups"]] == [5]


@pytest.mark.parametrize("misses", [0, 60])
def test_a_saved_model_marks_the_same_rows(tmp_path, misses):
    frame = rare_table(8, misses)[0]
    out = sslcli.label(frame, find="b", save_model=str(tmp_path / "m.ssl"))
    again = sslcli.predict(frame, model=tmp_path / "m.ssl")
    assert list(again.filter(like="label_p_")) == ["label_p_b"]
    assert np.mean(again["label_pseudo"] == out["label_pseudo"]) > 0.97
