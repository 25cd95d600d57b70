import json

import numpy as np
import pyarrow as pa
import pytest

from sslcli.embeddings import model_files, sentence, sentence_model
from sslcli.embeddings.sentence_model import ENGLISH, SENTENCE_MODELS
from sslcli.errors import SslError
from tests.tiny_model import WORDS, build_model, expected_code, fake_hub, word_vectors


@pytest.fixture
def model(tmp_path):
    return build_model(tmp_path / "tiny")


def codes_of(model, texts, **settings):
    return sentence.fit(pa.array(texts), model=str(model), **settings)[1]


def test_each_text_gets_the_mean_of_its_own_tokens_and_is_run_once(model, monkeypatch):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([*WORDS[2:], "Zebra"], rng.integers(1, 30))) for _ in range(300)] * 2
    coder, batches = sentence.SentenceCoder.of(str(model)), []
    reader = sentence.loaded(str(model))
    monkeypatch.setattr(
        reader, "_run", lambda tokens, run=reader._run: batches.append(len(tokens)) or run(tokens)
    )
    codes = coder.apply(pa.array([*texts, "", " \n"]))
    assert codes[:-2] == pytest.approx(np.array([expected_code(text) for text in texts]), abs=1e-5)
    assert not codes[-2:].any()
    assert sum(batches) == len(set(texts)) > 2 * len(batches)
    sentence._reader.cache_clear()
    monkeypatch.setattr(sentence_model, "_session", None)  # a second time, the network is not even loaded
    assert np.array_equal(coder.apply(pa.array(texts[::-1])), codes[-3::-1])


def test_the_models_own_limit_and_pooling_are_followed(tmp_path):
    short, first = build_model(tmp_path / "short"), build_model(tmp_path / "first")
    (short / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 3}))
    assert codes_of(short, ["card lost app " * 5000])[0] == pytest.approx(
        expected_code("card lost"), abs=1e-6
    )
    (first / "1_Pooling").mkdir()
    (first / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    start = word_vectors()[1]
    assert codes_of(first, ["card lost"])[0] == pytest.approx(start / np.linalg.norm(start), abs=1e-6)


def test_dim_shortens_the_codes_of_new_texts_too(model):
    coder, codes = sentence.fit(pa.array(WORDS), model=str(model), dim=3)
    assert coder.apply(pa.array(WORDS[7:8])) == pytest.approx(codes[7:8], abs=1e-6)
    assert codes.shape == (len(WORDS), 3)
    with pytest.raises(SslError, match="gives only 12"):
        codes_of(model, ["card"], dim=13)


def test_another_model_under_the_same_name_is_refused(model):
    coder = sentence.SentenceCoder.of(str(model))
    build_model(model, seed=1)
    sentence._reader.cache_clear()
    with pytest.raises(SslError, match="has changed"):
        coder.apply(pa.array(["card"]))


def test_only_fetch_downloads_and_only_once(tmp_path, monkeypatch):
    downloads = fake_hub(monkeypatch, tmp_path)
    with pytest.raises(SslError, match=r"not on this machine.*--embed some/model"):
        sentence.SentenceCoder.of("some/model")
    assert downloads == []
    pinned = f"some/model@{'0' * 40}"
    assert SENTENCE_MODELS.fetch("some/model") == SENTENCE_MODELS.fetch(pinned) == pinned
    assert downloads == ["some/model"]
    assert codes_of("some/model", ["app"])[0] == pytest.approx(expected_code("app"), abs=1e-6)


def test_what_is_no_model_gets_a_clear_error(model, tmp_path, monkeypatch):
    fake_hub(monkeypatch, tmp_path / "cache")
    for name, message in [
        (tmp_path, "must hold"),
        ("../gone", "neither"),
        ("nobody/home", "could not be down"),
    ]:
        with pytest.raises(SslError, match=message):
            SENTENCE_MODELS.fetch(str(name))
    (model / "onnx/model.onnx").write_text("version https://git-lfs")
    with pytest.raises(SslError, match="no sentence model that ssl can run"):
        codes_of(model, ["card"])
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    with pytest.raises(SslError, match=r"pip install 'sslcli\[text\]'"):
        SENTENCE_MODELS.fetch(str(model))


def test_the_default_model_gives_what_sentence_transformers_gives():
    try:
        model = SENTENCE_MODELS.fetch(ENGLISH)
    except SslError as error:
        pytest.skip(str(error))
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    codes = codes_of(model, texts)
    # sentence-transformers 6.3 with all-MiniLM-L6-v2 gives these cosines.
    assert (codes @ codes.T)[np.triu_indices(3, 1)] == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)
