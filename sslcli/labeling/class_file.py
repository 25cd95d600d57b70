"""--classes: names, or a file with a row for each class, its name first, and then what it is like."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats, Ints
from sslcli.dataset.cells import as_text
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import Labels, class_key
from sslcli.dataset.table import Table
from sslcli.errors import SslError, nearest_hint
from sslcli.features.conventions import Conventions
from sslcli.features.examination import Examination, Finding
from sslcli.features.spellings import plain
from sslcli.features.use import folded
from sslcli.formats.reading import read_table
from sslcli.given import one_hot
from sslcli.options import ColumnOptions, class_file_in

# Names between commas or the path of a file, that file's table, descriptions by name, or names.
Classes: TypeAlias = str | PathLike[str] | Table | Mapping[Any, Any] | Iterable[Any]

_HEADER = re.compile(
    r"(?i)(?:^|[\W_])(?:class(?:es)?|categor(?:y|ies)|(?:label|name|topic|intent|tag|type)s?)$"
)


@dataclass(frozen=True)
class ClassFile:
    table: Table
    names: list[str]
    descriptions: list[str]  # the names themselves, where the file says no more
    described_by: list[str]
    others: list[Finding]  # the columns that are no description, which only `zero-shot` reads

    @cached_property
    def _blocks(self) -> dict[str, Floats]:
        blocks = {each.use.name: _attributes(self.table, each) for each in self.others}
        return {name: block for name, block in blocks.items() if block is not None}

    @property
    def attributes(self) -> Floats | None:
        """A row for each class."""
        return np.hstack(list(self._blocks.values()), dtype=np.float32) if self._blocks else None

    @property
    def used(self) -> list[str]:
        """The columns in `attributes`."""
        return list(self._blocks)

    def into(self, options: ColumnOptions) -> ColumnOptions:
        descriptions = self.descriptions if self.described_by else ()
        return replace(options, classes=tuple(self.names), descriptions=tuple(descriptions))

    def place(self, row: int) -> str:
        return f"{self.names[row]!r} ({self.table.place(row)})"


def read_classes(
    classes: Classes, read: Callable[[str], Table] = read_table, *, expects_file: bool = False
) -> ClassFile:
    """What --classes comes to. `read` opens the file that it names, if it names one.

    With `expects_file`, a lone name is a file's, and a first line that may be a class is its header.
    """
    if isinstance(classes, str | PathLike):
        text = str(classes)
        is_file = class_file_in(text.split(",")) or (expects_file and "," not in text)
        classes = read(text) if is_file else text.split(",")
    if isinstance(classes, Table):
        return _class_file(classes, expects_file)
    described = classes.items() if isinstance(classes, Mapping) else ((name, "") for name in classes)
    pairs = [(text, str(words or "")) for name, words in described if (text := str(name).strip())]
    names = [name for name, _ in pairs]
    table = Table(pa.table({"class": pa.array(names, pa.string())}), "--classes")
    descriptions = [words or name.replace("_", " ") for name, words in pairs]
    return ClassFile(table, names, descriptions, ["description"] * any(words for _, words in pairs), [])


def _class_file(table: Table, assumes_header: bool) -> ClassFile:
    table = _without_blank_rows(_with_first_line(table, assumes_header))
    filled = [name for name in table.data.column_names if any(_texts(table, name))]
    first, *others = sorted(filled or table.data.column_names, key=lambda name: folded(name) == "description")
    names = _texts(table, first)
    if "" in names:
        raise SslError(f"{table.name}, {table.place(names.index(''))}: the first column must name a class.")
    if len(names) < 2:
        raise SslError(f"{table.name} must have a row for each class, and there must be two classes or more.")
    columns = {name: plain(table.data[name]) for name in others}
    conventions = Conventions(table, list(columns.values()))
    findings, worded = [], []
    for name, column in columns.items():
        finding = Examination(name, column, conventions).find(None)
        if _is_wording(finding, _texts(table, name)):
            worded.append(name)
        else:
            findings.append(finding)
    texts = zip(names, *(_texts(table, name) for name in worded), strict=True)
    descriptions = [" ".join(filter(None, parts)) or name.replace("_", " ") for name, *parts in texts]
    return ClassFile(table, names, descriptions, worded, findings)


def _without_blank_rows(table: Table) -> Table:
    cells = zip(*(_texts(table, name) for name in table.data.column_names), strict=True)
    rows = np.flatnonzero(list(map(any, cells)))
    origin = replace(table.origin, positions=table.positions[rows], as_read=None)
    return replace(table, data=table.data.take(rows), origin=origin)


def _with_first_line(table: Table, assumes_header: bool) -> Table:
    """A bare list has no header, unless its first line is a word for "class", or the file's name."""
    path, header = table.origin.path, table.data.column_names[0]
    if table.data.num_columns > 1 or path is None or path.suffix.lower() not in ("", ".txt", ".csv", ".tsv"):
        return table
    if _HEADER.search(header) or path.stem.casefold().startswith(header.casefold()):
        return table
    if path.suffix.lower() in (".csv", ".tsv"):
        advice = "If it is a class, put the line 'class' above it. If not, put that in its place."
        if not assumes_header:
            raise SslError(f"{table.name}: its first line, {header!r}, may be a header or a class. {advice}")
        note = f"Took {header!r} for the header of {table.name}. {advice}"
        return replace(table, notes=(*table.notes, note))
    origin = replace(table.origin, positions=np.append(1, table.positions), as_read=None)
    return replace(table, data=pa.table({"class": [header, *_texts(table, header)]}), origin=origin)


def with_all_classes(labels: Labels, file: ClassFile, case_sensitive: bool) -> tuple[Labels, Ints]:
    """The labels with the file's other classes after their own, and the file's row for each class."""
    row_of: dict[str, int] = {}
    named = labels.notation.name_of
    for row, name in enumerate(file.names):
        if (first := row_of.setdefault(class_key(named(name), case_sensitive), row)) != row:
            raise SslError(
                f"{file.table.name}: {file.place(first)} and {file.place(row)} are one class. "
                "Keep one, and see that the first column holds the class names."
            )
    seen = [row_of.pop(class_key(name, case_sensitive), UNLABELED) for name in labels.names]
    if missing := [name for name, row in zip(labels.names, seen, strict=True) if row == UNLABELED]:
        hint = nearest_hint(missing[0], [file.names[row] for row in row_of.values()])
        raise SslError(
            f"{file.table.name} has no row for {listing(missing, 4)} of column {labels.column!r}.{hint} "
            "Its first column must name every class, with or without labels."
        )
    unseen = [named(file.names[row]) for row in row_of.values()]
    names, order = (*labels.names, *unseen), np.array([*seen, *row_of.values()])
    if not labels.notation.is_plain:
        cells = labels.notation.cells(names)
        return replace(labels, names=names, values=pa.array(names) if cells is None else cells), order
    # A column with no label yet has a type by accident only.
    kind = labels.values.type if labels.names else pa.string()
    try:
        added = pa.array(unseen, pa.string()).cast(kind)
    except pa.ArrowException:
        raise SslError(
            f"Column {labels.column!r} holds {kind}, which cannot spell all of {listing(unseen, 4)}. "
            f"Store the labels as text, or rename these classes in {file.table.name}."
        ) from None
    values = pa.concat_arrays([labels.values, added]) if labels.names else added
    return replace(labels, names=names, values=values), order


def require_distinct(file: ClassFile, vectors: Floats) -> None:
    _, first, inverse = np.unique(vectors + 0, axis=0, return_index=True, return_inverse=True)
    for row in np.flatnonzero(first[inverse] != np.arange(len(vectors)))[:1]:
        raise SslError(
            f"{file.table.name}: {file.place(first[inverse[row]])} and {file.place(row)} have identical "
            "vectors, so nothing tells them apart. Add a column in which they differ, or merge them."
        )


def _texts(table: Table, column: str) -> list[str]:
    return [text.strip() for text in as_text(table.data[column]).fill_null("").to_pylist()]


def _is_wording(finding: Finding, cells: list[str]) -> bool:
    """Words that no two classes share are no attribute: no class could teach another about them."""
    filled = [cell.casefold() for cell in cells if cell]
    is_unshared = len(set(filled)) == len(filled) > 1
    return finding.use.kind == "text" or (finding.use.kind == "category" and is_unshared)


def _attributes(table: Table, finding: Finding) -> Floats | None:
    """Each attribute spans a range of 1. A list is scaled as a whole, to count as much as a few of those."""
    use, values = finding.use, finding.values
    if use.kind == "unused":
        raise SslError(f"{table.name}: column {use.name!r} cannot be used ({use.reason}). Fix or remove it.")
    if finding.objection:
        return None
    if use.kind == "category":
        return one_hot(values.codes, len(values.names))[:, values.filled]
    values = np.array(values, np.float64).reshape(table.data.num_rows, -1)
    for row in np.flatnonzero(np.isnan(values).any(axis=1))[:1]:
        raise SslError(
            f"{table.name}, {table.place(int(row))}: column {use.name!r} is blank or unreadable. "
            "Give every class a value: 0 for an attribute that it lacks."
        )
    if use.kind == "vector":
        return values / np.sqrt(values.var(axis=0).sum())
    return (values - np.clip(0, values.min(), values.max())) / np.ptp(values)
