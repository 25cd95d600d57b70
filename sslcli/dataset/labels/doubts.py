"""Signs that a label column's values are not the classes that they seem to be."""

import html
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from unicodedata import category, east_asian_width

from sslcli.arrays import Ints
from sslcli.dataset.columns import listing

# Up to this many values pass as classes even if none repeats: for amounts and dates, and for codes and text.
_FEW, _FEW_CODES = 10, 20
_MANY = 50  # above this many values, less is needed to doubt them
_AMOUNT = re.compile(
    r"(?P<before>[-+−(]?\s?(?:[A-Z]{0,2}¤|[A-Z]{3}\s|[Kk]r\.?\s?|Rs\.?\s?|Rp\s?)?\s?[-+−]?)"
    r"(?P<digits>\d+(?:[.,'’\s]\d+)*\.?|\.\d+)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<after>\s?(?:[¤%‰]|°?[^\W\d]{1,4}[./]?[^\W\d]?[²³]?|°)?\)?-?)"
)
_CODE = re.compile(r"\d\d?(?:[A-Za-z]|st|nd|rd|th)")  # 7B, 3rd
_MONTH = r"[^\W\d]{3,9}\.?"
_DATES = (
    r"\d{4}[-/.年]\s?\d\d?[-/.月]\s?\d\d?日?",
    r"\d\d?[-/.]\s?\d\d?[-/.]\s?(?:\d\d){1,2}",
    rf"\d\d?\.?[-\s]{_MONTH}[-\s]\d{{2,4}}",
    rf"{_MONTH}\s\d\d?,?\s\d{{4}}",
    r"\d\d?:\d\d",
)
_MOMENT = re.compile(rf"(?:{_MONTH},?\s)?(?:{'|'.join(_DATES)})(?:[T\s,:].*)?")
_IDENTIFIER = re.compile(r"(?=.*@|.*://|(?:\D*\d){4}|[0-9a-f]{8})\S+")
_SAYS_UNLABELED = re.compile(r"un(?:labell?ed|categori[sz]ed|classified|assigned)|to ?do|tbd", re.IGNORECASE)
JOINERS = "#;|,\n"
_WORD_JOINERS = "+/& "  # common inside the name of one class
_MOVING_PARTS = 0.2  # the share of the parts that must turn up in several places


def what_else(names: Sequence[str], given: int) -> str | None:
    """What the values are, if they are no classes: they hardly repeat, and have another thing's form."""

    def are(test: Callable[[str], object]) -> bool:
        return sum(1 for name in names if test(name)) >= 0.9 * len(names)

    def hardly_repeat(few: int) -> bool:
        return len(names) > max(few, (0.5 if len(names) > _MANY else 0.8) * given)

    if hardly_repeat(_FEW) and are(_MOMENT.fullmatch):
        return "dates or times"
    amounts = [amount for amount in map(_amount, names) if amount]
    numbers, units = [number for number, _ in amounts], [unit for _, unit in amounts if unit]
    # What follows the number in "1.1 Food" and "1.2 Rent" is no unit.
    if len(amounts) >= 0.9 * len(names) and len(set(units)) <= max(3, len(units) / 2):
        if 2 * len(units) > len(amounts):
            is_scattered = hardly_repeat(_FEW)
        else:
            is_scattered = hardly_repeat(_FEW_CODES) and not _are_class_numbers(numbers)
        return "continuous numbers" if is_scattered or _are_measured(numbers, given) else None
    if not hardly_repeat(_FEW_CODES):
        return None
    if are(_IDENTIFIER.fullmatch):
        return "identifiers"
    return "free text" if median(map(_words, names)) >= 6 else None


def _amount(name: str) -> tuple[float, str] | None:
    """The size of a number as people write it, and its currency or unit."""
    match = _AMOUNT.fullmatch("".join("¤" if category(letter) == "Sc" else letter for letter in name))
    if not match or _CODE.fullmatch(name):
        return None
    digits = re.sub(r"['’\s]|\.$", "", match["digits"])
    # 1.234 could be either, and as a fraction it is the less likely to be a class.
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+|[1-9]\d{0,2}(\.\d{3}){2,}", digits):
        digits = re.sub("[.,]", "", digits)
    elif not re.fullmatch(r"\d*[.,]?\d*|\d{1,3}(,\d{2,3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", digits):
        return None  # a section number, such as 4.1.2
    digits = re.sub(r"[.,](?=.*[.,])", "", digits).replace(",", ".")
    sign = "-" if re.search("[-−]", match["before"]) else ""
    unit = (match["before"] + match["after"]).strip("-+−() ")
    return float(sign + digits + (match["exponent"] or "")), unit


def _are_measured(numbers: list[float], given: int) -> bool:
    fractions = [number for number in numbers if not number.is_integer()]
    precise = sum(round(number, 2) != number for number in fractions)
    return len(fractions) > _MANY or (2 * len(numbers) > given and (len(fractions) > 5 or precise > 2))


def _are_class_numbers(numbers: list[float]) -> bool:
    """They lie close together, and many of them count up from 0 or leave hardly a gap."""
    low, high, count = min(numbers), max(numbers), len(numbers)
    if count <= _MANY:
        return high - low <= 3 * count
    return (low >= 0 and high < 2 * count) or high - low < 1.1 * count


def _words(name: str) -> float:
    """In the last step of a path such as Home > Kitchen. Chinese and Japanese have no spaces to count."""
    name = name.rpartition(">")[2]
    wide = sum(east_asian_width(letter) == "W" for letter in name)
    return max(sum(any(map(str.isalnum, word)) for word in name.split()), wide / 2.5)


def says_unlabeled(name: str) -> bool:
    return _SAYS_UNLABELED.fullmatch(name) is not None


def likely_placeholder(names: Sequence[str], counts: Ints) -> int | None:
    """Of a column with no gap, the class that says it is none, or else is far larger than the others."""
    if named := [code for code, name in enumerate(names) if says_unlabeled(name)]:
        return max(named, key=counts.__getitem__)
    largest, runner_up = [*sorted(counts.tolist(), reverse=True), 0][:2]
    # One of two classes nearly always has most of the rows.
    has_most = len(names) > 2 and 2 * largest > counts.sum()
    return int(counts.argmax()) if has_most or largest > 3 * runner_up else None


def doubts_about(names: Sequence[str]) -> list[str]:
    """Notes on classes that are probably not meant to be classes of their own."""
    return _near_duplicates(names) + _joined(names)


def _near_duplicates(names: Sequence[str]) -> list[str]:
    """Classes that differ only in spacing or a closing mark, which is probably a typo."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(" ".join(name.replace("_", " ").rstrip(".,;").split()), []).append(name)
    groups = [group for group in alike.values() if len(group) > 1]
    return [
        f"{listing(group)} are separate classes. If they are one, spell them alike." for group in groups[:3]
    ]


def _joined(names: Sequence[str]) -> list[str]:
    if not (found := joined_tags(names, JOINERS + _WORD_JOINERS)):
        return []
    return [f"{found.doubt}, and each was read as a class of its own. If they are tags, pass {found.option}."]


@dataclass(frozen=True)
class JoinedTags:
    separator: str
    examples: list[str]
    is_plain: bool = True  # else they may as well be paths, such as Bacteria;Firmicutes

    @property
    def doubt(self) -> str:
        look = "looks" if len(self.examples) == 1 else "look"
        return f"{listing(self.examples, 4)} {look} like two or more labels in one cell"

    @property
    def option(self) -> str:
        return r"--tags $'\n'" if self.separator == "\n" else f"--tags {shlex.quote(self.separator)}"


def joined_tags(names: Sequence[str], separators: str = JOINERS) -> JoinedTags | None:
    """Classes made of other classes, or of parts that combine freely.

    The parts of a path such as Sports|Tennis, or of Paris, France, keep their places.
    """
    # The marks in &amp; and &#39; join nothing.
    folded = {name: html.unescape(name).casefold() for name in names}
    known, doubtful = set(folded.values()), None
    for separator in separators:
        parts_of = {
            name: parts
            for name, text in folded.items()
            if len(parts := list(dict.fromkeys(filter(None, map(str.strip, text.split(separator)))))) > 1
        }
        orders = Counter(map(frozenset, set(map(tuple, parts_of.values()))))
        found = [
            name
            for name, parts in parts_of.items()
            if known.issuperset(parts) or orders[frozenset(parts)] > 1
        ]
        places: dict[str, set[int]] = {}
        for parts in parts_of.values():
            for place, part in enumerate(parts):
                places.setdefault(part, set()).add(place)
        moving = sum(len(each) > 1 or (part in known and each != {0}) for part, each in places.items())
        # Few classes have a semicolon in their name, so there it is enough that one part is a class.
        if separator == ";" and places.keys() & known:
            found = found or list(parts_of)
        # The words of any names turn up in several places.
        if found or (separator != " " and moving > 1 and moving >= _MOVING_PARTS * len(places)):
            return JoinedTags(separator, found or list(parts_of))
        if separator == ";" and sum(map(len, parts_of.values())) > len(places):
            doubtful = JoinedTags(separator, list(parts_of), is_plain=False)
    return doubtful
