"""Sentence codes as fitted state: which model made them, and how to know that it is still the same."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from sslcli.arrays import Floats
from sslcli.dataset.table import Table
from sslcli.embeddings.model_files import split_revision
from sslcli.embeddings.sentence_model import ENGLISH, SENTENCE_MODELS, SentenceModel
from sslcli.errors import SslError
from sslcli.features.blanks import blank_cells
from sslcli.numerics.reduction import Reduction, fit_reduction


@lru_cache(maxsize=2)
def _reader(folder: Path, follows_config: bool) -> SentenceModel:
    return SentenceModel(folder, follows_config)


def loaded(model: str, follows_config: bool = True) -> SentenceModel:
    return _reader(SENTENCE_MODELS.folder(model), follows_config)


@dataclass(frozen=True)
class SentenceCoder:
    model: str  # a hub name, with its revision since format 2, or a folder's full path
    probe: Floats  # its code for a fixed sentence, which shows whether that name still means this model
    reduction: Reduction | None = None
    follows_config: bool = False  # format 1 knew only the mean and the first token

    @classmethod
    def of(cls, model: str) -> "SentenceCoder":
        return cls(model, loaded(model).probe, follows_config=True)

    @property
    def details(self) -> dict[str, Any]:
        name, revision = split_revision(self.model)
        return {"model": name} | ({"revision": revision} if revision else {})

    def apply(self, texts: pa.Array) -> Floats:
        reader = loaded(self.model, self.follows_config)
        if reader.probe.shape != self.probe.shape or reader.probe @ self.probe < 0.999:
            raise SslError(
                f"The sentence model {self.model} has changed since it was used. "
                "Put the earlier one back, or run the command that used it again."
            )
        codes = reader.embed(texts)
        return codes if self.reduction is None else self.reduction.apply(codes)

    def codes(self, cells: pa.Array, table: Table) -> Floats:
        """Of a text column, where "N/A" and the like are blank too."""
        codes = self.apply(cells)
        codes[blank_cells(cells)] = 0
        return codes


def fit(
    texts: pa.Array, *, seed: int = 0, dim: int | None = None, model: str | None = None
) -> tuple[SentenceCoder, Floats]:
    """The coder and the codes of `texts`. `model` is what `SENTENCE_MODELS.fetch` returns."""
    # A recipe that names no model was written when there was only the English one.
    coder = SentenceCoder.of(model := model or ENGLISH)
    if dim and dim > len(coder.probe):
        raise SslError(f"--dim is {dim}, and {model} gives only {len(coder.probe)} numbers. Lower it.")
    codes = coder.apply(texts)
    if dim is None or dim == len(coder.probe):
        return coder, codes
    reduction = fit_reduction(codes, dim, seed)
    return replace(coder, reduction=reduction), reduction.apply(codes)
