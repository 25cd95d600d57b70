"""Tables at the odd ends: hardly any unlabeled row, copies that disagree, the label in other words."""

import numpy as np
import pandas as pd
import pytest

import sslcli
from sslcli.errors import SslError
from tests.support import blobs, frame_of, hide

ON_GRAPH = [
    (sslcli.label, {}),
    *((sslcli.propagate, {"method": m}) for m in ("auto", "harmonic", "reweighted")),
]
BY_MASS = [*ON_GRAPH, *((sslcli.train, {"method": m}) for m in ("supervised", "em", "entropy", "s3vm"))]


@pytest.mark.parametrize(("command", "options"), BY_MASS)
@pytest.mark.parametrize(("per_class", "unlabeled"), [(1, 1), (3, 2), (12, 1)])
def test_a_few_unlabeled_rows_may_all_be_of_one_class(command, options, per_class, unlabeled):
    truth = np.array([0, 1] * per_class + [1] * unlabeled)
    points = 10 * truth[:, None] + np.random.default_rng(0).standard_normal((len(truth), 3))
    out = command(frame_of(points, [*truth[:-unlabeled], *[-1] * unlabeled]), **options)
    assert out["label_pseudo"][-unlabeled:].tolist() == ["b"] * unlabeled
    assert out["label_confidence"].min() > 0.51


@pytest.mark.parametrize(("command", "options"), ON_GRAPH)
def test_the_first_of_many_copies_does_not_outvote_the_others(command, options):
    labels = [*"aaaa", *[None] * 16, *"bbbb", *[None] * 16, *"baaaaaaa", *[None] * 12]
    out = command(pd.DataFrame({"place": np.repeat(list("uvw"), 20), "label": labels}), **options)
    assert set(out["label_pseudo"][48:]) == {"a"}
    assert out["label_confidence"][48:].between(7 / 9, 8 / 9).all()


@pytest.mark.parametrize(("command", "options"), ON_GRAPH)
def test_copies_labeled_both_ways_are_a_toss_up(command, options):
    out = command(pd.DataFrame({"x": [1.5] * 29 + [4.5], "label": [*"abab", *[None] * 26]}), **options)
    assert out["label_confidence"][4:29].max() <= 0.6


@pytest.mark.parametrize(
    "cells",
    [(0, 1, -1), (0.5, 1.5, 0.0), ("yes", "no", "pending"), ("2024-05-01", "2024-06-01", "1970-01-01")],
)
def test_the_label_in_other_words_is_no_feature(cells):
    points, truth = blobs(rows=80, columns=2)
    codes = hide(truth, 6)
    frame = frame_of(points, codes)
    leaky = frame.assign(outcome=np.array(cells)[codes])
    assert sslcli.label(leaky)["label_confidence"].equals(sslcli.label(frame)["label_confidence"])
    assert sslcli.inspect(leaky, features="outcome,x0")["columns"][-1]["kind"] != "unused"


def test_a_column_that_is_mostly_one_value_stays_a_feature():
    points, truth = blobs(rows=80, columns=2)
    frame = frame_of(points, codes := hide(truth, 6)).assign(flag=(codes == 0) * 1)
    assert sslcli.inspect(frame)["columns"][-1]["kind"] == "number"


@pytest.mark.parametrize("own", [["north", "south"], [0, 7]])
def test_a_users_own_cluster_column_is_not_overwritten(own):
    points, truth = blobs(rows=40, columns=2)
    frame = frame_of(points, hide(truth, 3))
    with pytest.raises(SslError, match=r"'ssl_cluster'.*Rename"):
        sslcli.cluster(frame.assign(ssl_cluster=own * 20))
    assert sslcli.cluster(sslcli.cluster(frame), clusters=5)["ssl_cluster"].nunique() == 5


@pytest.mark.parametrize("seed", range(3))
def test_a_graph_that_links_every_pair_gives_no_confidence(seed):
    points, truth = blobs(seed, rows=90, columns=3, classes=3)
    graph = sslcli.build_graph(frame_of(points, hide(truth, 4, seed)), method="epsilon", epsilon=1e9)
    out = sslcli.propagate(graph, method="poisson-mbo")
    assert out["label_confidence"][out["label"].isna()].mean() < 0.4


def test_labels_of_mixed_types_keep_them():
    frame = pd.DataFrame({"x": [0.1, 9.1, 0.2, 9.2], "label": [1, "other", None, None]})
    assert sslcli.label(frame)["label_pseudo"].tolist() == [1, "other", 1, "other"]
