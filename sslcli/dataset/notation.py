"""What a label cell means: a class, a list of one class, the number of a declared class, or tags."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa

from sslcli.arrays import Ints
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import (
    as_mask,
    as_text,
    decoded,
    distinct_cells,
    is_list,
    is_number,
    is_text,
    list_lengths,
    text_bytes,
)
from sslcli.dataset.class_labels import declared_names
from sslcli.dataset.columns import columns_named, fold
from sslcli.dataset.list_cells import (
    NO_TAG,
    QUOTED,
    USUAL_SEPARATOR,
    TagSpelling,
    in_square_brackets,
    list_items,
    list_text,
)
from sslcli.dataset.stems import our_stems
from sslcli.dataset.table import Table
from sslcli.errors import SslError

_RECORD = re.compile(rf"[\[\s]*\{{\s*(?:{QUOTED}|\w+)\s*:.*[}}\]]|\[\s*\[.*\]\s*\]", re.DOTALL)
_INTEGER = re.compile(r"(-1|0|[1-9][0-9]{0,8})(?:\.0+)?")


@dataclass(frozen=True)
class Notation:
    """How a column writes its classes. The default is plain: a cell is the name of its class."""

    declared: tuple[str, ...] = ()  # the names that the integers from 0 stand for
    kind: pa.DataType | None = None  # of a column of lists, of declared classes, or of tags
    quote: str | None = None  # where lists are written as text: the mark around an item, if any
    tags: TagSpelling | None = None  # where a cell holds a set of tags, whose name is then their joined text

    @property
    def is_plain(self) -> bool:
        return self.kind is None

    def name_of(self, text: str) -> str:
        """The class that a person or another table means by `text`, or "" for no label."""
        if self.tags:
            return "" if (tags := self.tags_in(text)) is None else self.tags.join(tags)
        text = text.strip()
        items = list_items(text, bare=self.has_lists)
        return self._named("".join(items) if items is not None and len(items) < 2 else text)

    def tags_in(self, text: str) -> list[str] | None:
        """The tags that `text` names, or None for no label."""
        assert self.tags
        tags = self.tags.split(text, bare=True)
        return (list(filter(None, map(self._named, tags))) or None) if tags and self.declared else tags

    def _named(self, text: str) -> str:
        # Names such as 1 to 5 stars come before the numbers 0 to 4 that stand for them.
        return text if text.casefold() in self._numbers else self.declared_as(text)

    def declared_as(self, cell: str) -> str:
        """The name that an integer stands for. Any other cell is its own name."""
        if not self.declared or not (match := _INTEGER.fullmatch(cell)):
            return cell
        number = int(match[1])
        return "" if number < 0 else self.declared[number] if number < len(self.declared) else cell

    def undeclared(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that a column of declared classes has no number for."""
        known = self._numbers
        return [item for name in names if known for item in self._items(name) if item.casefold() not in known]

    def _items(self, name: str) -> list[str]:
        name = self.name_of(name)
        return self.tags_in(name) or [] if self.tags else [name]

    def cells(self, names: Sequence[str]) -> pa.Array | None:
        """The classes as such a column holds them. None if it is plain, or cannot hold them all."""
        if self.kind is None or self.undeclared(names):
            return None
        if self.tags and not self.has_lists:
            return as_arrow(list(map(self.name_of, names)), self.kind if is_text(self.kind) else pa.string())
        rows = list(map(self._items, names))
        if self.declared:
            rows = [[str(self._numbers[item.casefold()]) for item in row] for row in rows]
        if self.tags and not self.tags.has_empty_lists:
            rows = [row or [NO_TAG] for row in rows]
        if self.quote is not None:
            return as_arrow([list_text(row, self.quote) for row in rows], self.kind)
        texts = [item for row in rows for item in row]
        with suppress(pa.ArrowException):
            if not is_list(self.kind):
                return as_arrow(texts, pa.string()).cast(self.kind)
            offsets = as_arrow(np.cumsum([0, *map(len, rows)], dtype=np.int32))
            lists = pa.ListArray.from_arrays(offsets, as_arrow(texts, pa.string()))
            # Lists that are all empty have no type of item yet.
            lists = lists if pa.types.is_null(self.kind.value_type) else lists.cast(self.kind)
            return lists if as_text(lists.flatten()).to_pylist() == texts else None
        return None

    @property
    def has_lists(self) -> bool:
        return self.quote is not None or (self.kind is not None and is_list(self.kind))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name.casefold(): number for number, name in enumerate(self.declared)}


def label_texts(
    table: Table, column: str, tags: TagSpelling | None = None
) -> tuple[list[str], Ints, Notation]:
    """What each different cell of a label column names ("" for no label), and which one each row has.

    The column holds tags if `tags` is given, or if `tag_spelling` says so.
    """
    table.require_values(column)
    if tags := tags or tag_spelling(table, column):
        return _tag_texts(table, column, tags)
    cells, notation = decoded(table.data[column]), Notation()
    kind = cells.type
    if is_list(kind):
        cells, notation = _only_items(table, column, cells), Notation(kind=kind)
    if pa.types.is_nested(cells.type) and cells.null_count < len(cells):
        _refuse_record(table, column, int(as_mask(cells.is_valid()).argmax()))
    if is_number(cells.type) and (declared := _declared(table, column)):
        notation = Notation(declared, kind)
    texts, positions = distinct_cells(cells)
    if notation.declared:
        texts = list(map(notation.declared_as, texts))
    elif is_text(cells.type):
        lists, quote = _written_lists(table, column, texts, positions)
        if several := [at for at, items in lists.items() if len(items) > 1]:
            _refuse_several(table, column, np.flatnonzero(np.isin(positions, several)))
        texts = ["".join(lists[at]) if at in lists else text for at, text in enumerate(texts)]
        if quote is not None and notation.is_plain:
            notation = replace(notation, kind=kind, quote=quote)
    return texts, positions, notation


def tag_spelling(table: Table, column: str) -> TagSpelling | None:
    """Tags are in a label column and its pseudo-labels, under --tags or if some list has several items."""
    options = table.recipe.columns
    label_of = dict(zip(options.prefix, options.label or ("label",), strict=False))
    pairs = {f"{stem}_pseudo": label_of.get(stem, stem) for stem in our_stems(table)}
    if column in pairs:
        columns = [column, *columns_named(table, pairs[column])]
    elif is_label_column(table, column):
        columns = [column, *(pseudo for pseudo, label in pairs.items() if fold(label) == fold(column))]
    else:
        return None
    if options.tags or any(_has_several(table, name) for name in columns):
        return TagSpelling(options.tags or USUAL_SEPARATOR, case_sensitive=options.case_sensitive)
    return None


def is_label_column(table: Table, column: str) -> bool:
    return fold(column) in map(fold, table.recipe.columns.label or ("label",))


def _has_several(table: Table, column: str) -> bool:
    cells = decoded(table.data[column])
    if is_list(cells.type):
        return bool((list_lengths(cells) > 1).any())
    if not is_text(cells.type) or b"[" not in text_bytes(as_text(cells)).to_pybytes():
        return False
    lists, _ = _written_lists(table, column, *distinct_cells(cells))
    return any(len(items) > 1 for items in lists.values())


def _tag_texts(table: Table, column: str, tags: TagSpelling) -> tuple[list[str], Ints, Notation]:
    cells = decoded(table.data[column])
    kind, items = cells.type, cells.flatten() if is_list(cells.type) else cells
    if pa.types.is_nested(items.type) and items.null_count < len(items):
        is_filled = list_lengths(cells) > 0 if is_list(kind) else as_mask(cells.is_valid())
        _refuse_record(table, column, int(is_filled.argmax()))
    texts, positions = distinct_cells(cells)
    texts = list(map(in_square_brackets, texts))
    lists, quote = ({}, None) if is_list(kind) else _written_lists(table, column, texts, positions, bare=True)
    # Tools that export lists write an empty one for a row that nobody has labeled, unless they write nulls.
    has_empty_lists = "" in (*map(str.strip, texts), *table.recipe.columns.unlabeled) or not is_label_column(
        table, column
    )
    joined = [text for at, text in enumerate(texts) if tags.separator in text and at not in lists]
    is_spaced = 2 * sum(tags.separator + " " in text for text in joined) > len(joined) and not is_list(kind)
    quote = None if len(joined) >= len(lists) else quote
    tags = replace(tags, is_spaced=is_spaced, has_empty_lists=has_empty_lists)
    notation = Notation(_declared(table, column) if is_number(items.type) else (), kind, quote, tags)
    if not has_empty_lists:
        texts = ["" if list_items(text.strip(), True) == [] else text for text in texts]
    return list(map(notation.name_of, texts)), positions, notation


def _declared(table: Table, column: str) -> tuple[str, ...]:
    """Pseudo-labels are numbered as their labels are, whether or not the file says so."""
    named = (declared_names(table.data, name) for name in (column, column.removesuffix("_pseudo")))
    return next(filter(None, named), ())


def _only_items(table: Table, column: str, lists: pa.Array) -> pa.Array:
    """Each list's one item, or null."""
    lengths, items = list_lengths(lists), decoded(lists.flatten())
    if pa.types.is_nested(items.type) and lengths.any():
        _refuse_record(table, column, int((lengths > 0).argmax()))
    if (several := lengths > 1).any():
        _refuse_several(table, column, np.flatnonzero(several))
    items = items.cast(pa.large_string()) if is_text(items.type) else items
    return items.take(as_arrow(np.cumsum(lengths) - 1, mask=lengths == 0))


def _written_lists(
    table: Table, column: str, texts: list[str], positions: Ints, bare: bool = False
) -> tuple[dict[int, list[str]], str | None]:
    """The items of those texts that are lists, and their quote mark, or None if there are none."""
    cells = {at: text.strip() for at, text in enumerate(texts) if text.lstrip().startswith(("[", "{"))}
    if records := [
        at for at, cell in cells.items() if _RECORD.fullmatch(cell) and not list_items(cell, False)
    ]:
        _refuse_record(table, column, int((positions == records[0]).argmax()))
    # With no quotes, [0,10] and [spam] may well be names. An empty list, or a lone number, shows otherwise.
    bare = bare or any(re.fullmatch(r"\[\d*\]", cell) for cell in cells.values())
    lists = {at: items for at, cell in cells.items() if (items := list_items(cell, bare)) is not None}
    marks = [cells[at][1:].lstrip()[0] for at, items in lists.items() if items]
    return lists, None if not lists else '"' if not marks else marks[0] if marks[0] in "'\"" else ""


def _cell_at(table: Table, column: str, row: int) -> tuple[str, str]:
    """The start of a message about a cell, and the cell's text."""
    text = as_text(table.data[column].slice(row, 1))[0].as_py()
    shown = text if len(text) <= 60 else text[:57] + "..."
    return f"{table.name}, {table.place(row)}, column {column!r}: {' '.join(shown.split())}", text


def _refuse_several(table: Table, column: str, rows: Ints) -> NoReturn:
    cell, _ = _cell_at(table, column, int(rows[0]))
    count = f" ({len(rows):,} rows do)" if len(rows) > 1 else ""
    raise SslError(
        f"{cell} holds several classes{count}, and this column takes one a row. "
        "Only a label column can hold several, as tags."
    )


def _refuse_record(table: Table, column: str, row: int) -> NoReturn:
    cell, text = _cell_at(table, column, row)
    fix = "Put the field that holds the class in a column of its own, and name that with --label."
    if "from_name" in text:
        fix = "These are Label Studio's annotations: export the project as CSV, and name its choice's column."
    raise SslError(f"{cell} is a nested record, not a class. {fix}")
