"""The guesses in the --guess columns, as votes for classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.dataset.columns import listing
from sslcli.dataset.guess_columns import bare, guessed_codes, is_fraction, is_no_opinion, loose_key
from sslcli.dataset.labels.labels import MAX_CLASSES, Labels, class_key
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions

# A value that no label has is a class only if it has this part of the commonest value's votes.
LEAST_SHARE = 0.01
MOST_FRACTIONS = 3  # more values between -1 and 1 are scores
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n", "x"}


@dataclass(frozen=True, eq=False)
class Votes:
    """A symbol is one source naming one class. A row has at most one symbol of each source."""

    names: tuple[str, ...]  # the sources
    cast: csr_array  # rows by symbols, of ones
    source_of: Ints  # for each symbol, ascending
    class_of: Ints

    @classmethod
    def none(cls, size: int) -> "Votes":
        return cls((), csr_array((size, 0), dtype=np.float32), np.empty(0, np.intp), np.empty(0, np.intp))

    @cached_property
    def totals(self) -> Floats:
        """The rows that have each symbol."""
        return np.bincount(self.cast.indices, minlength=len(self.class_of)).astype(np.float64)

    @cached_property
    def by_source(self) -> csr_array:
        """Sources by symbols: it adds up what each source's symbols have."""
        count = len(self.source_of)
        return csr_array((np.ones(count), (self.source_of, np.arange(count))), (len(self.names), count))

    @cached_property
    def accompanied(self) -> Floats:
        """For each source, how many of its guesses are on a row that has another."""
        return self.by_source @ (self.cast.T @ (np.diff(self.cast.indptr) > 1).astype(np.float32))

    def tally(self, class_count: int) -> Floats:
        """Rows by classes: how many sources name each."""
        return self.cast @ (self.class_of[:, None] == np.arange(class_count)).astype(np.float32)

    def take(self, rows: Ints) -> "Votes":
        return replace(self, cast=self.cast[rows])


@dataclass(frozen=True)
class GuessColumn:
    name: str
    texts: list[str]  # its different cells, with "" for no opinion
    positions: Ints  # which of them each row has
    abstentions: tuple[str, ...] = ()  # the words that were read as no opinion

    @classmethod
    def read(cls, table: Table, name: str, labels: Labels, options: ColumnOptions) -> "GuessColumn":
        """A cell that names one of the classes of `labels` takes its spelling."""
        spellings, positions, _ = label_texts(table, name)
        if len(spellings) > 25 * MAX_CLASSES:
            raise _not_classes(table, name, spellings)
        exact = options.case_sensitive
        markers = {class_key(marker, exact) for marker in options.unlabeled}
        texts, abstentions = [], []
        for text, code in zip(spellings, guessed_codes(labels, spellings, exact), strict=True):
            if code != UNLABELED:
                texts.append(labels.names[code])
            elif markers.intersection(class_key(each, exact) for each in (text, bare(text))):
                texts.append("")
            elif is_no_opinion(text):
                texts.append("")
                abstentions.append(bare(text))
            else:
                texts.append(labels.notation.name_of(bare(text)))
        return cls(name, texts, positions, tuple(abstentions))

    def spelled_as(self, labels: Labels, exact: bool) -> "GuessColumn":
        """The same for classes that were added since."""
        pairs = zip(self.texts, guessed_codes(labels, self.texts, exact), strict=True)
        return replace(
            self, texts=[text if code == UNLABELED else labels.names[code] for text, code in pairs]
        )

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for text, rows in zip(
            self.texts, np.bincount(self.positions, minlength=len(self.texts)), strict=True
        ):
            counts[text] += int(rows) * bool(text)
        return +counts


def require_guesses(table: Table, columns: Sequence[GuessColumn], labels: Labels) -> None:
    """Refuse a column of scores or text, or one that names the classes in another way than the rest do."""
    for column in columns:
        others = [text for text in column.counts if text not in labels.names]
        repeated = sum(rows for rows in column.counts.values() if rows > 1)
        is_text = len(column.counts) > 20 and 2 * repeated < column.counts.total()
        if (is_text and others) or sum(map(is_fraction, others)) > MOST_FRACTIONS:
            raise _not_classes(table, column.name, list(column.counts))
    widest = max(columns, key=lambda column: (len(column.counts) > 1, column.counts.total()))
    if len(labels.names) > 1:
        names = labels.names
    elif len(widest.counts) > 1 and 2 * widest.counts.total() > len(widest.positions):
        names = (*labels.names, *(text for text, _ in widest.counts.most_common()))
    else:
        return
    known = set(map(loose_key, names))
    for column in columns:
        keys = set(map(loose_key, column.counts))
        # A rule may name a class of its own, but a flag only says that it fired.
        if keys.isdisjoint(known) and (len(keys) > 1 or (keys & _FLAGS and known.isdisjoint(_FLAGS))):
            raise other_classes(table, column, names)


def further_classes(columns: Sequence[GuessColumn], labels: Labels, exact: bool) -> list[str]:
    """The classes that guesses name and no label has. `exact` is --case-sensitive."""
    spellings: dict[str, Counter[str]] = {}
    for column in columns:
        for text, rows in column.counts.items():
            spellings.setdefault(loose_key(text, exact), Counter())[text] += rows
    votes = {each.most_common(1)[0][0]: each.total() for each in spellings.values()}
    least = LEAST_SHARE * max(votes.values(), default=0)
    return sorted(name for name, rows in votes.items() if rows >= least and name not in labels.names)


def votes_of(columns: Sequence[GuessColumn], labels: Labels, size: int) -> tuple[Votes, Counter[str]]:
    """With the values that name no class, and how often each stands."""
    rows, symbols = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    source_of: list[int] = []
    class_of: list[int] = []
    strays: Counter[str] = Counter()
    for source, column in enumerate(columns):
        codes = np.array(labels.codes_of(column.texts), np.int32)
        code_of = dict(zip(column.texts, codes.tolist(), strict=True))
        strays.update({text: count for text, count in column.counts.items() if code_of[text] == UNLABELED})
        named = np.unique([code_of[text] for text in column.counts if code_of[text] != UNLABELED])
        rows.append(np.flatnonzero((codes != UNLABELED)[column.positions]))
        symbols.append(len(class_of) + np.searchsorted(named, codes)[column.positions[rows[-1]]])
        source_of += [source] * len(named)
        class_of += named.tolist()
    places = np.concatenate(rows), np.concatenate(symbols)
    cast = csr_array((np.ones(len(places[0]), np.float32), places), (size, len(class_of)))
    names = tuple(column.name for column in columns)
    return Votes(names, cast, np.array(source_of, np.intp), np.array(class_of, np.intp)), strays


def other_classes(table: Table, column: GuessColumn, names: Sequence[str]) -> SslError:
    values = [text for text, _ in column.counts.most_common()]
    return SslError(
        f"--guess: column {column.name!r} of {table.name} holds {listing(values, 4)}, and the classes are "
        f"{listing(names, 4)}. Spell each guess as its class, and leave it blank for no opinion."
    )


def _not_classes(table: Table, column: str, values: Sequence[str]) -> SslError:
    return SslError(
        f"--guess: column {column!r} of {table.name} has {len(values):,} different values "
        f"({listing(values[:3])}...), so it holds no classes. A guess is the name of a class, or a blank."
    )
