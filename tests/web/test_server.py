"""The server as a process, asked what the page asks and what it never would."""

import json
import signal
import socket
import time
from pathlib import Path

import pandas as pd
import pytest

from sslcli.errors import SslError, UsageError
from tests.budget.commands import NAMES, ssl, write_labeled, write_pool
from tests.pictures.tiny import write_model, write_pictures
from tests.support import read_text_table

JOURNAL = Path("t.csv.label.jsonl")


def labels(path="t.csv"):
    return {row: name for row, name in enumerate(read_text_table(path)["label"]) if name}


def test_only_the_page_itself_is_served(serve):
    write_pool()
    pd.read_csv("t.csv").assign(salary="hush").to_csv("t.csv", index=False)
    browser = Path("browser.sh").absolute()
    browser.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    browser.chmod(0o700)
    server = serve("t.csv --budget 5 --strategy random --ignore salary", BROWSER=str(browser))
    host, secret = server.parts.netloc, server.parts.path
    assert server.parts.hostname == "127.0.0.1"
    assert "default-src 'none'" in server.request("").headers["Content-Security-Policy"]
    state = server.call("state")["state"]
    assert "hush" not in json.dumps(state)
    assert server.call("grid", choice=None, query="hush")["total"] == 0

    answer = json.dumps({"row": state["question"]["row"], "choice": [0]})
    for path in ("/", "/answer", "/page.js", f"{secret[:-2]}/answer", f"/x{secret}answer", "/%ff/"):
        assert server.request(path).status == server.request(path, answer).status == 403
    for origin in ("null", "http://other.invalid", "http://127.0.0.1", f"https://{host}"):
        assert server.request("answer", answer, Origin=origin).status == 403
    for name in ("other.invalid", "localhost.other.invalid", f"{host}.other.invalid", ""):
        assert server.request("answer", answer, Host=name, Origin=f"http://{name}").status == 403
    for path in (
        "t.csv",
        "../t.csv",
        "..%2Froutes.py",
        "%2e%2e/server.py",
        str(Path("t.csv").absolute())[1:],
    ):
        assert server.request(path).status == 404
    assert server.request("answer").status == 405
    for body in ("", "[]", '{"row": 3}', "[" * 10**5):
        assert server.request("answer", body).status == 400
    for row, choice in [(-1, [0]), (120, [0]), ("7", [0]), (7, [3]), (7, [0, 1]), (7, []), (7, "login")]:
        server.call("answer", 400, row=row, choice=choice)
    for name in ("", "a\nb", "\ud800", "x" * 201):
        server.call("class", 409, name=name)
    assert JOURNAL.read_text() == ""
    # As through a port that SSH forwards.
    assert server.request("answer", answer, Host="localhost:9", Origin="http://localhost:9").status == 200

    deadline = time.monotonic() + 60
    while not Path("opened").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    ticket = Path("opened").read_text().strip().removeprefix(f"http://{host}")
    assert ticket != secret
    assert server.request(ticket).headers["Location"] == secret
    assert server.request(ticket).status == 403


def test_no_answer_is_lost_or_doubled(serve):
    write_pool(per_class=1)
    expected, options = labels(), "t.csv --budget 6 --strategy random"
    server = serve(options)
    state = server.call("state")["state"]
    names, first = [each["name"] for each in state["classes"]], state["question"]["row"]
    state = server.call("answer", row=first, choice=[0])["state"]
    second, stale = state["question"]["row"], state["last"]["number"]
    for choice in ([0], [1], None):
        assert server.call("answer", 409, row=first, choice=choice)["state"] == state
    number = server.call("answer", row=second, choice=[1])["state"]["last"]["number"]
    server.call("undo", 409, number=stale)
    assert server.call("undo", number=number)["state"]["question"]["row"] == second
    server.call("undo", 409, number=number)

    rows = [tile["row"] for tile in server.call("grid", choice=[2], query="00")["tiles"]]
    assert len(rows) == 5
    more = min(set(range(120)) - {first, *rows, *expected})
    for refused in ([*rows, more], [rows[0], first], [rows[0], rows[0]]):
        server.call("confirm", 409, choice=[2], query="00", rows=refused, unticked=[])
    server.call("confirm", choice=[2], query="00", rows=rows[:3], unticked=rows[3:])
    assert not {tile["row"] for tile in server.call("grid", choice=[2], query="00")["tiles"]} & set(rows)
    server.close()
    assert len(JOURNAL.read_text().splitlines()) == 4

    again = serve(options)
    assert again.parts.path != server.parts.path
    state = again.call("state")["state"]
    assert (state["answered"], [each["count"] for each in state["classes"]]) == (4, [2, 1, 4])
    again.process.send_signal(signal.SIGINT)
    status, printed = again.finish()
    assert (status, "saved 4 answers" in printed, JOURNAL.exists()) == (130, True, False)
    assert labels() == expected | {first: names[0]} | dict.fromkeys(rows[:3], names[2])


def test_an_audit_is_answered_in_order_with_no_suggestion(serve):
    truth = write_labeled("labeled.csv", 60, 60)
    ssl("audit labeled.csv --budget 40 -o a.csv")
    ids, server = read_text_table("a.csv")["id"], serve("a.csv --classes yes,no")
    state = server.call("state")["state"]
    assert (state["budget"], server.request("grid", "{}").status) == (40, 404)
    for row, id in enumerate(ids):
        assert (state["question"]["row"], state["question"]["suggested"], state["estimate"]) == (
            row,
            None,
            None,
        )
        state = server.call("answer", row=row, choice=[["yes", "no"].index(truth[id])])["state"]
    assert state["question"] is None
    assert server.call("finish")["merged"] == 40
    assert server.finish()[0] == 0
    assert "kept 56 of 56" in ssl("certify labeled.csv a.csv --precision 0.8 -o c.csv")["text"]


def test_a_table_that_cannot_be_written_is_not_called_saved(serve):
    write_pool()
    server = serve("t.csv --budget 5 --strategy random")
    server.call("answer", row=server.call("state")["state"]["question"]["row"], choice=[0])
    read_text_table("t.csv").assign(label=NAMES[0] + "x").to_csv("t.csv", index=False)
    assert "safe in t.csv.label.jsonl" in server.call("finish", 409)["error"]
    status, printed = server.finish()
    assert (status, "conflict" in printed, len(JOURNAL.read_text().splitlines())) == (1, True, 1)


def test_what_cannot_be_served_is_refused_at_once(monkeypatch):
    pytest.importorskip("starlette")
    write_pool()
    with pytest.raises(UsageError, match="Add --web"):
        ssl("annotate t.csv --budget 5 --port 8000")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SslError, match="another --port"):
        ssl(f"annotate t.csv --budget 5 --web --port {taken.getsockname()[1]}")
    with pytest.raises(UsageError, match="Pass --budget"):
        ssl("annotate t.csv --web")
    monkeypatch.setattr("sslcli.cli.browser.find_spec", lambda name: None)
    with pytest.raises(SslError, match=r"sslcli\[web\]"):
        ssl("annotate t.csv --budget 5 --web")


def test_a_folder_of_pictures_gets_a_table_for_its_answers(serve):
    write_model("model")
    write_pictures("photos", 6)
    with pytest.raises(UsageError, match="--budget"):
        ssl("annotate photos --web --embed model")
    server = serve("photos --budget 2 --classes red,green --embed model")
    question = server.call("state")["state"]["question"]
    assert server.request(question["cells"][0]["picture"]).headers["Content-Type"] == "image/jpeg"
    server.call("answer", row=question["row"], choice=[1])
    server.call("finish")
    assert (server.finish()[0], labels("photos.csv")) == (0, {question["row"]: "green"})
    write_pictures("photos", 7)
    with pytest.raises(SslError, match=r"photos\.csv, which exists"):
        ssl("annotate photos --budget 2 --web")
