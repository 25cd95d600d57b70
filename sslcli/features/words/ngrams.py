"""Words and n-grams as 64-bit hashes, computed for many texts at once."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sslcli.arrays import Ints
from sslcli.dataset.arrow import as_arrow, as_numpy
from sslcli.features.spellings import lowered

Hashes: TypeAlias = NDArray[np.uint64]

_SPACE, _ALONE, _LETTER, _KATAKANA, _UNSPACED = range(5)
_BASE = 0x9E3779B97F4A7C15
_PAIR = np.uint64(0xC2B2AE3D27D4EB4F)
GRAM_SIZES = (3, 4)
MARKS = "!?%#@"


@dataclass(frozen=True)
class Occurrences:
    """Which hash occurs in which text, or for character n-grams, in which word."""

    owners: Ints  # ascending
    hashes: Hashes


@dataclass(frozen=True)
class Tokens:
    text_count: int
    texts: Ints  # for each word that occurs: its text,
    words: Ints  # and its position in `word_hashes`
    word_hashes: Hashes  # distinct and ascending
    pairs: Occurrences
    find_grams: Callable[[], Occurrences]  # of each distinct word


@cache
def _role(code: int) -> int:
    category = unicodedata.category(chr(code))
    if category in ("So", "Sc") or chr(code) in MARKS:
        return _ALONE
    if category[0] not in "LMN":
        return _SPACE
    name = unicodedata.name(chr(code), "")
    # Single Chinese characters and their pairs stand in for words.
    if name.startswith(("CJK", "HIRAGANA")):
        return _ALONE
    if name.startswith("KATAKANA"):
        return _KATAKANA
    return _UNSPACED if name.startswith(("THAI", "LAO", "KHMER", "MYANMAR")) else _LETTER


def tokenize(texts: pa.Array) -> Tokens:
    texts = lowered(texts)
    joined = "\n".join(["", *texts.to_pylist(), ""])
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    present = np.flatnonzero(np.bincount(codes))
    role_of = np.zeros(present[-1] + 1, np.uint8)
    role_of[present] = [_role(code) for code in present.tolist()]
    roles = role_of[codes]
    cuts = np.flatnonzero((roles[1:] != roles[:-1]) | (roles[1:] == _ALONE)) + 1
    is_word = roles[cuts[:-1]] != _SPACE
    starts, lengths = cuts[:-1][is_word], np.diff(cuts)[is_word]
    owners = np.searchsorted(np.cumsum(as_numpy(pc.utf8_length(texts)) + 1), starts).astype(np.int32)

    hashes = _hash_words(codes[roles != _SPACE], lengths)
    word_hashes, words = distinct(hashes)
    example = np.empty(len(word_hashes), np.intp)
    example[words] = np.arange(len(words))
    adjacent = owners[1:] == owners[:-1]
    pairs = Occurrences(owners[1:][adjacent], _mixed(hashes[:-1] * _PAIR + hashes[1:])[adjacent])
    find_grams = partial(_grams, codes, starts[example], lengths[example])
    return Tokens(len(texts), owners, words, word_hashes, pairs, find_grams)


def distinct(hashes: Hashes) -> tuple[Hashes, Ints]:
    """np.unique with its inverse, but sorting only the distinct values."""
    encoded = as_arrow(hashes).dictionary_encode()
    found = as_numpy(encoded.dictionary)
    order = np.argsort(found)
    rank = np.empty(len(found), np.int32)
    rank[order] = np.arange(len(found))
    return found[order], rank[as_numpy(encoded.indices)]


def _mixed(hashes: Hashes) -> Hashes:
    hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(_BASE)
    return hashes ^ (hashes >> np.uint64(29))


def _places(lengths: Ints) -> Ints:
    """0, 1, ..., length - 1 for each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _hash_words(letters: Ints, lengths: Ints) -> Hashes:
    if not len(lengths):
        return np.zeros(0, np.uint64)
    powers = np.cumprod(np.full(lengths.max(), _BASE, np.uint64))
    return _mixed(np.add.reduceat(powers[_places(lengths)] * letters, np.cumsum(lengths) - lengths))


def _grams(codes: Ints, starts: Ints, lengths: Ints) -> Occurrences:
    """The character n-grams of each word, with a space at either end."""
    places, owners = _places(lengths + 2), np.repeat(np.arange(len(starts), dtype=np.int32), lengths + 2)
    room = lengths[owners] + 2 - places
    padded = np.where((places == 0) | (room == 1), 32, codes[starts[owners] + places - 1]).astype(np.uint64)
    rolling, by_size = padded, []
    for size in range(2, max(GRAM_SIZES) + 1):
        rolling = rolling * np.uint64(_BASE) + np.roll(padded, 1 - size)
        if size in GRAM_SIZES:
            by_size.append(rolling)
    fits = room[:, None] >= np.array(GRAM_SIZES)
    return Occurrences(np.repeat(owners, fits.sum(axis=1)), np.stack(by_size, axis=1)[fits])
