"""A pretrained sentence model (Reimers and Gurevych 2019): its token vectors, pooled, at unit length.

Each distinct text is embedded once, in a batch of texts with as many tokens, so no work goes to padding. The
tokenizer and the network are loaded only when a text is not in the cache.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Floats, Ints, unit_rows
from sslcli.dataset.arrow import as_numpy
from sslcli.embeddings.cache import cached_codes
from sslcli.embeddings.model_files import ModelKind, identity
from sslcli.embeddings.runtime import loading, session_for
from sslcli.embeddings.sentence_config import WEIGHTS, format1_config, read_config
from sslcli.progress import Advance
from sslcli.resources import parallel_map

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What each of those reads in about five minutes on two cores.
MOST_DEFAULT_TOKENS = {ENGLISH: 3_000_000, MULTILINGUAL: 1_500_000}
TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_BATCH_TOKENS = 384  # tokens in a batch: few, so that the layers' results stay in a core's cache
_LONGEST_TOKEN = 40
_PROBE = "Which 3 rows say the same thing?"


def _network_in(folder: Path) -> Path | None:
    return next((folder / name for name in (*_NETWORKS, WEIGHTS) if (folder / name).is_file()), None)


SENTENCE_MODELS = ModelKind(
    "sentence model",
    "text",
    ("onnxruntime", "tokenizers", "huggingface_hub"),
    TOKENIZER,
    (("*.json", f"*_Dense/{WEIGHTS}", *_NETWORKS, *(f"{each}_data" for each in _NETWORKS)), (WEIGHTS,)),
    lambda folder: (folder / TOKENIZER).is_file() and _network_in(folder) is not None,
    f"{TOKENIZER}, and {' or '.join((*_NETWORKS, WEIGHTS))}",
    {ENGLISH: 90, MULTILINGUAL: 480},
)


class SentenceModel:
    def __init__(self, folder: Path, follows_config: bool = True) -> None:
        self._folder, self._network = folder, _network_in(folder) or folder
        with loading(self._folder, SENTENCE_MODELS.noun):
            self._config = read_config(folder) if follows_config else format1_config(folder)
        files = [self._network, *folder.glob("*.json"), *folder.glob("[0-9]*_*/*.*")]
        self._identity = f"sentence {follows_config} {identity(*sorted(files))}"

    @cached_property
    def probe(self) -> Floats:
        """The code of a fixed sentence, by which the model is known again."""
        return self._distinct_codes([_PROBE])[0]

    def embed(self, texts: pa.Array) -> Floats:
        """A blank text gets zeros."""
        clipped = pc.utf8_slice_codeunits(texts, 0, _LONGEST_TOKEN * self._config.most_tokens)
        encoded = pc.utf8_trim_whitespace(clipped).dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        filled = [at for at, text in enumerate(distinct) if text]
        codes = np.zeros((len(distinct), len(self.probe)), np.float32)
        if filled:
            codes[filled] = self._distinct_codes([distinct[at] for at in filled])
        return codes[as_numpy(encoded.indices)]

    def tokens(self, texts: list[str]) -> list[list[int]]:
        texts = [text.lower() for text in texts] if self._config.lowers_case else texts
        return [each.ids for each in self.tokenizer.encode_batch(texts)]

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer, Truncation

        with loading(self._folder, SENTENCE_MODELS.noun):
            tokenizer = Tokenizer.from_file(self._folder / TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(self._config.most_tokens)
            return tokenizer.compile()

    def _distinct_codes(self, texts: list[str]) -> Floats:
        def compute(positions: Ints, advance: Advance) -> Floats:
            batches = _batches(self.tokens([self._config.prompt + texts[at] for at in positions]))
            run = self._run

            def code(batch: tuple[Ints, Ints]) -> Floats:
                codes = run(batch[1])
                advance(len(codes))
                return codes

            with loading(self._folder, SENTENCE_MODELS.noun):
                codes = np.vstack(parallel_map(code, batches))
            return codes[np.argsort(np.concatenate([rows for rows, _ in batches]))]

        return cached_codes(self._identity, map(str.encode, texts), compute, "Embedding texts")

    @cached_property
    def _run(self) -> Callable[[Ints], Floats]:
        """From a batch of tokens to their codes."""
        with loading(self._folder, SENTENCE_MODELS.noun):
            session, inputs_for = _session(self._network)
        outputs, config = [output.name for output in session.get_outputs()], self._config
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        prompt, empty = self.tokens([config.prompt, ""])
        # The mark at the end of a text follows the prompt only when that stands alone.
        prompt_tokens = len(prompt) - (prompt[-1:] == empty[-1:]) if config.prompt else 0

        def run(tokens: Ints) -> Floats:
            vectors = session.run([output], inputs_for(tokens))[0].astype(np.float32, copy=False)
            codes = config.pooled(vectors, prompt_tokens) if vectors.ndim == 3 else vectors
            return unit_rows(codes[:, : config.dim])

        return run


def _session(network: Path) -> tuple[Any, Callable[[Ints], dict[str, Any]]]:
    """The runtime's session, and its inputs for a batch of tokens."""
    if network.name == WEIGHTS:
        from sslcli.embeddings.transformer import Transformer

        built = Transformer(network.parent)
        return session_for(built.network, built.constants), built.inputs
    session = session_for(network)

    def inputs_for(tokens: Ints) -> dict[str, Any]:
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.zeros_like(tokens) + np.arange(tokens.shape[1]),
        }
        return {each.name: known[each.name] for each in session.get_inputs()}

    return session, inputs_for


def _batches(tokens: list[list[int]]) -> list[tuple[Ints, Ints]]:
    """Pairs of the texts' positions and their tokens."""
    tokens = [ids or [0] for ids in tokens]  # a tokenizer may drop every character of a text
    lengths = np.array(list(map(len, tokens)))
    batches: list[tuple[Ints, Ints]] = []
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for part in np.array_split(rows, -(-len(rows) // max(1, _BATCH_TOKENS // length))):
            batches.append((part, np.array([tokens[row] for row in part], np.int64)))
    return batches
