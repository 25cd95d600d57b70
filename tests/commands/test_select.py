import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from sslcli.errors import SslError, UsageError
from tests.budget.commands import NAMES, answer, in_scratch_folder, ssl, write_pool  # noqa: F401
from tests.support import read_text_table

FORMULAS = pd.DataFrame(
    {"=x": ["-1.5", "2", "30"], "note": ["=1+1", "@SUM(A1)", "bell\x07"], "label": ["", "", ""]}
)


def test_a_batch_is_the_key_the_row_and_an_empty_label(shell):
    write_pool()
    done = shell("ssl select t.csv --budget 7 > batch.csv && ssl select --budget 7 < t.csv")
    assert done.stdout == Path("batch.csv").read_text()
    assert "chose 7 rows of 120" in done.stderr
    batch, table = read_text_table("batch.csv"), read_text_table("t.csv")
    assert list(batch.columns) == ["ssl_key", *table.columns]
    assert batch["ssl_key"].nunique() == len(batch.merge(table)) == 7
    assert (batch["label"] == "").all()


@pytest.mark.parametrize("labels", ["no column", "none", "one class"])
def test_selection_starts_from_nothing(labels):
    truth = write_pool(per_class=0)
    table = read_text_table("t.csv")
    if labels == "one class":
        table.loc[0, "label"] = truth["0000"]
    table.drop(columns=["label"] * (labels == "no column")).to_csv("t.csv", index=False)
    ssl("select t.csv --budget 3 -o batch.csv")
    assert {truth["0000"]} | set(answer("batch.csv", truth)["label"]) == set(NAMES)


def test_a_label_column_is_started_but_a_misspelled_one_is_not():
    write_pool()
    ssl("select t.csv -l urgency --ignore label --budget 3 -o batch.csv")
    assert list(read_text_table("batch.csv")["urgency"]) == [""] * 3
    with pytest.raises(SslError, match="Did you mean --label 'label'"):
        ssl("select t.csv -l lable --budget 3 -o other.csv")


def test_copies_and_excluded_batches_are_not_asked_again():
    write_pool(rows=30)
    table = read_text_table("t.csv").drop(columns="id")
    pd.concat([table, table.assign(label="")]).to_csv("t.csv", index=False)
    ssl("select t.csv --budget 10 -o first.csv")
    summary = ssl("select t.csv --budget 100 --exclude first.csv -o second.csv")
    keys = pd.concat(map(read_text_table, ["first.csv", "second.csv"]))["ssl_key"]
    assert len(keys) == keys.nunique() == 24
    assert "smaller than the budget" in summary["text"]


def test_a_labeled_output_gives_a_batch_without_its_pseudo_labels():
    write_pool()
    ssl("propagate t.csv --probabilities -o labeled.csv")
    ssl("select labeled.csv --budget 5 -o a.csv")
    ssl("select t.csv --budget 5 -o b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize("name", ["batch.csv", "batch.tsv"])
def test_formulas_stay_text_in_delimited_batches(name):
    FORMULAS.to_csv("t.csv", index=False)
    ssl(f"select t.csv --budget 3 -o {name}")
    batch = read_text_table(name, sep="," if name.endswith("csv") else "\t")
    assert set(batch["note"]) == {"'=1+1", "'@SUM(A1)", "bell\x07"}
    assert set(batch["'=x"]) == {"-1.5", "2", "30"}


def test_a_workbook_has_a_drop_down_that_accepts_new_classes():
    FORMULAS.rename(columns={"label": "topic"}).to_csv("t.csv", index=False)
    for name in ("again.xlsx", "batch.xlsx"):
        ssl(f"select t.csv -l topic --budget 3 --classes b,=a -o {name}")
    assert Path("again.xlsx").read_bytes() == Path("batch.xlsx").read_bytes()
    book = openpyxl.load_workbook("batch.xlsx")
    sheet = book.active
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.type, str(rule.sqref), rule.formula1) == ("list", "E2:E4", "Classes!$A$1:$A$3")
    assert not rule.showErrorMessage
    assert not rule.showDropDown  # Excel hides the arrow when this is set
    assert [cell.value for cell in book["Classes"]["A"]] == ["=a", "b", "other"]
    assert {cell.value for cell in sheet["C"]} == {"note", "=1+1", "@SUM(A1)", "bell "}
    assert all(cell.data_type != "f" for each in book for row in each for cell in row)
    assert sheet.column_dimensions["E"].number_format == "@"

    sheet["E2"], sheet["E3"] = "b", "something new"
    book.save("batch.xlsx")
    ssl("merge t.csv batch.xlsx -o t.csv")
    assert sorted(read_text_table("t.csv")["topic"]) == ["", "b", "something new"]


def test_tasks_go_to_standard_output(shell):
    write_pool()
    done = shell("ssl select t.csv --budget 4 --format label-studio --config c.xml")
    assert [set(task["data"]["item"]) for task in json.loads(done.stdout)] == [{"id", "x0", "x1", "x2"}] * 4
    assert '<Choice value="login" />' in Path("c.xml").read_text()


def test_answers_are_not_overwritten_until_merged():
    truth = write_pool()
    ssl("select t.csv --budget 5 -o batch.csv")
    ssl("select t.csv --budget 6 -o batch.csv")
    first = answer("batch.csv", truth)
    with pytest.raises(SslError, match=r"batch\.csv holds 6 answers not yet merged"):
        ssl("select t.csv --budget 6 -o batch.csv")
    assert read_text_table("batch.csv").equals(first)
    ssl("merge t.csv batch.csv -o t.csv")
    ssl("select t.csv --budget 6 -o batch.csv")
    assert not set(first["id"]) & set(read_text_table("batch.csv")["id"])


@pytest.mark.parametrize("case", ["no key", "own column", "other label", "other encoding", "input"])
def test_whatever_may_hold_answers_is_not_overwritten(case):
    truth = write_pool()
    ssl("select t.csv --budget 5 -o batch.csv")
    batch = answer("batch.csv", truth, "my answer" if case == "own column" else "label")
    if case == "no key":
        batch.drop(columns="ssl_key").to_csv("batch.csv", index=False)
    if case == "other encoding":
        batch.assign(label="café").to_csv("batch.csv", index=False, encoding="cp1252")
    output = Path("t.csv" if case == "input" else "batch.csv")
    before = output.read_bytes()
    with pytest.raises(SslError, match="another name"):
        ssl(f"select t.csv --budget 5 -o {output} {'-l urgency' * (case == 'other label')}")
    assert output.read_bytes() == before


def test_bad_requests_are_explained():
    write_pool(rows=6)
    with pytest.raises(SslError, match="every row has a label"):
        ssl("select t.csv --budget 2 -o b.csv")
    for options, message in {
        "--strategy margins": "Did you mean 'margin'",
        "--format labelstudio": "Did you mean 'label-studio'",
        "--format label-studio -o b.csv": r"\.json",
        "--config c.xml -o b.csv": "for Label Studio",
        "-l label -l id": "one label column",
    }.items():
        with pytest.raises(UsageError, match=message):
            ssl(f"select t.csv --budget 2 {options}")


def test_ids_must_tell_rows_apart():
    Path("t.csv").write_text("id,x,label\na,1,\nb,2,\na,3,\n")
    with pytest.raises(SslError, match="line 2 and line 4 both have 'a'"):
        ssl("select t.csv --id id --budget 2 -o b.csv")


def test_a_partly_filled_column_is_named_as_the_likely_label():
    write_pool()
    read_text_table("t.csv").rename(columns={"label": "topic"}).to_csv("t.csv", index=False)
    assert "a partly filled column ('topic')" in ssl("select t.csv --budget 3 -o batch.csv")["text"]


def test_equal_rows_with_ids_are_asked_about_once_every_kind_has_a_label():
    frame = pd.DataFrame({"id": range(60), "kind": list("xyz") * 20, "label": ["a", "b", "a"] + [""] * 57})
    frame.to_csv("t.csv", index=False)
    ssl("select t.csv --id id --budget 8 -o batch.csv")
    asked = set(pd.read_csv("batch.csv")["id"])
    assert len(asked) == 8
    assert min(asked) >= 3
    # One answer would go to all of a row's copies here, so there is nothing left to ask.
    frame.drop(columns="id").to_csv("t.csv", index=False)
    with pytest.raises(SslError, match="copy of a labeled one"):
        ssl("select t.csv --budget 8 -o other.csv")
