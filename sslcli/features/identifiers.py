"""Signs that a column names its rows and does not describe them."""

import re

import numpy as np

from sslcli.arrays import Floats, Ints

_KEY_WORDS = frozenset({"id", "uuid", "guid", "key", "pk", "idx", "rowid", "userid", "sku", "isbn", "ssn"})
_KEY_NAMES = frozenset(
    {"", "#", "index", "row", "no", "nr", "row number", "row num", "unnamed", "index level"}
)
_CODE_WORDS = frozenset({"zip", "zipcode", "postcode", "postal", "code", "fips", "phone"})
COUNTER = "row counter"
IDENTIFIER = "identifier"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def named_as_key(name: str) -> bool:
    words = _words(name)
    if not words:
        return not name.strip()
    return " ".join(words) in _KEY_NAMES or words[-1] in _KEY_WORDS or words[0] == "id"


def named_as_code(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _CODE_WORDS or words[-1] == "id") and words[-2:] != ["of", "code"]


def integer_identifier(name: str, values: Floats | Ints, low: float, high: float) -> str | None:
    """Why these whole numbers, given without their gaps, only tell rows apart; None if they do more."""
    count, span = len(values), high - low + 1
    if span < 0.9 * count:
        return None
    if not named_as_key(name) and len(np.unique(head := values[:2000])) < 0.99 * len(head):
        return None
    distinct = 1 + np.count_nonzero(np.diff(np.sort(values)))
    if named_as_key(name) and distinct >= 0.9 * count:
        return IDENTIFIER
    if distinct == count == span and count >= (8 if low in (0, 1) else 20):
        return COUNTER
    # Measurements this dense would repeat by chance; a filtered counter does not.
    chance_repeats = count * (count - 1) / (2 * span)
    if count - distinct < (chance_repeats - 12) / 50:
        return IDENTIFIER if named_as_code(name) else COUNTER
    is_unix_time = any(9e8 * ticks < low and high < 2.2e9 * ticks for ticks in (1, 1e3, 1e6, 1e9))
    same_length = low >= 1e8 and len(str(int(low))) == len(str(int(high)))
    return IDENTIFIER if distinct == count >= 30 and same_length and not is_unix_time else None
