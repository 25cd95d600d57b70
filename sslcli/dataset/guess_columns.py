"""The columns that --guess names, and what their cells mean.

Models and rules spell a class more loosely than people who label do.
"""

import re
from collections.abc import Iterable

from sslcli.arrays import UNLABELED
from sslcli.dataset.columns import columns_named
from sslcli.dataset.ignored import ignored_columns
from sslcli.dataset.labels.labels import Labels, class_key
from sslcli.dataset.labels.markers import may_be_marker
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.options import ColumnOptions

MAY_BE_CLASSES = ("-1", "-", "none", "unknown", "unclear", "uncertain", "unsure", "skip", "skipped")
# As loose keys. The last are the errors of a spreadsheet.
_NO_OPINION = re.compile(
    r"[-–—_?.… ]*|none|unknown|abstain(ed)?|unsure|not sure|unclear|uncertain|(i )?don['’]?t know|idk"
    r"|no (opinion|answer)|skip(ped)?|n\.a|<na>|#(n/a|value|ref|name\??|div/0)"
)
_MARKS = " \t\r\n\"'`*“”„‘’«»"  # that a language model puts around its answer
_CLOSING = ".!,;。"
_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_]+|(?<=[^\W\d_])[-\s]+(?=[^\W\d_])")
_FRACTION = re.compile(r"-?0?[.,]\d*[1-9]\d*")


def guess_columns(table: Table, options: ColumnOptions) -> list[str]:
    """In the table's order. A glob passes over the label, the key, ignored columns and ssl's own."""
    if not options.guess:
        return []
    named = (*(options.label or ("label",)), options.id or "")
    taken = {column for name in named for column in columns_named(table, name)}
    taken.update(our_columns(table), ignored_columns(table, options.ignore))
    return [column for column in ignored_columns(table, options.guess) if column not in taken]


def still_there(table: Table, inherited: Iterable[str]) -> tuple[str, ...]:
    """A recipe's patterns, less those that no longer pick a column."""
    return tuple(pattern for pattern in inherited if ignored_columns(table, [pattern]))


def bare(text: str) -> str:
    """Without quotes and a closing mark, and with 1 for the 1.0 of a column that has gaps."""
    text = text.lstrip(_MARKS).rstrip(_MARKS + _CLOSING) or text.strip()
    return class_key(text, True)


def loose_key(text: str, case_sensitive: bool = False) -> str:
    """What "Top up", "top_up" and "top-up." have in common."""
    key = _SEPARATORS.sub(" ", class_key(bare(text), case_sensitive))
    return key if case_sensitive else key.casefold()


def is_no_opinion(text: str) -> bool:
    return may_be_marker(key := loose_key(text)) or _NO_OPINION.fullmatch(key) is not None


def is_fraction(text: str) -> bool:
    return _FRACTION.fullmatch(text) is not None


def guessed_codes(labels: Labels, texts: Iterable[str], case_sensitive: bool) -> list[int]:
    """The class that each text names, or UNLABELED. Where two classes are alike, the spelling must tell."""
    loose: dict[str, int] = {}
    for code, name in enumerate(map(labels.notation.name_of, labels.names)):
        key = loose_key(name, case_sensitive)
        loose[key] = UNLABELED if key in loose else code
    texts = list(texts)
    plain = [labels.notation.name_of(bare(text)) for text in texts]
    alike = [loose.get(loose_key(text, case_sensitive), UNLABELED) for text in plain]
    return [
        next((code for code in codes if code != UNLABELED), UNLABELED)
        for codes in zip(labels.codes_of(texts), labels.codes_of(plain), alike, strict=True)
    ]
