"""The classes that answers may name: the table's own, and new ones."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.reader import Answer
from sslcli.budget.answers.respelling import may_be_respelled, may_become
from sslcli.budget.answers.typos import likely_meant
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import MAX_CLASSES, class_key
from sslcli.dataset.labels.sought import OTHER
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError

_DOUBTFUL = ("na", "n/a", "nan", "null", "?")
# In any language: #NAME?, #¿NOMBRE?, #DIV/0!, and LibreOffice's Err:509. A hashtag has no such ending.
_SPREADSHEET_ERROR = re.compile(r"#[^\sa-z]+[?!]|#N/A|#NV|Err:\d{3}")
# Between two new names, the rarer is taken for a typo only if it is this rare.
_RARE = 2
_SHORT_INTEGER = re.compile(r"0|[1-9]\d{0,10}")  # never saved as another class


class Vocabulary:
    tags: "Vocabulary | None" = None  # the single tags, where `names` are sets of them

    def __init__(self, names: Iterable[str], markers: Iterable[str], case_sensitive: bool) -> None:
        """`markers` are the spellings of "no label"."""
        self._case_sensitive = case_sensitive
        self._markers = {self._key(marker) for marker in markers} | {""}
        self._codes: dict[str, int] = {}
        self.names: list[str] = []
        for name in names:
            self.add(name)

    def _key(self, text: str) -> str:
        return class_key(text, self._case_sensitive)

    def is_marker(self, text: str) -> bool:
        return self._key(text) in self._markers

    def code_of(self, text: str) -> int:
        return self._codes.get(self._key(text), UNLABELED)

    def add(self, text: str) -> int:
        """The code of a class, which is new if need be; UNLABELED for a marker."""
        if self.code_of(text) == UNLABELED and not self.is_marker(text):
            self._codes[self._key(text)] = len(self.names)
            self.names.append(text.strip())
        return self.code_of(text)

    @property
    def parts(self) -> "Vocabulary":
        """What has a probability and a share of its own: the classes, or the single tags."""
        return self.tags or self

    def parts_in(self, codes: Ints) -> set[int]:
        return set(codes.tolist())

    def holds(self, codes: Ints, parts: Ints | int) -> Mask:
        """Whether each answer is that class, or has that tag."""
        return np.asarray(codes == parts)

    @property
    def catch_all(self) -> str:
        """The answer for a row that fits no class: the table's own word for that, else OTHER."""
        return next((name for name in self.names if name.casefold() in (OTHER, f"{OTHER}s")), OTHER)

    def codes_in(self, table: Table, column: str, *, add: bool = False) -> Ints:
        """Each row's code. With `add`, the column's unknown classes become known."""
        spellings, positions, _ = label_texts(table, column)
        return np.array(list(map(self.add if add else self.code_of, spellings)))[positions]

    def is_answer(self, answer: Answer) -> bool:
        """False where it is blank, or is still the label that `check` listed."""
        text, prefilled = answer.text, answer.prefilled
        if self.is_marker(text) or self._key(text) == self._key(prefilled):
            return False
        # A spreadsheet may have respelled only one of the two cells.
        pairs = [(prefilled, text), (text, prefilled)] if prefilled else []
        return not any(self.code_of(saved) == UNLABELED and may_become(name, saved) for name, saved in pairs)

    def meant(self, answers: Sequence[Answer], as_typed: bool, exact: Iterable[str] = ()) -> dict[str, str]:
        """The known classes behind those of one file's answers that a spreadsheet respelled.

        If 4.1 and 4.10 are both classes, 4.1 is itself only in a file known to be `as_typed`, or if `exact`.
        """
        places = {answer.text: answer.place for answer in reversed(answers) if self.is_answer(answer)}
        said, exact, meant = set(map(self._key, places)), set(map(self._key, exact)), {}
        known = [name for name in (*self.names, *sorted(self._markers)) if may_be_respelled(name)]
        fragile = [name for name in known if not _SHORT_INTEGER.fullmatch(name)]
        # Far more different answers than there can be classes are refused by `admit`.
        for text in list(reversed(places))[: 2 * MAX_CLASSES]:
            is_known = self.code_of(text) != UNLABELED
            if self._key(text) in exact or (is_known and as_typed) or not may_be_respelled(text):
                continue
            sources = [
                name
                for name in (fragile if is_known else known)
                if self._key(name) != self._key(text) and may_become(name, text)
            ]
            if is_known:
                # A class that came back whole was not respelled.
                sources = [text, *(name for name in sources if self._key(name) not in said)]
            if len(sources) > 1:
                raise SslError(
                    f"{places[text]}: {text!r} is ambiguous, since a spreadsheet saves each of the classes "
                    f"{listing(sources)} that way.\nAnswer in an .xlsx batch, whose label cells are Text, "
                    f"or pass --new-class={text!r} if it is meant as it stands."
                )
            if sources and not is_known:
                meant[text] = sources[0]
        return meant

    def admit(self, answers: Sequence[Answer]) -> None:
        """Add the new classes among `answers`, unless one of them is probably a mistake."""
        known = list(self.names)
        spellings: dict[str, Counter[str]] = {}
        places: dict[str, str] = {}
        for answer in answers:
            if self.code_of(answer.text) == UNLABELED and not self.is_marker(answer.text):
                spellings.setdefault(self._key(answer.text), Counter())[answer.text] += 1
                places.setdefault(answer.text, answer.place)
        counts = Counter({each.most_common(1)[0][0]: each.total() for each in spellings.values()})
        if len(known) + len(counts) > MAX_CLASSES:
            raise SslError(
                f"The answers bring {len(counts):,} new classes, and the limit is {MAX_CLASSES:,} in all. "
                "Check that --label names the right column."
            )
        typos = {}
        for name, count in counts.items():
            if name.casefold() in _DOUBTFUL:
                raise SslError(
                    f"{places[name]}: {name!r} is ambiguous. Pass --unlabeled={name!r} if it means "
                    f"no answer, or --new-class={name!r} if it is a class."
                )
            if _SPREADSHEET_ERROR.fullmatch(name):
                raise SslError(
                    f"{places[name]}: {name!r} is a spreadsheet's error, as it takes a class such as -neg "
                    "for a formula. Type it again after an apostrophe ('-neg), or answer in an .xlsx batch."
                )
            if name.casefold() == self.catch_all.casefold():
                continue  # it was on offer, however much it looks like "otter"
            commoner = [other for other in counts if count <= _RARE and counts[other] > count]
            if meant := likely_meant(name, known, abbreviations=True) or likely_meant(name, commoner):
                typos[name] = f"{places[name]}: {name!r} looks like a typo of {meant!r}"
        if typos:
            more = f"; and {len(typos) - 3} more" if len(typos) > 3 else ""
            raise SslError(
                f"{'; '.join(list(typos.values())[:3])}{more}.\n"
                f"Correct it, or pass --new-class={next(iter(typos))!r} if it is a class of its own."
            )
        for name in counts:
            self.add(name)
