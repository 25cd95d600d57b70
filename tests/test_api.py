import inspect
import re
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sslcli
from sslcli.options import ColumnOptions
from sslcli.registry import LABELING_COMMANDS, METHODS, methods_of
from tests.support import ROOT, blobs, frame_of, hide

POINTS, TRUTH = blobs(rows=120, columns=3, gap=7)
CODES = hide(TRUTH, 4)
ANSWERS = np.array(["a", "b"])[TRUTH]


@pytest.fixture
def frame():
    return frame_of(POINTS, CODES).set_axis(np.arange(120)[::-1] // 2)


def test_importing_loads_no_numerical_library():
    code = "import sslcli, sys; print(*{'numpy', 'pandas', 'pyarrow', 'scipy', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("command", LABELING_COMMANDS)
def test_each_command_returns_the_frame_with_more_columns(frame, command):
    frame.attrs["unit"], before = "cm", frame.copy()
    out = getattr(sslcli, command.replace("-", "_"))(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(out[frame.columns], before)
    assert np.mean(out["label_pseudo"] == ANSWERS) > 0.95
    assert frame.attrs == {"unit": "cm"}
    assert out.attrs["unit"] == "cm"
    assert out.attrs["ssl_summary"]["labels"][0]["labeled"] == 112


def test_it_gives_what_the_command_gives(frame, shell, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet", index=False)
    shell("ssl train t.parquet --method s3vm --kernel rbf --class-shares a=0.4 --seed 3 -o out.parquet")
    out = sslcli.train(frame, method="s3vm", kernel="rbf", class_shares={"a": 0.4}, seed=np.int64(3))
    assert (
        out["label_confidence"].tolist()
        == pd.read_parquet(tmp_path / "out.parquet")["label_confidence"].tolist()
    )


def test_options_travel_down_a_chain(frame):
    frame = frame.rename(columns={"label": "topic"}).fillna("TODO").assign(answer=ANSWERS)
    graph = sslcli.build_graph(frame, k=7, label="topic", unlabeled="TODO", ignore=["answer"])
    summary = graph.pipe(sslcli.propagate, method="spreading").pipe(sslcli.self_train).attrs["ssl_summary"]
    assert {each["name"] for each in summary["labels"][0]["classes"]} == {"a", "b"}
    assert {each["name"] for each in summary["columns"] if each["kind"] != "unused"} == {"x0", "x1", "x2"}
    assert "earlier stage" in summary["labels"][0]["details"]["weights"]


def test_a_graph_is_reused_until_it_is_stale(frame):
    graph = sslcli.build_graph(frame, method="mutual-knn")
    assert sslcli.inspect(graph)["graph"]["edges"] == graph.attrs["ssl_summary"]["graph"]["edges"]
    relabeled = frame.assign(label=frame_of(POINTS, hide(TRUTH, 6))["label"].array)
    assert np.mean(sslcli.propagate(relabeled, graph=graph)["label_pseudo"] == ANSWERS) > 0.95
    with pytest.raises(sslcli.SslError, match="no longer fits"):
        sslcli.propagate(graph.sort_values("x0"))


def test_labels_keep_their_type_and_minus_one_can_be_a_marker():
    out = sslcli.propagate(pd.DataFrame(POINTS).assign(y=CODES), label="y", unlabeled=-1)
    assert out["y_pseudo"].dtype == np.int64
    assert np.mean(out["y_pseudo"] == TRUTH) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidense": 0.9}, "Did you mean 'min_confidence'"),
        ({"method": "poison"}, "Did you mean 'poisson'"),
        ({"method": "harmonic", "alpha": 0.5}, "no option 'alpha'"),
        ({"method": "spreading", "alpha": 2}, "must be from"),
        ({"min_confidence": "high"}, "type float"),
        ({"seed": -1}, "must be from 0"),
        ({"graph": "graph.parquet"}, "Expected a pandas DataFrame"),
    ],
)
def test_bad_options_are_explained(frame, options, message):
    with pytest.raises(sslcli.UsageError, match=message):
        sslcli.propagate(frame, **options)


def test_the_examples_in_the_manual_run(monkeypatch, tmp_path):
    frame_of(POINTS, CODES).assign(answer=ANSWERS).to_csv(tmp_path / "tickets.csv", index=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    page = (ROOT / "docs/reference/python.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert np.mean(names["chained"]["label_pseudo"] == ANSWERS) > 0.95


KINDS = {
    "pandas": (lambda frame: frame, lambda frame: frame),
    "arrow": (lambda frame: pa.table(frame.reset_index(drop=True)), lambda frame: frame.to_pandas()),
    "polars": (pl.from_pandas, lambda frame: frame.to_pandas()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_whole_loop_runs_on_each_kind_of_frame(kind):
    made, as_pandas = KINDS[kind]
    points, truth = blobs(rows=400, columns=3, gap=7)
    rows = frame_of(points, [-1] * 400).assign(answer=np.array(["a", "b"])[truth])
    table = made(rows.set_axis(np.arange(400)[::-1] + 7))

    def answered(batch):
        assert type(batch) is type(table)
        return made(as_pandas(batch).assign(label=lambda each: each["answer"]))

    batch = sslcli.select(table, budget=20, ignore="answer", show="answer", people=2)
    merged = sslcli.merge(table, answered(batch), ignore="answer")
    assert as_pandas(merged).dropna(subset="label").eval("label == answer").sum() == 20
    labeled = sslcli.label(merged)
    assert sslcli.summary(labeled)["labels"][0]["given"] == 20
    assert "answer" not in as_pandas(sslcli.audit(labeled, budget=5))
    first = answered(sslcli.audit(labeled, budget=10, show="answer", precision=0.9))
    second = answered(sslcli.audit(labeled, budget=60, after=first, show="answer", precision=0.9))
    certified = sslcli.certify(labeled, first, second, precision=0.9)
    assert type(certified) is type(table)
    assert sslcli.summary(certified)["kept"] > 300
    assert "Certificate" in sslcli.html_report(certified)
    share = next(each for each in sslcli.count(labeled, first, second)["classes"] if each["name"] == "a")
    assert share["low"] <= np.mean(truth == 0) <= share["high"]


def test_polars_and_arrow_columns_come_back_in_their_own_types(frame):
    table = pl.from_pandas(frame).with_columns(
        pl.col("label").cast(pl.Enum(["b", "a"])), pl.lit("x").alias(" note "), pl.col("x0").cast(pl.Float32)
    )
    assert sslcli.label(table).select(table.columns).equals(table)
    assert sslcli.label(table).select(table.columns).schema == table.schema
    arrow = pa.table(table)
    out = sslcli.propagate(sslcli.build_graph(arrow, k=7))
    assert out.select(arrow.column_names).equals(arrow)
    assert np.mean(out["label_pseudo"].to_numpy() == ANSWERS) > 0.95


def test_answers_whose_index_was_lost_are_refused(frame):
    frame = frame.reset_index(drop=True)
    batch = sslcli.select(frame, budget=5).assign(label="a")
    with pytest.raises(sslcli.SslError, match="differs from the rows that its index names"):
        sslcli.merge(frame, batch.reset_index(drop=True))
    with pytest.raises(sslcli.SslError, match="seems to have been reset"):
        sslcli.merge(frame, batch[["label"]].reset_index(drop=True))


@pytest.mark.parametrize("command", sorted({method.command for method in METHODS}))
def test_every_option_of_a_method_is_a_typed_keyword(command):
    parameters = inspect.signature(getattr(sslcli, command.replace("-", "_"))).parameters
    for option in (option for method in methods_of(command) for option in method.options):
        assert parameters[option.name].annotation == option.type.__name__
    assert {field.name for field in fields(ColumnOptions)} - set(parameters) <= {
        "guess", "classes", "descriptions", "find",
    }  # fmt: skip
