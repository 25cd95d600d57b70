"""Labels as lists of one class and as declared integers, read and written back."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

from sslcli.budget.answers.label_cells import with_labels
from sslcli.dataset.added import PseudoLabels, read_output, read_pseudo_labels, with_pseudo_labels
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.labels.shares import parse_class_shares
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions


def table_of(cells, names=None, wrap=lambda feature: feature):
    data = pa.table({"label": cells})
    if names:
        features = {"label": wrap({"names": names, "_type": "ClassLabel"})}
        data = data.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    return Table(data, "t")


def classes(table, **options):
    labels = read_labels(table, "label", ColumnOptions(**options))
    return [labels.names[code] if code >= 0 else None for code in labels.codes]


def declared(table, column):
    return json.loads(table.data.schema.metadata[b"huggingface"])["info"]["features"][column]["names"]


def answered(table, name):
    """With `name` in the last row."""
    return with_labels(table, "label", np.array([-1] * (len(table.data) - 1) + [0]), [name])


@pytest.mark.parametrize(
    ("cells", "read", "answer", "written"),
    [
        ([["a"], None, [None], []], ["a", None, None, None], "b", ["b"]),
        (pa.array([["a"], []], pa.large_list(pa.large_string())), ["a", None], "b", ["b"]),
        (pa.array([[3], None], pa.list_(pa.int8(), 1)), ["3", None], "4", [4]),
        ([[], []], [None, None], "b", ["b"]),
        (['["a"]', "", "[]"], ["a", None, None], 'b "c"', '["b \\"c\\""]'),
        (["['a, b']", '["it\'s"]', " [] "], ["a, b", "it's", None], "c", "['c']"),
        (["[a]", "[]"], ["a", None], "b", "[b]"),
        (["[1]", ""], ["1", None], "2", "[2]"),
        (["['a']", "a", ""], ["a", "a", None], "['b']", "['b']"),
        (["[0,10]", "(10,20]", "[spam]", ""], ["[0,10]", "(10,20]", "[spam]", None], "[x]", "[x]"),
        (["{none}", "[a] b", ""], ["{none}", "[a] b", None], "c", "c"),
    ],
)
def test_lists_of_one_class(cells, read, answer, written):
    table = table_of(cells)
    assert classes(table) == read
    assert answered(table, answer).data["label"].to_pylist() == [
        *table.data["label"].to_pylist()[:-1],
        written,
    ]


@pytest.mark.parametrize("spell", [json.dumps, repr, lambda names: str(np.array(names)), list])
def test_any_name_survives_a_list(spell):
    rng = random.Random(0)
    for _ in range(30):
        first, second = ("x" + "".join(rng.choices("ab ,'\"\\[]é猫", k=6)) + "x" for _ in range(2))
        table = table_of([spell([first]), spell([])])
        assert classes(answered(table, second), case_sensitive=True) == [first, second]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([None, {"name": "a"}], "nested record"),
        ([[], [{"name": "a"}]], "nested record"),
        ([[], [[0, 4]]], "nested record"),
        (["", '{"choices": ["a"]}'], "nested record"),
        (["", "{'name': a}"], "nested record"),
        (["[]", '[[0, 4, "PER"]]'], "nested record"),
        (["[]", '[{"result": [{"from_name": "label"}]}]'], "Label Studio"),
    ],
)
def test_a_record_is_refused_at_its_row(cells, message):
    with pytest.raises(SslError, match=f"t, row 2, column 'label': .*{message}"):
        classes(table_of(cells))


def test_declared_classes_go_by_name_or_integer():
    table = table_of([1, 0, 2, -1], ["no", "yes", "NA"])
    assert classes(table) == ["yes", "no", "NA", None]
    assert classes(table, unlabeled=("2",)) == classes(table, unlabeled=("NA",)) == ["yes", "no", None, None]
    labels = read_labels(table, "label", ColumnOptions())
    assert parse_class_shares("Yes=0.5,0=0.3", labels) == pytest.approx([0.5, 0.3, 0.2])
    for answer in ("YES", "1"):
        assert answered(table, answer).data["label"].to_pylist() == [1, 0, 2, 1]
    grown = answered(table, "maybe")
    assert (grown.data["label"][3].as_py(), declared(grown, "label")) == (3, ["no", "yes", "NA", "maybe"])
    with pytest.raises(SslError, match="cannot hold '7'"):
        answered(table, "7")


def test_unusual_declarations():
    assert classes(table_of([0, 1], ["crane", "crane"])) == ["crane (0)", "crane (1)"]
    assert classes(table_of([0, 0, 1], ["NA", "EU"])) == ["NA", "NA", "EU"]
    assert classes(table_of(["x", ""], ["no", "yes"])) == ["x", None]
    stars = table_of([0, 1, -1], ["1", "2", "3"])
    assert (classes(stars), answered(stars, "2").data["label"][2].as_py()) == (["1", "2", None], 1)
    lists = table_of([[1], []], ["no", "yes"], lambda feature: {"feature": feature, "_type": "List"})
    assert answered(lists, "no").data["label"].to_pylist() == [[1], [0]]
    damaged = Table(pa.table({"label": [0, None]}).replace_schema_metadata({"huggingface": "[1"}), "t")
    assert classes(damaged) == ["0", None]


@pytest.mark.parametrize(
    ("cells", "names", "written"),
    [
        ([1, 0, -1], ["no", "yes"], [1, 0, 1]),
        ([["yes"], ["no"], []], None, [["yes"], ["no"], ["yes"]]),
        (["['yes']", "['no']", "[]"], None, ["['yes']", "['no']", "['yes']"]),
    ],
)
def test_pseudo_labels_are_written_alike_and_read_back(cells, names, written):
    table = table_of(cells, names)
    labels = read_labels(table, "label", ColumnOptions())
    codes = np.array([0, 1, 0])
    pseudo = PseudoLabels(codes, np.ones(3), np.array([0, 0, 1]), ("given", "blend"), np.eye(2)[codes])
    out = with_pseudo_labels(table, labels, "label", pseudo)
    assert out.data["label_pseudo"].to_pylist() == written
    assert out.data.column_names[-2:] == ["label_p_yes", "label_p_no"]
    assert read_pseudo_labels(out, labels, "label").codes.tolist() == [0, 1, 0]
    assert read_output(out, "label", False)[0].names == ("yes", "no")
    assert not names or declared(out, "label_pseudo") == names
    undeclared = Table(out.data.replace_schema_metadata(table.data.schema.metadata), "t")
    assert read_output(undeclared, "label", False)[0].names == ("yes", "no")


def test_lists_through_the_commands(shell, tmp_path):
    rows = [{"x": at % 2 * 9 + at % 7 / 7, "label": [["lo", "hi"][at % 2]] * (at < 6)} for at in range(30)]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    out = [json.loads(line) for line in shell("ssl label t.jsonl").stdout.splitlines()]
    assert [row["label"] for row in out] == [row["label"] for row in rows]
    assert [row["label_source"] == "given" for row in out] == [at < 6 for at in range(30)]
    rows[4]["label"] = ["lo", "hi"]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert "label_p_hi" in shell("ssl label t.jsonl").stdout
