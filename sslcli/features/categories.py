"""The levels of a category column."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import Ints
from sslcli.dataset.arrow import as_arrow, as_numpy, fill_null
from sslcli.features.spellings import Spellings, replace
from sslcli.features.words.ngrams import Hashes

MAX_LEVELS = 500


@dataclass(frozen=True)
class Levels:
    column: str
    # Of the levels' names, which a saved model must not show. The most common first; a gap is the level "".
    hashes: Hashes

    def codes(self, cells: Spellings) -> Ints:
        """Each row's level, or -1 for a rare or unseen one."""
        found = pc.index_in(as_arrow(_hashed(_canonical(cells.names).to_pylist())), as_arrow(self.hashes))
        return as_numpy(fill_null(found, -1)).astype(np.int16)[cells.codes]


def levels_named(column: str, names: Iterable[str]) -> Levels:
    return Levels(column, _hashed(names))


def _hashed(names: Iterable[str]) -> Hashes:
    return np.frombuffer(b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names), "<u8")


def _canonical(names: pa.Array) -> pa.Array:
    # A code survives a trip through a spreadsheet or a float column: 007, 7 and 7.0 are one level.
    # So are "north" and "north.".
    return replace(names, r"^0*(\d+)\.0+$|^0+(\d+)$|(\pL)\.$", r"\1\2\3")


def fit_levels(column: str, cells: Spellings) -> Levels:
    merged = _canonical(cells.names).dictionary_encode()
    counts = np.bincount(as_numpy(merged.indices), cells.counts)
    by_name = as_numpy(pc.sort_indices(merged.dictionary))
    order = by_name[np.argsort(-counts[by_name], kind="stable")][:MAX_LEVELS]
    # Among many levels, one that occurs once links no two rows.
    order = order[: max(20, np.count_nonzero(counts > 1))]
    return levels_named(column, merged.dictionary.take(as_arrow(order)).to_pylist())
