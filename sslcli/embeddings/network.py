"""A model that comes as weights alone, written out for ONNX Runtime. This spares users PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from sslcli.arrays import Floats

# Seven bits, since processors without VNNI would overflow on the sum of two products of eight.
_LARGEST_WEIGHT = 63


def read_weights(file: Path, prefix: str) -> dict[str, Floats]:
    """A model with a head has `prefix` before the names of its body's weights."""
    weights = load_file(file).items()
    return {name.removeprefix(prefix): each.astype(np.float32, copy=False) for name, each in weights}


class Network:
    """Each method adds a step and returns the name of its result. The arrays stay outside the network."""

    def __init__(self, weights: dict[str, Floats], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self._nodes: list[Any] = []
        self.constants: dict[str, NDArray[Any]] = {}

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        (domain, _, name), result = operator.rpartition("."), f"step{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(name, names, [result], domain=domain, **attributes))
        return result

    def linear(self, name: str, source: str) -> str:
        matrix, bias = self._take(name)
        return self.node("Add", self.node("MatMul", source, matrix.T), bias)

    def quantized_linear(self, name: str, source: str) -> str:
        """In 8-bit integers. The input's scale is found anew in each run, so a run should hold one item."""
        matrix, bias = self._take(name)
        scales = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT + np.float32(1e-12)
        whole = np.rint(matrix.T / scales).astype(np.int8)
        return self.node("com.microsoft.DynamicQuantizeMatMul", source, whole, scales, "", bias)

    def normalized(self, name: str, source: str) -> str:
        return self.node("LayerNormalization", source, *self._take(name), epsilon=self._epsilon)

    def serialized(self, inputs: Mapping[str, tuple[int | str, ...]], output: str) -> bytes:
        """`inputs` has the shape of each, with a name for a size that varies."""
        declared = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, each) for name, each in inputs.items()
        ]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", declared, [result])
        for name, values in self.constants.items():
            kind = helper.np_dtype_to_tensor_dtype(values.dtype)
            tensor = graph.initializer.add(name=name, dims=values.shape, data_type=kind)
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=name)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _take(self, name: str) -> tuple[Floats, Floats]:
        return self._weights.pop(f"{name}.weight"), self._weights.pop(f"{name}.bias")

    def _constant(self, values: NDArray[Any]) -> str:
        self.constants[name := f"constant{len(self.constants)}"] = np.ascontiguousarray(values)
        return name
