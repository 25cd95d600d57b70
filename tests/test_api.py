import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.registry import LABELING_COMMANDS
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
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert np.mean(names["chained"]["label_pseudo"] == ANSWERS) > 0.95
