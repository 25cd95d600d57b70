"""The block of one text column: TF-IDF of words, word pairs and character n-grams, and its SVD.

Character n-grams lie within words, so their matrix is (texts x words) @ (words x n-grams). The two factors
hold far fewer entries than their product, which the SVD and the projection never form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import block_diag, csr_array, eye_array, hstack, vstack

from sslcli.arrays import Floats, Ints
from sslcli.dataset.arrow import as_arrow, as_numpy, fill_null
from sslcli.features.words.ngrams import Hashes, Occurrences, Tokens, distinct, tokenize
from sslcli.numerics.reduction import fit_product_reduction
from sslcli.progress import step
from sslcli.resources import parallel_map

Value = TypeVar("Value")

MAX_TERMS = 30_000  # of words, of pairs and of character n-grams, each
GRAM_SHARE = 0.5
PAIR_WEIGHT = 0.5
IDF_POWER = 1.4
LONG_TEXT_WORDS = 100
_SAMPLE_ROWS = 30_000
_SAMPLE_BYTES = 6_000_000
_CHUNK_BYTES = 800_000


@dataclass(frozen=True)
class Vocabulary:
    hashes: Hashes  # ascending
    weights: Floats  # inverse document frequencies

    def positions(self, hashes: Hashes) -> Ints:
        """-1 for an unknown hash."""
        return as_numpy(fill_null(pc.index_in(as_arrow(hashes), as_arrow(self.hashes)), -1))

    def count(self, owners: Ints, positions: Ints, owner_count: int) -> csr_array:
        known = positions >= 0
        return _tally(owners[known], positions[known], (owner_count, len(self.hashes)))

    def weighted(self, counts: csr_array) -> csr_array:
        return _with_data(counts, counts.data * self.weights[counts.indices])


@dataclass(frozen=True)
class Terms:
    words: Vocabulary
    pairs: Vocabulary
    grams: Vocabulary

    def word_counts(self, tokens: Tokens) -> csr_array:
        positions = self.words.positions(tokens.word_hashes)[tokens.words]
        return self.words.count(tokens.texts, positions, tokens.text_count)

    def factors(self, tokens: Tokens) -> tuple[csr_array, csr_array, csr_array]:
        """TF-IDF is [phrases, usage @ spelling]: rows of unit length, or zero."""
        pairs = self.pairs.count(
            tokens.pairs.owners, self.pairs.positions(tokens.pairs.hashes), tokens.text_count
        )
        phrases = hstack(
            [self.words.weighted(_damped(self.word_counts(tokens))), self.pairs.weighted(_damped(pairs))],
            "csr",
        )
        usage, spelling = (csr_array((rows, 0), dtype=np.float32) for rows in (tokens.text_count, 0))
        if len(self.grams.hashes):
            found, usage = tokens.find_grams(), _damped(_usage(tokens))
            grams = self.grams.count(found.owners, self.grams.positions(found.hashes), usage.shape[1])
            spelling = self.grams.weighted(grams)
        norms = np.array([_row_norms(phrases), _row_norms(usage @ spelling)])
        shares = np.array([[1 - GRAM_SHARE], [GRAM_SHARE]]) * (norms > 0)
        scales = np.sqrt(shares / np.maximum(shares.sum(axis=0), 1e-9)) / np.maximum(norms, 1e-9)
        return _scale_rows(phrases, scales[0]), _scale_rows(usage, scales[1]), spelling


@dataclass(frozen=True)
class TextBlock:
    column: str
    terms: Terms
    components: Floats  # (terms, dims)
    shift: Floats
    mean_words: float

    def dense(self, texts: pa.Array) -> Floats:
        def project(tokens: Tokens) -> Floats:
            return self.project(*self.terms.factors(tokens))

        return np.vstack(_in_chunks(project, texts))

    def project(self, phrases: csr_array, usage: csr_array, spelling: csr_array) -> Floats:
        split = phrases.shape[1]
        rows = phrases @ self.components[:split] + usage @ (spelling @ self.components[split:]) - self.shift
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)

    def sparse(self, texts: pa.Array) -> csr_array:
        def multiply(tokens: Tokens) -> csr_array:
            phrases, usage, spelling = self.terms.factors(tokens)
            return hstack([phrases, usage @ spelling], "csr")

        return vstack(_in_chunks(multiply, texts), "csr")

    def counts(self, texts: pa.Array) -> csr_array:
        return vstack(_in_chunks(self.terms.word_counts, texts), "csr")


def fit_text(column: str, texts: pa.Array, dims: int, seed: int) -> tuple[TextBlock, Floats | None]:
    """Also returns the dense rows, when all texts were in the sample."""
    shuffled = np.random.default_rng(seed).permutation(len(texts))[:_SAMPLE_ROWS]
    sizes = np.cumsum(as_numpy(pc.binary_length(texts))[shuffled])
    rows = np.sort(shuffled[: max(1000, int(np.searchsorted(sizes, _SAMPLE_BYTES)))])
    sample = texts.take(as_arrow(rows))
    is_whole = len(rows) == len(texts)
    if sizes[len(rows) - 1] > 2 * _SAMPLE_BYTES:
        sample, is_whole = pc.utf8_slice_codeunits(sample, 0, 2 * _SAMPLE_BYTES // len(rows)), False
    with step(f"Learning the vocabulary of {column}"):
        tokens = tokenize(sample)
        usage = _usage(tokens)
        pair_hashes, pairs = _incidence(tokens.pairs, len(rows))
        terms = Terms(
            _vocabulary(tokens.word_hashes, usage, 1.0),
            _vocabulary(pair_hashes, pairs, PAIR_WEIGHT),
            _gram_vocabulary(tokens, usage),
        )
        phrases, usage, spelling = terms.factors(tokens)
        components = np.zeros((phrases.shape[1] + spelling.shape[1], 1), np.float32)
        shift: Floats = np.zeros(1, np.float32)
        if len(components):
            expansion = block_diag([eye_array(phrases.shape[1], dtype=np.float32), spelling], "csr")
            found = fit_product_reduction(
                [hstack([phrases, usage], "csr"), expansion], dims, seed, center=True
            )
            components = found.denoised().components
            shift = found.mean @ components
    mean_words = len(tokens.texts) / max(1, len(np.unique(tokens.texts)))
    block = TextBlock(column, terms, components, shift, mean_words)
    return block, block.project(phrases, usage, spelling) if is_whole else None


def _gram_vocabulary(tokens: Tokens, usage: csr_array) -> Vocabulary:
    """Empty for long texts, which share enough whole words, and in which n-grams only blur the topic."""
    if np.median(usage.sum(axis=1)) >= LONG_TEXT_WORDS:
        return Vocabulary(np.zeros(0, np.uint64), np.zeros(0, np.float32))
    hashes, grams = _incidence(tokens.find_grams(), len(tokens.word_hashes))
    return _vocabulary(hashes, usage @ grams, 1.0)


def _vocabulary(hashes: Hashes, counts: csr_array, weight: float) -> Vocabulary:
    text_count = counts.shape[0]
    frequency = np.bincount(counts.indices, minlength=len(hashes))
    kept = np.flatnonzero(frequency >= (2 if text_count >= 50 else 1))
    kept = np.sort(kept[np.argsort(-frequency[kept], kind="stable")[:MAX_TERMS]])
    rarity = 1 + np.log((1 + text_count) / (1 + frequency[kept]))
    return Vocabulary(hashes[kept], (weight * rarity**IDF_POWER).astype(np.float32))


def _in_chunks(work: Callable[[Tokens], Value], texts: pa.Array) -> list[Value]:
    chunk_of = np.cumsum(as_numpy(pc.binary_length(texts)) + 20) // _CHUNK_BYTES
    bounds = [0, *(np.flatnonzero(np.diff(chunk_of)) + 1).tolist(), len(texts)]
    with step("Reading text", len(texts)) as advance:

        def run(at: int) -> Value:
            result = work(tokenize(texts[bounds[at] : bounds[at + 1]]))
            advance(bounds[at + 1] - bounds[at])
            return result

        return parallel_map(run, range(len(bounds) - 1))


def _tally(owners: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=shape[0]))]).astype(np.int32)
    counts = csr_array((np.ones(len(columns), np.float32), columns.astype(np.int32), starts), shape=shape)
    counts.sum_duplicates()
    return counts


def _usage(tokens: Tokens) -> csr_array:
    return _tally(tokens.texts, tokens.words, (tokens.text_count, len(tokens.word_hashes)))


def _incidence(found: Occurrences, owner_count: int) -> tuple[Hashes, csr_array]:
    hashes, columns = distinct(found.hashes)
    return hashes, _tally(found.owners, columns, (owner_count, len(hashes)))


def _with_data(matrix: csr_array, data: Floats) -> csr_array:
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _damped(counts: csr_array) -> csr_array:
    return _with_data(counts, 1 + np.log(counts.data))


def _row_norms(matrix: csr_array) -> Floats:
    return np.sqrt(_with_data(matrix, np.square(matrix.data)).sum(axis=1))


def _scale_rows(matrix: csr_array, scales: Floats) -> csr_array:
    return _with_data(matrix, matrix.data * np.repeat(scales.astype(np.float32), np.diff(matrix.indptr)))
