"""Rows that fit no class: the answer `other`, and rows that come back blank."""

import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from sslcli.budget.answers.journal import Journal
from sslcli.budget.answers.skipping import rows_reached
from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.cli.annotation import Annotation
from sslcli.errors import SslError
from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions, ReadOptions
from tests.budget.commands import FIXTURES, NAMES, answer, in_scratch_folder, ssl, write_pool  # noqa: F401
from tests.support import read_text_table

JOURNAL = Path("t.csv.label.jsonl")
EVERY_ROW = "--budget 99 --strategy random"


def asked(table="t.csv"):
    ssl(f"select {table} {EVERY_ROW} -o next.csv")
    return set(read_text_table("next.csv")["id"])


def half_done(table="t.csv"):
    """A batch of 20, answered to its tenth row but for two. Returns the skipped and the unreached ids."""
    truth = write_pool(rows=40)
    if table.endswith(".parquet"):
        read_text_table("t.csv").to_parquet(table)
    ssl(f"select {table} --budget 20 --strategy random -o b.csv")
    ids = list(read_text_table("b.csv")["id"])
    answer("b.csv", {id: truth[id] for id in ids[:10] if id not in (ids[0], ids[4])})
    return {ids[0], ids[4]}, set(ids[10:])


@pytest.mark.parametrize("table", ["t.csv", "t.parquet"])
def test_skipped_rows_are_not_asked_again_and_the_untouched_tail_is(table):
    skipped, tail = half_done(table)
    summary = ssl(f"merge {table} b.csv -o {table}")
    assert (summary["skipped"], summary["unreached"]) == (2, 10)
    assert read_table(table, ReadOptions()).data.column_names == ["id", "x0", "x1", "x2", "label"]
    again = asked(table)
    assert tail <= again
    assert not skipped & again
    Path(summary["journal"]).unlink()
    assert skipped <= asked(table)


def test_annotate_leaves_out_what_a_batch_skipped_and_select_what_annotate_did():
    skipped, _ = half_done()
    ssl("merge t.csv b.csv -o t.csv")
    pool = Pool(read_table("t.csv", ReadOptions()), ColumnOptions())
    session, seen = Session(pool, 99, "random"), set()
    while session.question:
        seen.add(pool.table.data["id"][session.question.row].as_py())
        session.answer(None)
    session.journal.close()
    assert len(seen) == 24
    assert not seen & skipped
    with pytest.raises(SslError, match=r"Left out 26 rows that came back blank\. Delete t\.csv\.label"):
        asked()


def test_the_list_follows_the_table_to_another_file_and_ends_with_the_answers():
    skipped, _ = half_done()
    ssl("merge t.csv b.csv -o t.csv")
    ssl("merge t.csv b.csv -o t.csv")
    assert len(JOURNAL.read_text().splitlines()) == 2
    Path("none.csv").write_text("ssl_key,label\n,\nk0,\n")
    ssl("merge t.csv none.csv -o u.csv")
    assert not skipped & asked("u.csv")
    answer("b.csv", write_pool("scratch.csv", rows=40))
    assert ssl("merge t.csv b.csv -o t.csv")["journal"] is None
    assert not JOURNAL.exists()


def test_a_redirected_table_gets_its_list_and_a_piped_one_advice(shell):
    skipped, _ = half_done()
    assert "--exclude" in shell("ssl merge t.csv b.csv > u.csv 2> log; ssl merge t.csv b.csv | cat").stderr
    assert not skipped & asked("u.csv")
    assert not JOURNAL.exists()


def test_the_journal_of_a_running_annotate_is_left_alone_and_its_answers_are_kept():
    half_done()
    journal = Journal(Path("t.csv"), "label")
    journal.extend([("k1", "login")])
    summary = ssl("merge t.csv b.csv -o t.csv")
    journal.close()
    assert summary["merged"] == 8
    assert "skipped rows were not noted" in summary["text"]
    ssl("merge t.csv b.csv -o t.csv")
    assert [json.loads(line)["label"] for line in JOURNAL.read_text().splitlines()] == ["login", "", ""]


def test_blanks_in_a_copy_of_the_table_bar_nothing():
    truth = write_pool(rows=40)
    shutil.copy("t.csv", "copy.csv")
    answer("copy.csv", {"0039": truth["0039"]})
    assert ssl("merge t.csv copy.csv --id id -o t.csv")["skipped"] == 0
    assert not JOURNAL.exists()


def test_in_label_studio_only_a_press_of_skip_counts():
    shutil.copy(FIXTURES / "label_studio" / "table.csv", "t.csv")
    summary = ssl(f"merge t.csv {FIXTURES}/label_studio/export.json --on-conflict majority -o t.csv")
    assert (summary["skipped"], summary["unreached"]) == (1, 2)
    tasks = json.loads((FIXTURES / "label_studio" / "export.json").read_text())
    assert json.loads(JOURNAL.read_text())["ssl_key"] == tasks[0]["data"]["ssl_key"]


@pytest.mark.parametrize(
    ("batch", "reached"),
    [("", 0), ("...", 0), ("aaaaaaaaa.", 10), ("a" * 10 + "." * 10, 10), ("..a." * 10 + "....", 44)],
)
def test_blanks_at_the_end_are_unreached_unless_they_are_like_the_others(batch, reached):
    assert rows_reached([cell == "." for cell in batch]) == reached


def test_other_is_offered_everywhere():
    write_pool(rows=30)
    assert "Answer 'other' where no class fits" in ssl("select t.csv --budget 3 -o b.xlsx")["text"]
    assert [row[0] for row in openpyxl.load_workbook("b.xlsx")["Classes"].values] == [*NAMES, "other"]
    ssl("select t.csv --budget 3 --strategy random -o tasks.json")
    assert '<Choice value="other"' in Path("tasks.xml").read_text()

    def open_pool():
        return Pool(read_table("t.csv", ReadOptions()), ColumnOptions())

    session = Session(open_pool(), 2, "random")
    screen, row = Annotation(session), session.question.row
    assert any("o other" in line for line in screen.lines(80, 24))
    screen.press("o")
    session.save(open_pool)
    assert read_text_table("t.csv")["label"][row] == "other"


def test_other_is_no_typo_and_no_new_class():
    Path("t.csv").write_text("id,x,label\n1,1,otter\n2,2,other animals\n3,3,\n4,4,\n")
    Path("b.csv").write_text("id,label\n3,other\n4,Other\n")
    summary = ssl("merge t.csv b.csv --id id -o t.csv")
    assert list(read_text_table("t.csv")["label"][2:]) == ["other", "other"]
    assert "New classes" not in summary["text"]
    assert "fitting no class: 2 rows" in summary["text"]


def test_the_tables_own_word_is_offered_and_none_where_the_column_holds_numbers():
    Path("t.csv").write_text("x,label\n1,Others\n2,b\n3,\n4,\n")
    assert ssl(f"select t.csv {EVERY_ROW} -o b.csv")["catch_all"] == "Others"
    pd.DataFrame({"x": [1.5, 2, 3, 7], "label": pd.array([0, 1, None, None])}).to_parquet("t.parquet")
    summary = ssl(f"select t.parquet {EVERY_ROW} -o b.xlsx")
    assert "Leave a row blank if no class fits" in summary["text"]
    assert [row[0] for row in openpyxl.load_workbook("b.xlsx")["Classes"].values] == ["0", "1"]
