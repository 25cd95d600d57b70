"""Tags through every command."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sslcli
from sslcli.errors import SslError
from tests.budget.commands import answer, in_scratch_folder, ssl  # noqa: F401
from tests.support import read_text_table
from tests.tags.tables import NAMES, tagged_frame, tags_in

ADDED = ["label_pseudo", "label_confidence", "label_source", *(f"label_p_{name}" for name in NAMES)]


@pytest.fixture
def truth():
    frame, truth = tagged_frame()
    frame.to_csv("t.csv", index=False)
    return truth


def sets_right(out, truth):
    return np.mean(
        [tags_in(cell) == tags_in(truth[id]) for id, cell in zip(out["id"], out["label_pseudo"], strict=True)]
    )


def test_a_pipeline_of_processes(shell, truth):
    assert "--tags ';'" in shell("ssl label t.csv", status=1).stderr
    said = shell("ssl propagate t.csv --tags ';' -q | ssl self-train -o out.csv").stderr
    out = read_text_table("out.csv")
    assert "of the tags given out are right" in said
    assert set(ADDED) < set(out.columns)
    assert sets_right(out, truth) > 0.9


@pytest.mark.parametrize(
    "line",
    ["label", *(f"propagate --method {name}" for name in ("harmonic", "spreading", "poisson", "reweighted"))],
)
def test_methods_give_tags(truth, line):
    (summary,) = ssl(f"{line} t.csv --tags ; -o out.csv")["labels"]
    out = read_text_table("out.csv")
    assert sets_right(out, truth) > (0.9 if line == "label" else 0.7)
    assert (out["label_pseudo"][:60] == out["label"][:60]).all()
    assert [each["labeled"] for each in summary["classes"]] == [
        out["label_pseudo"][60:].str.contains(name).sum() for name in NAMES
    ]


@pytest.mark.parametrize(
    "line",
    [
        "cluster",
        "train --method em",
        "propagate --method poisson-mbo",
        "self-train --classifier forest",
        "plan",
        "build-graph --method label-guided",
        "transfer --source t.csv",
        "zero-shot --classes classes.csv",
        "label --find alpha",
        "label --guess x0",
        "label --class-shares alpha=0.5",
        "select --budget 5 --find alpha",
        "evaluate --method kmeans",
    ],
)
def test_what_cannot_take_tags_refuses(truth, line):
    Path("classes.csv").write_text("name,size\nalpha,1\nbeta,2\ndelta,3\n")
    with pytest.raises(SslError, match="tags"):
        ssl(f"{line} t.csv --tags ;" + " -o out.parquet" * (line.split()[0] not in ("plan", "evaluate")))


def test_python_takes_lists_and_returns_them():
    frame, truth = tagged_frame()
    frame["label"] = [sorted(tags_in(cell)) if isinstance(cell, str) else None for cell in frame["label"]]
    out = sslcli.label(frame, min_confidence=0.5)
    sure = out["label_source"] != "low-confidence"
    assert out["label_pseudo"][~sure].isna().all()
    assert (
        np.mean(
            [set(tags) == tags_in(truth[id]) for id, tags in out[sure][["id", "label_pseudo"]].to_numpy()]
        )
        > 0.9
    )
    assert len(sslcli.select(frame, budget=5)) == 5
    graded = sslcli.evaluate(out.assign(true=out["id"].map(truth)), truth="true")
    assert graded["micro_f1"] > 0.9
    audit = sslcli.audit(out, budget=80, precision=0.8)
    audit["label"] = [sorted(tags_in(truth[id])) for id in audit["id"]]
    assert sslcli.certify(out, audit).attrs["ssl_summary"]["kept"] > 150
    assert sslcli.merge(frame, audit)["label"][audit.index].map(list).tolist() == audit["label"].tolist()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_from_no_label_through_a_batch(suffix):
    frame, truth = tagged_frame(labels=0)
    frame.to_csv("t.csv", index=False)
    ssl(f"select t.csv --tags ; --classes alpha,beta --budget 30 -o b.{suffix}")
    if suffix == "xlsx":
        book = openpyxl.load_workbook("b.xlsx")
        assert [row[0].value for row in book["Classes"].rows] == ["alpha", "beta", "none"]
        for row in list(book.active.rows)[1:]:
            row[-1].value = truth[row[1].value]
        book.save("b.xlsx")
    elif suffix == "csv":
        answer("b.csv", {id: " ; ".join(cell.split(";")[::-1]) for id, cell in truth.items()})
    else:
        batch = pd.read_parquet("b.parquet") if suffix == "parquet" else pd.read_json("b.jsonl", lines=True)
        batch["label"] = [sorted(tags_in(truth[id])) for id in batch["id"]]
        batch.to_parquet("b.parquet") if suffix == "parquet" else batch.to_json(
            "b.jsonl", orient="records", lines=True
        )
    merged = ssl(f"merge t.csv b.{suffix} --tags ; -o m.csv")
    out = read_text_table("m.csv").query("label != ''")
    assert (merged["merged"], len(out)) == (30, 30)
    assert (out["label"] == out["id"].map(truth)).all()
    assert ssl("label m.csv -o out.csv")["labels"][0]["given"] == 30


def test_label_studio_ticks_several(truth):
    ssl("select t.csv --tags ; --budget 4 -o b.json")
    assert 'choice="multiple"' in Path("b.xml").read_text()
    tasks = json.loads(Path("b.json").read_text())
    assert all(
        set(task["predictions"][0]["result"][0]["value"]["choices"]) <= {*NAMES, "none"} for task in tasks
    )
    said = [(["beta", "alpha"], []), (["none"], []), (["beta"], ["omega; sigma"]), ([], [])]
    for task, (ticked, typed) in zip(tasks, said, strict=True):
        controls = [("label", "choices", {"choices": ticked}), ("new_class", "textarea", {"text": typed})]
        result = [
            {"from_name": name, "type": kind, "value": value}
            for name, kind, value in controls
            if all(value.values())
        ]
        task["annotations"] = [{"completed_by": 1, "result": result}]
    Path("export.json").write_text(json.dumps(tasks))
    ssl("merge t.csv export.json -o m.csv")
    cells = read_text_table("m.csv").set_index("id")["label"]
    assert [cells[task["data"]["item"]["id"]] for task in tasks] == [
        "alpha;beta",
        "none",
        "beta;omega;sigma",
        "",
    ]


@pytest.mark.parametrize(
    ("cell", "message"), [("alpha;gama", "typo of 'gamma'"), ("alpha, beta", "several tags")]
)
def test_each_tag_of_an_answer_is_checked(truth, cell, message):
    ssl("select t.csv --tags ; --budget 2 --strategy random -o b.csv")
    answer("b.csv", dict.fromkeys(truth, cell))
    with pytest.raises(SslError, match=message):
        ssl("merge t.csv b.csv -o m.csv")


def test_check_finds_a_missing_tag_and_an_extra_one():
    frame, truth = tagged_frame(labels=300, gap=8)
    lacking, extra = (frame.index[frame["label"] == cell][0] for cell in ("alpha;beta", "gamma"))
    frame.loc[[lacking, extra], "label"] = ["beta", "alpha;gamma"]
    frame.to_csv("t.csv", index=False)
    assert ssl("check t.csv --tags ; --min-doubt 0.9 -o c.csv")["listed"] == 2
    listed = answer("c.csv", truth)
    assert set(listed["id"]) == set(frame["id"][[lacking, extra]])
    assert (listed["label_suggested"] == listed["label"]).all()
    assert ssl("merge t.csv c.csv --on-conflict replace -o m.csv")["merged"] == 2


def test_evaluate_and_inspect_speak_of_tags(truth):
    (column,) = ssl("evaluate t.csv --tags ; --method label")["labels"]
    assert {each["name"] for each in column["methods"]} == {"label", "supervised"}
    assert column["picked"]["micro_f1"] > 0.85
    assert [each["name"] for each in ssl("inspect t.csv --tags ;")["labels"][0]["classes"]] == list(NAMES)


def test_labels_of_another_file_count():
    frame, truth = tagged_frame()
    frame[:60].to_csv("old.csv", index=False)
    frame[60:].drop(columns="label").to_csv("new.csv", index=False)
    assert ssl("label new.csv --with old.csv --tags ; -o out.csv")["labels"][0]["given"] == 0
    assert sets_right(read_text_table("out.csv"), truth) > 0.9


def test_a_saved_model_gives_tags(truth):
    ssl("label t.csv --tags ; --save-model m.ssl -o out.csv")
    frame, truth = tagged_frame(seed=1)
    frame.loc[0, "x0"] = 1e6
    frame.drop(columns="label").to_csv("new.csv", index=False)
    ssl("predict new.csv --model m.ssl -o p.csv")
    out = read_text_table("p.csv")
    assert list(out.columns[5:]) == [*ADDED, "ssl_recipe"]
    assert sets_right(out, truth) == pytest.approx(out["label_confidence"].astype(float).mean(), abs=0.08)
    assert sets_right(out, truth) > 0.85
    assert ssl("audit p.csv --budget 20 -o a.csv")["separator"] == ";"
    ssl("label t.csv --tags ; --sample 100 -o s.csv")
    assert sets_right(read_text_table("s.csv"), tagged_frame()[1]) > 0.85


@pytest.mark.parametrize("as_lists", [False, True])
def test_batches_with_and_without_labels_are_written_alike(as_lists, monkeypatch):
    monkeypatch.setattr("sslcli.labeling.prediction.batch_rows", lambda model: 100)
    frame, truth = tagged_frame()
    cells = [
        (sorted(tags_in(cell)) if as_lists else cell) if isinstance(cell, str) else None
        for cell in frame["label"]
    ]
    kind = pa.large_list(pa.large_string()) if as_lists else pa.large_string()
    pq.write_table(
        pa.table(frame.drop(columns="label")).append_column("label", pa.array(cells, kind)), "t.parquet"
    )
    ssl(f"label t.parquet {'--tags ;' * (not as_lists)} --sample 100 -o out.parquet")
    out = pq.read_table("out.parquet")
    assert (len(out), out["label_pseudo"].type) == (len(truth), kind)
