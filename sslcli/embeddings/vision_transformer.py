"""A vision transformer (Dosovitskiy et al. 2021), such as DINOv2 (Oquab et al. 2024), for ONNX Runtime."""

from math import isqrt
from pathlib import Path

import numpy as np

from sslcli.arrays import Floats
from sslcli.embeddings.network import Network, read_weights
from sslcli.embeddings.runtime import session_for
from sslcli.embeddings.sentence_config import CONFIG, WEIGHTS, settings_in

# A layer's two normalizations, and the two products of its perceptron.
_NAMES = {
    "dinov2": ("norm1", "norm2", "mlp.fc1", "mlp.fc2"),
    "vit": ("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
}


class VisionTransformer:
    """For square pictures of `side` pixels. Raises ValueError for a model of another kind."""

    def __init__(self, folder: Path, side: int) -> None:
        config = settings_in(folder / CONFIG)
        kind = config.get("model_type")
        if kind not in _NAMES or config.get("hidden_act") != "gelu" or config.get("use_swiglu_ffn"):
            raise ValueError(f"it is a {kind} model, and ssl runs plain {' and '.join(_NAMES)} ones")
        self._weights = weights = read_weights(folder / WEIGHTS, f"{kind}.")
        self._heads, self._patch = config["num_attention_heads"], config["patch_size"]
        self._across = side // self._patch
        projection = weights["embeddings.patch_embeddings.projection.weight"]
        self._projection = projection.transpose(2, 3, 1, 0).reshape(-1, len(projection)).copy()
        places = weights["embeddings.position_embeddings"][0]
        self._first = weights["embeddings.cls_token"][0] + places[:1]
        self._places = (
            _resized(places[1:], self._across) + weights["embeddings.patch_embeddings.projection.bias"]
        )
        self._network, states = Network(weights, config["layer_norm_eps"]), "embedded"
        for layer in range(config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{layer}", _NAMES[kind], states)
        output, shape = (
            self._network.normalized("layernorm", states),
            (1, 1 + self._across**2, len(projection)),
        )
        self._session = session_for(
            self._network.serialized({"embedded": shape}, output), self._network.constants
        )

    def tokens(self, pixels: Floats) -> Floats:
        """From (side, side, 3) to a vector for the whole picture, followed by one for each patch."""
        across, patch = self._across, self._patch
        patches = pixels[: across * patch, : across * patch].reshape(across, patch, across, patch * 3)
        embedded = patches.swapaxes(1, 2).reshape(across**2, -1) @ self._projection + self._places
        return self._session.run(None, {"embedded": np.vstack([self._first, embedded])[None]})[0][0]

    def _layer(self, name: str, parts: tuple[str, ...], states: str) -> str:
        network, linear = self._network, self._network.quantized_linear
        before, between, widen, narrow = (f"{name}.{part}" for part in parts)
        normal = network.normalized(before, states)
        attended = network.node(
            "com.microsoft.MultiHeadAttention",
            *(linear(f"{name}.attention.attention.{part}", normal) for part in ("query", "key", "value")),
            num_heads=self._heads,
        )
        states = self._added(states, f"{name}.attention.output.dense", attended, f"{name}.layer_scale1")
        hidden = network.node("com.microsoft.Gelu", linear(widen, network.normalized(between, states)))
        return self._added(states, narrow, hidden, f"{name}.layer_scale2")

    def _added(self, states: str, linear: str, source: str, scale: str) -> str:
        """DINOv2 scales what it adds to the states, which folds into the product before."""
        if (factors := self._weights.get(f"{scale}.lambda1")) is not None:
            self._weights[f"{linear}.weight"] = self._weights[f"{linear}.weight"] * factors[:, None]
            self._weights[f"{linear}.bias"] = self._weights[f"{linear}.bias"] * factors
        return self._network.node("Add", states, self._network.quantized_linear(linear, source))


def _resized(places: Floats, across: int) -> Floats:
    """A square grid of vectors at another size, by the cubic of Keys (1981) with a = -0.75, as in PyTorch."""
    old = isqrt(len(places))
    centers = (np.arange(across) + 0.5) * old / across - 0.5
    taps = np.floor(centers).astype(int)[:, None] + np.arange(-1, 3)
    apart = np.abs(taps - centers[:, None])
    parts = np.where(apart <= 1, (1.25 * apart - 2.25) * apart**2 + 1, -0.75 * (apart - 1) * (apart - 2) ** 2)
    mix = np.zeros((across, old), np.float32)
    np.add.at(mix, (np.arange(across)[:, None], taps.clip(0, old - 1)), parts)
    return np.einsum("ia,jb,abd->ijd", mix, mix, places.reshape(old, old, -1), optimize=True).reshape(
        across**2, -1
    )
