"""A label column as codes and names, and when two spellings are one class or one set of tags."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.dataset.notation import Notation
from sslcli.errors import SslError

MAX_CLASSES = 2000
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
