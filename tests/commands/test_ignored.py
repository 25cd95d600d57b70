"""An ignored column stays ignored down a pipeline, and is shown to nobody unasked."""

import json
from pathlib import Path

import pandas as pd
import polars
import pytest

import sslcli
from sslcli.budget.answers.reader import read_answer_file
from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.cli.preview import show_preview
from sslcli.commands import similar
from sslcli.errors import SslError
from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions
from tests.budget.commands import answer, in_scratch_folder, ssl, write_pool  # noqa: F401
from tests.support import read_text_table


@pytest.fixture
def truth():
    truth = write_pool(rows=60, per_class=4)
    table = read_text_table("t.csv")
    table.insert(1, "email", [f"p{row % 5}@example.com" for row in range(60)])
    table.to_csv("t.csv", index=False)
    ssl("propagate t.csv --ignore e* -o l.csv")
    return truth


def ignored(summary):
    return {each["name"] for each in summary["columns"] if each["reason"] == "named in --ignore"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--ignore x0", {"email", "x0"}),
        ("--features *", {"email"}),
        ("--text email", {"email"}),
        ("--features x1,Email", set()),
        ("--features x1,email --ignore email", {"email"}),
    ],
)
def test_a_later_stage_adds_and_only_a_name_in_features_brings_back(truth, options, expected):
    assert ignored(ssl(f"propagate l.csv {options} -o m.csv")) == expected
    assert ignored(ssl("propagate m.csv -o n.csv")) == expected


def test_a_graph_a_source_and_a_frame_pass_it_on(truth):
    ssl("build-graph t.csv --ignore email -o g.parquet")
    ssl("propagate t.csv --graph g.parquet --ignore id -o m.csv")
    assert read_table("m.csv").recipe.columns.ignore == ("email", "id")
    assert ignored(ssl("transfer t.csv --source l.csv --ignore x0 -o m.csv")) == {"email", "x0"}
    assert "example.com" not in sslcli.html_report(pd.read_csv("l.csv"), ignore="x0")


def test_an_ignored_column_may_be_deleted(truth):
    read_text_table("l.csv").drop(columns="email").to_csv("l.csv", index=False)
    summary = ssl("propagate l.csv --ignore x0 -o m.csv")
    assert ignored(summary) == {"x0"} and "The recipe ignores 'e*'" in summary["text"]


@pytest.mark.parametrize(
    "command",
    [
        "select l.csv --budget 5 -o b.csv",
        "select t.csv --ignore email --budget 5 -o b.xlsx",
        "select l.csv --ignore x0 --budget 5 -o b.json",
        "audit l.csv --budget 5 -o b.parquet",
        "check l.csv --min-doubt 0 -o b.jsonl",
    ],
)
def test_batches_hide_it_unless_shown(truth, command):
    def content():
        name = command.split()[-1]
        return Path(name).read_text() if name == "b.json" else str(read_answer_file(name).data.to_pydict())

    ssl(command)
    assert "x1" in content() and "email" not in content() and "example.com" not in content()
    Path(command.split()[-1]).unlink()
    ssl(f"{command} --show email")
    assert "example.com" in content()


def test_screens_pages_and_functions_hide_it(truth, capsys):
    for show, expected in [((), False), (["email"], True)]:
        session = Session(Pool(read_table("l.csv"), ColumnOptions(), show=show), 1)
        session.journal.close()
        assert ("email" in dict(session.cells(0))) == expected
        frame = pd.read_csv("l.csv")
        assert ("email" in sslcli.select(frame, budget=3, show=show)) == expected
        assert ("email" in sslcli.check(frame, min_doubt=0, show=show)) == expected
    show_preview(
        similar.run(Pool(read_table("l.csv"), ColumnOptions(id="id")), similar.Options("0001", count=3))[
            0
        ].table
    )
    assert "example.com" not in capsys.readouterr().out
    assert ssl("report l.csv --id id --ignore id -o r.html")["shown_columns"] == ["x0", "x1", "x2"]


def test_bad_requests_are_explained(truth):
    with pytest.raises(SslError, match=r"--show: l\.csv has no column named 'emial'"):
        ssl("select l.csv --budget 5 --show emial -o b.csv")
    with pytest.raises(SslError, match=r"--ignore: l\.csv has no column named 'emial'"):
        ssl("audit l.csv --budget 5 --ignore emial -o b.csv")
    with pytest.raises(SslError, match="nothing to label a row by"):
        ssl("audit l.csv --budget 5 --ignore id,x* -o b.csv")


@pytest.mark.parametrize("gained_at", [None, 0, 6])
def test_answers_find_their_rows_and_no_row_that_differs_in_a_hidden_cell(truth, gained_at):
    ssl("select t.csv --ignore email --budget 5 -o b.csv")
    batch, table = answer("b.csv", truth), read_text_table("t.csv")
    table = pd.concat([table, table[table["id"].isin(batch["id"])].assign(email="other@example.com")])
    if gained_at is not None:
        table.insert(gained_at, "new", "cell")
    table.to_csv("t.csv", index=False)
    assert ssl("merge t.csv b.csv -o t.csv")["merged"] == 5
    assert set(read_text_table("t.csv")["label"][60:]) == {""}


def test_certify_finds_them_and_merge_keeps_the_list(truth):
    ssl("audit l.csv --ignore x0 --budget 30 -o a.csv")
    answer("a.csv", truth)
    assert ssl("certify l.csv a.csv --precision 0.7 -o c.csv")["right"] == 30
    for output in ("m.csv", "l.csv"):
        ssl(f"merge l.csv a.csv --ignore x1 -o {output}")
        assert json.loads(read_text_table(output)["ssl_recipe"][0])["columns"]["ignore"] == ["e*", "x0", "x1"]


def test_a_model_passes_it_on_to_rows_with_no_label_column(truth):
    ssl("label t.csv --ignore email --save-model m.ssl -o m.csv")
    read_text_table("t.csv").drop(columns="label").to_csv("new.csv", index=False)
    ssl("predict new.csv --model m.ssl -o p.csv")
    assert "example.com" in Path("p.csv").read_text()
    ssl("audit p.csv --budget 5 -o a.csv")
    batch = read_text_table("a.csv")
    assert len(batch) == 5 and "x1" in batch and "email" not in batch
    assert "example.com" not in Path("a.csv").read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.xlsx", "is named as xlsx"), ("t.xlsm", "is the input workbook, which csv cannot")],
)
def test_another_format_does_not_replace_the_input_workbook(truth, name, message):
    ssl(f"propagate t.csv --ignore email --format xlsx -o {name}")
    before = Path(name).read_bytes()
    with pytest.raises(SslError, match=message):
        ssl(f"propagate {name} --format csv -o {name}")
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("batch", "table", "pattern"),
    [("b.csv", "t.parquet", "e*,id"), ("b.xlsx", "t.csv", "Email"), ("b.parquet", "t.csv", "email")],
)
def test_merging_in_place_keeps_what_the_batch_hid(truth, batch, table, pattern):
    read_text_table("t.csv").to_parquet("t.parquet")
    ssl(f"select {table} --ignore {pattern} --budget 5 -o {batch}")
    rows = {"b.csv": read_text_table, "b.xlsx": pd.read_excel, "b.parquet": pd.read_parquet}[batch](batch)
    assert list(rows)[-2:] == ["ssl_recipe", "label"]
    rows.assign(label="other").to_csv("answers.csv", index=False)
    assert "for later commands" in ssl(f"merge {table} answers.csv -o {table}")["text"]
    ssl(f"select {table} --budget 5 -o next.csv")
    assert "example.com" not in Path("next.csv").read_text()


def test_a_table_gains_no_recipe_if_nothing_was_hidden(truth):
    ssl("select t.csv --id id --budget 5 -o b.csv")
    answer("b.csv", truth)
    ssl("merge t.csv b.csv -o t.csv")
    assert "ssl_recipe" not in read_text_table("t.csv")


def test_annotate_and_the_functions_keep_it_too(truth):
    frame = read_text_table("t.csv")
    merged = sslcli.merge(frame, sslcli.select(frame, budget=3, ignore="email").assign(label="other"))
    assert "email" not in sslcli.select(merged, budget=3)

    def opened():
        return Pool(read_table("t.csv"), ColumnOptions(ignore=("email",)))

    session = Session(opened(), 1)
    session.answer((0,))
    assert session.save(opened) == 1 and read_table("t.csv").recipe.columns.ignore == ("email",)


def test_guesses_stay_guesses_so_that_their_random_sample_counts(truth):
    table = read_text_table("t.csv").assign(label="")
    table.assign(llm=[truth[key] for key in table["id"]]).to_csv("t.csv", index=False)
    ssl("select t.csv --guess llm --strategy random --budget 15 -o b.csv")
    answer("b.csv", truth)
    ssl("merge t.csv b.csv -o t.csv")
    assert ssl("label t.csv -o m.csv")["labels"][0]["accuracy"]["basis"] == "random sample"
    ssl("select t.csv --budget 3 -o next.csv")
    assert "llm" not in read_text_table("next.csv")


def test_it_survives_a_program_that_drops_parquet_metadata(truth):
    ssl("propagate t.csv --ignore email -o l.parquet")
    polars.read_parquet("l.parquet").write_parquet("again.parquet")
    ssl("audit again.parquet --budget 5 -o a.csv")
    assert "example.com" not in Path("a.csv").read_text()


def test_similar_leaves_it_out_unless_shown(truth):
    ssl("similar l.csv --id id --row 0001 -o s.csv")
    assert "example.com" not in Path("s.csv").read_text() and not read_table("s.csv").recipe.columns.ignore
    ssl("similar l.csv --id id --row 0001 --show email -o s.csv")
    assert "example.com" in Path("s.csv").read_text() and read_table("s.csv").recipe.columns.ignore
