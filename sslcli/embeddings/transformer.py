"""A BERT, RoBERTa or MPNet encoder that comes as weights alone, written out as a network for ONNX Runtime.

Most sentence models are of these kinds. Batches have no padding, so the network has no mask.
"""

from pathlib import Path

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.embeddings.network import Network, read_weights
from sslcli.embeddings.sentence_config import CONFIG, WEIGHTS, settings_in

# A layer's query, key, value, output and normalization.
_BERT = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_ATTENTION = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


class Transformer:
    """Raises ValueError for a model of another kind."""

    def __init__(self, folder: Path) -> None:
        self._config = config = settings_in(folder / CONFIG)
        kind, activation = config.get("model_type"), config.get("hidden_act")
        is_plain = activation == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
        if kind not in _ATTENTION or not is_plain or config.get("is_decoder") or "auto_map" in config:
            raise ValueError(f"this {kind} model has to be exported to ONNX first")
        self._weights = read_weights(folder / WEIGHTS, f"{kind.removeprefix('xlm-')}.")
        self._first_position = 0 if kind == "bert" else config.get("pad_token_id", 1) + 1
        self._relative = self._weights.get("encoder.relative_attention_bias.weight")
        self._steps = Network(self._weights, config["layer_norm_eps"])
        states = self._steps.normalized("embeddings.LayerNorm", "embedded")
        for layer in range(config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{layer}", _ATTENTION[kind], states)
        shapes: dict[str, tuple[int | str, ...]] = {"embedded": ("texts", "tokens", config["hidden_size"])}
        if self._relative is not None:
            shapes["bias"] = (1, config["num_attention_heads"], "tokens", "tokens")
        self.network, self.constants = self._steps.serialized(shapes, states), self._steps.constants

    def inputs(self, tokens: Ints) -> dict[str, Floats]:
        """The tables of embeddings are looked up here, so the runtime holds no copy of the largest."""
        weights, length = self._weights, tokens.shape[1]
        embedded = weights["embeddings.word_embeddings.weight"][tokens]
        embedded += weights["embeddings.position_embeddings.weight"][self._first_position :][:length]
        if (types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            embedded += types[0]
        if self._relative is None:
            return {"embedded": embedded}
        return {
            "embedded": embedded,
            "bias": self._relative[_buckets(length)].transpose(2, 0, 1)[None].copy(),
        }

    def _layer(self, name: str, attention: tuple[str, ...], states: str) -> str:
        node, linear, normalized = self._steps.node, self._steps.linear, self._steps.normalized
        *projections, output, norm = (f"{name}.attention.{part}" for part in attention)
        attended = node(
            "com.microsoft.MultiHeadAttention",
            *(linear(each, states) for each in projections),
            *(() if self._relative is None else ("", "", "bias")),
            num_heads=self._config["num_attention_heads"],
        )
        states = normalized(norm, node("Add", linear(output, attended), states))
        hidden = node("com.microsoft.Gelu", linear(f"{name}.intermediate.dense", states))
        summed = node("Add", linear(f"{name}.output.dense", hidden), states)
        return normalized(f"{name}.output.LayerNorm", summed)


def _buckets(length: int) -> Ints:
    """MPNet's 32 classes of distance between two tokens: exact up to 8, then logarithmic up to 128."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    apart = np.abs(ahead)
    coarse = np.minimum(8 + (2 * np.log2(np.maximum(apart, 8) / 8)).astype(np.int64), 15)
    return np.where(apart < 8, apart, coarse) + 16 * (ahead > 0)
