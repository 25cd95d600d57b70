"""Reading and writing the cells of a column of tags."""

import json
from itertools import compress

import numpy as np
import pyarrow as pa
import pytest

from sslcli.arrays import UNLABELED
from sslcli.budget.answers.label_cells import with_labels
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.list_cells import TagSpelling
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions
from sslcli.workspace.workspace import Workspace


def opened(cells, metadata=None, **options):
    data = pa.table({"label": cells}).replace_schema_metadata(metadata)
    return Workspace(Table(data, "t"), ColumnOptions(**options))


def sets_in(workspace):
    (labels,) = workspace.labels
    names = np.array(labels.tags.names)
    return [None if code < 0 else set(names[labels.tags.members[code]]) for code in labels.codes]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["aa;bb", " BB ; aa;aa;", "bb", "None", ""], {"tags": ";"}),
        (["aa, bb", "bb,aa", "bb", "none", None], {"tags": ","}),
        (["aa bb", "bb  aa", "bb", "none", "TODO"], {"tags": " ", "unlabeled": ("todo",)}),
        (["aa||bb", '["bb", "aa"]', "bb", "[]", " "], {"tags": "||"}),
        ([["aa", "bb"], ["bb", None, "aa"], ["bb"], [], None], {}),
        ([["aa", "bb"], ["bb", "aa"], ["bb"], ["none"], []], {}),
        (["['aa', 'bb']", "['bb' 'aa']", "['bb']", "[]", ""], {}),
        (['{"choices": ["aa", "bb"]}', '{"choices":["bb","aa"]}', "bb", "none", ""], {}),
        (["[aa, bb]", "[bb,aa]", "[bb]", "[]", ""], {}),
        (["{aa,bb}", '{bb,"aa"}', "{bb}", "{}", ""], {"tags": ","}),
        (["{'aa', 'bb'}", "('bb', 'aa')", "('bb',)", "set()", ""], {"tags": ","}),
    ],
)
def test_every_spelling_gives_the_same_sets_and_is_written_back(cells, options):
    workspace = opened(cells, **options)
    assert sets_in(workspace) == [{"aa", "bb"}, {"aa", "bb"}, {"bb"}, set(), None]
    assert len(workspace.labels[0].names) == 3
    for tags in (["cc", "aa"], []):
        text = workspace.labels[0].notation.tags.join(tags)
        table = with_labels(workspace.table, "label", np.array([-1, -1, 0, -1, -1]), [text])
        assert table.data["label"].type == workspace.table.data["label"].type
        assert sets_in(Workspace(table, ColumnOptions()))[2:] == [set(tags), set(), None]


def test_sets_are_written_as_the_column_has_them():
    for cells, options, written in [
        (["b, a", ""], {"tags": ","}, "a, c"),
        (["b|a", ""], {"tags": "|"}, "a|c"),
        (["['b', 'a']", ""], {}, "['a', 'c']"),
        ([["b", "a"], None], {}, ["a", "c"]),
    ]:
        notation = opened(cells, **options).labels[0].notation
        assert notation.cells(['["c", "a"]']).to_pylist() == [written]


def test_declared_tags_go_by_name():
    feature = {"feature": {"_type": "ClassLabel", "names": ["joy", "fear", "love"]}, "_type": "List"}
    workspace = opened(
        [[2, 0], [1], None], {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    )
    assert sets_in(workspace) == [{"joy", "love"}, {"fear"}, None]
    table = with_labels(workspace.table, "label", np.array([-1, -1, 0]), ["love;awe"])
    assert table.data["label"].to_pylist() == [[2, 0], [1], [3, 2]]


def test_any_tags_read_back_as_themselves():
    rng, pieces = np.random.default_rng(0), [*"ab;,|[]{}()'\" \\", "é"]
    for _ in range(300):
        spelling = TagSpelling(rng.choice([";", ",", "|", " "]), bool(rng.integers(2)))
        tags = {"".join(rng.choice(pieces, rng.integers(1, 5))).strip() for _ in range(rng.integers(4))} - {
            ""
        }
        assert set(spelling.split(spelling.join(tags), bare=True)) == tags
        names, sets = list(tags), rng.random((3, len(tags))) < 0.6
        assert spelling.join_each(sets, names) == [spelling.join(compress(names, each)) for each in sets]


def test_tags_on_lines_of_their_own_keep_their_spaces():
    workspace = opened(["new feature\r\nbug", "(blank)"], tags="\n")
    assert sets_in(workspace) == [{"new feature", "bug"}, {"(blank)"}]


def test_tags_joined_by_spaces_get_a_note():
    assert "--tags ' '" in opened(["haze", "water", "haze water", ""]).labels[0].notes[0]
    assert not opened(["lost card", "card fee", "fee refund", "refund lost", ""]).labels[0].notes


def test_single_letters_keep_their_case():
    assert sets_in(opened(["A;B", "a;b", "2;1", "1.0;2"], tags=";")) == [{*"AB"}, {*"ab"}, {*"12"}, {*"12"}]


@pytest.mark.parametrize(
    "names",
    [
        ["billing", "login", "billing#login"],
        ["x|y", "y|x"],
        ["x\ny", "y\nx"],
        ["a1,b1", "b1,c1", "a1,c1,d1", "c1,d1"],
        ["red;big", "red"],
    ],
)
def test_joined_tags_stop_the_run(names):
    with pytest.raises(SslError, match=r"two or more labels in one cell.*--tags"):
        _ = opened([*names, ""]).labels
    with pytest.raises(SslError, match="two or more labels in one cell"):
        _ = opened([*names, ""], tags="/").labels
    assert opened([*names, ""], categorical=("label",)).labels[0].names == tuple(names)


@pytest.mark.parametrize(
    "names",
    [
        ["Sports", "Sports|Tennis", "Sports|Golf", "News|World"],
        ["Paris, France", "Lyon, France", "Washington, DC", "Seattle, Washington", "Rome, Italy"],
        ["C#", "F#", "C"],
        ["Home &amp; Garden", "Home &amp; Kitchen", "Men&#39;s", "Women&#39;s"],
        ["Bacteria;Firmicutes;Bacilli", "Bacteria;Firmicutes;Clostridia", "Unknown"],
        ["black", "white", "black/white"],
        ["1,000", "2,000", "10,000"],
        ["0,5", "1,5", "2,5", "5,0", "1", "2"],
        ["Yes", "No", "Yes, often", "No, never"],
    ],
)
def test_classes_with_such_marks_stay_classes(names):
    assert opened([*names, ""]).labels[0].tags is None


def test_only_label_columns_hold_tags():
    table = Table(pa.table({"label": ["a", ""], "other": [["a"], ["a", "b"]]}), "t")
    with pytest.raises(SslError, match=r"row 2, column 'other'.*several classes"):
        label_texts(table, "other")
    assert read_labels(table, "label", ColumnOptions()).codes.tolist() == [0, UNLABELED]
