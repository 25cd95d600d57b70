"""The values that mean "no label"."""

import shlex

from sslcli.arrays import Ints
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.doubts import says_unlabeled
from sslcli.errors import SslError

MARKERS = ("na", "n/a", "nan", "null", "?")


def may_be_marker(key: str) -> bool:
    """Whether people also write this class key to mean "no label"."""
    return _is_usual_marker(key) or says_unlabeled(key)


def _is_usual_marker(key: str) -> bool:
    return key.casefold() in MARKERS or key == "-1"


def as_marker(name: str) -> str:
    """The option as it is typed. After a space, -1 would look like another option."""
    return f"--unlabeled{'=' if name.startswith('-') else ' '}{shlex.quote(name)}"


def remove_markers(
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
            f"Read {spelled(key)!r} as a class. If it means no label, pass {as_marker(spelled(key))}."
            for key in doubtful
        ]
    # TODO and its like are real classes too, of tasks or documents, so only a column full of one is refused.
    doubtful = [key for key in doubtful if _is_usual_marker(key) or 2 * rows(key) > counts.sum()]
    doubtful.sort(key=rows, reverse=True)
    if len(doubtful) == 1 and doubtful[0].casefold() in MARKERS and 2 * rows(doubtful[0]) > counts.sum():
        return [drop(doubtful[0]) + " If it is a class, pass --unlabeled ''."]
    if doubtful:
        marker = spelled(doubtful[0])
        raise SslError(
            f"{where}: no cell is blank, so {listing(map(spelled, doubtful))} is ambiguous. "
            f"Pass {as_marker(marker)} if that means no label, or --unlabeled '' if it is a class."
        )
    return []
