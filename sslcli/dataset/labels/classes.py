"""The classes of a label column, with those that only --classes or --guess name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.columns import columns_named, listing, match_columns
from sslcli.dataset.guess_columns import MAY_BE_CLASSES, guess_columns, loose_key
from sslcli.dataset.labels.joined_classes import with_classes_of
from sslcli.dataset.labels.labels import Labels, class_key
from sslcli.dataset.labels.locating import partly_filled
from sslcli.dataset.table import Table
from sslcli.dataset.votes import GuessColumn, Votes, further_classes, other_classes, require_guesses, votes_of
from sslcli.errors import SslError
from sslcli.options import ColumnOptions
from sslcli.wording import counted

MOST_SOURCES = 2000  # every pair of them is compared


@dataclass(frozen=True)
class Classes:
    labels: Labels  # the column's own classes keep their codes, and the others follow
    descriptions: tuple[str, ...]  # of each class; none without --classes
    votes: Votes | None


def read_classes(table: Table, labels: Labels, options: ColumnOptions) -> Classes:
    exact, own = options.case_sensitive, labels
    labels, votes = with_named_classes(labels, options), None
    if options.guess:
        match_columns(table, options.guess, "--guess")  # refuses a name that picks nothing
        if not (names := guess_columns(table, options)):
            # Ignoring the columns is the way to take back a --guess that came in the recipe.
            if guess_columns(table, replace(options, ignore=())):
                note = "The columns of --guess are all ignored, so no guess was used."
                return read_classes(table, replace(own, notes=(*own.notes, note)), replace(options, guess=()))
            raise SslError("--guess names only the label, the --id or columns that ssl added.")
        if len(names) > MOST_SOURCES:
            raise SslError(
                f"--guess names {len(names):,} columns, and the limit is {MOST_SOURCES:,}. "
                "Leave out those with the fewest guesses."
            )
        if not labels.names and not labels.notation.declared:
            labels = replace(labels, values=as_arrow([], _guessed_type(table, names)))
        columns = [GuessColumn.read(table, name, labels, options) for name in names]
        require_guesses(table, columns, labels)
        # --classes says which there are, so any other guess is a stray.
        if not (is_closed := len(_named(options)) > 1):
            labels = _with_classes(labels, further_classes(columns, labels, exact), exact)
            columns = [column.spelled_as(labels, exact) for column in columns]
        votes, strays = votes_of(columns, labels, table.data.num_rows)
        if (
            len(own.names) > 1
            and strays.total() + votes.cast.nnz
            and min(votes.class_of, default=2**31) >= len(own.names)
        ):
            raise other_classes(table, max(columns, key=lambda column: column.counts.total()), own.names)
        notes = _stray_notes(strays) + ([] if is_closed else _open_notes(own, labels, columns))
        labels = replace(labels, notes=(*labels.notes, *notes))
    return Classes(labels, _descriptions(labels, options), votes)


def with_named_classes(labels: Labels, options: ColumnOptions) -> Labels:
    return _with_classes(labels, _named(options), options.case_sensitive)


def _named(options: ColumnOptions) -> list[str]:
    markers = {"", *(class_key(marker, options.case_sensitive) for marker in options.unlabeled)}
    return [name for name in options.classes if class_key(name, options.case_sensitive) not in markers]


def _stray_notes(strays: Counter[str]) -> list[str]:
    note = (
        f"Read {counted(strays.total(), 'cell')} of the guesses as no opinion, for naming no class: "
        f"{listing((text for text, _ in strays.most_common()), 4)}. --classes says which there are."
    )
    return [note] * bool(strays)


def _open_notes(own: Labels, labels: Labels, columns: Sequence[GuessColumn]) -> list[str]:
    """On values that may or may not be classes, where nothing but the guesses says."""
    if len(own.names) > 1:
        further = labels.names[len(own.names) :]
        note = f"The guesses also name {listing(further, 4)}, which no label has. If such a value is no class"
        return [f"{note}, list the classes in --classes."] * bool(further)
    words = {word for column in columns for word in column.abstentions if loose_key(word) in MAY_BE_CLASSES}
    note = f"Read {listing(sorted(words), 4)} in the guesses as no opinion. If that is a class"
    return [f"{note}, list the classes in --classes."] * bool(words)


def with_label_column(table: Table, options: ColumnOptions) -> Table:
    """With --guess or --classes, a table needs no label column. It gets an empty one, for later labels."""
    if options.label or table.recipe.columns.label or not (options.guess or options.classes):
        return table
    if columns_named(table, "label"):
        return table
    guesses = guess_columns(table, options)
    likely = [name for name in partly_filled(table) if name not in guesses]
    where = f"a partly filled column ({listing(likely, 3)})" if likely else "another column"
    note = (
        f"{table.name} has no column 'label', so no row counts as labeled. "
        f"If there are labels in {where}, name it with --label."
    )
    data = table.data.append_column("label", pa.nulls(table.data.num_rows, pa.string()))
    return replace(table, data=data, notes=(*table.notes, note))


def _guessed_type(table: Table, columns: Sequence[str]) -> pa.DataType:
    """An empty label column has a type by accident only, so pseudo-labels take that of the guesses."""
    kinds = {table.data[name].type for name in columns}
    is_plain = all(pa.types.is_integer(kind) or pa.types.is_boolean(kind) for kind in kinds)
    return kinds.pop() if is_plain and len(kinds) == 1 else pa.string()


def _with_classes(labels: Labels, names: Sequence[str], exact: bool) -> Labels:
    known, new = {class_key(name, exact) for name in labels.names}, []
    for name in map(labels.notation.name_of, names):
        if class_key(name, exact) not in known:
            known.add(class_key(name, exact))
            new.append(name)
    if not new:
        return labels
    theirs = Labels(labels.column, labels.codes[:0], tuple(new), as_arrow(new, pa.string()))
    return with_classes_of(labels, theirs, np.full(len(new), UNLABELED))[0]


def _descriptions(labels: Labels, options: ColumnOptions) -> tuple[str, ...]:
    if not options.classes:
        return ()
    given = dict(zip(labels.codes_of(options.classes), options.descriptions, strict=False))
    return tuple(given.get(code) or name.replace("_", " ") for code, name in enumerate(labels.names))
