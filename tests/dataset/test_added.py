"""The added columns, recipes and row keys."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sslcli.dataset.added import PseudoLabels, read_pseudo_labels, with_pseudo_labels
from sslcli.dataset.keys import row_keys
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.recipe import Recipe, Stage
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.formats.frames import from_dataframe, to_dataframe
from sslcli.formats.reading import read_table
from sslcli.formats.writing import write_table
from sslcli.options import ColumnOptions

EXTENSIONS = ["csv", "jsonl", "parquet", "xlsx"]
PSEUDO = PseudoLabels(
    np.array([0, 1, 1, -1]),
    np.array([1, 1, 0.75, 0.5]),
    np.array([0, 0, 1, 2]),
    ("given", "poisson", "low-confidence"),
    np.array([[1, 0], [0, 1], [1 / 3, 2 / 3], [0.5, 0.5]]),
    np.array([0, 0, 2, -1]),
)


def labeled(table, pseudo=PSEUDO):
    return with_pseudo_labels(table, read_labels(table, "label", ColumnOptions()), "label", pseudo)


def table_of(**columns):
    return Table(pa.table(columns), "t")


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([3, 7, None, None], pa.int8()),
        pa.array([True, False, None, None]),
        pa.array(["a", "b", None, None]).dictionary_encode(),
        pa.array(["01", "1", None, None], pa.string_view()),
    ],
)
def test_pseudo_labels_have_the_label_columns_type(cells):
    data = labeled(table_of(label=cells)).data
    first, second = cells.to_pylist()[:2]
    assert (data["label_pseudo"].type, data["label_pseudo"].to_pylist()) == (
        cells.type,
        [first, second, second, None],
    )


def test_json_numbers_beside_blank_texts_stay_numbers(read, tmp_path):
    table = read("".join(json.dumps({"label": label}) + "\n" for label in [1, 2, "", ""]))
    write_table(labeled(table), tmp_path / "o.jsonl")
    rows = map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())
    assert [row["label_pseudo"] for row in rows] == [1, 2, 2, None]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_later_stage_reads_them_back(read, tmp_path, extension):
    write_table(labeled(read("x;label\n1,5;a\n2;b\n3;\n4;\n")), tmp_path / f"o.{extension}")
    table = read_table(tmp_path / f"o.{extension}")
    pseudo = read_pseudo_labels(table, read_labels(table, "label", ColumnOptions()), "label")
    for part in ("codes", "confidence", "rounds", "probabilities"):
        assert getattr(pseudo, part) == pytest.approx(getattr(PSEUDO, part), abs=2e-6)
    assert pseudo.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-12)


def test_a_later_stage_replaces_them_all():
    first = labeled(table_of(label=["a", "b", "", ""]))
    second = labeled(first, replace(PSEUDO, probabilities=None, rounds=None))
    assert (
        our_columns(second)
        == second.data.column_names[1:]
        == ["label_pseudo", "label_confidence", "label_source"]
    )


@pytest.mark.parametrize("name", ["label_source", "label_round", "label_p_a"])
def test_a_users_own_column_is_never_overwritten(name):
    table = table_of(label=["a", "b", "", ""], **{name: [1, 2, 3, 4]})
    assert our_columns(table) == []
    with pytest.raises(SslError, match="--prefix"):
        labeled(table)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_recipe_travels_in_every_format(tmp_path, extension):
    recipe = Recipe(
        ColumnOptions(label=("y",), ignore=("a,b",)), (Stage("build-graph", "epsilon", {"k": 3}),), ","
    )
    write_table(replace(table_of(x=["1"], y=["a"]), recipe=recipe), tmp_path / f"o.{extension}")
    table = read_table(tmp_path / f"o.{extension}")
    assert (table.recipe, table.data.column_names) == (recipe, ["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        "[]",
        '{"version":2}',
        '{"version":1,"output":"x"}',
        '{"version":1,"columns":{"id":[]}}',
        "[" * 10**5,
    ],
    ids=range(6),
)
def test_a_malformed_recipe_is_refused(read, text):
    with pytest.raises(SslError, match="'ssl_recipe' cannot be used"):
        read('x,label,ssl_recipe\n1,a,"{}"\n'.format(text.replace('"', '""')))


@pytest.mark.parametrize("id_column", [None, "id"])
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_keys_are_the_same_in_every_format(read, tmp_path, extension, id_column):
    saved = read("id;x;day;ok;note\n007;1,50;2024-01-02;TRUE;a\n8;2;2024-01-03 00:00:00;FALSE;\n")
    typed = table_of(
        note=["a", None], id=[7, 8], x=[1.5, 2], day=pa.array([19724, 19725], pa.date32()), ok=[True, False]
    )
    write_table(typed, tmp_path / f"o.{extension}")
    keys = row_keys(saved, id_column, saved.data.column_names)
    assert row_keys(read_table(tmp_path / f"o.{extension}"), id_column, typed.data.column_names) == keys
    assert len(set(keys)) == 2
    assert all(key[0].isalpha() for key in keys)


def test_rows_and_ids_that_differ_have_different_keys():
    table = table_of(
        a=["1", "2", "01", "1234567890123456789", "1234567890123456788"], b=["2", "1", "", "", ""]
    )
    assert len(set(row_keys(table, "a", []))) == len(set(row_keys(table, None, ["a", "b"]))) == 5


def test_a_frame_comes_back_as_it_was():
    frame = pd.DataFrame(
        {0: [1, "x", None, 2.5], "label": pd.array([1, 2, None, None], "Int8")}, list("wxyz")
    )
    result = to_dataframe(labeled(from_dataframe(frame, "frame")))
    pd.testing.assert_frame_equal(result.iloc[:, :2], frame)
    assert result["label_pseudo"].dtype == "Int8"
