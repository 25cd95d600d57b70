"""How a sentence model turns its tokens' vectors into one, read from the files of sentence-transformers.

Whatever is not understood raises ValueError, since a guess would give codes that look right and are not.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sslcli.arrays import Floats, unit_rows

MODULES = "modules.json"
POOLING = "1_Pooling/config.json"
LIMITS = "sentence_bert_config.json"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
MOST_TOKENS = 256  # unless the model states its own limit

# From (texts, tokens, width) and the tokens' places, counted from 1. No batch has padding.
_POOLINGS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "cls": lambda vectors, places: vectors[:, 0],
    "max": lambda vectors, places: vectors.max(axis=1),
    "mean": lambda vectors, places: vectors.mean(axis=1),
    "mean_sqrt_len_tokens": lambda vectors, places: vectors.sum(axis=1) / len(places) ** 0.5,
    "weightedmean": lambda vectors, places: (places / places.sum()) @ vectors,
    "lasttoken": lambda vectors, places: vectors[:, -1],
}
# Older models have a flag for each, in the same order.
_FLAGS = (
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
}


@dataclass(frozen=True)
class SentenceConfig:
    most_tokens: int
    poolings: tuple[str, ...]  # their results stand side by side
    layers: tuple[Callable[[Floats], Floats], ...] = ()
    prompt: str = ""
    pools_prompt: bool = True
    lowers_case: bool = False
    dim: int | None = None  # keep only so many numbers

    def pooled(self, vectors: Floats, prompt_tokens: int) -> Floats:
        start = 0 if self.pools_prompt else min(prompt_tokens, vectors.shape[1] - 1)
        places = np.arange(start, vectors.shape[1], dtype=np.float32) + 1
        codes = np.hstack([_POOLINGS[name](vectors[:, start:], places) for name in self.poolings])
        for layer in self.layers:
            codes = layer(codes)
        return codes


def settings_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def format1_config(folder: Path) -> SentenceConfig:
    """All that format 1 read. The models and tables stored then must keep their codes."""
    positions = settings_in(folder / CONFIG).get("max_position_embeddings") or MOST_TOKENS
    return SentenceConfig(
        settings_in(folder / LIMITS).get("max_seq_length") or min(MOST_TOKENS, positions),
        ("cls" if settings_in(folder / POOLING).get("pooling_mode_cls_token") else "mean",),
    )


def read_config(folder: Path) -> SentenceConfig:
    listed = settings_in(folder / MODULES)
    modules = [(each["type"].rpartition(".")[2], folder / each["path"]) for each in listed]
    kinds = [kind for kind, _ in modules]
    if kinds and (kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}):
        raise ValueError(f"its modules are {', '.join(kinds)}")
    pooling = settings_in(modules[1][1] / CONFIG if modules else folder / POOLING)
    flagged = [
        name for name, flag in zip(_POOLINGS, _FLAGS, strict=True) if pooling.get(f"pooling_mode_{flag}")
    ]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    poolings = (modes,) if isinstance(modes, str) else tuple(modes)
    if unknown := set(poolings) - set(_POOLINGS):
        raise ValueError(f"its pooling is {min(unknown)}")
    limits, general = settings_in(folder / LIMITS), settings_in(folder / "config_sentence_transformers.json")
    config = SentenceConfig(
        format1_config(folder).most_tokens,
        poolings,
        tuple(_dense(path) if kind == "Dense" else unit_rows for kind, path in modules[2:]),
        general["prompts"][name] if (name := general.get("default_prompt_name")) else "",
        pooling.get("include_prompt", True),
        bool(limits.get("do_lower_case")),
        general.get("truncate_dim"),
    )
    if modules and not limits.get("max_seq_length"):  # newer models keep the limit with their tokenizer
        stated = settings_in(folder / "tokenizer_config.json").get("model_max_length")
        positions = settings_in(folder / CONFIG).get("max_position_embeddings")
        config = replace(config, most_tokens=min(filter(None, (stated, positions)), default=MOST_TOKENS))
    return config


def _dense(folder: Path) -> Callable[[Floats], Floats]:
    from safetensors.numpy import load_file

    settings = settings_in(folder / CONFIG)
    activation = settings.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS or settings.get("module_input_name") == "token_embeddings":
        raise ValueError(f"its module {folder.name} is of an unknown kind")
    if not (folder / WEIGHTS).is_file():
        raise ValueError(f"its module {folder.name} has no {WEIGHTS}")
    weights = {name: each.astype(np.float32) for name, each in load_file(folder / WEIGHTS).items()}

    def apply(codes: Floats) -> Floats:
        result = _ACTIVATIONS[activation](codes @ weights["linear.weight"].T + weights.get("linear.bias", 0))
        if settings.get("use_residual"):
            result += codes @ weights["residual.weight"].T if "residual.weight" in weights else codes
        return result

    return apply
