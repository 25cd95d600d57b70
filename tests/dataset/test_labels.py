"""What counts as a label."""

import pyarrow as pa
import pytest

from sslcli.dataset.columns import match_columns
from sslcli.dataset.labels.locating import label_columns
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.labels.requirements import require_classes
from sslcli.dataset.labels.shares import parse_class_shares
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.options import ColumnOptions


def labels_of(cells, **options):
    return read_labels(Table(pa.table({"label": cells}), "t"), "label", ColumnOptions(**options))


@pytest.mark.parametrize(
    ("cells", "options", "read"),
    [
        (["cat", "", " ", None, " cat "], {}, ["cat", None, None, None, "cat"]),
        (["EU", "NA", "None", "-1", ""], {}, ["EU", "NA", "None", "-1", None]),
        (["a", "NA", "NA", "NA", "b"], {}, ["a", None, None, None, "b"]),
        (["a", "?", "?"], {}, ["a", None, None]),
        (["a", "NA", "NA"], {"unlabeled": ("",)}, ["a", "NA", "NA"]),
        (["a", "todo", ""], {"unlabeled": ("TODO",)}, ["a", None, None]),
        ([-1, 1, -1], {"unlabeled": ("-1",)}, [None, "1", None]),
        ([-1.0, 1.0, float("nan"), None], {}, ["-1", "1", None, None]),
        (["1", "1.0", "1", "01", "1.1", "1.10"], {}, ["1", "1", "1", "01", "1.1", "1.10"]),
        (["Spam", "spam", "spam", "A", "a"], {}, ["spam", "spam", "spam", "A", "a"]),
        (["Spam", "spam"], {"case_sensitive": True}, ["Spam", "spam"]),
        (["café", "cafe\u0301"], {}, ["café", "café"]),
        ([True, False, None], {}, ["true", "false", None]),
    ],
)
def test_label_rules(cells, options, read):
    labels = labels_of(cells, **options)
    assert [labels.names[code] if code >= 0 else None for code in labels.codes] == read


@pytest.mark.parametrize("cells", [["a", "b", "NA"], ["a", "NA", "NA", "NA", "?"], [-1, -1, -1, 0, 1]])
def test_a_doubtful_marker_is_refused(cells):
    with pytest.raises(SslError, match="--unlabeled"):
        labels_of(cells)


def test_merges_and_markers_are_reported():
    notes = " ".join(labels_of(["Spam", "spam", "spam", "-1", "spam.", ""]).notes)
    assert all(part in notes for part in ["'Spam' as 'spam'", "'-1' as a class", "are separate classes"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["", ""], "no row has a label"),
        (["a", ""], "every label is 'a'"),
        ([at * 1.37 + 0.01 for at in range(12)], "continuous"),
        ([at * at * 50 for at in range(30)], "continuous"),
        ([f"c{at}" for at in range(2001)], "limit is 2,000"),
        (list(range(60_000)), "limit is 2,000"),
    ],
)
def test_labels_that_teach_no_classes(cells, message):
    with pytest.raises(SslError, match=message):
        require_classes(labels_of(cells), Table(pa.table({}), "t"))


@pytest.mark.parametrize("cells", [list(range(300)), [0.5, 1, 1.5, 2] * 3, [200, 404, 500]])
def test_numbers_can_be_classes(cells):
    labels = labels_of(cells)
    require_classes(labels, Table(pa.table({}), "t"))
    assert labels.values.to_pylist() == list(dict.fromkeys(cells))


def test_finding_the_label_column(read):
    assert label_columns(read("x, LABEL\n1,a\n"), ColumnOptions(), True) == ["LABEL"]
    table = read("x,age,topic\n1,,a\n2,3,\n3,4,\n")
    with pytest.raises(SslError, match="Partly filled columns: 'topic', 'age'"):
        label_columns(table, ColumnOptions(), True)
    with pytest.raises(SslError, match="Did you mean 'topic'"):
        label_columns(table, ColumnOptions(label=("topik",)), True)


def test_names_globs_and_commas(read):
    table = read('p1,p2,"size, cm",w[0],label\n1,2,3,4,a\n')
    assert match_columns(table, ["P*,size, cm", "w[0]"], "--ignore") == ["p1", "p2", "size, cm", "w[0]"]
    with pytest.raises(SslError, match="no column matching 'q"):
        match_columns(table, ["q*"], "--ignore")


def test_class_shares():
    labels = labels_of(["spam", "a,b", "c"])
    assert parse_class_shares("Spam=50%,a,b=0.2", labels) == pytest.approx([0.5, 0.2, 0.3])
    with pytest.raises(SslError, match="Did you mean 'spam'"):
        parse_class_shares("spma=0.5", labels)
    with pytest.raises(UsageError):
        parse_class_shares("spam", labels)
