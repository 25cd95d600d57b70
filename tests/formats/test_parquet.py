"""Parquet files that other tools wrote. Results are read with Arrow's own reader, never with ours."""

import datetime
import gzip
import json
import shutil
import uuid
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sslcli.dataset.cells import as_text
from sslcli.dataset.keys import row_keys
from sslcli.dataset.recipe import Recipe
from sslcli.errors import SslError
from sslcli.formats.reading import read_batches, read_table
from sslcli.formats.writing import write_batches, write_table
from sslcli.options import ColumnOptions, ReadOptions
from tests.support import ROOT, read_text_table

FIXTURES = ROOT / "tests/fixtures/parquet"
SPARK = b"org.apache.spark.sql.parquet.row.metadata"
VIEW = pa.string_view()
SMALL = pa.table({"x": [1, 2]})


def stored(path):
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()


def note(path, key):
    return json.loads(pq.read_metadata(path).metadata[key])


def rewritten(source, output, change=lambda data: data):
    table = read_table(source)
    write_table(replace(table, data=change(table.data)), output)
    return output


def random_columns(rng, rows):
    """Columns of many types, with gaps in random rows."""
    numbers = rng.integers(0, 100, rows).tolist()
    makers = {
        VIEW: lambda n: "é" * n,
        pa.large_string(): lambda n: f" {n:03} ",
        pa.binary_view(): lambda n: bytes([255, n]),
        pa.list_view(pa.float32()): lambda n: [n, 0.5],
        pa.large_list_view(VIEW): lambda n: ["a"] * (n % 3),
        pa.struct([("a", VIEW), ("b", pa.list_view(pa.int8()))]): lambda n: {"a": str(n), "b": [n]},
        pa.map_(VIEW, pa.int16()): lambda n: [("k", n)],
        pa.decimal128(38, 18): lambda n: Decimal(n) / 8,
        pa.uint64(): lambda n: 2**64 - 1 - n * 2**50,
        pa.float16(): lambda n: np.float16(n / 7),
        pa.uuid(): lambda n: uuid.UUID(int=n * 2**120 + 255).bytes,
        pa.json_(VIEW): lambda n: f'{{"a": {n}.0}}',
        pa.timestamp("ns", "Asia/Kolkata"): lambda n: 10**18 + n * 10**14 + 1,
        pa.date32(): lambda n: datetime.date(1 + 100 * n, 1, 1),
        pa.duration("ns"): lambda n: n,
        pa.time64("ns"): lambda n: n,
        pa.dictionary(pa.int8(), pa.string()): lambda n: f"c{n % 3}",
    }
    return {
        f"c{at}": pa.array([make(n) if rng.random() < 0.8 else None for n in numbers], kind)
        for at, (kind, make) in enumerate(makers.items())
    }


@pytest.mark.parametrize(
    ("seed", "label_type"), [(0, VIEW), (1, pa.dictionary(pa.uint8(), pa.string(), ordered=True))]
)
def test_filling_in_place_changes_no_other_cell_or_type(shell, tmp_path, seed, label_type):
    rng, rows, path = np.random.default_rng(seed), 40, tmp_path / "t.parquet"
    labels = ["ab"[row % 2] if row < 10 else None for row in range(rows)]
    columns = random_columns(rng, rows) | {
        "id": [9 * 10**18 + row for row in range(rows)],
        "x": rng.normal(np.arange(rows) % 2 * 5),
        "label": pa.array(labels, label_type),
    }
    pq.write_table(pa.table({name: columns[name] for name in rng.permutation(list(columns))}), path)
    before, row = stored(path), int(rng.integers(10, rows))
    (tmp_path / "a.csv").write_text(f"id,label\n{9 * 10**18 + row},b\n")
    shell("ssl merge t.parquet a.csv --id id -o t.parquet && ssl label t.parquet --id id -o t.parquet")
    after, labels[row] = stored(path), "b"
    assert after.select(before.column_names).schema == before.schema
    assert after["label"].to_pylist() == labels
    assert after["label_pseudo"].null_count < 20
    for name in before.drop_columns("label").column_names:
        assert after[name].to_pylist() == before[name].to_pylist(), name


def test_rows_of_every_type_can_be_picked_and_keep_their_keys(tmp_path):
    data = pa.table(random_columns(np.random.default_rng(2), 30))
    pq.write_table(data, tmp_path / "t.parquet")
    table, rows = read_table(tmp_path / "t.parquet"), np.array([29, 0])
    assert table.data.take(rows).to_pylist() == [data.to_pylist()[row] for row in rows]
    write_table(table, tmp_path / "t.csv")
    keys = row_keys(read_table(tmp_path / "t.csv"), None, data.column_names, rows)
    assert row_keys(table, None, data.column_names, rows) == keys


@pytest.mark.parametrize("name", ["spark", "spark_ntz", "polars", "duckdb", "datasets"])
def test_other_tools_files_are_written_back_as_they_were(tmp_path, name):
    source, output = FIXTURES / f"{name}.parquet", tmp_path / "o.parquet"
    write_batches(read_batches(source, ReadOptions(), 7), output)
    before, after = stored(source), stored(output)
    assert after.schema.remove_metadata().equals(before.schema.remove_metadata(), check_metadata=True)
    assert after.to_pylist() == before.to_pylist()
    assert not any(key.startswith(b"sslcli") for key in pq.read_metadata(output).metadata)


def test_int96_keeps_every_year_and_its_type(tmp_path):
    (tmp_path / "parts").mkdir()
    shutil.copy(FIXTURES / "spark.parquet", tmp_path / "parts")
    text = read_text_table(rewritten(tmp_path / "parts", tmp_path / "o.csv"))
    assert list(text.valid_to[:2]) == ["9999-12-31 23:59:59.999999", "0001-01-01 00:00:00"]
    assert json.loads(text.history[0])["ends"] == ["9999-12-31"]
    output = rewritten(tmp_path / "parts", tmp_path / "o.parquet")
    assert [leaf.physical_type for leaf in pq.read_metadata(output).schema].count("INT96") == 3


def test_int96_keeps_nanoseconds(tmp_path):
    path = tmp_path / "t.parquet"
    stamps = pa.array([[("k", 10**18 + 1)], None], pa.map_(pa.string(), pa.timestamp("ns")))
    pq.write_table(pa.table({"t": stamps}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_table(rewritten(path, path))["t"].chunk(0).items[0].value == 10**18 + 1


def test_int96_with_nanoseconds_and_a_far_year_is_not_overwritten(tmp_path):
    path = tmp_path / "t.parquet"
    columns = {"fine": pa.array([1], pa.timestamp("ns")), "far": [datetime.datetime(9999, 12, 31)]}
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
    assert read_table(path).data["far"][0].as_py().year == 9999
    with pytest.raises(SslError, match="lose the nanoseconds"):
        rewritten(path, path)


def test_nested_dates_beyond_pythons_years_are_spelled():
    assert as_text(pa.array([[-719_164]], pa.list_(pa.date32())))[0].as_py() == '["0000-12-30"]'


def test_a_type_that_arrow_cannot_write_is_not_overwritten(tmp_path):
    path = shutil.copyfile(FIXTURES / "duckdb_interval.parquet", tmp_path / "t.parquet")
    with pytest.raises(SslError, match="lose the Interval type of 'gap'"):
        rewritten(path, path)


def test_hadoops_checksum_goes_with_the_file_that_it_was_for(tmp_path):
    pq.write_table(SMALL, path := tmp_path / "t.parquet")
    (tmp_path / ".t.parquet.crc").write_bytes(b"crc")
    assert list(rewritten(path, path).parent.iterdir()) == [path]


def test_far_dates_and_nested_uuids_are_streamed_into_a_workbook(shell, tmp_path):
    days = pa.array([-719_164] * 24, pa.date32())
    nested = [
        pa.ListArray.from_arrays(range(25), each) for each in (days, pa.array([bytes(16)] * 24, pa.uuid()))
    ]
    data = stored(FIXTURES / "spark_ntz.parquet").append_column("day", days)
    pq.write_table(data.append_column("a", nested[0]).append_column("b", nested[1]), tmp_path / "t.parquet")
    shell("ssl label t.parquet --sample 10 -o o.xlsx")
    written = read_table(tmp_path / "o.xlsx").data
    assert written["day"][0].as_py() == "0000-12-30"
    assert written["valid_to"][0].as_py().strip() == "9999-12-31 23:59:59.999999"


def test_avro_enums_are_text(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"raw": [b"\xff"], "kind": ["cat"]}), path, store_schema=False)
    # In the footer's Thrift, the old and the new annotation go from STRING to ENUM.
    path.write_bytes(path.read_bytes().replace(b"kind\x25\x00\x4c\x1c", b"kind\x25\x08\x4c\x4c"))
    assert pq.read_schema(path).field("kind").type == pa.binary()
    assert read_table(path).data.to_pylist() == [{"raw": b"\xff", "kind": "cat"}]


def test_sparks_schema_follows_the_columns(tmp_path):
    def change(data):
        data = data.drop_columns("price").set_column(1, "x", pa.array(["1"] * 24))
        return data.append_column("near", pa.array([[1]] * 24, pa.list_(pa.int32())))

    output = rewritten(FIXTURES / "spark.parquet", tmp_path / "o.parquet", change)
    before, after = (
        {each["name"]: each["type"] for each in note(path, SPARK)["fields"]}
        for path in (FIXTURES / "spark.parquet", output)
    )
    del before["price"]
    near = {"type": "array", "elementType": "integer", "containsNull": True}
    assert list(after.items()) == list((before | {"x": "string", "near": near}).items())


def test_hugging_face_features_follow_the_columns(tmp_path):
    def change(data):
        data = data.drop_columns("tokens").append_column("label_pseudo", data["label"])
        return data.append_column("label_confidence", data["x"])

    output = rewritten(FIXTURES / "datasets.parquet", tmp_path / "o.parquet", change)
    features = note(output, b"huggingface")["info"]["features"]
    assert list(features) == ["id", "x", "label", "label_pseudo", "label_confidence"]
    assert features["label_pseudo"] == features["label"] == {"names": ["cat", "dog"], "_type": "ClassLabel"}
    assert features["label_confidence"] == {"dtype": "float64", "_type": "Value"}


def test_class_names_declared_for_an_added_column_reach_the_file(shell, tmp_path):
    shell(f"ssl label {FIXTURES}/datasets.parquet --prefix guess -o o.parquet")
    features = note(tmp_path / "o.parquet", b"huggingface")["info"]["features"]
    assert features["guess_pseudo"]["names"] == ["cat", "dog"]


def test_polars_enum_gains_a_merged_class(shell, tmp_path):
    (tmp_path / "a.csv").write_text(f"id,label\n{2**64 - 10},élan\n", "utf-8")
    shell(f"ssl merge {FIXTURES}/polars.parquet a.csv --id id -o o.parquet")
    after = stored(tmp_path / "o.parquet")
    assert after["label"][9].as_py() == "élan"
    assert after.field("label").metadata == {b"_PL_ENUM_VALUES2": "3;dog6;unused3;cat5;élan".encode()}


def test_other_notes_stay_only_while_they_are_true(tmp_path):
    geo = {"primary_column": "x", "columns": {"x": {"bbox": [0, 0, 1, 1], "geometry_types": ["Point"]}}}
    notes = {"parquet.avro.schema": "{}", "owner": "sales", "geo": json.dumps(geo)}
    (tmp_path / "parts").mkdir()
    path, output = tmp_path / "parts/t.parquet", tmp_path / "o.parquet"
    pq.write_table(SMALL.replace_schema_metadata(notes), path)
    assert stored(rewritten(path, output)).schema.metadata == stored(path).schema.metadata
    assert note(rewritten(path.parent, output), b"geo")["columns"] == {"x": {"geometry_types": []}}
    rewritten(path, output, lambda data: data.append_column("y", data["x"]).drop_columns("x"))
    assert stored(output).schema.metadata == {b"owner": b"sales"}


@pytest.mark.parametrize("named", ["lake", "lake/t", "lake/t/data"])
@pytest.mark.parametrize(
    ("mark", "format"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")],
)
def test_a_table_with_a_log_is_refused_from_above_and_within(tmp_path, named, mark, format):
    root = tmp_path / "lake/t"
    for path in (root / mark, root / "data/a.parquet"):
        path.parent.mkdir(parents=True)
        pq.write_table(SMALL, path)
    with pytest.raises(SslError, match=f"{format} table.*Export the current rows"):
        read_table(tmp_path / named)


def test_a_file_of_a_delta_table_is_read_but_not_overwritten(tmp_path):
    path = next(shutil.copytree(FIXTURES / "delta", tmp_path / "delta").glob("*.parquet"))
    with pytest.raises(SslError, match="lose its place in a Delta Lake table"):
        rewritten(path, path)


def test_parts_are_known_by_their_content(tmp_path):
    folder = tmp_path / "parts"
    names = [
        "0_0",
        "1.parquet.gzip",
        "2.c000",
        "3.PQT",
        "_day=1/4.snappy",
        "_temporary/9",
        "../far/5.parquet",
    ]
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"x": pa.array([str(number)], VIEW if number % 2 else None)}), folder / name)
    (folder / "linked").symlink_to(tmp_path / "far")
    (folder / "loop").symlink_to(folder)
    (folder / "more.csv").write_text("x\n7\n")
    table = read_table(folder)
    assert table.data["x"].to_pylist() == list("012346")
    assert "as not Parquet: 'more.csv'" in table.notes[0]
    (folder / "8.parquet.gz").write_bytes(gzip.compress((folder / "0_0").read_bytes()))
    with pytest.raises(SslError, match=r"8\.parquet\.gz is compressed as a whole"):
        read_table(folder)


def test_a_column_stays_ignored_when_pandas_saves_the_file_again(read, tmp_path):
    recipe = Recipe(ColumnOptions(ignore=("mail",)))
    write_table(replace(read("mail,label\na@b.c,x\n"), recipe=recipe), path := tmp_path / "o.parquet")
    assert pq.read_schema(path).names == ["mail", "label", "ssl_recipe"]
    pd.read_parquet(path).to_parquet(path)
    table = read_table(path)
    assert (table.recipe, table.data.column_names) == (recipe, ["mail", "label"])
