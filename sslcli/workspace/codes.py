"""How a stage gets the codes of an earlier `embed`: from the table, else by learning them again."""

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow.compute as pc

from sslcli.arrays import Floats, Mask
from sslcli.dataset.recipe import Stage
from sslcli.dataset.table import Table
from sslcli.embeddings import storage
from sslcli.embeddings.embedding import (
    CodeSpace,
    EmbeddedEncoder,
    Embedding,
    LearnedEmbedding,
    SentenceEmbedding,
    blank_rows,
    codes_of,
    joined_texts,
)
from sslcli.embeddings.sentence_model import ENGLISH, SENTENCE_MODELS
from sslcli.embeddings.storage import EmbeddingInfo
from sslcli.embeddings.stored_order import reordered
from sslcli.errors import SslError
from sslcli.features.codes import CellCoder
from sslcli.features.encoder import Encoder, encode
from sslcli.features.matrices import Features
from sslcli.features.spellings import plain, strings
from sslcli.features.use import ColumnUse, folded
from sslcli.formats.packing import pack, unpack
from sslcli.registry import Method, find_method
from sslcli.registry.embeddings import SENTENCE

# Settings that mean the codes cannot be learned again: they came from a file, and a recipe names none.
FROM_FILES = {"source": "was learned from --source", "folder": "came from a model in a folder"}
MOST_STATE_BYTES = 48_000_000  # Parquet's readers refuse much more metadata
_CHECKED_ROWS = 100

LoadCoders: TypeAlias = Callable[[], Mapping[str, CellCoder]]


@dataclass(frozen=True)
class Embedded:
    """A table's codes, and the features that they make together with its other columns."""

    table: Table
    uses: tuple[ColumnUse, ...]  # of all its columns
    seed: int
    load_coders: LoadCoders  # for the other columns
    codes: Floats
    columns: Mapping[str, str]  # the kind of each column that the codes stand for
    load_embedding: Callable[[], Embedding]

    @classmethod
    def stored(
        cls,
        table: Table,
        uses: tuple[ColumnUse, ...],
        seed: int,
        coders: LoadCoders,
        holder: Table,
        info: EmbeddingInfo,
    ) -> Self:
        """With the codes in `holder`, which is the table itself or the file of --graph."""
        codes = storage.stored_codes(holder.data, holder.name)
        return cls(table, uses, seed, coders, codes, info.columns, partial(_restored, holder, info, codes))

    @classmethod
    def learned_again(
        cls, table: Table, uses: tuple[ColumnUse, ...], seed: int, coders: LoadCoders, stage: Stage
    ) -> Self:
        """With the codes that this stage of the recipe made, and a later one dropped."""
        method, settings, stage_seed = _planned(table, stage)
        embedding, codes = learn(table, columns_for(table, uses, method), method, settings, stage_seed)
        return cls(
            table,
            uses,
            seed,
            coders,
            codes,
            {use.name: use.kind for use in embedding.uses},
            lambda: embedding,
        )

    @cached_property
    def other_uses(self) -> tuple[ColumnUse, ...]:
        return tuple(use for use in self.uses if use.kind != "unused" and use.name not in self.columns)

    @cached_property
    def embedding(self) -> Embedding:
        return self.load_embedding()

    @cached_property
    def features(self) -> Features:
        return self._space.features(self.codes, self._rest[1], self._is_blank)

    @property
    def encoder(self) -> EmbeddedEncoder:
        return EmbeddedEncoder(self.embedding, self._space, self._rest[0])

    @cached_property
    def _space(self) -> CodeSpace:
        space, rest = CodeSpace.fit(self.codes, len(self.other_uses), self.seed), self._rest[1]
        if rest is None or not self._is_blank.any():
            return space
        return space.with_stand_in(self.codes, rest, self._is_blank, self.seed)

    @cached_property
    def _is_blank(self) -> Mask:
        return blank_rows(self.table, tuple(use for use in self.uses if use.name in self.columns))

    @cached_property
    def _rest(self) -> tuple[Encoder, Features] | tuple[None, None]:
        if not self.other_uses:
            return None, None
        return encode(self.table, self.other_uses, self.seed, self.load_coders())


def columns_for(table: Table, uses: Iterable[ColumnUse], method: Method) -> tuple[ColumnUse, ...]:
    """The columns that this method embeds."""
    if method != SENTENCE:
        return tuple(use for use in uses if use.kind not in ("unused", "picture"))
    if not (texts := [use for use in uses if use.kind == "text"]):
        raise SslError(f"{table.name} has no column of free text to embed. Name one with --text.")

    def size(use: ColumnUse) -> int:
        return int(pc.sum(pc.utf8_length(strings(plain(table.data[use.name])))).as_py() or 0)

    # Shortest first: the model cuts long texts short, which must not cost the title.
    return tuple(sorted(texts, key=lambda use: (size(use), folded(use.name))))


def learn(
    table: Table,
    uses: tuple[ColumnUse, ...],
    method: Method,
    settings: Mapping[str, Any],
    seed: int,
    source: Table | None = None,
) -> tuple[Embedding, Floats]:
    """The embedding, learned from `source` or else from the table, and the table's codes."""
    if method == SENTENCE:
        coder, codes = method.load()(joined_texts(table, uses), seed=seed, **settings)
        return SentenceEmbedding(uses, coder), codes
    encoder, features = encode(source or table, uses, seed)
    embedding = LearnedEmbedding(encoder, method.load()(features.columnwise, seed=seed, **settings))
    return embedding, embedding.codes(table) if source else codes_of(embedding.coder, features.columnwise)


def state_of(embedding: Embedding, has_source: bool) -> bytes:
    """What the table must carry for new rows to be embedded later; nothing, if that is too much."""
    state: Any = embedding
    if isinstance(embedding, LearnedEmbedding) and not has_source:
        # The encoder may hold a large vocabulary, and the table's own cells give it again.
        state = (embedding.uses, embedding.coder, {"fills": True})
    packed = pack(state)
    return base64.b64encode(packed) if len(packed) <= MOST_STATE_BYTES else b""


def _restored(holder: Table, info: EmbeddingInfo, codes: Floats) -> Embedding:
    if not (text := storage.stored_state(holder.data)):
        raise SslError(
            f"What `ssl embed` learned was too large to travel in {holder.name}, so new rows cannot be "
            "embedded. Embed fewer columns of text, or use --method sentence."
        )
    try:
        state = unpack(base64.b64decode(text))
        if isinstance(state, Embedding):
            return state
        uses, coder, *how = state
        seed, is_format_1 = info.settings["seed"], not how
        encoder, features = encode(holder, uses, seed, fills=not is_format_1)
        fitted, first = LearnedEmbedding(encoder, coder), codes[:_CHECKED_ROWS]
        others = reordered(fitted, features.dense, first, seed) if is_format_1 else ()
        for embedding in chain([fitted], others):
            again = embedding.codes(replace(holder, data=holder.data[:_CHECKED_ROWS]))
            if np.abs(again - first).max() <= 1e-2 * np.abs(codes).max():
                return embedding
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise EmbeddingInfo.damaged(holder.name, "what it learned cannot be read") from error
    raise EmbeddingInfo.damaged(holder.name, "its columns no longer give the same codes")


def _planned(table: Table, stage: Stage) -> tuple[Method, dict[str, Any], int]:
    def gone(why: str) -> SslError:
        return SslError(
            f"The embedding is no longer in {table.name}, and it {why}. "
            "Pass --keep-columns to the stage that dropped it, or run `ssl embed` again."
        )

    for mark, why in FROM_FILES.items():
        if mark in stage.settings:
            raise gone(why)
    method, settings = find_method("embed", stage.method), dict(stage.settings)
    seed = settings.pop("seed", 0)
    method.check(settings)
    if not (isinstance(seed, int) and seed >= 0):
        raise gone("has a damaged seed")
    if method == SENTENCE:
        SENTENCE_MODELS.require_extra()
        if not SENTENCE_MODELS.cached(model := settings.get("model") or ENGLISH):
            raise gone(f"needs the model {model[:100]!r}, which is not on this machine")
    return method, settings, seed
