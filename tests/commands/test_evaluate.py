import json
import re

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.confidence import folds, validation
from tests.support import blobs, frame_of, hide, moons


def by_name(report):
    return {each["name"]: each for each in report["labels"][0]["methods"]}


def test_separable_rows_score_full_marks_with_an_honest_interval(shell, tmp_path):
    points, truth = blobs(rows=100, columns=3, gap=12)
    frame_of(points, hide(truth, 5)).to_csv(tmp_path / "t.csv", index=False)
    report = json.loads(shell("ssl evaluate t.csv --method poisson,self-train --json").stdout)
    assert report["accuracy"] == 1
    assert set(by_name(report)) == {"supervised", "poisson", "self-train"}
    assert by_name(report)["poisson"]["accuracy_interval"] == [0.7225, 1]
    text = shell("ssl evaluate < t.csv").stdout
    assert "10 held-out labels in 5 folds" in text
    assert re.search(r"^  label +100.0 \(72-100\)", text, re.MULTILINE)
    assert "Highest: supervised" in text


def test_random_labels_score_chance():
    codes = hide(np.random.default_rng(1).permutation(np.arange(300) % 2), 100)
    report = sslcli.evaluate(
        frame_of(blobs(rows=300, columns=4)[0], codes), method="poisson,kmeans,entropy,harmonic"
    )
    assert report["accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("enough", [2000, 50], ids=["five folds", "one fold"])
def test_with_plenty_of_labels_one_run_scores_as_the_nested_runs_do(monkeypatch, enough):
    points, truth = blobs(rows=900, columns=4, gap=2)
    frame, methods = frame_of(points, hide(truth, 300)), "poisson,kmeans,em"
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", enough)
    nested = sslcli.evaluate(frame, method=methods)
    monkeypatch.setattr(validation, "PLENTY", 10)
    once, leeway = sslcli.evaluate(frame, method=methods), 0.03 if enough > 600 else 0.09
    for name, figures in by_name(nested).items():
        assert by_name(once)[name]["accuracy"] == pytest.approx(figures["accuracy"], abs=leeway)
    assert once["accuracy"] == pytest.approx(nested["accuracy"], abs=leeway)


def test_one_run_gives_the_tables_accuracy_that_label_gives():
    points, truth = blobs(rows=6000, columns=4, gap=2)
    codes = hide(truth, 900)
    codes[np.flatnonzero(codes == 1)[200:]] = -1
    frame = frame_of(points, codes)
    expected = sslcli.summary(sslcli.label(frame))["labels"][0]["accuracy"]
    assert not expected["fair_sample"]
    assert sslcli.evaluate(frame, method="label")["accuracy"] == pytest.approx(expected["estimate"], abs=1e-3)


def test_in_one_run_too_a_row_that_no_other_label_reaches_counts_as_wrong(monkeypatch):
    points, truth = blobs(rows=200, columns=3, gap=12)
    frame = frame_of(points, hide(truth, 80)).assign(id=range(200))
    chains = [np.flatnonzero(truth == code)[:50] for code in (0, 1)]
    edges = pd.concat(pd.DataFrame({"source": rows[1:], "target": rows[:-1]}) for rows in chains)
    graph = sslcli.build_graph(frame, id="id", edges=edges)
    monkeypatch.setattr(validation, "PLENTY", 10)
    linked = np.isin(np.flatnonzero(hide(truth, 80) >= 0), chains).mean()
    scored = by_name(sslcli.evaluate(graph, method="harmonic"))["harmonic"]
    assert scored["accuracy"] == pytest.approx(linked, abs=0.01)


def test_with_plenty_of_meaningless_labels_every_method_scores_chance():
    codes = hide(np.random.default_rng(1).permutation(np.arange(1400) % 2), 550)
    report = sslcli.evaluate(frame_of(blobs(rows=1400, columns=4)[0], codes))
    assert max(each["accuracy"] for each in by_name(report).values()) < 0.54


def test_labels_on_the_boundary_do_not_pass_for_the_tables_accuracy():
    points, truth = blobs(rows=600, columns=2, gap=4)
    to_means = [np.linalg.norm(points - points[truth == code].mean(axis=0), axis=1) for code in (0, 1)]
    hardest = np.argsort(np.abs(to_means[0] - to_means[1]))
    is_given = np.isin(np.arange(600), [*hardest[:30], *hardest[60::36]])
    frame = frame_of(points, np.where(is_given, truth, -1))
    report = sslcli.evaluate(frame, method="label")
    assert not report["labels"][0]["fair_sample"]
    assert report["accuracy"] is None
    assert "ssl select TABLE --strategy random" in report["labels"][0]["notes"][-1]


def test_the_baseline_wins_where_clusters_are_not_the_classes():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((300, 2)) * [0.05, 1] + np.outer(np.arange(300) % 2, [1, 0])
    report = sslcli.evaluate(
        frame_of(points, hide((points[:, 1] > 0).astype(int), 5)), method="supervised,hdbscan"
    )
    assert report["labels"][0]["best"] == "supervised"
    assert by_name(report)["hdbscan"]["gain"] < 0


def test_builders_are_compared_on_the_same_labels():
    points, truth = moons(rows=120)
    report = sslcli.evaluate(frame_of(points, hide(truth, 3)), method="poisson", builder=["knn", "epsilon"])
    assert set(by_name(report)) == {"supervised", "poisson on knn", "poisson on epsilon"}
    assert by_name(report)["poisson on knn"]["accuracy"] == 1


@pytest.mark.parametrize("is_carried", [False, True])
def test_a_builder_sees_only_each_folds_labels(is_carried):
    codes = hide(np.random.default_rng(1).permutation(np.arange(200) % 2), 90)
    frame = frame_of(blobs(rows=200, columns=4)[0], codes)
    if is_carried:
        report = sslcli.evaluate(sslcli.build_graph(frame, method="label-guided"), method="harmonic")
    else:
        report = sslcli.evaluate(frame, method="harmonic", builder="label-guided")
    assert report["accuracy"] < 0.62


def test_a_refusal_skips_only_that_method(monkeypatch):
    def refuse(task):
        raise sslcli.SslError("Too large.")

    monkeypatch.setattr("sslcli.methods.train.entropy.learn", refuse)
    points, truth = blobs(rows=60, columns=3)
    frame = frame_of(points, hide(truth, 3))
    column = sslcli.evaluate(frame, method="entropy,kmeans")["labels"][0]
    assert (column["best"], column["notes"][0]) == ("kmeans", "Skipped entropy: Too large.")
    with pytest.raises(sslcli.SslError, match="Too large"):
        sslcli.evaluate(frame, method="entropy")


OUTPUT = pd.DataFrame(
    [
        ("a", "a", "a", 1, "given"),
        ("b", "b", "b", 1, "given"),
        (None, " a", "a", 0.95, "poisson"),
        (None, "b", "b", 0.95, "poisson"),
        (None, "b", "a", 0.65, "poisson"),
        (None, "new", "b", 0.65, "poisson"),
        (None, "a", None, 0.5, "low-confidence"),
        (None, None, "a", 0.7, "poisson"),
    ],
    columns=["label", "answer", "label_pseudo", "label_confidence", "label_source"],
)


def test_an_output_is_scored_without_its_given_labels():
    report = sslcli.evaluate(OUTPUT, truth="answer")
    expected = {"tested": 5, "accuracy": 0.4, "withheld": 1, "answered_accuracy": 0.5, "sure_accuracy": 1}
    assert {name: report[name] for name in expected} == expected
    assert report["calibration_error"] == pytest.approx((0.1 + 1.3) / 4)
    assert {each["name"]: each["recall"] for each in report["classes"]} == {"a": 0.5, "b": 0.5, "new": 0}
    assert any("served as a feature" in note for note in report["notes"])
    joined = OUTPUT.drop(columns="answer").join(OUTPUT["answer"])
    assert "served as a feature" not in str(sslcli.evaluate(joined, truth="answer"))


def test_truth_at_the_end_of_a_pipeline(shell, tmp_path):
    points, truth = moons()
    frame = frame_of(points, hide(truth, 3)).assign(answer=np.array(["a", "b"])[truth])
    frame.to_csv(tmp_path / "t.csv", index=False)
    text = shell("ssl propagate t.csv --ignore answer | ssl evaluate --truth answer --summary s.json").stdout
    assert "294 rows without a given label" in text
    assert "served as a feature" not in text
    assert json.loads((tmp_path / "s.json").read_text())["accuracy"] > 0.97


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (OUTPUT, {"truth": "anser"}, "Did you mean 'answer'"),
        (OUTPUT, {"truth": "label"}, "nothing to score"),
        (OUTPUT, {"truth": "label_pseudo"}, "ssl added the column"),
        (OUTPUT.assign(answer=list("xyxyxyxy")), {"truth": "answer"}, "no class in common"),
        (OUTPUT[["label", "answer"]], {"truth": "answer"}, "Label it first"),
        (OUTPUT, {"truth": "answer", "method": "poisson"}, "Leave out --method"),
        (OUTPUT, {}, "no class has a second label"),
        (OUTPUT, {"builder": "knm"}, "Did you mean 'knn'"),
    ],
)
def test_what_cannot_be_evaluated_is_explained(frame, options, message):
    with pytest.raises(sslcli.SslError, match=message):
        sslcli.evaluate(frame, **options)


def test_an_unknown_method_is_refused_before_the_table_is_read(shell):
    assert "Did you mean 'poisson'" in shell("ssl evaluate missing.csv --method poison", status=2).stderr
