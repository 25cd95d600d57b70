"""Every format keeps every cell."""

import datetime
import decimal
import json
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sslcli.dataset.cells import as_text
from sslcli.dataset.mixed import as_plain_text
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.formats.reading import read_table
from sslcli.formats.writing import write_table

EXTENSIONS = ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"]
WORDS = [
    "007",
    "1.50",
    "1",
    "-0",
    "1e5",
    "NA",
    "null",
    "true",
    "=1+1",
    "#N/A",
    "2024-01-02",
    "[1]",
    "12345678901234567",
]
TYPED = pa.table(
    {
        "small": pa.array([1, None, 255], pa.uint8()),
        "large": [2**62 + 1, None, -1],
        "single": pa.array([0.1, None, 2], pa.float32()),
        "money": [decimal.Decimal("1.50"), None, decimal.Decimal("-2.00")],
        "flag": [True, None, False],
        "day": [datetime.date(2024, 1, 2), None, datetime.date(1999, 12, 31)],
        "moment": pa.array([1, None, 10**18], pa.timestamp("ns", "UTC")),
        "level": pa.array(["a", None, "b"]).dictionary_encode(),
        "vector": pa.array([[0.5, 1], None, [2, -3]], pa.list_(pa.float32())),
        "record": [{"k": 1}, None, {"k": 2}],
        "blob": [b"\xff", None, b"a"],
        "label": ["a", "b", "c"],
    }
)


def texts(table):
    data = as_plain_text(table.data)
    return {name: as_text(data[name]).fill_null("").to_pylist() for name in data.column_names}


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("seed", range(6))
def test_any_text_table_survives_every_format(tmp_path, seed, extension):
    rng = random.Random(seed)

    def cell():
        return rng.choice(
            [rng.choice(WORDS), "".join(rng.choices("a1 ,;.\t\"'\\\n\ré数😀", k=rng.randrange(6)))]
        )

    names = [f"c{at}{cell().strip()}" for at in range(rng.randrange(1, 5))] + ["label"]
    columns = {"row": [f"r{at}" for at in range(25)]} | {name: [cell() for _ in range(25)] for name in names}
    write_table(Table(pa.table(columns), "t"), tmp_path / f"t.{extension}")
    table = read_table(tmp_path / f"t.{extension}")
    assert texts(table) == columns
    write_table(table, tmp_path / "back.csv")
    assert pd.read_csv(tmp_path / "back.csv", dtype=str, na_filter=False).to_dict("list") == columns


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_typed_cells_are_spelled_alike_in_every_format(tmp_path, extension):
    pq.write_table(TYPED, tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / f"t.{extension}")
    cells = texts(read_table(tmp_path / f"t.{extension}"))
    assert cells["large"] == [str(2**62 + 1), "", "-1"]
    assert (cells["single"], cells["day"][0], cells["flag"][0]) == (["0.1", "", "2"], "2024-01-02", "true")
    assert [cell and json.loads(cell) for cell in cells["vector"]] == [[0.5, 1], "", [2, -3]]
    assert cells["moment"][0] == "1970-01-01 00:00:00.000000001Z"


def test_parquet_keeps_its_types_and_metadata(tmp_path):
    pq.write_table(TYPED.replace_schema_metadata({"owner": "me"}), tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(tmp_path / "in.parquet"), True)


def test_a_folders_parts_come_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 2):
        (tmp_path / f"zip=0{number}").mkdir()
        pq.write_table(pa.table({"x": [number]}), tmp_path / f"zip=0{number}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).data.to_pydict() == {"x": [2, 10], "zip": ["02", "010"]}


def test_a_flipped_byte_in_our_parquet_is_noticed(tmp_path):
    rng = random.Random(0)
    write_table(
        Table(pa.table({"x": [rng.random() for _ in range(1000)]}), "t"), path := tmp_path / "t.parquet"
    )
    content = bytearray(path.read_bytes())
    content[4000] ^= 1
    path.write_bytes(content)
    with pytest.raises(SslError, match="damaged"):
        read_table(path)


def test_json_values_keep_their_types(read, tmp_path):
    rows = [
        {"n": 1, "f": 1.0, "day": "2024-01-02", "mixed": 1, "nested": {"a": [1, "x"]}, "tags": ["é"]},
        {"n": None, "f": 2.5, "day": "2024-01-03", "mixed": "n/a", "nested": {"b": None}, "tags": []},
    ]
    text = "".join(json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n" for row in rows)
    write_table(read(text, "t.jsonl"), tmp_path / "o.jsonl")
    assert (tmp_path / "o.jsonl").read_text() == text


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_column_of_mixed_types_becomes_plain_text(read, tmp_path, extension):
    table = read('{"x":"12"}\n{"x":12}\n{"x":"12 "}\n{"x":"a "}\n', "t.jsonl")
    write_table(table, path := tmp_path / f"o.{extension}")
    assert read_table(path).data["x"].to_pylist() == ["12", "12", "12 ", "a "]


def test_the_table_is_found_behind_a_sheet_of_notes(tmp_path):
    rows = [["Sizes"], [], ["x", "label"], ["kg"], *([at + 0.5, "a"] for at in range(5))]
    table = read_table(save_workbook(tmp_path / "t.xlsx", Notes=[["By", "me"], ["Read on"]], Data=rows))
    assert table.data.to_pydict() == {"x": [0.5, 1.5, 2.5, 3.5, 4.5], "label": ["a"] * 5}
    assert table.place(0) == "row 5"
    assert "Skipped the sheet 'Notes'." in table.notes


def test_text_stays_text_in_a_workbook(read, tmp_path):
    write_table(read("=a,b,c,label\n=1+1,007,1.5,@x\n"), tmp_path / "o.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "o.xlsx").active.rows
    assert [(cell.value, cell.data_type) for cell in (header[0], *row)] == [
        *[("=a", "s"), ("=1+1", "s"), ("007", "s"), (1.5, "n"), ("@x", "s")]
    ]


def test_a_cell_that_no_sheet_can_hold_is_refused(read, tmp_path):
    cell = "x" * 40_000
    with pytest.raises(SslError, match="line 3, column 'text'"):
        write_table(read(f"text,label\nfine,a\n{cell},b\n"), tmp_path / "o.xlsx")
    assert not (tmp_path / "o.xlsx").exists()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (r'{"x": "\ud83d"}', "half of a character"),
        ('{"x": 1} {"x": 2}', "not a whole"),
        ("[1]", "not a whole"),
    ],
)
def test_a_bad_json_line_is_named(read, record, message):
    with pytest.raises(SslError, match=f"line 2: .*{message}"):
        read(f'{{"x": "\\ud83d\\ude00"}}\n{record}\n', "t.jsonl")
