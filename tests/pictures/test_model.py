import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from sslcli.embeddings.picture_model import PictureCoder, PictureModel
from sslcli.errors import SslError
from sslcli.pictures.cells import Pictures
from tests.pictures.tiny import HEADS, LAYERS, PARTS, PATCH, SIDE, WIDTH, write_model, write_pictures


def by_torch(weights, kind, pixels):
    """The same model in PyTorch's own layers, without rounding."""
    torch = pytest.importorskip("torch")
    functional, held = torch.nn.functional, {name: torch.tensor(each) for name, each in weights.items()}

    def pair(name):
        return held[f"{name}.weight"], held[f"{name}.bias"]

    def normal(name, states):
        return functional.layer_norm(states, [WIDTH], *pair(name), 1e-6)

    places = held["embeddings.position_embeddings"][0]
    grid = places[1:].T.reshape(1, WIDTH, *[int((len(places) - 1) ** 0.5)] * 2)
    patches = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)
    patches = functional.conv2d(patches, *pair("embeddings.patch_embeddings.projection"), stride=PATCH)
    patches = patches + functional.interpolate(grid, patches.shape[1:], mode="bicubic")[0]
    states = torch.cat([held["embeddings.cls_token"][0] + places[:1], patches.flatten(1).T])
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        before, between, widen, narrow = (f"{layer}.{part}" for part in PARTS[kind])
        heads = (
            functional.linear(normal(before, states), *pair(f"{layer}.attention.attention.{part}"))
            .unflatten(1, (HEADS, -1))
            .transpose(0, 1)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1)
        added = functional.linear(attended, *pair(f"{layer}.attention.output.dense"))
        states = states + added * held.get(f"{layer}.layer_scale1.lambda1", 1)
        hidden = functional.gelu(functional.linear(normal(between, states), *pair(widen)))
        states = states + functional.linear(hidden, *pair(narrow)) * held.get(
            f"{layer}.layer_scale2.lambda1", 1
        )
    states = normal("layernorm", states)
    return functional.normalize(torch.cat([states[0], states[1:].mean(0)]), dim=0).numpy()


@pytest.mark.parametrize("kind", PARTS)
def test_codes_are_those_of_pytorch(kind):
    weights = write_model("model", kind)
    pixels = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    Image.fromarray(pixels).save("a.png")
    (code,) = PictureModel(Path("model")).embed(Pictures(pa.array(["a.png"]), Path()))
    assert code @ by_torch(weights, kind, (pixels / 255 - [0.4, 0.5, 0.6]) / 0.2) > 0.9995


def test_a_picture_is_embedded_once_and_again_if_it_changes(monkeypatch):
    write_model("model")
    write_pictures(".", 3)
    pictures = Pictures(pa.array(["0.png", None, "gone.png", "1.png", "copy.png", " "]), Path())
    Path("copy.png").write_bytes(Path("0.png").read_bytes())
    first = PictureModel(Path("model")).embed(pictures)
    assert first.any(axis=1).tolist() == [True, False, False, True, True, False]
    with monkeypatch.context() as patch:
        patch.delattr(PictureModel, "_network")
        assert np.array_equal(PictureModel(Path("model")).embed(pictures), first)
    Path("1.png").write_bytes(Path("0.png").read_bytes())
    assert np.array_equal(PictureModel(Path("model")).embed(pictures)[[3, 4]], first[[0, 0]])


def test_another_model_is_refused():
    write_model("model")
    coder = PictureCoder.of(str(Path("model").resolve()))
    write_model("model", seed=1)
    with pytest.raises(SslError, match="has changed"):
        coder.codes(Pictures(pa.array(["a.png"]), Path()), None)
    Path("model/config.json").write_text(json.dumps({"model_type": "resnet"}))
    with pytest.raises(SslError, match="it is a resnet model"):
        PictureModel(Path("model")).probe  # noqa: B018
