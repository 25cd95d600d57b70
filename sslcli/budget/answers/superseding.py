"""Bringing the columns of an earlier labeling in line with labels that were merged since."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.label_cells import with_labels
from sslcli.budget.answers.vocabulary import Vocabulary
from sslcli.budget.pool import Pool
from sslcli.dataset.cells import as_text, distinct_cells, is_text
from sslcli.dataset.labels.labels import codes_among
from sslcli.dataset.notation import Notation, label_texts
from sslcli.dataset.stems import our_stems, stem_columns
from sslcli.dataset.table import Table
from sslcli.tags.output import read_tagged

GIVEN = "given"


def stems_of(pool: Pool, vocabulary: Vocabulary) -> list[str]:
    """The stems that describe the label column, also under a --prefix that the recipe no longer holds."""
    table, own = pool.table, (pool.column, pool.stem)
    recipe = pool.original.recipe.columns
    named = dict(zip(recipe.prefix, recipe.label, strict=False))

    def repeats_the_labels(stem: str) -> bool:
        given = _is_given(table, stem)
        agree = vocabulary.codes_in(table, f"{stem}_pseudo")[given] == pool.column_labels.codes[given]
        return bool(2 * (agree & (pool.column_labels.codes[given] != UNLABELED)).sum() > given.sum())

    def is_of_the_column(stem: str) -> bool:
        if stem in named:
            return named[stem].casefold() == pool.column.casefold()
        return stem in own or (stem not in table.data.column_names and repeats_the_labels(stem))

    return list(filter(is_of_the_column, our_stems(table)))


def as_given(table: Table, stem: str, codes: Ints, vocabulary: Vocabulary, source: str = GIVEN) -> Table:
    """Each labeled row as `ssl label` would write it: its own class, for certain, from `source`."""
    agrees = _is_given(table, stem) & (vocabulary.codes_in(table, f"{stem}_pseudo") == codes)
    stale = (codes != UNLABELED) & ~agrees
    if not stale.any():
        return table

    def put(table: Table, column: str, cells: Ints | Mask | int, names: Sequence[str]) -> Table:
        return with_labels(table, column, np.where(stale, cells, UNLABELED), names)

    table = put(table, f"{stem}_pseudo", codes, vocabulary.names)
    table = put(table, f"{stem}_confidence", 0, ["1"])
    table = put(table, f"{stem}_source", 0, [source])
    start = f"{stem}_p_"
    shares = {
        name: vocabulary.parts.code_of(name.removeprefix(start))
        for name in stem_columns(table, stem)
        if name.startswith(start)
    }
    if len(shares) > 1 or (shares and vocabulary.tags):
        # A new class needs a column, or its rows' probabilities would not sum to 1. `--find` writes only one.
        kind = table.data[next(iter(shares))].type
        zeros = pa.repeat(pa.scalar("0").cast(kind if is_text(kind) else pa.float64()), len(codes))
        for code in sorted(vocabulary.parts_in(codes[stale]) - set(shares.values())):
            shares[name := start + vocabulary.parts.names[code]] = code
            table = _with_column(table, name, zeros)
    for name, code in shares.items():
        table = put(table, name, vocabulary.holds(codes, code), ["0", "1"])
    if (rounds := f"{stem}_round") in table.data.column_names:
        table = blanked(table, rounds, stale)
    return table


def keeping_guesses(table: Table, stem: str, codes: Ints, afresh: bool) -> Table:
    """Note the pseudo-labels that `codes` supersede, as "billing (0.8123)", for `certify` to read.

    One that was withheld is noted as "(0.4123)". Tags are followed by the probability of each too.
    """
    column = f"{stem}_suggested"
    if not afresh and column not in table.data.column_names:
        return table
    kept = np.full(len(codes), None) if afresh else np.array(as_text(table.data[column]).to_pylist(), object)
    rows = np.flatnonzero((codes != UNLABELED) & ~_is_given(table, stem))
    guesses, positions, notation = label_texts(table, f"{stem}_pseudo")
    tagged = read_tagged(table, stem, notation.tags.case_sensitive) if notation.tags else None
    for row, confidence in zip(
        rows, as_text(table.data[f"{stem}_confidence"].take(rows)).to_pylist(), strict=True
    ):
        guess = guesses[positions[row]]
        own = tagged.probabilities[row, _places_of(guess, tagged.names, notation)] if tagged else []
        kept[row] = f"{guess} ({confidence or 0}{''.join(f' {each:.4f}' for each in own)})".lstrip()
    return _with_column(table, column, pa.array(kept, pa.string()))


def before_merging(table: Table, stem: str) -> Table | None:
    """The table with the pseudo-labels that `keeping_guesses` noted back in their place, if there are any."""
    if (column := f"{stem}_suggested") not in table.data.column_names:
        return None
    notes, positions = distinct_cells(table.data[column])
    parts = [f" {note}".removesuffix(")").rpartition(" (") for note in notes]
    guesses = [guess.removeprefix(" ") for guess, _, _ in parts]
    codes = np.where(np.array([bool(found) for _, found, _ in parts])[positions], positions, UNLABELED)
    has_guess = np.array(list(map(bool, guesses)))[positions]
    table = with_labels(table, f"{stem}_pseudo", np.where(has_guess, codes, UNLABELED), guesses)
    table = blanked(table, f"{stem}_pseudo", (codes != UNLABELED) & ~has_guess)
    restored = {
        "confidence": [numbers.partition(" ")[0] for _, _, numbers in parts],
        "source": ["merged"] * len(parts),
    }
    for ending, names in restored.items():
        name = f"{stem}_{ending}"
        table = with_labels(_with_column(table, name, as_text(table.data[name])), name, codes, names)
    if (notation := label_texts(table, f"{stem}_pseudo")[2]).tags:
        columns = [name for name in stem_columns(table, stem) if name.startswith(f"{stem}_p_")]
        tags = [name.removeprefix(f"{stem}_p_") for name in columns]
        noted = [
            dict(zip(_places_of(guess, tags, notation).tolist(), numbers.split()[1:], strict=False))
            for guess, (_, _, numbers) in zip(guesses, parts, strict=True)
        ]
        for at, name in enumerate(columns):
            table = with_labels(table, name, codes, [each.get(at, "0") for each in noted])
    return table


def _places_of(guess: str, tags: Sequence[str], notation: Notation) -> Ints:
    assert notation.tags
    return codes_among(notation.tags_in(guess) or (), tags, notation.tags.case_sensitive)


def blanked(table: Table, column: str, rows: Mask) -> Table:
    data = table.data
    cells = data[column].take(pa.array(np.arange(len(rows)), mask=rows))
    field = data.field(column).with_nullable(True)
    return replace(table, data=data.set_column(data.column_names.index(column), field, cells))


def _is_given(table: Table, stem: str) -> Mask:
    sources, positions = distinct_cells(table.data[f"{stem}_source"])
    return np.array([source.strip() == GIVEN for source in sources])[positions]


def _with_column(table: Table, name: str, cells: pa.Array | pa.ChunkedArray) -> Table:
    names = table.data.column_names
    if name in names:
        return replace(table, data=table.data.set_column(names.index(name), name, cells))
    return replace(table, data=table.data.append_column(name, cells))
