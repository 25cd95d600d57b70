"""Cells that hold several names: lists that are written as text, and tags joined by a separator."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sslcli.arrays import Mask

NO_TAG = "none"  # the answer for a row that has no tag
USUAL_SEPARATOR = ";"  # where people type the tags of a column of lists

QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# numpy prints a list with no commas.
_QUOTED_LIST = re.compile(rf"\[\s*(?:(?:{QUOTED})\s*(?:,\s*)?)+\]")
# Label Studio's CSV export has this for several choices, and the bare name for one.
_CHOICES = re.compile(r'\{"choices":\s*(\[.*\])\}')
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]")
# PostgreSQL's arrays and Python's sets, or Python's tuples. Other words in parentheses may be one tag.
_OTHER_BRACKETS = re.compile(rf"\{{([^{{}}]*)\}}|\(((?:\s*(?:{QUOTED})\s*,?)*)\)|set\(\)")


def in_square_brackets(text: str) -> str:
    """A cell of tags, with the brackets that `list_items` knows."""
    match = _OTHER_BRACKETS.fullmatch(text := text.strip())
    return f"[{match[1] or match[2] or ''}]" if match and not _CHOICES.fullmatch(text) else text


def list_items(text: str, bare: bool) -> list[str] | None:
    """The items of a list as JSON, Python or numpy write it, or with `bare`, as DuckDB and Spark do."""
    if (choices := _CHOICES.fullmatch(text)) and len(items := list_items(choices[1], False) or []) > 1:
        return items
    if _QUOTED_LIST.fullmatch(text):
        return [_unquoted(item) for item in re.findall(QUOTED, text)]
    if bare and (match := _BARE_LIST.fullmatch(text)):
        # Numbers too may have only spaces between them.
        items = re.split(r",|(?<=\d)\s+(?=\d)", match[1])
        items = [item.strip() for item in items if item.strip() not in ("", "null", "None")]
        return [_unquoted(item) if re.fullmatch(QUOTED, item) else item for item in items]
    return None


def _unquoted(item: str) -> str:
    if "\\" in item:
        with suppress(ValueError, SyntaxError):
            return str(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
    return item[1:-1]


def list_text(names: Iterable[str], quote: str) -> str:
    """`quote` is the mark around an item, or "" for none."""

    def quoted(name: str) -> str:
        if quote == "'":
            return repr(name)
        is_bare = not quote and list_items(f"[{name}]", True) == [name]
        return name if is_bare else json.dumps(name, ensure_ascii=False)

    return f"[{', '.join(map(quoted, names))}]"


@dataclass(frozen=True)
class TagSpelling:
    """How a set of tags is written as one text."""

    separator: str = USUAL_SEPARATOR
    is_spaced: bool = False  # whether a space follows the separator
    case_sensitive: bool = False
    has_empty_lists: bool = True  # whether an empty list is a row with no tag, and not one with no label

    def split(self, text: str, bare: bool) -> list[str] | None:
        """The tags that a text names, or None if it is blank."""
        items = list_items(in_square_brackets(text), bare or text.strip() == "[]")
        parts = text.split(self._divider or None) if items is None else items
        if not (tags := [tag for part in parts if (tag := part.strip())]) and items is None:
            return None
        return [tag for tag in tags if tag.casefold() != NO_TAG]

    def join(self, tags: Iterable[str]) -> str:
        """In alphabetical order. As a list, if joined they would not read back as themselves."""
        ordered = sorted(set(tags), key=_alphabetically)
        text = self._joiner.join(ordered) or NO_TAG
        return text if self.split(text, True) == ordered else list_text(ordered, '"')

    def join_each(self, sets: Mask, names: Sequence[str]) -> list[str]:
        """`sets` is sets by `names`. A large table can have about as many as it has rows."""
        order = sorted(range(len(names)), key=lambda at: _alphabetically(names[at]))
        tags = np.array(names, object)[order][np.nonzero(sets[:, order])[1]].tolist()
        lists = (tags[start:stop] for start, stop in pairwise([0, *sets.sum(axis=1).cumsum().tolist()]))
        if any(name.startswith(("[", "{", "(", "set(")) or re.search(self._marks, name) for name in names):
            return list(map(self.join, lists))
        return [self._joiner.join(each) or NO_TAG for each in lists]

    @property
    def _marks(self) -> str:
        """A tag with one of these characters may not read back from joined text."""
        return f"[{re.escape(self._divider)}]" if self._divider else r"\s"

    @property
    def _divider(self) -> str:
        """Empty where any white space divides tags. Those on lines of their own may hold spaces."""
        return self.separator.strip(" ")

    @property
    def _joiner(self) -> str:
        return self.separator + " " * self.is_spaced


def _alphabetically(tag: str) -> tuple[str, str]:
    return tag.casefold(), tag
