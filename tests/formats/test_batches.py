"""Reading and writing in batches gives what reading and writing whole does."""

import gzip
import json
import random
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sslcli.dataset.cells import table_of_values
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.formats import delimited, jsonl, reading
from sslcli.formats.parquet import writer
from sslcli.formats.reading import read_batches, read_table
from sslcli.formats.writing import write_batches, write_table
from sslcli.options import ReadOptions

NAMES = ["t.csv", "t.tsv", "t.csv.gz", "t.jsonl", "t.jsonl.gz", "t.parquet", "t.xlsx"]
TEXTS = ["", "007", 'say "hi"', "a,b", "two\nlines", "crlf\r\nhere", "tab\there", "数据😀", '5" nail', '"']


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 701)
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 701)
    monkeypatch.setattr(jsonl, "_PIECE_LINES", 90)
    monkeypatch.setattr(writer, "_GROUP_BYTES", 1)


def sample(rows=600):
    rng = random.Random(0)
    columns = {
        "n": list(range(rows)),
        "text": rng.choices(TEXTS, k=rows),
        "x": [rng.choice([None, rng.random()]) for _ in range(rows)],
    }
    return Table(pa.table(columns), "t")


def batches_of(source, rows=64, **options):
    return list(read_batches(source, ReadOptions(**options), rows))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_batches_add_up_to_the_table(tmp_path, pipe_in, name, piped):
    write_table(sample(), tmp_path / name)
    whole = read_table(tmp_path / name)
    pipe_in((tmp_path / name).read_bytes())
    batches = batches_of(None if piped else tmp_path / name)
    assert [batch.data.num_rows for batch in batches] == [64] * 9 + [24]
    assert pa.concat_tables(batch.data for batch in batches) == whole.data
    places = [batch.place(row) for batch in batches for row in range(batch.data.num_rows)]
    assert places == [whole.place(row) for row in range(600)]


@pytest.mark.parametrize("name", NAMES)
def test_batches_are_written_as_the_same_bytes(tmp_path, name):
    write_table(sample(), tmp_path / "in.csv")
    write_table(read_table(tmp_path / "in.csv"), tmp_path / name)
    expected = (tmp_path / name).read_bytes()
    write_batches(read_batches(tmp_path / "in.csv", ReadOptions(), 77), tmp_path / name)
    assert (tmp_path / name).read_bytes() == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_bytes", [61, 64, 97, 256])
def test_a_block_may_end_anywhere(tmp_path, monkeypatch, line_end, block_bytes):
    monkeypatch.setattr(reading, "BLOCK_BYTES", block_bytes)
    cells = random.Random(block_bytes).choices(TEXTS, k=150)
    spelled = [cell if cell in ("007", '5" nail') else '"' + cell.replace('"', '""') + '"' for cell in cells]
    lines = ["label,text", *(f"{at},{cell}" for at, cell in enumerate(spelled))]
    (tmp_path / "t.csv").write_bytes(line_end.join(lines).encode())
    batches = batches_of(tmp_path / "t.csv", 7)
    assert [cell for batch in batches for cell in batch.data["text"].to_pylist()] == cells
    assert batches[-1].notes == ()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"1,2,3", "3 cells"),
        (b'1,"a"b', "a cell goes on after its closing quote"),
        (b'1,"a', "a quote is not closed"),
        (b"1,\xe9", "not UTF-8"),
    ],
)
def test_a_late_fault_is_named_by_its_line(tmp_path, fault, message):
    rows = b'1,"two\nlines"\n' * 500
    (tmp_path / "t.csv").write_bytes(b"Title\n\nx,label\n" + rows + fault + b"\n" + b"1,b\n" * 300)
    with pytest.raises(SslError, match=f"line 1004: {message}"):
        batches_of(tmp_path / "t.csv")


def test_json_keys_and_types_that_appear_late(tmp_path):
    rows = [{"a": 1, "b": 1, "c": None, "big": 2**53 + 1}] * 200 + [
        {"a": 0.5, "b": "x", "c": True, "big": 0.5, "d": [1]}
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    batches = batches_of(tmp_path / "t.jsonl", 50)
    assert pa.concat_tables(batch.data for batch in batches) == read_table(tmp_path / "t.jsonl").data
    write_batches(batches, tmp_path / "o.jsonl")
    written = map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())
    assert list(written) == rows


@pytest.mark.parametrize("seed", range(8))
def test_json_columns_are_typed_as_if_read_at_once(tmp_path, seed):
    rng = random.Random(seed)
    pool = [None, 1, 0.5, 2**53 + 1, True, "12", "a", [], [1], [0.5], {"a": 1}]
    turns = {f"c{at}": (rng.randrange(300), rng.sample(pool, 2), rng.choice(pool)) for at in range(12)}
    rows = [
        {key: rng.choice(early) if row < turn else late for key, (turn, early, late) in turns.items()}
        for row in range(300)
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    wanted = table_of_values(list(turns), [[row[key] for row in rows] for key in turns])
    assert read_table(tmp_path / "t.jsonl").data == wanted
    assert pa.concat_tables(batch.data for batch in batches_of(tmp_path / "t.jsonl")) == wanted


def test_a_folder_has_one_schema(tmp_path):
    for part, columns in {"k=1/p.parquet": {"a": [1, 2]}, "k=2/p.parquet": {"a": [0.5], "b": ["x"]}}.items():
        (tmp_path / part).parent.mkdir()
        pq.write_table(pa.table(columns), tmp_path / part)
    batches = batches_of(tmp_path, 1)
    assert batches[0].data.to_pylist() == [{"a": 1.0, "k": 1, "b": None}]
    assert pa.concat_tables(batch.data for batch in batches) == read_table(tmp_path).data
    assert batches[2].place(0) == "row 3"


def test_the_first_batch_settles_decimal_mark_and_recipe(tmp_path):
    recipe = '"{""columns"":{""id"":""y""},""version"":1}"'
    (tmp_path / "t.csv").write_text(f"x;y;ssl_recipe\n1,5;a;{recipe}\n" + "2;b;\n" * 9)
    batches = batches_of(tmp_path / "t.csv", 2)
    assert {(batch.decimal, batch.recipe.columns.id) for batch in batches} == {(",", "y")}


def test_a_loss_found_late_keeps_the_input_from_being_overwritten(tmp_path):
    path, content = tmp_path / "t.csv", "x,y\n" + "1,2\n" * 900 + ",\n"
    path.write_text(content)
    with pytest.raises(SslError, match="would lose 1 empty row"):
        write_batches(read_batches(path, ReadOptions(), 10), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.csv", content)]


@pytest.mark.parametrize("format", ["parquet", "csv.gz", "xlsx"])
def test_a_failed_stream_does_not_read_as_a_whole_table(capsysbinary, pipe_in, format):
    def failing():
        yield sample()
        raise SslError("late")

    with pytest.raises(SslError, match="late"):
        write_batches(failing(), None, format)
    pipe_in(capsysbinary.readouterr().out)
    with pytest.raises(SslError, match=r"cut-off|empty"):
        read_table(None)


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 2**16)
    monkeypatch.setattr(writer, "_GROUP_BYTES", 2**18)
    line = b"1.5," + b"words " * 30 + b"\n"
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"x,text\n" + line * 100_000, 1))
    # Libraries load on first use, which must not count.
    write_table(sample(), tmp_path / "o.parquet")
    before, peaks = pa.total_allocated_bytes(), []

    def watched():
        for batch in read_batches(tmp_path / "t.csv.gz", ReadOptions(), 1000):
            peaks.append(pa.total_allocated_bytes() - before + tracemalloc.get_traced_memory()[0])
            yield batch

    tracemalloc.start()
    try:
        write_batches(watched(), tmp_path / "o.parquet")
    finally:
        tracemalloc.stop()
    assert pq.read_metadata(tmp_path / "o.parquet").num_rows == 100_000
    assert max(peaks) < len(line) * 100_000 / 4
