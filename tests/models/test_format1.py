"""Every kind of file that format 1 stored still opens, and gives what it gave then."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from sslcli.embeddings.languages import fetch
from sslcli.formats.reading import read_table
from sslcli.models.model import load_model, save_model
from tests.cli.running import ssl
from tests.support import ROOT
from tests.tiny_model import fake_hub

KINDS = ROOT / "tests" / "fixtures" / "format1" / "kinds"
MODELS = sorted(path.stem for path in KINDS.glob("*.ssl"))
EMBEDDED = [name for name in MODELS if (KINDS / f"{name}.parquet").exists()]


@pytest.fixture(autouse=True)
def among_the_fixtures(request, monkeypatch, tmp_path):
    monkeypatch.chdir(KINDS)
    if "sentence" in request.node.name:
        fake_hub(monkeypatch, tmp_path / "hub")
        fetch("tiny/model")


def test_the_fixtures_are_all_there():
    assert (len(MODELS), len(EMBEDDED)) == (14, 8)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_before_also_when_saved_again(name, tmp_path):
    table = f"{name if name in ('counts', 'wide') else 'mixed'}_new.csv"
    expected = pd.read_csv(f"{name}.predicted.csv")
    save_model(load_model(KINDS / f"{name}.ssl"), tmp_path / "again.ssl")
    for path in (f"{name}.ssl", str(tmp_path / "again.ssl")):
        got = pd.read_csv(io.BytesIO(ssl("predict", table, "--model", path, "--probabilities")))
        pd.testing.assert_frame_equal(got[expected.columns], expected, atol=2e-4)


@pytest.mark.parametrize("name", EMBEDDED)
def test_an_embedded_table_codes_old_and_new_rows_as_before(name, tmp_path):
    ssl("train", f"{name}.parquet", "--save-model", str(tmp_path / "m.ssl"))
    now, then = (load_model(path).encoder.embedding for path in (tmp_path / "m.ssl", KINDS / f"{name}.ssl"))
    stored = np.stack(pd.read_parquet(f"{name}.parquet").ssl_embedding)
    np.testing.assert_allclose(now.codes(read_table("mixed.csv")), stored, atol=1e-3)
    new = read_table("mixed_new.csv")
    np.testing.assert_allclose(now.codes(new), then.codes(new), atol=1e-3)


@pytest.mark.parametrize("name", ["mutual", "links", "codes"])
def test_a_graph_has_the_same_edges_and_spreads_labels(name):
    then = json.loads((KINDS / f"{name}.graph.json").read_text())["graph"]
    now = json.loads(ssl("inspect", f"{name}.graph.parquet", "--json"))["graph"]
    for key in ("method", "edges", "components", "degree", "labeled_edges", "label_agreement"):
        assert now[key] == then[key]
    spread = pd.read_csv(io.BytesIO(ssl("propagate", f"{name}.graph.parquet", "--format", "csv")))
    assert spread.label_pseudo.notna().all()


def test_a_recipe_keeps_its_columns_and_stages():
    then = json.loads((KINDS / "recipe.json").read_text())["columns"]
    now = json.loads(ssl("inspect", "recipe.csv", "--json"))["columns"]
    assert {each["name"]: each["kind"] for each in now} == {each["name"]: each["kind"] for each in then}
    recipe = json.loads(pd.read_csv(io.BytesIO(ssl("self-train", "recipe.csv"))).ssl_recipe[0])
    assert recipe["stages"][:2] == json.loads(pd.read_csv("recipe.csv").ssl_recipe[0])["stages"][:2]
