"""What the grid offers, without a server."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from sslcli.budget.pool import Pool
from sslcli.budget.session import Session
from sslcli.confidence.accuracy import Estimate
from sslcli.confidence.random_sample import random_sample
from sslcli.formats.reading import read_table
from sslcli.options import ColumnOptions
from sslcli.web.grid import SAMPLE_ROWS, Grid
from sslcli.web.views import state_of
from tests.budget.commands import write_pool
from tests.pictures.tiny import write_model, write_pictures


def opened(path):
    return Pool(read_table(path), ColumnOptions(), 0)


def test_skipping_unticked_rows_calls_for_a_random_sample(monkeypatch):
    monkeypatch.setattr("sslcli.budget.questions.Queue.catch_up", lambda queue: None)
    truth = list(write_pool(rows=300).values())
    grid = Grid(session := Session(opened("t.csv"), 200))
    rows = grid.page((0,), []).rows
    grid.confirm((0,), rows[3:], rows[:3], asks=True)
    for _ in range(3):
        assert grid.page((0,), []).rows == []
        session.answer(None)
    page = grid.page((0,), [])
    assert (page.rows, page.sample > SAMPLE_ROWS / 2) == ([], True)
    for _ in range(page.sample):
        session.answer((session.add_class(truth[session.question.row]),))
    assert len(grid.page((0,), []).rows) == 24
    session.save(lambda: opened("t.csv"))
    assert random_sample(opened("t.csv").task).length >= SAMPLE_ROWS


def test_after_many_skips_the_page_gives_no_single_figure(monkeypatch):
    monkeypatch.setattr("sslcli.budget.questions.Queue.catch_up", lambda queue: None)
    write_pool(rows=200, per_class=4)
    session = Session(opened("t.csv"), 20)
    with closing(session.journal):
        for basis, skips, shown in [("random labels", 0, 0.9), ("random sample", 3, None)]:
            estimate = Estimate(0.9, 0.6, 1.0, 12, basis)
            session.queue.suggestions = replace(session.queue.suggestions, accuracy=estimate)
            for _ in range(skips):
                session.answer(None)
            assert (state_of(session)["estimate"]["accuracy"], state_of(session)["estimate"]["low"]) == (
                shown,
                0.6,
            )


def test_nothing_is_suggested_for_a_damaged_picture(monkeypatch):
    write_model("model")
    monkeypatch.setenv("SSLCLI_EMBED", str(Path("model").absolute()))
    colors = list(write_pictures("photos", 15).values())
    Path("photos/14.png").write_text("no picture")
    lines = (f"photos/{row}.png,{color * (row < 6)}\n" for row, color in enumerate(colors))
    Path("t.csv").write_text("image,label\n" + "".join(lines))
    grid = Grid(session := Session(opened("t.csv"), 20))
    with closing(session.journal):
        offered = np.concatenate([grid.page(choice, []).rows for choice, _ in grid.sizes()])
    assert sorted(offered) == list(range(6, 14))
