"""A file as people save it gives the labels of the clean one."""

import datetime
import gzip
import io
import json
from functools import cache

import pandas as pd
import pytest

from tests.cli.running import as_csv, ssl, tickets

ROWS = tickets()
CLEAN = as_csv(ROWS)


@cache
def result(content):
    output = ssl("propagate", "--method", "spreading", "--format", "jsonl", input=content)
    rows = [{key.lower(): cell for key, cell in json.loads(line).items()} for line in output.splitlines()]
    return [row["label_pseudo"] for row in rows], [row["label_confidence"] for row in rows]


def changed(**changes):
    return [row | {name: change(row[name]) for name, change in changes.items()} for row in ROWS]


def dated(layout):
    return lambda day: datetime.date.fromisoformat(day).strftime(layout)


def european(amount):
    return f"{float(amount):,.2f}".translate(str.maketrans(",.", ".,"))


def saved_by_pandas(method, **options):
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, parse_dates=["opened"])
    getattr(frame, method)(file := io.BytesIO(), **options)
    return file.getvalue()


FORMS = {
    "European Excel": lambda: (
        "\ufeff"
        + as_csv(changed(amount=european, opened=dated("%d.%m.%Y")), delimiter=";", lineterminator="\r\n")
    ),
    "American Excel": lambda: as_csv(changed(amount=lambda x: f"${float(x):,.2f}", opened=dated("%m/%d/%Y"))),
    "a report": lambda: (
        f"Tickets,,,,,\n\n{CLEAN},,,,,\nTotal,{sum(float(row['amount']) for row in ROWS):.2f},,,,\n"
    ),
    "an empty column": lambda: CLEAN.replace("\n", ",\n"),
    "letter case": lambda: (
        CLEAN.upper().partition("\n")[0] + "\n" + as_csv(changed(region=str.lower)).partition("\n")[2]
    ),
    "spaces": lambda: CLEAN.replace(",", " , "),
    "line breaks": lambda: as_csv(changed(note=lambda note: note.replace(" ", "\n", 1))),
    "R": lambda: as_csv(changed(label=lambda label: label or "NA"), quoting=1),
    "reordered columns": lambda: as_csv([dict(reversed(row.items())) for row in ROWS]),
    "gzipped TSV": lambda: gzip.compress(as_csv(ROWS, delimiter="\t").encode()),
    "a pandas index": lambda: saved_by_pandas("to_csv"),
    "JSON Lines": lambda: saved_by_pandas("to_json", orient="records", lines=True, date_format="iso"),
    "Parquet": lambda: saved_by_pandas("to_parquet"),
    "a workbook": lambda: saved_by_pandas("to_excel", index=False, startrow=2, startcol=1),
}


@pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)
def test_the_labels_are_those_of_the_clean_file(save):
    (labels, confidence), (clean_labels, clean_confidence) = result(save()), result(CLEAN)
    assert labels == clean_labels
    assert confidence == pytest.approx(clean_confidence, abs=1e-3)


def test_a_spreadsheet_error_is_a_gap():
    amount = ROWS[20]["amount"]
    assert result(CLEAN.replace(amount, "#DIV/0!")) == result(CLEAN.replace(amount, ""))


def test_the_output_is_saved_as_the_input_was():
    saved = FORMS["European Excel"]().encode()
    lines = ssl("propagate", input=saved).split(b"\r\n")
    assert [line.rsplit(b";", 3)[0] for line in lines] == saved.split(b"\r\n")
    assert b"." not in b"".join(line.rsplit(b";", 2)[1] for line in lines[:-1])


def test_a_file_in_another_encoding_is_not_relabeled_in_place(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_bytes(content := as_csv(tickets()).replace("North", "Côte").encode("cp1252"))
    refusal = ssl("propagate", str(path), "--encoding", "cp1252", "-o", str(path), status=1)
    assert "would lose its cp1252 encoding" in refusal
    assert path.read_bytes() == content
