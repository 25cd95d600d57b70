"""What a certificate says, as it travels in its table's recipe.

It is sealed with a digest of itself and of the table's cells, which notices an edit. That is no signature.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sslcli.budget.audits.promise import Promise
from sslcli.dataset.added import read_output
from sslcli.dataset.keys import row_keys
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.notation import label_texts
from sslcli.dataset.recipe import Stage
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.wording import listed, printable

SHARE_UNITS = 10_000
# A class is nearly left out when its share of the kept rows is this part of its share of all, or less.
_NEGLECTED = 0.25
_DIGEST_DIGITS = 24


@dataclass(frozen=True)
class ClassFindings:
    checked: int = 0  # audited rows with this pseudo-label, above the cut-off
    agreed: int = 0
    withheld: int = 0
    share: int = -1  # of the table's rows, in SHARE_UNITS, with its interval; -1 if unknown
    low: int = -1
    high: int = -1


@dataclass(frozen=True)
class Statement:
    promise: Promise
    sampled: int
    unanswered: int
    overall: tuple[int, int]  # in the audit's uniform part, the pseudo-labels that were checked, and agreed
    classes: Mapping[str, ClassFindings]  # by `class_key`, of the classes in the column of pseudo-labels


def with_statement(table: Table, column: str, stem: str, statement: Statement, case_sensitive: bool) -> Table:
    """In place of the stem's earlier one. A text format has `classes` on one row, and the rest on all."""
    found = [statement.classes.get(key, ClassFindings()) for key in _classes(table, stem, case_sensitive)]
    settings = statement.promise.settings | {
        "stem": stem,
        "audited": [statement.sampled, statement.unanswered, *statement.overall],
        "classes": [" ".join(map(str, astuple(each))) for each in found],
    }
    stage = Stage("certify", None, settings | {"seal": _seal(table, column, stem, settings, case_sensitive)})
    others = table.recipe.without_certificates([stem]).stages
    return replace(table, recipe=replace(table.recipe, stages=(*others, stage)))


def was_certified(table: Table, stem: str) -> bool:
    return any(_is_of(stage, stem) for stage in table.recipe.stages)


def statement_of(table: Table, column: str, stem: str, case_sensitive: bool) -> Statement | None:
    """None unless the table has a certificate, and both are as `certify` wrote them."""
    settings = dict(next((stage.settings for stage in table.recipe.stages if _is_of(stage, stem)), {}))
    if not settings or settings.pop("seal", None) != _seal(table, column, stem, settings, case_sensitive):
        return None
    sampled, unanswered, checked, agreed = settings["audited"]
    found = (ClassFindings(*map(int, text.split())) for text in settings["classes"])
    classes = dict(zip(_classes(table, stem, case_sensitive), found, strict=True))
    return Statement(Promise.recorded_in(settings), sampled, unanswered, (checked, agreed), classes)


def _is_of(stage: Stage, stem: str) -> bool:
    return stage.command == "certify" and stage.settings.get("stem") == stem


def _classes(table: Table, stem: str, case_sensitive: bool) -> list[str]:
    guesses, _ = read_output(table, stem, case_sensitive)
    if guesses.tags:
        return sorted(class_key(name, case_sensitive) for name in guesses.tags.names)
    return sorted(
        class_key(guesses.names[code], case_sensitive) for code in np.unique(guesses.codes) if code >= 0
    )


def _seal(table: Table, column: str, stem: str, settings: dict[str, Any], case_sensitive: bool) -> str:
    """Neither the order of rows and columns nor the file's format plays a part."""
    data, ours = table.data, {*our_columns(table), column}
    names = [name for name in data.column_names if name not in ours and not name.startswith("__index_level_")]
    cells = data.select([*names, f"{stem}_source"])
    for name in {column, f"{stem}_pseudo"}.intersection(data.column_names):
        texts, positions, _ = label_texts(table, name)
        keys = pa.array([class_key(text, case_sensitive) for text in texts], pa.string())
        cells = cells.append_column(name, keys.take(positions))
    confidence = read_output(table, stem, case_sensitive)[1].confidence.astype(np.float64).round(4)
    cells = cells.append_column(f"{stem}_confidence", pa.array(confidence))
    marked = replace(table, data=cells, recipe=replace(table.recipe, decimal=table.decimal or "."))
    rows = "".join(sorted(row_keys(marked, None, cells.column_names)))
    return hashlib.sha256((json.dumps(settings, sort_keys=True) + rows).encode()).hexdigest()[:_DIGEST_DIGITS]


def imbalance(classes: Sequence[tuple[str, int, int]], nouns: str = "classes") -> str | None:
    """A warning if classes are left out. Each has its name, its pseudo-labels and those kept."""
    before, after = sum(each[1] for each in classes), sum(each[2] for each in classes)
    lost = [name for name, had, kept in classes if had and not kept]
    thin = [name for name, had, kept in classes if kept and kept * before <= _NEGLECTED * had * after]
    left = [name for name, _, kept in classes if kept and name not in thin]
    parts = [f"No pseudo-label of these {nouns} is kept: {listed(lost)}."] * bool(lost)
    parts += [
        f"Few of these are: {listed(thin)}."
        if lost
        else f"Few pseudo-labels of these {nouns} are kept: {listed(thin)}."
    ] * bool(thin)
    if parts and len(left) == 1:
        parts.append(f"So the certificate speaks {'almost ' * bool(thin)}only for {printable(left[0])!r}.")
    return " ".join(parts) if after and parts else None
