import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from sslcli.dataset.table import Table
from sslcli.embeddings import languages, model_files, sentence, sentence_model
from sslcli.embeddings.sentence_model import ENGLISH, MULTILINGUAL
from sslcli.options import ColumnOptions
from sslcli.workspace.workspace import Workspace
from tests.cli.running import as_csv, rows_of, ssl
from tests.tiny_model import TOPICS, build_model, fake_hub

TRUTH = list(TOPICS) * 20


def tickets():
    """A labeled row shares no topic word with any other, so words alone cannot label the rest."""
    rng, rows = np.random.default_rng(0), []
    for at, topic in enumerate(TRUTH):
        first, *others = TOPICS[topic].split()
        words = [first if at < 8 else rng.choice(others), *rng.choice(["my", "the", "please"], 4)]
        rows.append({"note": " ".join(rng.permutation(words)), "label": topic * (at < 8)})
    return rows


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SSLCLI_EMBED")
    Path("t.csv").write_text(as_csv(tickets()))
    return fake_hub(monkeypatch, tmp_path / "hub")


def accuracy(content):
    return np.mean([row["label_pseudo"] == topic for row, topic in zip(rows_of(content), TRUTH, strict=True)])


def said(*arguments, **more):
    output = ssl(*arguments, "--summary", "s.json", **more)
    summary = json.loads(Path("s.json").read_text())
    return output, " ".join([summary["columns"][0]["reason"], *summary["notes"]])


def go_offline(monkeypatch):
    shutil.rmtree("hub", ignore_errors=True)
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)


def test_codes_are_the_default_and_their_download_is_announced(downloads, caplog):
    assert accuracy(ssl("label", "t.csv", "--embed", "none")) < 0.6
    assert downloads == []
    output, words = said("label", "t.csv")
    assert accuracy(output) > 0.95
    assert f"codes of {ENGLISH}" in words
    assert f"Downloading the sentence model {ENGLISH} (90 MB)" in caplog.text
    assert ssl("label", "t.csv") == output
    assert downloads == [ENGLISH]


def test_the_variable_sets_the_default_and_the_flag_overrides_it(monkeypatch):
    monkeypatch.setenv("SSLCLI_EMBED", "none")
    assert said("propagate", "t.csv")[1] == ""
    assert "codes of some/model" in said("propagate", "t.csv", "--embed", "some/model")[1]


def test_without_the_model_words_go_on_and_later_stages_keep_to_them(monkeypatch):
    with monkeypatch.context() as patch:
        go_offline(patch)
        output, words = said("propagate", "t.csv")
        assert "words alone" in words and "could not be downloaded" in words
        assert "could not be downloaded" in ssl("propagate", "t.csv", "--embed", ENGLISH, status=1)
    assert "so did an earlier stage" in said("propagate", input=output)[1]
    assert "codes of" in said("propagate", "--embed", "auto", input=output)[1]


def test_a_long_table_or_a_missing_extra_gets_words_and_a_note(downloads, monkeypatch):
    monkeypatch.setitem(sentence_model.MOST_DEFAULT_TOKENS, ENGLISH, 100)
    monkeypatch.setitem(sentence_model.MOST_DEFAULT_TOKENS, MULTILINGUAL, 50)
    assert "five minutes" in said("propagate", "t.csv")[1]
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    assert "sslcli[text]" in said("propagate", "t.csv")[1]
    assert downloads == []


def test_a_later_stage_keeps_the_model_or_stops(monkeypatch):
    graph = ssl("build-graph", "t.csv")
    monkeypatch.setenv("SSLCLI_EMBED", "none")
    assert f"codes of {ENGLISH}" in said("label", input=graph)[1]
    go_offline(monkeypatch)
    assert "--embed none" in ssl("label", input=graph, status=1)
    assert "codes" not in said("label", "--embed", "none", input=graph)[1]


def test_a_recipe_downloads_no_model_of_its_own_choosing(downloads):
    graph = ssl("build-graph", "t.csv", "--embed", "some/model")
    shutil.rmtree("hub")
    assert "not on this machine" in ssl("label", input=graph, status=1)
    assert downloads == ["some/model"]


def test_a_recipe_opens_a_folder_only_if_the_user_names_it_too(monkeypatch):
    graph = ssl("build-graph", "t.csv", "--embed", str(build_model(Path("tiny"))))
    assert "Name it again" in ssl("label", input=graph, status=1)
    assert "tiny" in said("propagate", "--embed", "tiny", input=graph)[1]
    monkeypatch.setenv("SSLCLI_EMBED", "tiny")
    assert "tiny" in said("propagate", input=graph)[1]


def test_a_saved_model_keeps_its_revision_whatever_the_default(monkeypatch):
    ssl("label", "t.csv", "--save-model", "m.ssl")
    before = ssl("predict", "t.csv", "--model", "m.ssl")
    assert accuracy(before) > 0.95
    (home,) = Path("hub").iterdir()
    build_model(home / "snapshots" / ("1" * 40), seed=1)
    (home / "refs/main").write_text("1" * 40)
    monkeypatch.setenv("SSLCLI_EMBED", "none")
    sentence._reader.cache_clear()
    assert ssl("predict", "t.csv", "--model", "m.ssl") == before
    go_offline(monkeypatch)
    assert "could not be downloaded" in ssl("predict", "t.csv", "--model", "m.ssl", status=1)


def test_another_script_gets_the_multilingual_model_and_one_that_cannot_read_it_is_refused(downloads):
    thai = pa.array(["บัตรของฉันหาย", "ขอคืนเงิน", "card lost"] * 5)
    Path("t.csv").write_text(as_csv([{"note": text} for text in thai.to_pylist()]))
    for more in ((), ("--model", "some/model")):
        assert "67% of the texts" in ssl(
            "embed", "t.csv", "--text", "note", "-m", "sentence", *more, status=1
        )
    assert downloads == [MULTILINGUAL, "some/model"]
    assert languages.model_for(thai[2::3]).startswith(ENGLISH)


def test_new_rows_get_the_same_features_and_blank_texts_form_no_cluster():
    rng, notes = np.random.default_rng(0), [row["note"] for row in tickets()]
    notes[::5] = ["", "N/A"] * 8
    table = Table(pa.table({"note": notes, "size": rng.normal(size=80), "age": rng.normal(size=80)}), "t")
    workspace = Workspace(table, ColumnOptions(), needs_label=False)
    features, again = workspace.features, workspace.encoder.apply(Table(table.data[:7], "new"))
    assert again.dense == pytest.approx(features.dense[:7], abs=1e-4)
    assert features.kinds["text"] == pytest.approx(2 / 3, abs=0.2)
    assert features.dense[::5].var(axis=0).sum() > 0.6 * features.dense.var(axis=0).sum()
