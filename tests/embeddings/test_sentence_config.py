"""Each expected value follows the module of sentence-transformers, from the tiny model's word vectors."""

import json

import numpy as np
import pyarrow as pa
import pytest

from sslcli.embeddings.sentence import SentenceCoder
from sslcli.errors import SslError
from tests.tiny_model import WIDTH, WORDS, build_model, expected_code, word_vectors

save_file = pytest.importorskip("safetensors.numpy").save_file

TEXT = "card lost app"
TOKENS = [WORDS.index(word) for word in ("[CLS]", *TEXT.split())]
VECTORS = word_vectors()[TOKENS]


@pytest.fixture
def folder(tmp_path):
    return build_model(tmp_path / "tiny")


def write(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))


def with_modules(folder, *kinds):
    listed = enumerate(("Transformer", "Pooling", *kinds))
    write(folder, "modules.json", [{"type": f"models.{kind}", "path": f"{at}_{kind}"} for at, kind in listed])


def code(folder):
    return SentenceCoder.of(str(folder)).apply(pa.array([TEXT]))[0]


def unit(vector):
    return pytest.approx(vector / np.linalg.norm(vector), abs=1e-5)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode": "cls"}, VECTORS[0]),
        ({"pooling_mode": "lasttoken"}, VECTORS[-1]),
        ({"pooling_mode_max_tokens": True}, VECTORS.max(axis=0)),
        ({"pooling_mode": "weightedmean"}, np.average(VECTORS, axis=0, weights=[1, 2, 3, 4])),
        ({"pooling_mode": ["mean_sqrt_len_tokens", "cls"]}, np.append(VECTORS.sum(axis=0) / 2, VECTORS[0])),
    ],
)
def test_pooling(folder, pooling, expected):
    write(folder, "1_Pooling/config.json", pooling)
    assert code(folder) == unit(expected)


def test_a_prompt_a_dense_module_and_a_shorter_code(folder):
    weights, bias = np.random.default_rng(0).normal(size=(5, WIDTH)), np.arange(5.0)
    with_modules(folder, "Dense", "Normalize")
    write(folder, "2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.Tanh"})
    save_file({"linear.weight": weights, "linear.bias": bias}, folder / "2_Dense/model.safetensors")
    general = {"prompts": {"ask": "please "}, "default_prompt_name": "ask", "truncate_dim": 3}
    write(folder, "config_sentence_transformers.json", general)
    mean = word_vectors()[[*TOKENS, WORDS.index("please")]].mean(axis=0)
    assert code(folder) == unit(np.tanh(weights @ mean + bias)[:3])


def test_a_prompt_may_be_left_out_of_the_pooling(folder):
    write(
        folder, "config_sentence_transformers.json", {"prompts": {"a": "my the "}, "default_prompt_name": "a"}
    )
    write(folder, "1_Pooling/config.json", {"include_prompt": False})
    assert code(folder) == unit(VECTORS[1:].mean(axis=0))


def test_what_is_not_understood_is_refused(folder):
    write(folder, "1_Pooling/config.json", {"pooling_mode": "median"})
    with pytest.raises(SslError, match="pooling is median"):
        code(folder)
    with_modules(folder, "LSTM")
    with pytest.raises(SslError, match="modules are Transformer, Pooling, LSTM"):
        code(folder)


def test_a_coder_of_format_1_keeps_the_codes_that_it_had(folder):
    write(folder, "1_Pooling/config.json", {"pooling_mode": "max"})
    stored = SentenceCoder(str(folder), expected_code("Which 3 rows say the same thing?"))
    assert stored.apply(pa.array([TEXT]))[0] == unit(VECTORS.mean(axis=0))


@pytest.mark.parametrize(("kind", "first_position"), [("bert", 0), ("xlm-roberta", 2)])
def test_weights_without_a_network_give_what_pytorch_gives(folder, kind, first_position):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 3, 20, 0, "gelu", batch_first=True)
    own = {name: each.numpy() for name, each in layer.state_dict().items()}
    parts = {"attention.output.dense": "self_attn.out_proj", "attention.output.LayerNorm": "norm1"}
    parts |= {"intermediate.dense": "linear1", "output.dense": "linear2", "output.LayerNorm": "norm2"}
    weights = {}
    for end in ("weight", "bias"):
        weights |= {f"encoder.layer.0.{name}.{end}": own[f"{theirs}.{end}"] for name, theirs in parts.items()}
        thirds = zip(("query", "key", "value"), np.split(own[f"self_attn.in_proj_{end}"], 3), strict=True)
        weights |= {f"encoder.layer.0.attention.self.{name}.{end}": each for name, each in thirds}
        weights[f"embeddings.LayerNorm.{end}"] = own[f"norm1.{end}"]
    positions = word_vectors(1)
    weights["embeddings.word_embeddings.weight"] = word_vectors()
    weights["embeddings.position_embeddings.weight"] = positions
    (folder / "onnx/model.onnx").unlink()
    save_file(weights, folder / "model.safetensors")
    sizes = {"hidden_size": WIDTH, "num_attention_heads": 3, "num_hidden_layers": 1, "layer_norm_eps": 1e-5}
    write(folder, "config.json", {"model_type": kind, "hidden_act": "gelu", **sizes})
    states = layer(layer.norm1(torch.tensor(VECTORS + positions[first_position:][:4]))[None])
    assert code(folder) == unit(states.detach().numpy()[0].mean(axis=0))


def test_the_distances_of_mpnet_fall_in_the_buckets_of_transformers():
    from sslcli.embeddings.transformer import _buckets

    buckets = _buckets(200)
    assert list(buckets[[0, 7, 8, 11, 12, 16, 64, 90, 91, 199], 0]) == [0, 7, 8, 8, 9, 10, 14, 14, 15, 15]
    assert np.array_equal(buckets[0, 1:], buckets[1:, 0] + 16)
