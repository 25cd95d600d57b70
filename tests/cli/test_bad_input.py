"""Bad input and bad surroundings get a short error with the fix, and nothing is lost."""

import gzip
import io
import random
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from sslcli.cli.main import make_app
from sslcli.errors import SslError
from sslcli.graphs import edge_lists
from tests.cli.running import as_csv, rows_of, ssl, tickets
from tests.conftest import heed_ctrl_c

CLEAN = as_csv(tickets())
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit -v")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(CLEAN)
    Path("out.csv").write_text("old")


def assert_untouched():
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".*"))


@cache
def graph():
    return ssl("build-graph", input=CLEAN)


BAD = {
    "zero bytes": (lambda: "", "Check the step"),
    "only a header": (lambda: "x,label\n", "no rows"),
    "no label column": (lambda: CLEAN.replace("label", "topic"), "--label. Partly filled columns: 'topic'"),
    "no labels": (lambda: "x,label\n1,\n2,\n", "no row has a label"),
    "one class": (lambda: "x,label\n1,a\n2,\n", "every label is 'a'"),
    "no usable feature": (lambda: "x,label\n1,a\n1,b\n1,\n", "no usable feature"),
    "a long row": (lambda: CLEAN.replace("0007,", "0007,1,").replace("0007", "x"), "line 9: 7 cells"),
    "cut in a row": (lambda: CLEAN[:-45], "line 61"),
    "cut in a quote": (lambda: CLEAN + '1,2,3,4,"my card', "line 62: a quote is not closed"),
    "duplicate names": (lambda: CLEAN.replace("region", "note"), "two columns named 'note'"),
    "cut gzip": (lambda: gzip.compress(CLEAN.encode())[:-9], "cut-off gzip"),
    "cut Parquet": (lambda: graph()[:-9], "cut-off Parquet"),
    "cut JSON": (lambda: '{"x":1,"label":"a"}\n{"x":', "line 2"),
    "a cut JSON array": (lambda: '[{"x":1,"label":"a"},\n{"x"', "line 2: record 2"),
    "too deep JSON": (lambda: f'{{"x":{"[" * 250}{"]" * 250}}}\n', "line 1: nested over 200 deep"),
    "a JSON comment": (lambda: '// note\n{"x":1,"label":"a"}\n', "line 1: not a whole JSON object"),
    "cut workbook": (lambda: b"PK\x03\x04abc", "not a whole .xlsx"),
    "a code fence": (lambda: f"```csv\n{CLEAN}```\n", "code fence"),
    "another encoding": (lambda: CLEAN.replace("North", "Nörth").encode("cp1252"), "line 2: not UTF-8"),
    "a column of our name": (lambda: CLEAN.replace("region", "label_source"), "--prefix"),
    "too many columns": (lambda: "a," * 100_000 + "label\n" + "1," * 100_000 + "a\n", "limit is 100,000"),
    "too many classes": (lambda: "x,label\n" + "".join(f"{n % 7},c{n}\n" for n in range(2001)), "is 2,000"),
    "too long a cell": (lambda: f"x,label\n{'a' * 10_000_001},a\n", "line 2, column 'x'"),
    "too long a row": (lambda: f"x,label\n{'a' * 40_000_000},a\n", "the limit"),
}


@pytest.mark.parametrize(("make", "message"), BAD.values(), ids=BAD)
def test_a_bad_table(make, message):
    error = ssl("propagate", "-o", "out.csv", input=make(), status=1)
    assert message in error
    assert error.count("\n") < 2
    assert_untouched()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("propagate t.csv --ignore amuont", 1, "Did you mean 'amount'"),
        ("propagate t.csv -o missing/out.csv", 1, "Create its folder"),
        ("propagate t.csv -o out.csv --summary missing/s.json", 1, "Create its folder"),
        ("propagate t.csv --summary out.csv", 2, "JSON file"),
        ("propagate t.csv --graph t.csv", 1, "no graph"),
        ("propagate - --graph -", 2, "Only one input"),
        ("build-graph t.csv -o out.csv", 2, "must be Parquet"),
    ],
)
def test_bad_options(arguments, status, message):
    assert message in ssl(*arguments.split(), status=status)
    assert_untouched()


@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: rows[:-1],
        lambda rows: rows[::-1],
        lambda rows: [rows[0] | {"amount": "1"}, *rows[1:]],
        lambda rows: [{name: row[name] for name in row if name != "region"} for row in rows],
    ],
)
def test_a_stale_graph(edit):
    Path("g.parquet").write_bytes(graph())
    assert "no longer fits" in ssl(
        "propagate", "--graph", "g.parquet", input=as_csv(edit(tickets())), status=1
    )


def test_a_graph_built_from_the_label():
    assert "which is now the label" in ssl(
        "propagate", "-l", "region", "--unlabeled=", input=graph(), status=1
    )


def with_lists(data, name, value):
    cells = [[value] * len(cell) for cell in data[name].to_pylist()]
    return data.set_column(data.column_names.index(name), name, pa.array(cells))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace_schema_metadata(None),
        lambda data: data.replace_schema_metadata({"sslcli.graph": "{"}),
        lambda data: data.replace_schema_metadata(data.schema.metadata | {b"sslcli.source": "[]"}),
        lambda data: data.drop_columns("ssl_weights"),
        lambda data: with_lists(data, "ssl_neighbors", 60),
        lambda data: with_lists(data, "ssl_weights", -1.0),
        lambda data: with_lists(data, "ssl_weights", float("nan")),
    ],
)
def test_a_damaged_graph(damage):
    pq.write_table(damage(pq.read_table(io.BytesIO(graph()))), "g.parquet")
    assert "again" in ssl("propagate", "t.csv", "--graph", "g.parquet", status=1)


def test_a_damaged_graph_is_rebuilt_and_not_reused():
    Path("g.parquet").write_bytes(graph()[:-9])
    ssl("build-graph", "t.csv", "-o", "g.parquet")
    assert Path("g.parquet").read_bytes() == graph()


@linux_only
def test_a_full_disk(shell):
    assert shell("ulimit -f 1; ssl propagate t.csv -o out.csv", 1).stderr.count("\n") == 1
    assert_untouched()
    error = shell("PYTHONUNBUFFERED= ssl propagate t.csv > /dev/full", 1).stderr
    assert error.count("\n") == 1
    assert "No space left" in error


@linux_only
def test_a_small_file_that_unpacks_past_a_memory_cap(shell):
    pq.write_table(
        pa.table({"x": pa.chunked_array([pa.nulls(1000, pa.binary(10_000))] * 300)}), "big.parquet"
    )
    assert "needs about" in shell("ulimit -v 2500000; ssl inspect big.parquet --threads 1", 1).stderr


@linux_only
def test_rows_with_keys_of_their_own_and_many_links_under_a_memory_cap(shell):
    Path("keys.jsonl").write_text("".join(f'{{"k{row}":1}}\n' for row in range(20_000)))
    ends = pa.chunked_array([pa.repeat(pa.scalar(1, pa.int8()), 10**6)] * 26)
    pq.write_table(pa.table({"source": ends, "target": ends}), "links.parquet")
    for command, message in [
        ("inspect keys.jsonl", ",000 different keys or more, needs about"),
        ("build-graph t.csv --id ticket --edges links.parquet", "26,000,000 links in links.parquet needs"),
    ]:
        assert message in shell(f"ulimit -v 2500000; ssl {command} --threads 1", 1).stderr


def test_more_links_than_the_limit(monkeypatch):
    monkeypatch.setattr(edge_lists, "EDGE_LIMIT", 1)
    arguments = ["build-graph", "t.csv", "--id", "ticket", "--edges", "-"]
    assert "2 links, and the limit is 1" in ssl(*arguments, input="source,target\n1,2\n2,3\n", status=1)


@pytest.mark.parametrize(
    ("make", "use"),
    [
        ("build-graph t.csv -o file.parquet", "propagate t.csv --graph file.parquet"),
        ("train t.csv --method supervised --save-model file.ssl", "predict t.csv --model file.ssl"),
        ("select t.csv --budget 5 -o file.xlsx", "merge t.csv file.xlsx"),
        (
            "build-graph t.csv --id ticket --export-edges file.parquet",
            "build-graph t.csv --id ticket --edges file.parquet",
        ),
    ],
    ids=["graph", "model", "answers", "edges"],
)
def test_random_damage_is_named_or_harmless(make, use):
    ssl(*make.split())
    (path,), rng = Path().glob("file.*"), random.Random(0)
    content, expected = path.read_bytes(), ssl(*use.split())
    for at in rng.sample(range(100, len(content)), 4):
        start, rest = content[:at], content[at + 40 :]
        for damaged in (start, start + rest, start + bytes(40) + rest):
            path.write_bytes(damaged)
            result = CliRunner().invoke(make_app(use.split()[0]), use.split())
            if result.stdout_bytes != expected:
                assert isinstance(result.exception, SslError)
                assert path.name in str(result.exception)


def test_closed_streams_do_not_fail_a_command_that_writes_a_file(shell):
    shell("ssl propagate t.csv -o out.csv >&- 2>&-")
    assert Path("out.csv").read_bytes() == ssl("propagate", "t.csv")


def test_merges_that_run_side_by_side_lose_no_answer_silently(shell):
    for row in (20, 21):
        Path(f"{row}.csv").write_text(f"ticket,label\n00{row},tech\n")
    merge = "(ssl merge t.csv $n.csv --id ticket -o t.csv && echo $n) &"
    succeeded = shell(f"for n in 20 21; do {merge} done; wait").stdout.split()
    rows = rows_of(Path("t.csv").read_text())
    assert sorted(succeeded) == [str(row) for row in (20, 21) if rows[row]["label"]] != []


# The real program, made to wait between two pieces of its output.
STALLING = """
import time
from sslcli.cli.main import main
from sslcli.formats import delimited_writing

def stalling(*arguments):
    yield bytes(2**20)
    print(flush=True)
    time.sleep(60)

delimited_writing.write_csv = stalling
main()
"""


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_in_mid_write(sent, status):
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, "propagate", "t.csv", "-o", "out.csv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background inherits a Ctrl-C that is ignored.
        preexec_fn=heed_ctrl_c,
    ) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, sent))
        assert (process.stderr.read().strip(), process.wait()) == (b"", status)
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().glob(".*"))) == (sent == "SIGKILL")
    ssl("propagate", "t.csv", "-o", "out.csv")
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    "line",
    [
        "zero-shot t.csv --classes other.csv -o other.csv",
        "embed t.csv --source other.csv -o link.parquet",
        "cluster t.csv --method self-taught --source other.csv -o other.csv",
        "build-graph t.csv --id ticket --edges other.csv -o link.parquet",
        "label t.csv --graph other.csv -o other.csv",
        "label other.json --summary other.json",
        "merge t.csv other.json --summary other.json",
        "label t.csv --save-model other.json --summary other.json",
    ],
)
def test_no_output_replaces_another_of_the_runs_files(line):
    for name in ("other.csv", "other.json"):
        Path(name).write_text(CLEAN)
    Path("link.parquet").symlink_to("other.csv")
    assert "needs a file of its own" in ssl(*line.split(), status=2)
    assert Path("other.csv").read_text() == Path("other.json").read_text() == CLEAN


def test_a_long_list_of_classes_is_not_taken_for_a_files_name():
    classes = ",".join(f"kind_{number}" for number in range(60))
    for _ in range(2):
        ssl("select", "t.csv", "--budget", "2", "--classes", classes, "-o", "b.csv")
    assert Path("b.csv").read_text().startswith("ssl_key,")


def test_a_table_labeled_from_a_sample_can_be_written_in_place():
    ssl("label", "t.csv", "--sample", "20", "-o", "t.csv")
    lines = zip(Path("t.csv").read_text().splitlines(), CLEAN.splitlines(), strict=True)
    assert all(new.startswith(f"{old},") for new, old in lines)
