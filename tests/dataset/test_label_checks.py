"""Placeholders, amounts and other values that must not become classes."""

import datetime
import hashlib
import random

import pyarrow as pa
import pytest

from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.labels.requirements import nothing_to_fill, require_classes, require_gaps
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions

AMOUNTS = random.Random(0).sample(range(40, 400), 150)
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(days) for days in AMOUNTS]


def opened(cells, others=None, **options):
    table = Table(pa.table({"label": cells, **(others or {})}), "t")
    return read_labels(table, "label", ColumnOptions(**options)), table


@pytest.mark.parametrize("placeholder", ["Uncategorized", "TODO", "0", "未分類", "Nicht zugeordnet", "-"])
@pytest.mark.parametrize(("classes", "count"), [(2, 5), (10, 7)])
def test_a_placeholder_stops_the_filling(placeholder, classes, count):
    cells = [f"c{at}" for at in range(classes)] * 2 + [placeholder] * count
    with pytest.raises(SslError, match=f"--unlabeled[ =]'?{placeholder}.*--unlabeled ''"):
        require_gaps(*opened(cells))
    labels, table = opened(cells, unlabeled=(placeholder,))
    require_gaps(labels, table)
    assert (len(labels.names), nothing_to_fill(labels, table)) == (classes, [])
    labels, table = opened(cells, unlabeled=("",))
    require_gaps(labels, table)
    assert (len(labels.names), labels.notes) == (classes + 1, ())


@pytest.mark.parametrize(
    ("cells", "named"), [(["a", "b", *["ok"] * 9], "ok"), (["todo", "doing", "done"] * 3, "todo")]
)
def test_a_fully_labeled_table_can_be_learned_from(cells, named):
    labels, table = opened(cells)
    require_classes(labels, table)
    assert f"--unlabeled {named}" in labels.notes[0]


def test_nothing_to_fill_is_said():
    labels, table = opened(["a", "b", "b", "c"], {"answer": ["x", "", "y", ""]})
    require_gaps(labels, table)
    (note,) = nothing_to_fill(labels, table)
    assert all(part in note for part in ["nothing to fill", "--unlabeled b", "--label answer"])


@pytest.mark.parametrize("cells", [["A"] * 3, ["A", "A", ""], [""] * 3])
@pytest.mark.parametrize("answers", [["yes", "no", None], [["yes"], ["no"], []]])
def test_too_few_classes_point_to_the_partly_filled_column(cells, answers):
    with pytest.raises(SslError, match="--label answer"):
        require_classes(*opened(cells, {"answer": answers}))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        *(
            ([form.format(amount) for amount in AMOUNTS], "continuous")
            for form in ["${}.35", "1.{:03},50 €", "{}%", "{}", "1,{:03}", "(£{}.10)", "USD {}", "{} kg"]
        ),
        *(
            ([form.format(amount) for amount in AMOUNTS[:10]], "continuous")
            for form in ["R$ {},35", "-${}.35", "1\u202f{:03},50\xa0zł", "{}.5%", "₹1,20,{:03}.50"]
        ),
        ([f"{at}%" for at in range(30)], "continuous"),
        (random.Random(0).choices(range(100, 300), k=150), "continuous"),
        (DAYS, "dates"),
        *(
            ([day.strftime(form) for day in DAYS], "dates")
            for form in ["%d.%m.%Y", "%m/%d/%y %H:%M", "%b %d, %Y", "%d %B %Y", "%d-%b-%y", "%Y年%m月%d日"]
        ),
        ([f"INV-{at:05}" for at in range(30)], "identifiers"),
        ([hashlib.sha1(bytes([at])).hexdigest()[:12] for at in range(30)], "identifiers"),
        ([f"user{at}@example.com" for at in range(30)], "identifiers"),
        ([f"The parcel came {at} days late and wet" for at in range(30)], "free text"),
        ([f"荷物が{at}日遅れて届き、箱が濡れていました。" for at in range(30)], "free text"),
    ],
)
def test_values_that_are_no_classes(cells, kind):
    with pytest.raises(SslError, match=f"look like {kind}.*--categorical label"):
        require_classes(*opened(cells))
    require_classes(*opened(cells, categorical=("label",)))


@pytest.mark.parametrize(
    "cells",
    [
        list(range(10)),
        list(range(101, 178)),
        random.Random(0).choices(range(100), k=100),
        [f"card_payment_{at}_not_recognized" for at in range(77)],
        [f"Home & Garden > Kitchen & Dining > Tools {at}" for at in range(77)],
        [f"c{amount}" for amount in AMOUNTS],
        [f"{number}{letter}" for number in range(1, 9) for letter in "abcd"],
        [f"4.{at // 9}.{at % 9}" for at in range(40)],
        [f"1.{at} {name}" for at, name in enumerate(["Food", "Rent", "Fuel", "Tax", "Gas", "Car", "Fun"], 1)],
        [f"{at}th" for at in range(4, 20)],
        ["$5", "$10", "$20"],
        ["0%", "5.5%", "20%"],
        AMOUNTS * 3,
        DAYS * 3,
    ],
)
def test_real_classes_may_have_one_label_each(cells):
    labels, table = opened(cells)
    require_classes(labels, table)
    assert len(labels.names) == len(set(cells))


@pytest.mark.parametrize(
    ("cells", "noted"),
    [
        (["a#b", "b#a"], True),
        (["red", "blue", "Red; blue"], True),
        (["C#", "C", "C++", "F#"], False),
        (["Food, drink", "Food", "Sci/Tech"], False),
    ],
)
def test_joined_labels_are_pointed_out(cells, noted):
    notes = opened([*cells, ""], categorical=("label",))[0].notes
    assert any("labels in one cell" in note for note in notes) == noted
