import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.embeddings.sentence_model import ENGLISH
from tests.cli.running import as_csv, rows_of, ssl, tickets
from tests.tiny_model import fake_hub

NAMES = ["cube", "slab", "pole", "wall", "chip", "door", "rail", "disk"]
BITS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
CODES = np.arange(8).repeat(6)
TRUTH = [NAMES[code] for code in CODES]
CLASSES = pd.DataFrame({"shape": NAMES, "wide": BITS[:, 0], "tall": BITS[:, 1], "deep": BITS[:, 2]})
POINTS = BITS[CODES] + 0.05 * np.random.default_rng(0).standard_normal((48, 3))
FRAME = pd.DataFrame(POINTS.round(3), columns=list("xyz")).assign(label=TRUTH[:30] + [None] * 18)
COMMAND = ("zero-shot", "t.csv", "--classes", "c.csv", "--unseen-only")


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)
    CLASSES.to_csv("c.csv", index=False)


def labels_of(content):
    return [row["label_pseudo"] for row in rows_of(content)]


def test_a_real_process_names_classes_that_have_no_example(shell):
    done = shell(f"ssl {' '.join(COMMAND)} --probabilities --summary s.json")
    rows = rows_of(done.stdout)
    assert labels_of(done.stdout) == TRUTH
    assert {row["label_source"] for row in rows[30:]} == {"attributes"}
    assert {row["label_p_cube"] for row in rows[30:]} == {"0"}
    assert all(sum(float(row[f"label_p_{name}"]) for name in NAMES) == pytest.approx(1) for row in rows)
    assert "Holding out 2 labeled classes" in done.stderr
    summary = json.loads(Path("s.json").read_text())
    assert summary["class_file"]["unseen"] == NAMES[5:]
    assert summary["labels"][0]["notes"] == []


def test_the_seen_classes_are_graded_by_their_own_labels_alone():
    column = sslcli.zero_shot(FRAME, CLASSES).attrs["ssl_summary"]["labels"][0]
    assert (column["accuracy"], column["notes"]) == (None, [])
    assert (column["seen_accuracy"]["estimate"], column["seen_accuracy"]["held_out"]) == (1, 30)


def test_later_stages_score_the_new_classes_and_never_erase_them():
    out = sslcli.zero_shot(FRAME, CLASSES, unseen_only=True)
    assert sslcli.evaluate(out.assign(answer=TRUTH), truth="answer")["accuracy"] == 1
    with pytest.raises(sslcli.SslError, match="18 pseudo-labels are of classes with no given label"):
        sslcli.self_train(out)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda c: c.replace({0: "no", 1: "Yes"}),
        lambda c: c.replace({0: "", 1: "x"}),
        lambda c: c.reindex(columns=["", *c.columns]),
        lambda c: c.assign(wide=250 * c["wide"] + 1000, same=1),
        lambda c: c.assign(shape=[f" {name.upper()} " for name in NAMES[:5]] + NAMES[5:]).iloc[::-1],
        lambda c: c[["shape"]].assign(vector=[str(row) for row in BITS.tolist()]),
        lambda c: c.assign(about=[f"what a {name} is like" for name in NAMES], id=range(1, 9)),
    ],
)
def test_attributes_as_people_write_them(spelled):
    spelled(CLASSES).to_csv("c.csv", index=False, sep=";")
    assert labels_of(ssl(*COMMAND)) == TRUTH


@pytest.mark.parametrize("method", ["attributes", "embedding", "conse"])
def test_new_classes_take_the_type_of_the_label_column(method):
    frame = FRAME.assign(label=pd.array([*CODES[:30], *[None] * 18], "Int8"))
    out = sslcli.zero_shot(frame, CLASSES.assign(shape=range(8)), method=method, unseen_only=True)
    assert out["label_pseudo"].tolist() == CODES.tolist()
    with pytest.raises(sslcli.SslError, match="cannot spell"):
        sslcli.zero_shot(frame, CLASSES.assign(shape=[*"0123456", "new"]))


@pytest.mark.parametrize("seen", [2, 3, 7, 8])
@pytest.mark.parametrize("labels", [1, 3])
def test_any_number_of_seen_classes(seen, labels):
    is_given = (seen > CODES) & (np.arange(48) % 6 < labels)
    out = sslcli.zero_shot(FRAME.assign(label=np.where(is_given, TRUTH, None)), CLASSES)
    assert (out["label_pseudo"] == TRUTH)[seen > CODES].mean() > 0.9
    assert out["label_confidence"].between(0, 1).all()
    assert ("untested" in str(out.attrs["ssl_summary"])) == (seen < 4)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (CLASSES.assign(deep=0), "'cube' (line 2) and 'wall' (line 5) have identical vectors"),
        (CLASSES.replace("slab", "slob"), "no row for 'slab' of column 'label'. Did you mean 'slob'?"),
        (CLASSES.replace("disk", "Cube"), "are one class"),
        (CLASSES.replace("disk", ""), "line 9: the first column must name a class"),
        (CLASSES.assign(tall=[None, *BITS[1:, 1]]), "line 2: column 'tall' is blank"),
        (CLASSES[:5], "every class in c.csv has a given label"),
    ],
)
def test_faults_in_the_class_file(changed, message):
    changed.to_csv("c.csv", index=False)
    assert message in ssl(*COMMAND, status=1)


def test_attributes_need_two_labeled_classes():
    FRAME.assign(label=None).to_csv("t.csv", index=False)
    assert "two classes first" in ssl(*COMMAND, status=1)


@pytest.mark.parametrize("labeled", [(), ("fraud",), ("fraud", "billing")])
def test_descriptions_label_text_with_the_named_model_or_the_one_that_embedded_it(
    labeled, tmp_path, monkeypatch
):
    downloads, truth = fake_hub(monkeypatch, tmp_path / "cache"), ["fraud", "billing", "tech"] * 20
    rows = [{"note": row["note"], "label": row["label"] * (row["label"] in labeled)} for row in tickets()]
    Path("t.csv").write_text(as_csv(rows))
    Path("c.csv").write_text("topic,about\ntech,the crash\nfraud,the thief\nbilling,\n")
    assert np.mean(np.array(labels_of(ssl(*COMMAND[:-1], "--model", "some/model"))) == truth) > 0.9
    embedded = ssl("embed", "t.csv", "-m", "sentence", "--model", "some/model")
    assert np.mean(np.array(labels_of(ssl("zero-shot", "--classes", "c.csv", input=embedded))) == truth) > 0.9
    assert downloads == ["some/model"]
    assert np.mean(np.array(labels_of(ssl(*COMMAND[:-1], "--embed", "auto"))) == truth) > 0.9
    assert downloads == ["some/model", ENGLISH]
