"""The classes that answers may name: the table's own, and new ones."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sslcli.arrays import UNLABELED
from sslcli.budget.answers import Answer
from sslcli.budget.typos import likely_meant
from sslcli.errors import SslError
from sslcli.tables.labels import MAX_CLASSES, class_key

_DOUBTFUL = ("na", "n/a", "nan", "null", "?")
# Between two new names, the rarer is taken for a slip only if it is this rare.
_RARE = 2


class Vocabulary:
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
        slips = {}
        for name, count in counts.items():
            if name.casefold() in _DOUBTFUL:
                raise SslError(
                    f"{places[name]}: {name!r} is ambiguous. Pass --unlabeled={name!r} if it means "
                    f"no answer, or --new-class={name!r} if it is a class."
                )
            commoner = [other for other in counts if count <= _RARE and counts[other] > count]
            if meant := likely_meant(name, known, abbreviations=True) or likely_meant(name, commoner):
                slips[name] = f"{places[name]}: {name!r} looks like a typo of {meant!r}"
        if slips:
            more = f"; and {len(slips) - 3} more" if len(slips) > 3 else ""
            raise SslError(
                f"{'; '.join(list(slips.values())[:3])}{more}.\n"
                f"Correct it, or pass --new-class={next(iter(slips))!r} if it is a class of its own."
            )
        for name in counts:
            self.add(name)
