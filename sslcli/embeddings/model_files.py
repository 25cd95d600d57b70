"""Where a sentence model's files are: in a folder, in the hub's cache, or still on the hub."""

import re
from importlib.util import find_spec
from pathlib import Path

from sslcli.errors import SslError
from sslcli.progress import step

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
LIMITS = "sentence_bert_config.json"
CONFIG = "config.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def require_text_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise SslError("Sentence models need ONNX Runtime. Install it with: pip install 'sslcli[text]'")


def is_hub_name(name: str) -> bool:
    return _HUB_NAME.fullmatch(name) is not None


def network_in(folder: Path) -> Path | None:
    """None unless the folder holds a whole model."""
    found = (folder / name for name in _NETWORKS if (folder / name).is_file())
    return next(found, None) if (folder / TOKENIZER).is_file() else None


def cached_folder(name: str) -> Path | None:
    """Never reaches the network."""
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(name, TOKENIZER) if is_hub_name(name) else None
    return (
        Path(tokenizer).parent if isinstance(tokenizer, str) and network_in(Path(tokenizer).parent) else None
    )


def fetch(name: str) -> str:
    """Make the model that the user named ready for use. Returns its hub name, or its folder's full path."""
    require_text_extra()
    if (folder := Path(name).expanduser()).is_dir():
        if not network_in(folder):
            raise SslError(f"--model: {name} must hold {TOKENIZER} and {' or '.join(_NETWORKS)}.")
        return str(folder.resolve())
    if not is_hub_name(name):
        raise SslError(f"--model: {name!r} is neither a folder nor a Hugging Face name such as OWNER/MODEL.")
    if not cached_folder(name):
        _download(name)
    return name


def _download(name: str) -> None:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars, logging  # type: ignore[attr-defined]

    disable_progress_bars()
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    wanted = [TOKENIZER, POOLING, LIMITS, CONFIG, *_NETWORKS, *(f"{each}_data" for each in _NETWORKS)]
    try:
        with step(f"Downloading {name}"):
            snapshot_download(name, allow_patterns=wanted)
    except Exception as error:  # the hub's client lets through those of whichever HTTP library it uses
        raise SslError(
            f"--model: {name!r} is no folder, and could not be downloaded ({type(error).__name__}). "
            "Check the name and the connection, or name a folder that holds the model."
        ) from error
    if not cached_folder(name):
        raise SslError(
            f"--model: {name} has no {TOKENIZER} and {_NETWORKS[0]}. Name a model that was exported to ONNX."
        )
