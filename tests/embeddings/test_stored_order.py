"""An embedded table is opened on a CPU that rounds otherwise than the one that wrote it."""

from base64 import b64encode
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from sslcli.dataset.table import Table
from sslcli.embeddings import pca, sparse_coding, storage
from sslcli.embeddings.embedding import LearnedEmbedding
from sslcli.features.encoder import encode
from sslcli.features.kinds import infer_columns
from sslcli.formats.packing import pack
from sslcli.options import ColumnOptions
from sslcli.workspace.codes import _restored

WORDS = ["card", "lost", "refund", "money", "login", "locked", "late", "parcel", "broken", "twice"]


def numbers_and_text(width, seed, unit=1.0):
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(size=(300, width)) + rng.uniform(size=(300, 3)) @ rng.normal(size=(3, width))
    cells = {f"x{at}": unit * 10.0 ** (at % 4) * column for at, column in enumerate(numbers.T)}
    table = Table(pa.table(cells | {"text": [" ".join(rng.choice(WORDS, 8)) for _ in numbers]}), "t")
    return table, infer_columns(table, ColumnOptions(), ())


def test_rounding_does_not_order_the_features():
    orders = [encode(*numbers_and_text(30, 0, unit), 0)[0].order for unit in (1, 3.3, 0.07)]
    assert (np.array(orders) == orders[0]).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "width", "dim"), [(pca, 5, None), (pca, 40, None), (pca, 30, 2), (sparse_coding, 6, 16)]
)
def test_format_1_opens_in_whatever_order_its_ties_were_written(method, width, dim, seed, monkeypatch):
    table, uses = numbers_and_text(width, seed)
    here, features = encode(table, uses, 0, fills=False)
    variances = features.dense.var(axis=0)
    tied = np.flatnonzero(np.isclose(variances, np.median(variances[here.order < width]), rtol=1e-5, atol=0))
    order = here.order.copy()
    order[tied] = np.random.default_rng(seed).permutation(order[tied])
    assert (order != here.order).any()
    there = replace(here, order=order)
    written = LearnedEmbedding(there, method.fit(there.apply(table).dense, dim=dim))
    monkeypatch.setattr(storage, "stored_state", lambda data: b64encode(pack((written.uses, written.coder))))

    opened = _restored(table, SimpleNamespace(settings={"seed": 0}), written.codes(table))
    new = numbers_and_text(width, 9)[0]
    np.testing.assert_allclose(opened.codes(new), written.codes(new), atol=1e-3)
