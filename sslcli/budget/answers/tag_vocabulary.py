"""The answers for a column of tags. A row's whole set has one code, so answers compare as classes do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.reader import Answer
from sslcli.budget.answers.vocabulary import Vocabulary
from sslcli.dataset.labels.doubts import JOINERS
from sslcli.dataset.labels.labels import set_key
from sslcli.dataset.list_cells import NO_TAG
from sslcli.dataset.notation import Notation
from sslcli.errors import SslError


class TagVocabulary(Vocabulary):
    """`names` are sets, and `tags` is the vocabulary of the single tags."""

    tags: Vocabulary

    def __init__(
        self, tags: Iterable[str], sets: Iterable[str], markers: Sequence[str], notation: Notation
    ) -> None:
        assert notation.tags
        self._notation, self._spelling, self._tags_of = notation, notation.tags, list[list[int]]()
        self.tags = Vocabulary(tags, [], notation.tags.case_sensitive)
        super().__init__(sets, markers, notation.tags.case_sensitive)

    def _key(self, text: str) -> str:
        return set_key(text, self._notation)

    def add(self, text: str) -> int:
        if self.code_of(text) != UNLABELED or self.is_marker(text):
            return self.code_of(text)
        codes = sorted({self.tags.add(tag) for tag in self._notation.tags_in(text) or ()})
        self._tags_of.append(codes)
        return super().add(self._spelling.join(self.tags.names[code] for code in codes))

    def add_tag(self, name: str) -> int:
        """The code of a single tag, which is new if need be."""
        if self.tags.code_of(name) == UNLABELED:
            if self.is_marker(name) or name.strip().casefold() == NO_TAG:
                raise SslError(
                    f"{name!r} means no {'label' if self.is_marker(name) else 'tag'} in this table."
                )
            if self._notation.tags_in(name) != [name.strip()]:
                raise SslError(f"{name!r} is not one tag. Add each by itself.")
        return self.tags.add(name)

    def set_of(self, tags: Iterable[int]) -> int:
        return self.add(self._spelling.join(self.tags.names[code] for code in tags))

    def tags_of(self, code: int) -> list[int]:
        return self._tags_of[code]

    def members(self) -> Mask:
        """Sets by tags, of those that are known by now."""
        sets = list(self._tags_of)
        members = np.zeros((len(sets), len(self.tags.names)), bool)
        for code, tags in enumerate(sets):
            members[code, tags] = True
        return members

    def parts_in(self, codes: Ints) -> set[int]:
        return {tag for code in np.unique(codes) for tag in self._tags_of[code]}

    def holds(self, codes: Ints, parts: Ints | int) -> Mask:
        return np.pad(self.members(), (0, 1))[codes, parts]

    @property
    def catch_all(self) -> str:
        return NO_TAG

    def meant(self, answers: Sequence[Answer], as_typed: bool, exact: Iterable[str] = ()) -> dict[str, str]:
        """A spreadsheet respells only a cell that holds a single tag."""
        single = [
            each
            for each in answers
            if self.is_answer(each) and self._notation.tags_in(each.text) == [each.text]
        ]
        return self.tags.meant(single, as_typed, exact)

    def admit(self, answers: Sequence[Answer]) -> None:
        """Each tag is checked by itself."""
        answers = [each for each in answers if not self.is_marker(each.text)]
        singles = [
            replace(each, text=tag) for each in answers for tag in self._notation.tags_in(each.text) or ()
        ]
        named = Vocabulary([*self.tags.names, *(each.text for each in singles)], [], self._case_sensitive)
        for answer in (each for each in singles if self.tags.code_of(each.text) == UNLABELED):
            for parts in (answer.text.split(joiner) for joiner in JOINERS):
                if len(parts) > 1 and UNLABELED not in map(named.code_of, parts):
                    raise SslError(
                        f"{answer.place}: {answer.text!r} looks like several tags. "
                        f"Put {self._spelling.separator!r} between them, or pass "
                        f"--new-class={answer.text!r} if it is one."
                    )
        self.tags.admit(singles)
        for answer in answers:
            self.add(answer.text)
