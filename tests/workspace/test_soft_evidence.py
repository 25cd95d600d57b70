import json
from pathlib import Path

import numpy as np
import pytest

from sslcli.embeddings.class_names import are_meaningful, credibility, log_probabilities
from sslcli.errors import SslError
from sslcli.features.matrices import Features
from sslcli.labeling.class_file import read_classes
from sslcli.workspace.inputs import Inputs
from tests.cli.running import WORDS, as_csv, rows_of, ssl, tickets
from tests.tiny_model import build_model

TRUTH = np.array(list(WORDS) * 20)


@pytest.fixture(autouse=True)
def tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSLCLI_EMBED", str(build_model(tmp_path / "tiny")))


def labeled(labels, *options):
    Path("t.csv").write_text(
        as_csv([row | {"label": each} for row, each in zip(tickets(), labels, strict=True)])
    )
    return np.array([row["label_pseudo"] for row in rows_of(ssl("label", "t.csv", *options))])


def test_names_alone_label_a_table_that_has_other_columns_too():
    assert np.mean(labeled([""] * 60, "--classes", "tech,fraud,billing") == TRUTH) > 0.9


def test_misleading_names_fade_as_labels_arrive():
    swapped = np.roll(TRUTH, 1)
    found = labeled([*swapped[:30], *[""] * 30], "--classes", "tech,fraud,billing")
    assert np.mean(found[30:] == swapped[30:]) > 0.9


def test_the_labels_own_names_are_an_expert_only_if_they_read_like_rows():
    for names, counts in ((list(WORDS), True), (["zebra", "yak", "gnu"], False)):
        labeled(names * 3 + [""] * 51, "--features", "note", "--summary", "s.json")
        weights = json.loads(Path("s.json").read_text())["labels"][0]["details"]["weights"]
        assert ("names" in weights) == ("named rows" in weights) == counts


def test_meaningless_names_change_nothing():
    labels = ["c0", "c1", "c2"] * 3 + [""] * 51
    assert list(labeled(labels, "--classes", "c0,c1,c2")) == list(labeled(labels))
    for names in (["0", "1"], ["A", "B", "C"], ["class 1", "class 2"], ["LABEL_0", "LABEL_1", "LABEL_2"]):
        assert not are_meaningful(names)
    for names in (["ham", "spam"], ["好", "坏"], ["tier 1", "tier 2", "billing", "other"]):
        assert are_meaningful(names)


def test_unrelated_names_get_no_confidence_and_yield_to_labels():
    names = ["zebra", "yak", "gnu"]
    labeled([""] * 60, "--classes", ",".join(names), "--summary", "s.json")
    summary = json.loads(Path("s.json").read_text())
    assert summary["labels"][0]["confidence"]["mean"] < 0.36
    assert any("unrelated words" in note for note in summary["notes"])
    labeled([""] * 60, "--classes", "tech,fraud,billing", "--summary", "s.json")
    summary = json.loads(Path("s.json").read_text())
    assert summary["labels"][0]["confidence"]["mean"] > 0.5
    assert not any("unrelated words" in note for note in summary["notes"])
    Path("t.csv").write_text(
        as_csv([row | {"label": each} for row, each in zip(tickets(), names * 2 + [""] * 54, strict=True)])
    )
    named, plain = (rows_of(ssl("label", "t.csv", *more)) for more in (["--classes", "zebra,yak,gnu"], []))
    assert [row["label_confidence"] for row in named] == [row["label_confidence"] for row in plain]


@pytest.mark.parametrize("classes", [2, 6, 30])
def test_names_that_are_drawn_as_the_decoys_are_have_no_credibility(classes):
    rng = np.random.default_rng(classes)
    centers = rng.normal(size=(classes, 100))
    points = centers[rng.choice(classes, 900)] + 2 * rng.normal(size=(900, 100))
    points, decoys = points - points.mean(axis=0), rng.normal(size=(48, 100))

    def judged(names):
        return credibility(points, names - names.mean(axis=0), decoys)

    assert judged(centers + 0.5 * rng.normal(size=centers.shape)) == 1
    assert np.mean([judged(rng.normal(size=centers.shape)) for _ in range(20)]) < 0.1


def test_seeds_carry_a_class_along_its_length(monkeypatch):
    rng = np.random.default_rng(0)
    truth, starts, ends = rng.choice(6, 900), *rng.normal(size=(2, 6, 6))
    along = rng.random((900, 1))
    points = starts[truth] + 2 * along * ends[truth] + 0.15 * rng.normal(size=(900, 6))
    points, names = (np.float32(each - points.mean(axis=0)) for each in (points, starts))
    weights = Inputs(Features.from_array(points)).laplacian.weights
    with_seeds = np.mean(log_probabilities(points, names, weights).argmax(axis=1) == truth)
    monkeypatch.setattr("sslcli.embeddings.class_names.VOTE_PART", 0)
    without = np.mean(log_probabilities(points, names, weights).argmax(axis=1) == truth)
    assert with_seeds > without + 0.05


def test_the_rows_correct_names_that_lie_off_center_also_in_uneven_classes():
    rng = np.random.default_rng(0)
    truth, centers = rng.choice(4, 600, p=[0.55, 0.25, 0.15, 0.05]), rng.normal(size=(4, 30))
    points, names = centers[truth] + rng.normal(size=(600, 30)), centers + 2 * rng.normal(size=(4, 30))
    points, names = (np.float32(each - each.mean(axis=0)) for each in (points, names))
    found = log_probabilities(points, names, Inputs(Features.from_array(points)).laplacian.weights)
    assert np.exp(found).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert np.mean((points @ names.T).argmax(axis=1) == truth) < 0.9
    assert np.mean(found.argmax(axis=1) == truth) > 0.97


@pytest.mark.parametrize(
    ("name", "header"),
    [("c.txt", ""), ("c.txt", "Class\n"), ("c.csv", "class_name\n"), ("teams.csv", "team\n")],
)
def test_a_list_of_classes_may_lack_a_header(read, name, header):
    assert read_classes(read(f"{header}lost card\n \ntech\nfraud\n\n", name)).names == [
        "lost card",
        "tech",
        "fraud",
    ]


def test_the_descriptions_may_come_first(read):
    assert read_classes(read("Description,team\nmy card is lost,a\nthe app crashed,b\n")).names == [
        "a",
        "b",
    ]


def test_a_first_line_that_may_be_either_is_refused_and_attributes_are_read_only_on_demand(read):
    with pytest.raises(SslError, match="'billing', may be a header or a class"):
        read_classes(read("billing\ntech\nfraud\n"))
    file = read_classes(
        read("class,about,rank\na,my card is lost,1\nb,the app has crashed,\nc,no refund yet,5\n")
    )
    assert file.descriptions[1] == "the app has crashed"
    with pytest.raises(SslError, match="blank"):
        _ = file.attributes
