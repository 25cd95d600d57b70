"""Stages joined by pipes and files, and what a terminal gets."""

import io
import json
import os
import pty
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sslcli.cli import progress_bars
from sslcli.cli.streams import Destination
from sslcli.formats.reading import read_table
from sslcli.progress import step, watching
from tests.cli.running import as_csv, rows_of, ssl, tickets

ROWS = tickets()
ADDED = ["label_pseudo", "label_confidence", "label_source"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(as_csv(ROWS))


def summary():
    return json.loads(Path("s.json").read_text())


def used():
    return {column["name"] for column in summary()["columns"] if column["kind"] != "unused"}


def test_the_main_job(shell):
    Path("t.csv").write_text(as_csv(ROWS, delimiter=";"))
    done = shell("ssl build-graph <(gzip < t.csv) | ssl propagate | ssl self-train --threshold 0.9")
    rows = rows_of(done.stdout, delimiter=";")
    assert list(rows[0]) == [*ROWS[0], *ADDED, "label_round"]
    assert [{name: row[name] for name in ROWS[0]} for row in rows] == ROWS
    assert {(row["label_confidence"], row["label_source"]) for row in rows[:9]} == {("1", "given")}
    assert sum(row["label_pseudo"] == ROWS[at % 3]["label"] for at, row in enumerate(rows)) >= 54


def test_a_graph_changes_no_byte_however_it_arrives():
    ssl("build-graph", "t.csv", "-o", "g.parquet")
    direct = ssl("propagate", "t.csv")
    assert ssl("propagate", input=ssl("build-graph", "t.csv")) == direct
    assert ssl("propagate", "t.csv", "--graph", "g.parquet") == direct
    assert ssl("propagate", "g.parquet") == direct


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_options_travel_down_the_pipeline(format):
    rows = [
        {**row, "label": row["label"] or "TODO", "resolution": "abc"[at % 3]} for at, row in enumerate(ROWS)
    ]
    options = ["-l", "topic", "--ignore", "resolution", "--unlabeled", "TODO"]
    graph = ssl("build-graph", *options, input=as_csv(rows).replace("label", "topic"))
    labeled = ssl("propagate", "--format", format, input=graph)
    ssl("self-train", "--summary", "s.json", input=labeled)
    assert used() == {"amount", "opened", "region", "note"}
    assert {each["name"] for each in summary()["labels"][0]["classes"]} == {"fraud", "billing", "tech"}
    ssl("self-train", "--summary", "s.json", "--ignore", "region", input=labeled)
    assert "region" not in used()


def test_a_dropped_graph_is_rebuilt_from_the_recipe():
    once = ssl("propagate", input=ssl("build-graph", "t.csv", "--method", "mutual-knn", "-k", "4"))
    assert ssl("propagate", input=once) == once


def test_keep_columns_keeps_the_graph():
    kept = ssl("propagate", "--keep-columns", input=ssl("build-graph", "t.csv"))
    assert {"ssl_neighbors", "ssl_weights", *ADDED} < set(pq.read_schema(io.BytesIO(kept)).names)
    assert ssl("propagate", input=kept) == ssl("propagate", "t.csv")


def test_a_graph_is_reused_while_only_labels_change():
    ssl("build-graph", "t.csv", "-o", "old.parquet")
    Path("g.parquet").write_bytes(Path("old.parquet").read_bytes())
    Path("t.csv").write_text(as_csv([*ROWS[:-1], ROWS[-1] | {"label": "new"}]))
    assert rows_of(ssl("propagate", "t.csv", "--graph", "old.parquet"))[-1]["label_source"] == "given"
    for options, reused in [((), True), (("-k", "4"), False)]:
        ssl("build-graph", "t.csv", "-o", "g.parquet", "--summary", "s.json", *options)
        assert summary()["graph"]["reused"] == reused


def test_several_label_columns():
    table = as_csv([row | {"urgent": "yn"[at % 3 > 0] * (at < 12)} for at, row in enumerate(ROWS)])
    options = ["-l", "label", "-l", "urgent", "--prefix", "a", "--prefix", "b", "--summary", "s.json"]
    rows = rows_of(ssl("propagate", *options, input=table))
    assert {row["a_pseudo"] for row in rows} == {"fraud", "billing", "tech"}
    assert {row["b_pseudo"] for row in rows} == {"y", "n"}
    assert not {"label", "urgent"} & used()


def test_the_input_may_be_the_output():
    expected = ssl("propagate", "t.csv")
    for _ in range(2):
        ssl("propagate", "t.csv", "-o", "t.csv")
        assert Path("t.csv").read_bytes() == expected


@pytest.mark.skipif(sys.platform not in ("linux", "darwin"), reason="the system must name a redirection")
def test_a_redirection_names_the_format(shell):
    shell("ssl propagate t.csv > o.parquet")
    assert pq.read_table("o.parquet").num_rows == len(ROWS)
    assert "must be Parquet" in shell("ssl build-graph t.csv > g.csv", 2).stderr


def test_head_is_silent(shell):
    Path("t.csv").write_text(as_csv([row | {"padding": "x" * 5000} for row in ROWS]))
    done = shell("PYTHONUNBUFFERED=1 ssl propagate t.csv | head -n 1", 141)
    assert (done.stdout.count("\n"), done.stderr) == (1, "")


def test_completion_offers_methods(shell):
    line = "COMP_WORDS='ssl propagate --method poi' COMP_CWORD=3 _SSL_COMPLETE=complete_bash ssl"
    assert shell(line).stdout.split() == ["poisson", "poisson-mbo"]


@pytest.fixture
def terminal(monkeypatch):
    """A terminal to write to, and a function that returns what it was sent since the last call."""
    reading_end, writing_end = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    with os.fdopen(writing_end, "w") as screen, os.fdopen(reading_end, "rb", buffering=0) as other_side:

        def shown():
            # The system passes it on in pieces, so a mark shows where it ends.
            print(end="\0", file=screen, flush=True)
            return b"".join(iter(lambda: other_side.read(1), b"\0")).decode()

        yield screen, shown


def test_a_terminal_gets_a_preview(terminal, monkeypatch):
    Path("t.csv").write_text(as_csv([row | {"ticket": "\x1b[2J"} for row in ROWS]))
    ssl("propagate", "t.csv", "-o", "o.parquet")
    screen, shown = terminal
    monkeypatch.setattr(sys, "stdout", screen)
    Destination(None, "parquet").write(read_table("o.parquet"))
    lines = shown().splitlines()
    assert lines[0].split()[-4:] == ["label", *ADDED]
    assert "60 rows" in lines[-1]
    assert len(lines) == 12
    assert all(len(line) <= 80 and line.isprintable() for line in lines)


def test_only_long_work_draws_a_bar(terminal, monkeypatch):
    screen, shown = terminal
    monkeypatch.setattr(sys, "stderr", screen)
    with watching(progress_bars.progress_bars(timings=False)):
        with step("Quick"):
            pass
        assert shown() == ""
        monkeypatch.setattr(progress_bars, "PATIENCE_SECONDS", 0)
        drawn, deadline = "", time.monotonic() + 20
        with step("Slow [x]", 4) as advance:
            advance(1)
            while "25%" not in drawn and time.monotonic() < deadline:
                drawn += shown()
                time.sleep(0.02)
    assert "Slow [x]" in drawn
    assert "25%" in drawn
