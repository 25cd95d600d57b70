"""The errors users see: one or two lines that name the place and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class SslError(Exception):
    """Bad data, or work that failed. Exit status 1."""


class UsageError(SslError):
    """Options that cannot work on any table. Exit status 2."""


class NoRowsError(SslError):
    """A table with a header and nothing below it."""


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the closest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""
