import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sslcli
from sslcli.embeddings.sentence_model import ENGLISH
from tests.cli.running import WORDS, as_csv, rows_of, ssl, tickets
from tests.tiny_model import build_model, expected_code, fake_hub

TRUTH = [list(WORDS)[at % 3] for at in range(60)]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(as_csv(tickets()))
    Path("other.csv").write_text(as_csv(tickets(120)[60:]))


def codes_in(content):
    return np.array(pq.read_table(io.BytesIO(content))["ssl_embedding"].to_pylist())


def guesses(content):
    return [(row["label_pseudo"], row["label_confidence"]) for row in rows_of(content)]


def test_a_real_pipeline_gives_the_table_back_with_labels(shell):
    done = shell("ssl embed t.csv --dim 5 | ssl label --save-model m.ssl -q")
    rows = rows_of(done.stdout)
    assert [{name: row[name] for name in tickets()[0]} for row in rows] == tickets()
    assert "ssl_embedding" not in rows[0]
    assert np.mean([row["label_pseudo"] == truth for row, truth in zip(rows, TRUTH, strict=True)]) > 0.9
    assert "pca codes of 5 numbers for 60 rows" in done.stderr


def test_later_stages_see_the_codes_and_not_the_columns():
    embedded = ssl("embed", "t.csv", "--dim", "1")
    assert embedded == ssl("embed", "t.csv", "--dim", "1")
    line = codes_in(embedded)[:, 0]
    graph = pq.read_table(io.BytesIO(ssl("build-graph", "-k", "1", input=embedded)))
    gaps = np.abs(line[:, None] - line) + np.diag(np.full(60, np.inf))
    assert all(
        near in own for near, own in zip(gaps.argmin(axis=1), graph["ssl_neighbors"].to_pylist(), strict=True)
    )


@pytest.mark.parametrize("options", [(), ("--method", "sparse-coding", "--dim", "8", "--seed", "3")])
def test_dropped_codes_are_learned_again_from_the_recipe(options):
    embedded = ssl("embed", "t.csv", *options)
    kept = ssl("propagate", "--keep-columns", input=embedded)
    assert np.array_equal(codes_in(kept), codes_in(embedded))
    again = guesses(ssl("train", input=ssl("propagate", input=embedded)))
    assert again == guesses(ssl("train", input=kept)) != guesses(ssl("train", "t.csv"))


def test_codes_from_a_source_depend_on_it_alone_and_cannot_be_learned_again():
    Path("part.csv").write_text(as_csv(tickets()[:40]))
    whole, part = (
        ssl("embed", name, "--source", "other.csv", "--dim", "4") for name in ("t.csv", "part.csv")
    )
    assert codes_in(part) == pytest.approx(codes_in(whole)[:40], abs=1e-5)
    dropped = ssl("propagate", input=whole)
    assert b"other.csv" not in dropped
    assert "--keep-columns" in ssl("train", input=dropped, status=1)
    Path("short.csv").write_text("amount,region\n1,North\n2,South\n")
    assert "lacks 'opened', 'note'" in ssl("embed", "t.csv", "--source", "short.csv", status=1)


@pytest.mark.parametrize(
    "options",
    [("--dim", "6"), ("-m", "sparse-coding", "--source", "other.csv"), ("-m", "sentence", "--model", "tiny")],
)
def test_a_saved_model_takes_raw_rows(options):
    if "sentence" in options:
        build_model(Path("tiny"))
    labeled = rows_of(ssl("train", "--save-model", "m.ssl", input=ssl("embed", "t.csv", *options)))
    Path("new.csv").write_text(as_csv([row | {"label": ""} for row in tickets()[::-1]]))
    predicted = rows_of(ssl("predict", "new.csv", "--model", "m.ssl"))[::-1]
    assert (
        np.mean([a["label_pseudo"] == b["label_pseudo"] for a, b in zip(labeled, predicted, strict=True)])
        > 0.9
    )


def test_codes_that_no_longer_fit_are_refused():
    data = pq.read_table(io.BytesIO(ssl("embed", "t.csv")))

    def replaced(name, cells):
        return data.set_column(data.column_names.index(name), name, pa.array(cells, data[name].type))

    for changed, message in [
        (replaced("amount", ["1", *data["amount"].to_pylist()[1:]]), "edited"),
        (data[:50], "50 rows"),
        (data.drop_columns("note"), "no column 'note'"),
        (replaced("ssl_embedding", [None, *data["ssl_embedding"].to_pylist()[1:]]), "whole code"),
        (data.replace_schema_metadata(None), "without its description"),
    ]:
        pq.write_table(changed, "e.parquet")
        assert message in ssl("label", "e.parquet", status=1)
    pq.write_table(replaced("label", TRUTH[:12] + [""] * 48), "e.parquet")
    assert rows_of(ssl("train", "e.parquet", "--format", "csv"))[11]["label_source"] == "given"
    as_label = ("-l", "note", "--categorical", "note")
    assert "'note', which is now the label" in ssl("label", "e.parquet", *as_label, status=1)
    assert "'note', which is now ignored" in ssl("label", "e.parquet", "--ignore", "note", status=1)


def test_graphs_follow_the_embedding():
    def edges(content):
        ssl("build-graph", "-o", "g.parquet", input=content)
        return pq.read_table("g.parquet")["ssl_neighbors"]

    embedded = ssl("embed", "t.csv", "--dim", "2")
    assert edges(Path("t.csv").read_bytes()) != edges(ssl("embed", "t.csv", "--dim", "1")) != edges(embedded)
    expected = guesses(ssl("label", input=embedded))
    assert guesses(ssl("label", "t.csv", "--graph", "g.parquet")) == expected
    assert (
        guesses(ssl("label", input=ssl("embed", "--dim", "2", input=ssl("build-graph", "t.csv")))) == expected
    )


def test_the_output_is_reused_while_only_labels_change():
    def reused(rows, *options):
        Path("t.csv").write_text(as_csv(rows))
        ssl("embed", "t.csv", "-o", "e.parquet", "--summary", "s.json", *options)
        assert Path("e.parquet").read_bytes() == ssl("embed", "t.csv", *options)
        return json.loads(Path("s.json").read_text())["embedding"]["reused"]

    rows = tickets()
    assert not reused(rows)
    rows[20]["label"] = "tech"
    assert reused(rows)
    rows[20]["amount"] = "5"
    assert [
        reused(rows),
        reused(rows, "--dim", "3"),
        reused(rows, "--dim", "3", "--source", "other.csv"),
    ] == [False] * 3


def test_sentence_embeds_the_text_and_leaves_the_other_columns_in_use():
    build_model(Path("tiny"))
    embedded = ssl("embed", "t.csv", "-m", "sentence", "--model", "tiny")
    assert codes_in(embedded) == pytest.approx(
        np.array([expected_code(r["note"]) for r in tickets()]), abs=1e-5
    )
    uses = {each["name"]: each for each in json.loads(ssl("inspect", "--json", input=embedded))["columns"]}
    assert (uses["note"]["reason"], uses["amount"]["reason"]) == ("through ssl_embedding", "")
    assert "folder" in ssl("train", input=ssl("propagate", input=embedded), status=1)
    assert "--text" in ssl("embed", "t.csv", "-m", "sentence", "--ignore", "note", status=1)


def test_a_recipe_uses_the_cache_and_never_downloads(tmp_path, monkeypatch):
    downloads = fake_hub(monkeypatch, tmp_path / "cache")
    embedded = ssl("embed", "t.csv", "-m", "sentence")
    dropped = ssl("label", input=embedded)
    assert guesses(ssl("train", input=dropped)) == guesses(ssl("train", input=embedded))
    (tmp_path / "cache").rename(tmp_path / "moved")
    assert "--keep-columns" in ssl("train", input=dropped, status=1)
    assert downloads == [ENGLISH]


@pytest.mark.parametrize("as_list", [False, True])
def test_the_picture_puts_each_weight_at_its_pixel(as_list):
    rng, shape = np.random.default_rng(0), np.zeros((3, 4))
    shape[0, 1:], shape[2, 3] = 1, 1
    pixels = rng.random((50, 1)) * shape.ravel()
    columns = {f"px{at}": pixels[:, at] for at in rng.permutation(12)}
    pq.write_table(pa.table({"image": list(pixels)} if as_list else columns), "i.parquet")
    assert "--image-width" in ssl("embed", "i.parquet", "--picture", "u.png", status=1)
    ssl("embed", "i.parquet", "--dim", "1", "--picture", "u.png", "--image-width", "4")
    png = Path("u.png").read_bytes()
    width, height = struct.unpack(">II", png[16:24])
    image = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(height, width + 1)[:, 1:]
    assert np.array_equal(image[:: height // 3, :: width // 4], 128 + 127 * shape)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("-o", "e.csv"), 2, "must be Parquet"),
        (("--dim", "0"), 2, "--dim must be"),
        (("--model", "tiny"), 2, "not an option of pca"),
        (("-m", "sentence", "--source", "other.csv"), 2, "takes no --source"),
        (("--picture", "u.csv"), 2, "PNG"),
        (("--picture", "u.png"), 1, "needs an image"),
        (("--source", "gone.csv"), 1, "gone.csv"),
    ],
)
def test_bad_requests(options, status, message):
    assert message in ssl("embed", "t.csv", *options, status=status)


def test_python_chains_as_the_commands_do():
    frame, other = pd.read_csv("t.csv", dtype={"ticket": str}), pd.read_csv("other.csv")
    labeled = sslcli.embed(frame, dim=4, source=other).pipe(sslcli.label)
    assert np.mean(labeled["label_pseudo"] == TRUTH) > 0.9
    with pytest.raises(sslcli.SslError, match="--keep-columns"):
        sslcli.train(labeled)
