"""A BERT, RoBERTa or MPNet encoder that comes as weights alone, written out as a network for ONNX Runtime.

Most sentence models are of these kinds, and this spares their users PyTorch. Batches have no padding, so the
network has no mask. Its weights stay outside it, and reach the runtime as arrays.
"""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from sslcli.arrays import Floats, Ints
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
        self._weights = {
            name.removeprefix(f"{kind.removeprefix('xlm-')}."): each.astype(np.float32, copy=False)
            for name, each in load_file(folder / WEIGHTS).items()
        }
        self._first_position = 0 if kind == "bert" else config.get("pad_token_id", 1) + 1
        self._relative = self._weights.get("encoder.relative_attention_bias.weight")
        self._nodes: list[Any] = []
        self.constants: dict[str, Floats] = {}
        states = self._normalized("embeddings.LayerNorm", "embedded")
        for layer in range(config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{layer}", _ATTENTION[kind], states)
        self.network: bytes = self._serialized(states)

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
        *projections, output, norm = (f"{name}.attention.{part}" for part in attention)
        attended = self._node(
            "com.microsoft.MultiHeadAttention",
            *(self._linear(each, states) for each in projections),
            *(() if self._relative is None else ("", "", "bias")),
            num_heads=self._config["num_attention_heads"],
        )
        states = self._normalized(norm, self._node("Add", self._linear(output, attended), states))
        hidden = self._node("com.microsoft.Gelu", self._linear(f"{name}.intermediate.dense", states))
        summed = self._node("Add", self._linear(f"{name}.output.dense", hidden), states)
        return self._normalized(f"{name}.output.LayerNorm", summed)

    def _linear(self, name: str, source: str) -> str:
        product = self._node("MatMul", source, self._constant(f"{name}.weight"))
        return self._node("Add", product, self._constant(f"{name}.bias"))

    def _normalized(self, name: str, source: str) -> str:
        scale, shift = self._constant(f"{name}.weight"), self._constant(f"{name}.bias")
        return self._node("LayerNormalization", source, scale, shift, epsilon=self._config["layer_norm_eps"])

    def _constant(self, name: str) -> str:
        self.constants[name] = np.ascontiguousarray(self._weights.pop(name).T)
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        (domain, _, name), result = operator.rpartition("."), f"step{len(self._nodes)}"
        self._nodes.append(helper.make_node(name, inputs, [result], domain=domain, **attributes))
        return result

    def _serialized(self, output: str) -> bytes:
        def declared(name: str, *shape: int | str) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        shape = ("texts", "tokens", self._config["hidden_size"])
        inputs = [declared("embedded", *shape)]
        if self._relative is not None:
            inputs.append(declared("bias", 1, self._config["num_attention_heads"], "tokens", "tokens"))
        graph = helper.make_graph(self._nodes, "encoder", inputs, [declared(output, *shape)])
        for name, values in self.constants.items():
            tensor = graph.initializer.add(name=name, dims=values.shape, data_type=TensorProto.FLOAT)
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=name)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())


def _buckets(length: int) -> Ints:
    """MPNet's 32 classes of distance between two tokens: exact up to 8, then logarithmic up to 128."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    apart = np.abs(ahead)
    coarse = np.minimum(8 + (2 * np.log2(np.maximum(apart, 8) / 8)).astype(np.int64), 15)
    return np.where(apart < 8, apart, coarse) + 16 * (ahead > 0)
