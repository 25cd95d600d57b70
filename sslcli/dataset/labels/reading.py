"""From a label column's cells to its classes or tags."""

import re
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import is_text, whole
from sslcli.dataset.columns import fold, listing, typed_names
from sslcli.dataset.labels.doubts import doubts_about, joined_tags, likely_placeholder
from sslcli.dataset.labels.labels import MAX_CLASSES, Labels, class_key
from sslcli.dataset.labels.markers import as_marker, remove_markers
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.list_cells import TagSpelling
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import Notation, is_label_column, label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions


def read_labels(table: Table, column: str, options: ColumnOptions, tags: TagSpelling | None = None) -> Labels:
    """`tags` is for a column that is no label column, and holds tags all the same."""
    spellings, positions, notation = label_texts(table, column, tags)
    if len(spellings) > 25 * MAX_CLASSES and not notation.tags:
        raise SslError(
            f"{table.name}, column {column!r}: {len(spellings):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. ssl is for classes, not continuous numbers or ids: check --label."
        )
    counts = np.bincount(positions, minlength=len(spellings))
    groups: dict[str, list[int]] = {}
    for position, spelling in enumerate(spellings):
        groups.setdefault(class_key(spelling, options.case_sensitive), []).append(position)
    markers = [notation.name_of(marker) for marker in options.unlabeled] + [""] * bool(notation.declared)
    marker_keys = [class_key(marker, options.case_sensitive) for marker in markers]
    notes = remove_markers(groups, spellings, counts, f"{table.name}, column {column!r}", marker_keys)
    is_vouched = bool(notation.declared) or fold(column) in map(fold, typed_names(options.categorical))
    is_checked = is_label_column(table, column) and not is_vouched
    is_mixed = table.data.schema.field(column).metadata == MIXED
    if notation.tags:
        for position in set(range(len(spellings))).difference(*groups.values()):
            spellings[position] = ""
        labels = _tag_labels(column, spellings, positions, notation, notes)
        if labels.tags and is_checked and not notation.has_lists:
            _refuse_joined(table, column, labels.tags.names)  # --tags named another separator
        for flag in ["--find"] * bool(options.find) + ["--guess"] * bool(options.guess):
            refuse_tags(labels, flag)
        return replace(labels, is_mixed=is_mixed and notation.has_lists)

    code_of = np.full(len(spellings), UNLABELED, np.int32)
    usual, merged = [], []
    for code, group in enumerate(groups.values()):
        code_of[group] = code
        usual.append(max(group, key=counts.__getitem__))
        if others := {spellings[position].strip() for position in group} - {spellings[usual[-1]].strip()}:
            merged.append(f"{listing(sorted(others), 3)} as {spellings[usual[-1]].strip()!r}")
    notes += _merged_notes(merged, column)
    names = tuple(spellings[position].strip() for position in usual)
    if is_checked:
        _refuse_joined(table, column, names)
    notes += doubts_about(names[:MAX_CLASSES])
    codes, placeholder = code_of[positions], None
    if names and "" not in marker_keys and UNLABELED not in code_of:
        sizes = np.bincount(code_of, counts).astype(np.int64)
        if (suspect := likely_placeholder(names, sizes)) is not None:
            placeholder = names[suspect]
            notes.append(
                f"No cell of {column!r} is blank, and {sizes[suspect]:,} of {len(codes):,} are "
                f"{placeholder!r}, read as a class. If it means no label, pass {as_marker(placeholder)}."
            )
    cells = table.data[column]
    if is_text(cells.type) and notation.is_plain:
        values = as_arrow(names, cells.type)
    else:
        plain = whole(cells).cast(pa.large_string()) if is_text(cells.type) else whole(cells)
        values = plain.take(as_arrow(np.unique(positions, return_index=True)[1][usual])).cast(cells.type)
    return Labels(column, codes, names, values, tuple(notes), is_mixed, notation, is_vouched, placeholder)


def _merged_notes(merged: list[str], column: str) -> list[str]:
    said = f"Read {'; '.join(merged[:8])}{'; and more' * (len(merged) > 8)} in column {column!r}."
    return [said] * bool(merged)


def _tag_labels(
    column: str, texts: list[str], positions: Ints, notation: Notation, notes: list[str]
) -> Labels:
    """Each tag takes its commonest spelling."""
    assert notation.tags
    lists, uses = list(map(notation.tags_in, texts)), Counter[str]()
    for tags, count in zip(lists, np.bincount(positions, minlength=len(lists)).tolist(), strict=True):
        uses.update(dict.fromkeys(tags or (), count))
    groups: dict[str, list[str]] = {}
    for tag, _ in uses.most_common():
        groups.setdefault(class_key(tag, notation.tags.case_sensitive), []).append(tag)
    usual = {tag: group[0] for group in groups.values() for tag in group}
    merged = [f"{listing(sorted(others), 3)} as {tag!r}" for tag, *others in groups.values() if others]
    sets: dict[str, int] = {}
    code_of = [
        UNLABELED
        if tags is None
        else sets.setdefault(notation.tags.join(map(usual.__getitem__, tags)), len(sets))
        for tags in lists
    ]
    notes += [
        *_merged_notes(merged, column),
        *doubts_about([tags[0] for tags in groups.values()][:MAX_CLASSES]),
    ]
    if notation.has_lists and not notation.tags.has_empty_lists and UNLABELED in code_of:
        notes.append("Read [] as no label, since no cell is blank. If it means no tag, pass --unlabeled ''.")
    values = notation.cells(list(sets))
    values = as_arrow(list(sets), pa.string()) if values is None else values
    return Labels(
        column, np.array(code_of, np.int32)[positions], tuple(sets), values, tuple(notes), notation=notation
    )


def _refuse_joined(table: Table, column: str, names: tuple[str, ...]) -> None:
    """Refuse to take each combination of tags for a class."""
    # 0,5 and 5,0 may well be numbers.
    found = joined_tags([name for name in names[:MAX_CLASSES] if not re.fullmatch(r"-?\d+,\d+", name)])
    if found and found.is_plain:
        raise SslError(
            f"{table.name}, column {column!r}: {found.doubt}, not like separate classes. "
            f"Pass {found.option} if they are tags, or --categorical {shlex.quote(column)} "
            "if each is a class."
        )
