import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyte
import pytest
from prompt_toolkit.keys import Keys

from sslcli.budget import session_labels
from sslcli.budget.answers import journal
from sslcli.budget.class_keys import first_keys
from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.cli.annotation import Annotation
from sslcli.errors import SslError
from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions, ReadOptions
from tests.budget.commands import NAMES, in_scratch_folder, ssl, write_pool  # noqa: F401
from tests.conftest import SSL, heed_ctrl_c
from tests.support import read_text_table

JOURNAL = Path("t.csv.label.jsonl")
KEYS = dict(zip(NAMES, "123", strict=True))
# The cursor is hidden while a screen is drawn.
DRAWING = re.compile(rb".*?\x1b\[\?25l.*?\x1b\[\?25h", re.DOTALL)


class Person:
    """Runs `ssl annotate` on a pseudo-terminal."""

    def __init__(self, options, typed_early=""):
        self.terminal, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, 80))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.device)
        command = [SSL, "annotate", "t.csv", *options.split()]
        self.process = subprocess.Popen(command, preexec_fn=heed_ctrl_c, **streams)
        os.write(self.terminal, typed_early.encode())
        self._unread, self._display = b"", pyte.Screen(80, 24)
        self._stream = pyte.ByteStream(self._display)
        # Progress bars may come first.
        while "Question" not in self.screen:
            self.look()

    def look(self):
        deadline = time.monotonic() + 120
        while not (found := DRAWING.match(self._unread)):
            if select.select([self.terminal], [], [], 0.2)[0]:
                self._unread += os.read(self.terminal, 65536)
            else:
                assert self.process.poll() is None and time.monotonic() < deadline, self._unread[-300:]
        self._stream.feed(found[0])
        self._unread = self._unread[found.end() :]

    @property
    def screen(self):
        return "\n".join(self._display.display)

    @property
    def row(self):
        return re.search(r"\nid +(\d+)", self.screen)[1]

    def press(self, *keys):
        for key in keys:
            os.write(self.terminal, key.encode())
            self.look()

    def finish(self, keys=""):
        """The exit status, and the text shown at the end."""
        os.write(self.terminal, keys.encode())
        status = self.process.wait(60)
        while select.select([self.terminal], [], [], 0)[0]:
            self._unread += os.read(self.terminal, 65536)
        return status, self._unread.decode()


@pytest.fixture
def start():
    people = []
    yield lambda *arguments: people.append(Person(*arguments)) or people[-1]
    for person in people:
        person.process.kill()
        person.process.wait()
        for descriptor in (person.terminal, person.device):
            with suppress(OSError):
                os.close(descriptor)


def given(path="t.csv"):
    table = read_text_table(path).query("label != ''")
    return dict(zip(table["id"], table["label"], strict=True))


def test_keys_search_new_class_skip_and_undo(start):
    truth = write_pool()
    expected, person = given(), start("--budget 4", "1\n2")
    assert "Question 1 of 4" in person.screen
    assert "[2] login" in person.screen
    assert f"Suggested: [{KEYS[truth[person.row]]}]" in person.screen

    first = person.row
    # Neither Enter, nor the digits of a function key, nor pasted text may answer.
    person.press("\r", "\x1b[13~", "\x1b[321~", "\x1b[200~123\x1b[201~", "u")
    assert "Nothing to undo" in person.screen
    person.press("1")
    second = person.row
    person.press("u")
    assert (person.row, JOURNAL.read_text()) == (first, "")
    person.press("2")
    assert person.row == second
    person.press("s")
    assert "Question 2 of 4" in person.screen
    expected |= {first: "login", person.row: "shipping"}
    person.press("/", "q", "\x1b", "/", *"hipx", "\x7f", "\r")
    expected[person.row] = "café"
    person.press("n", *"logni", "\r")
    assert "Did you mean 'login'?" in person.screen
    person.press(*"\x7f" * 5, *"café", "\r")
    assert "[4] café" in person.screen
    expected[person.row] = "café"

    status, text = person.finish("4")
    assert (status, given()) == (0, expected)
    assert "saved 4 answers" in text
    assert [json.loads(line)["label"] for line in JOURNAL.read_text().splitlines()] == [""]
    assert termios.tcgetattr(person.device)[3] & termios.ECHO


def test_a_kill_loses_nothing_and_the_next_run_resumes(start):
    truth = write_pool(per_class=0)
    before, asked = Path("t.csv").read_bytes(), []
    options = f"--budget 14 --classes {','.join(NAMES)}"
    person = start(options)
    for count in range(1, 9):
        asked.append(person.row)
        person.press(KEYS[truth[person.row]])
        assert len(JOURNAL.read_text().splitlines()) == count
    person.process.kill()
    assert person.finish()[0] == -signal.SIGKILL
    assert Path("t.csv").read_bytes() == before
    assert ssl(f"merge t.csv {JOURNAL} -o copy.csv")["merged"] == 8

    person = start(options)
    assert "Question 9 of 14" in person.screen
    for _ in range(3):
        asked.append(person.row)
        person.press(KEYS[truth[person.row]])
    person.process.send_signal(signal.SIGINT)
    status, text = person.finish()
    assert status == 130
    assert "11 answers, 8 of them from an interrupted run" in text
    assert given() == {row: truth[row] for row in asked}
    assert not JOURNAL.exists()


def test_without_a_terminal_it_points_to_select(shell):
    assert "ssl select" in shell("ssl annotate t.csv --budget 3", status=2).stderr


def open_pool(path="t.csv"):
    return Pool(read_table(path), ColumnOptions())


def test_answering_goes_on_while_rows_are_selected_again(monkeypatch):
    write_pool(per_class=0)
    session = Session(open_pool(), 20, classes=["unused", *NAMES])
    go, select_rows, seen = threading.Event(), session_labels.select_rows, []

    def held_up(task, *more):
        assert go.wait(60)
        seen.append(task.given.counts.tolist())
        return select_rows(task, *more)

    monkeypatch.setattr(session_labels, "select_rows", held_up)
    rows = []
    for count in range(15):
        rows.append(session.question.row)
        session.answer((1 + count % 2,))
    assert len(set(rows)) == 15
    assert session.queue.is_selecting
    go.set()
    session.queue._worker.join()
    assert seen == [[3, 2]]
    session.answer((1,))
    assert session.question.suggested in [(1,), (2,)]
    session.queue._worker.join()
    assert session.save(open_pool) == 16


def test_copies_and_skipped_rows_are_not_asked_again():
    Path("t.csv").write_text("x,y,label\n" + "1,2,\n5,6,\n9,1,\n" * 3)
    session = Session(open_pool(), 10, classes=["a"])
    for code in (None, (0,)):
        session.answer(code)
    assert session.save(open_pool) == 3
    session = Session(open_pool(), 10)
    session.answer((0,))
    assert session.question is None
    assert session.save(open_pool) == 3


def test_changes_to_the_table_meanwhile_are_kept_or_named():
    write_pool()
    session = Session(open_pool(), 5, "random")
    with pytest.raises(SslError, match="Another `ssl annotate`"):
        Session(open_pool(), 5)
    row = f"{session.question.row:04}"
    session.answer((0,))
    Path("t.csv").write_text(Path("t.csv").read_text() + "9999,1,2,3,login\n")
    session.save(open_pool)
    assert {row, "9999"} < set(given())

    session = Session(open_pool(), 5, "random")
    table = read_text_table("t.csv")
    table.loc[session.question.row, "label"] = "other"
    table.to_csv("t.csv", index=False)
    session.answer((0,))
    with pytest.raises(SslError, match=r"(?s)1 conflict.*safe in t.csv.label.jsonl"):
        session.save(open_pool)
    with pytest.raises(SslError, match="no longer fit"):
        Session(open_pool(), 5)
    assert len(JOURNAL.read_text().splitlines()) == 1


def test_a_torn_last_line_is_dropped():
    write_pool()
    session = Session(open_pool(), 5, "random")
    session.answer((0,))
    session.journal.close()
    JOURNAL.write_text(JOURNAL.read_text() + '{"ssl_key": "k01')
    session = Session(open_pool(), 5, "random")
    session.answer((1,))
    assert session.save(open_pool) == 2


def test_what_could_not_be_saved_is_refused_before_the_answer():
    write_pool()
    Path("t.csv").write_text("Tickets of March\n\n" + Path("t.csv").read_text())
    with pytest.raises(SslError, match="would lose 1 title row"):
        Session(open_pool(), 5)
    Path("t.csv").write_text("id,x,label\n1,é,\n2,b,\n", "cp1252")
    with pytest.raises(SslError, match=r"would lose its .* encoding"):
        Session(Pool(read_table("t.csv", ReadOptions(encoding="cp1252")), ColumnOptions()), 1)
    pd.DataFrame({"x": [1, 5, 2.5], "label": pd.array([1, 2, None], "Int64")}).to_parquet("t.parquet")
    session = Session(open_pool("t.parquet"), 5, "random")
    screen = Annotation(session)
    for key in ["n", *"cat", Keys.Enter]:
        screen.press(key)
    assert "cannot hold 'cat'" in "".join(screen.lines(120, 24))
    assert session.save(open_pool) == session.answered == 0


def test_many_classes_and_hostile_text_fit_the_screen():
    text = "\x1b[2J\x1b]0;title\x07 " + "漢字 wide and long " * 200
    pd.DataFrame({"x": [1, 5], "text": [text + "one", text + "two"]}).to_csv("t.csv", index=False)
    session = Session(open_pool(), 1, "random", [f"class {number}\x1b" for number in range(77)])
    screen = Annotation(session)
    lines = screen.lines(80, 24)
    assert len(lines) == 24
    assert all(line.isprintable() for line in lines)
    for key in [Keys.Down] * 40:
        screen.press(key)
    assert re.search(r"one|two", "".join(screen.lines(80, 24)))
    for key in ["/", *"cl 76", Keys.Enter]:
        screen.press(key)
    assert session.journal.entries[0][1] == "class 76\x1b"
    session.journal.close()


def test_classes_of_one_character_are_their_own_keys():
    assert first_keys(["cat", "2", "1", "q"], [0] * 4) == {"1": 2, "2": 1, "3": 0, "4": 3}


def test_the_journal_needs_no_fcntl_on_windows(monkeypatch):
    Path("t.csv").write_text("x,label\n1,\n")
    locked = []
    msvcrt = SimpleNamespace(
        LK_NBLCK=2, locking=lambda file, *_: locked.append(os.lseek(file, 0, os.SEEK_CUR))
    )
    monkeypatch.setattr(journal, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "msvcrt", msvcrt)
    monkeypatch.setitem(sys.modules, "fcntl", None)
    first = journal.Journal(Path("t.csv"), "label")
    first.extend([("k1", "a")])
    first.close()
    assert locked[0] > JOURNAL.stat().st_size
    second = journal.Journal(Path("t.csv"), "label")
    assert second.entries == [("k1", "a")]
    second.forget_answers()
    second.close()
    assert not JOURNAL.exists()


def test_tags_are_ticked_and_saved_as_a_set():
    truth = write_pool(per_class=8)
    table = read_text_table("t.csv")
    table.replace({"label": {"login": "login;urgent"}}).to_csv("t.csv", index=False)

    def open_tagged():
        return Pool(read_table("t.csv"), ColumnOptions(tags=";"))

    session, rows = Session(open_tagged(), 5), []
    screen = Annotation(session)
    for keys in (["=", Keys.Enter], [Keys.Enter, "1", "3", "4", "3", Keys.Enter], ["o"]):
        rows.append(f"{session.question.row:04}")
        for key in keys:
            screen.press(key)
    screen.press("n")
    for key in [*"spam", Keys.Enter]:
        screen.press(key)
    assert "Enter saves: spam" in screen.lines(80, 24)
    session.journal.close()
    session = Session(open_tagged(), 5)
    assert sum(session.labels.counts()) == 32 + 3 + (truth[rows[0]] == "login")
    assert session.save(open_tagged) == 3
    wanted = [{truth[rows[0]], *["urgent"] * (truth[rows[0]] == "login")}, {"billing", "urgent"}, {"none"}]
    assert [set(given()[row].split(";")) for row in rows] == wanted
