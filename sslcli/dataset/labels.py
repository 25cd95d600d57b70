"""What counts as a label: the label columns, their classes and their markers for "no label"."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import is_list, is_text, whole
from sslcli.dataset.columns import columns_named, find_column, fold, listing, typed_names
from sslcli.dataset.label_checks import (
    doubts_about,
    joined_tags,
    likely_placeholder,
    says_unlabeled,
    what_else,
)
from sslcli.dataset.list_cells import TagSpelling
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import Notation, is_label_column, label_texts
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.options import ColumnOptions

MAX_CLASSES = 2000
_MARKERS = ("na", "n/a", "nan", "null", "?")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(?:\.0+|,00?)")


@dataclass(frozen=True)
class Tags:
    names: tuple[str, ...]
    members: Mask  # sets by tags


@dataclass(frozen=True)
class Labels:
    """In a column of tags, each different set is coded and named as a class is. No method may learn those."""

    column: str
    codes: Ints  # one per row: a class from 0, in order of first appearance, or UNLABELED
    names: tuple[str, ...]
    values: pa.Array  # one per class, in the column's type and spelling
    notes: tuple[str, ...] = ()  # what was merged or read as a marker
    is_mixed: bool = False  # whether `values` are text only because the column's cells differ in type
    notation: Notation = field(default_factory=Notation)
    is_vouched: bool = False  # whether the user or the file says that the values are classes
    placeholder: str | None = None  # in a column with no gap, the class that may stand for one

    @cached_property
    def tags(self) -> Tags | None:
        return tags_of(self.names, self.notation) if self.notation.tags else None

    def codes_of(self, texts: Iterable[str]) -> list[int]:
        """The class that each text spells, by the rules that merged the column's cells, or UNLABELED."""
        if self.notation.tags:
            sets = {set_key(name, self.notation): code for code, name in enumerate(self.names)}
            return [sets.get(set_key(text, self.notation), UNLABELED) for text in texts]
        names, texts = list(map(self.notation.name_of, self.names)), map(self.notation.name_of, texts)
        exact = {class_key(name, True): code for code, name in enumerate(names)}
        folded: dict[str, int] = {}
        for code, name in enumerate(names):
            key = class_key(name, False)
            folded[key] = UNLABELED if key in folded else code
        return [
            exact.get(class_key(text, True), folded.get(class_key(text, False), UNLABELED)) for text in texts
        ]


def class_key(text: str, case_sensitive: bool) -> str:
    """What all spellings of one class have in common."""
    text = normalize("NFC" if case_sensitive else "NFKC", text).strip()
    if number := _WHOLE_NUMBER.fullmatch(text):
        return number[1]
    return text if case_sensitive or len(text) == 1 else text.casefold()


def codes_among(texts: Iterable[str], names: Iterable[str], case_sensitive: bool) -> Ints:
    """Which of `names` each text spells, or UNLABELED."""
    codes = {class_key(name, case_sensitive): code for code, name in enumerate(names)}
    return np.array([codes.get(class_key(text, case_sensitive), UNLABELED) for text in texts], np.intp)


def set_key(text: str, notation: Notation) -> str:
    """What all spellings of one set of tags have in common; "" for no label."""
    assert notation.tags
    tags = notation.tags_in(text)
    return (
        ""
        if tags is None
        else notation.tags.join(class_key(tag, notation.tags.case_sensitive) for tag in tags)
    )


def tags_of(sets: Iterable[str], notation: Notation) -> Tags:
    """The tags that these sets name, in alphabetical order."""
    assert notation.tags
    lists = [notation.tags_in(name) or [] for name in sets]
    spellings = dict.fromkeys(tag for tags in lists for tag in tags)
    keys = {tag: class_key(tag, notation.tags.case_sensitive) for tag in spellings}
    names = {key: tag for tag, key in reversed(keys.items())}
    if len(names) > MAX_CLASSES:
        raise SslError(
            f"The labels have {len(names):,} different tags, and the limit is {MAX_CLASSES:,}. "
            "Check --label and --tags, or drop rare tags."
        )
    codes = {key: code for code, key in enumerate(sorted(names))}
    members = np.zeros((len(lists), len(codes)), bool)
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    members[rows, np.array([codes[keys[tag]] for tags in lists for tag in tags], np.intp)] = True
    return Tags(tuple(names[key] for key in codes), members)


def may_be_marker(key: str) -> bool:
    """Whether people also write this class key to mean "no label"."""
    return _is_usual_marker(key) or says_unlabeled(key)


def _is_usual_marker(key: str) -> bool:
    return key.casefold() in _MARKERS or key == "-1"


def label_columns(table: Table, options: ColumnOptions, required: bool) -> list[str]:
    """The columns named by the options, else by the recipe, else the one named "label"."""
    named = options.label or table.recipe.columns.label
    if not named and columns_named(table, "label"):
        named = ("label",)
    columns = [find_column(table, name, "--label") for name in named]
    if len(set(columns)) < len(columns):
        raise UsageError("--label names the same column twice. Give each label column once.")
    for column in set(columns).intersection(our_columns(table)):
        raise SslError(
            f"{table.name}: ssl added the column {column!r}, so it holds no given labels. "
            "Name the original column with --label, or rename this one."
        )
    if required and not columns:
        likely = partly_filled(table)
        hint = f"Partly filled columns: {listing(likely)}." if likely else "No column is partly filled."
        raise SslError(
            f"{table.name} has no column named 'label'. Name the label column with --label. {hint}"
        )
    return columns


def partly_filled(table: Table) -> list[str]:
    """Emptiest first, since a label column is mostly blank."""
    gaps = {}
    markers = as_arrow(["", "[]", *_MARKERS, "NA", "N/A", "NaN", "NULL"])
    for name in table.data.drop_columns(our_columns(table)).column_names:
        column = table.data[name]
        gaps[name] = pc.sum(column.is_null(nan_is_null=True)).as_py()
        if is_text(column.type):
            gaps[name] += pc.sum(pc.is_in(column.cast(pa.large_string()), markers)).as_py()
        elif is_list(column.type):
            gaps[name] += pc.sum(pc.equal(pc.list_value_length(column), as_arrow(0)), min_count=0).as_py()
    partly = (name for name, count in gaps.items() if 0 < count < table.data.num_rows)
    return sorted(partly, key=lambda name: -gaps[name])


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
    notes = _remove_markers(groups, spellings, counts, f"{table.name}, column {column!r}", marker_keys)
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
                f"{placeholder!r}, read as a class. If it means no label, pass {_as_marker(placeholder)}."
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


def refuse_tags(labels: Labels, what: str = "This command") -> None:
    if labels.notation.tags:
        raise UsageError(
            f"{what} needs one class a row, and {labels.column!r} holds tags. "
            "To use it on one tag, give that a yes/no column of its own, and name it with --label."
        )


def _as_marker(name: str) -> str:
    """The option as it is typed. After a space, -1 would look like another option."""
    return f"--unlabeled{'=' if name.startswith('-') else ' '}{shlex.quote(name)}"


def _remove_markers(
    groups: dict[str, list[int]], spellings: list[str], counts: Ints, where: str, given: list[str]
) -> list[str]:
    """Take the spellings of "no label" out of `groups`, and say how doubtful ones were read."""

    def spelled(key: str) -> str:
        return spellings[groups[key][0]].strip()

    def rows(key: str) -> int:
        return counts[groups[key]].sum()

    def drop(key: str) -> str:
        note = f"Read {spelled(key)!r} as no label in {rows(key):,} rows."
        del groups[key]
        return note

    has_blanks = groups.pop("", None) is not None
    notes = [drop(key) for key in given if key in groups]
    doubtful = [key for key in groups if may_be_marker(key)]
    if "" in given:
        return notes
    if has_blanks or notes:
        return notes + [
            f"Read {spelled(key)!r} as a class. If it means no label, pass {_as_marker(spelled(key))}."
            for key in doubtful
        ]
    # TODO and its like are real classes too, of tasks or documents, so only a column full of one is refused.
    doubtful = [key for key in doubtful if _is_usual_marker(key) or 2 * rows(key) > counts.sum()]
    doubtful.sort(key=rows, reverse=True)
    if len(doubtful) == 1 and doubtful[0].casefold() in _MARKERS and 2 * rows(doubtful[0]) > counts.sum():
        return [drop(doubtful[0]) + " If it is a class, pass --unlabeled ''."]
    if doubtful:
        marker = spelled(doubtful[0])
        raise SslError(
            f"{where}: no cell is blank, so {listing(map(spelled, doubtful))} is ambiguous. "
            f"Pass {_as_marker(marker)} if that means no label, or --unlabeled '' if it is a class."
        )
    return []


def require_classes(labels: Labels, table: Table) -> None:
    """Refuse labels from which no classes can be learned."""
    refuse_tags(labels)
    where, count = f"{table.name}, column {labels.column!r}", len(labels.names)
    given = int(np.count_nonzero(labels.codes != UNLABELED))
    if count == 0:
        start = "or name a column of guesses with `ssl label --guess`"
        fix = f"Label a few rows of each class first, {start}.{_other_columns(labels, table)}"
        raise SslError(f"{where}: no row has a label. {fix}")
    if count == 1:
        fix = f"Label a few rows of another class too.{_other_columns(labels, table)}"
        if labels.placeholder is not None:
            fix += f" If it means no label, pass {_as_marker(labels.placeholder)}."
        else:
            fix += " `ssl label --find CLASS` looks for more of one class, from its labels alone."
        raise SslError(f"{where}: every label is {labels.names[0]!r}. {fix}")
    # With more classes than labels, the classes came from another table.
    if not labels.is_vouched and given >= count and (kind := what_else(labels.names, given)):
        fix = "Group them into ranges" if kind.startswith(("continuous", "dates")) else "Check --label"
        raise SslError(
            f"{where}: {given:,} labels have {count:,} different values ({listing(labels.names[:3])}...), "
            f"which look like {kind}, and ssl is for classes. {fix}, or pass "
            f"--categorical {shlex.quote(labels.column)} if each is a class."
        )
    if count > MAX_CLASSES:
        raise SslError(
            f"{where}: {count:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that --label names the right column, or merge rare classes."
        )


def require_gaps(labels: Labels, table: Table) -> None:
    """Refuse to fill a column where a placeholder probably stands in the gaps."""
    # Beside one other class, a placeholder would leave nothing to tell apart.
    if labels.placeholder is not None and len(labels.names) > 2:
        count = np.count_nonzero(labels.codes == labels.names.index(labels.placeholder))
        raise SslError(
            f"{table.name}, column {labels.column!r}: no cell is blank, so there is nothing to fill, and "
            f"{count:,} of {len(labels.codes):,} are {labels.placeholder!r}. Pass "
            f"{_as_marker(labels.placeholder)} if that means no label, or --unlabeled '' if it is a class."
        )


def nothing_to_fill(labels: Labels, table: Table) -> list[str]:
    """A note if every row has a label."""
    if UNLABELED in labels.codes:
        return []
    note = f"Every row has a label in {labels.column!r}, so there was nothing to fill."
    if labels.placeholder is None:
        commonest = labels.names[int(np.bincount(labels.codes).argmax())]
        note += f" If a value means no label, name it, as in {_as_marker(commonest)}."
    return [note + _other_columns(labels, table)]


def _other_columns(labels: Labels, table: Table) -> str:
    likely = [name for name in partly_filled(table) if name != labels.column]
    if not likely:
        return ""
    return (
        f" If the labels are in a partly filled column ({listing(likely, 3)}), "
        f"name it: --label {shlex.quote(likely[0])}."
    )


def parse_class_shares(text: str, labels: Labels) -> Floats:
    """Read `a=0.9,b=0.1`. Classes left out split what remains; with none left out, any scale will do."""
    # The last "=" before a number ends a name, so that names may hold commas.
    entry = r"(.+?)=\s*([0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)\s*(%?)\s*(?:,|$)"
    entries = re.findall(entry, text)
    if not entries or re.sub(entry, "", text).strip():
        raise UsageError(f"--class-shares takes CLASS=SHARE pairs, such as a=0.9,b=0.1; got {text!r}.")
    shares = np.zeros(len(labels.names))
    codes = labels.codes_of(name for name, *_ in entries)
    for (name, number, percent), code in zip(entries, codes, strict=True):
        if code == UNLABELED:
            hint = nearest_hint(name.strip(), labels.names) or f" Its classes are {listing(labels.names)}."
            raise SslError(f"--class-shares: column {labels.column!r} has no class {name.strip()!r}.{hint}")
        if shares[code] or not 0 < float(number) < math.inf:
            raise UsageError(f"--class-shares needs one share above 0 for {name.strip()!r}.")
        shares[code] = float(number) / (100 if percent else 1)
    if (missing := shares == 0).any():
        if shares.sum() > 1 - 1e-9:
            left_out = listing(name for name, absent in zip(labels.names, missing, strict=True) if absent)
            raise SslError(f"--class-shares leaves nothing for {left_out}. Give every class a share.")
        shares[missing] = (1 - shares.sum()) / missing.sum()
    return shares / shares.sum()
