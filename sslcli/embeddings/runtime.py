"""Opening a network in ONNX Runtime."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sslcli.errors import SslError


def session_for(network: bytes | Path, constants: Mapping[str, NDArray[Any]] | None = None) -> Any:
    """`constants` are the arrays that the network only names."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Whole batches run side by side, which wastes less than splitting each product.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if constants:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, constants.values()))
        options.add_external_initializers(list(constants), values)
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


@contextmanager
def loading(folder: Path, noun: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the errors of these libraries share no narrower base
        reason = " ".join(str(error).split())[:150]
        raise SslError(f"{folder} holds no {noun} that ssl can run: {reason}") from error
