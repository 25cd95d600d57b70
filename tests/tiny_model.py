"""A sentence model small enough to build in a test: each word has a fixed vector, near that of its topic."""

import json

import numpy as np
import pytest

TOPICS = {
    "fraud": "card lost stolen thief fraud",
    "billing": "refund late money invoice billing",
    "tech": "login app error crash tech",
    "shipping": "parcel box courier delivery shipping",
}
WORDS = ["[UNK]", "[CLS]", "my", "the", "please", *" ".join(TOPICS.values()).split()]
WIDTH = 12


def word_vectors(seed=0):
    vectors = 0.1 * np.random.default_rng(seed).standard_normal((len(WORDS), WIDTH))
    vectors[5:] += np.eye(WIDTH)[np.arange(len(WORDS) - 5) // 5]
    return vectors.astype(np.float32)


def expected_code(text):
    tokens = [1, *(WORDS.index(word) if word in WORDS else 0 for word in text.lower().split())]
    mean = word_vectors()[tokens].mean(axis=0)
    return mean / np.linalg.norm(mean)


def build_model(folder, seed=0):
    """Its tokenizer asks for padding and for a cut after 4 tokens, as exported ones do for some length."""
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        pytest.importorskip(module)
    onnx = pytest.importorskip("onnx")
    make = onnx.helper
    inputs = [
        make.make_tensor_value_info(name, onnx.TensorProto.INT64, ["rows", "tokens"])
        for name in ("input_ids", "attention_mask")
    ]
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        inputs,
        [make.make_tensor_value_info("states", onnx.TensorProto.FLOAT, ["rows", "tokens", WIDTH])],
        [onnx.numpy_helper.from_array(word_vectors(seed), "table")],
    )
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, folder / "onnx/model.onnx")
    template = [{"SpecialToken": {"id": "[CLS]", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    padding = {"direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[UNK]"}
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 16}, "pad_to_multiple_of": None, **padding},
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template,
            "pair": [*template, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}},
        },
        "decoder": None,
        "model": {"type": "WordLevel", "vocab": {w: at for at, w in enumerate(WORDS)}, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def fake_hub(monkeypatch, cache):
    """An empty cache, and downloads that build the tiny model in it. Returns the list of names downloaded."""
    hub, downloads = pytest.importorskip("huggingface_hub"), []

    def download(name, **options):
        downloads.append(name)
        if name.startswith("nobody/"):
            raise ConnectionError(name)
        home = cache / f"models--{name.replace('/', '--')}"
        build_model(home / "snapshots" / ("0" * 40))
        (home / "refs").mkdir()
        (home / "refs/main").write_text("0" * 40)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(hub, "snapshot_download", download)
    return downloads
