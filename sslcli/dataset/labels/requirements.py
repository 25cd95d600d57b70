"""What a command needs of the labels, and what to tell a user whose labels lack it."""

import shlex

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.doubts import what_else
from sslcli.dataset.labels.labels import MAX_CLASSES, Labels
from sslcli.dataset.labels.locating import partly_filled
from sslcli.dataset.labels.markers import as_marker
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError


def refuse_tags(labels: Labels, what: str = "This command") -> None:
    if labels.notation.tags:
        raise UsageError(
            f"{what} needs one class a row, and {labels.column!r} holds tags. "
            "To use it on one tag, give that a yes/no column of its own, and name it with --label."
        )


def require_classes(labels: Labels, table: Table) -> None:
    """Refuse labels from which no classes can be learned."""
    refuse_tags(labels)
    where, count = f"{table.name}, column {labels.column!r}", len(labels.names)
    given = int(np.count_nonzero(labels.codes != UNLABELED))
    if count == 0:
        start = "or name a column of guesses with `ssl label --guess`"
        fix = f"Label a few rows of each class first, {start}.{_other_columns(labels, table)}"
        raise SslError(f"{where}: no row has a label. {fix}")
    if count == 1:
        fix = f"Label a few rows of another class too.{_other_columns(labels, table)}"
        if labels.placeholder is not None:
            fix += f" If it means no label, pass {as_marker(labels.placeholder)}."
        else:
            fix += " `ssl label --find CLASS` looks for more of one class, from its labels alone."
        raise SslError(f"{where}: every label is {labels.names[0]!r}. {fix}")
    # With more classes than labels, the classes came from another table.
    if not labels.is_vouched and given >= count and (kind := what_else(labels.names, given)):
        fix = "Group them into ranges" if kind.startswith(("continuous", "dates")) else "Check --label"
        raise SslError(
            f"{where}: {given:,} labels have {count:,} different values ({listing(labels.names[:3])}...), "
            f"which look like {kind}, and ssl is for classes. {fix}, or pass "
            f"--categorical {shlex.quote(labels.column)} if each is a class."
        )
    if count > MAX_CLASSES:
        raise SslError(
            f"{where}: {count:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that --label names the right column, or merge rare classes."
        )


def require_gaps(labels: Labels, table: Table) -> None:
    """Refuse to fill a column where a placeholder probably stands in the gaps."""
    # Beside one other class, a placeholder would leave nothing to tell apart.
    if labels.placeholder is not None and len(labels.names) > 2:
        count = np.count_nonzero(labels.codes == labels.names.index(labels.placeholder))
        raise SslError(
            f"{table.name}, column {labels.column!r}: no cell is blank, so there is nothing to fill, and "
            f"{count:,} of {len(labels.codes):,} are {labels.placeholder!r}. Pass "
            f"{as_marker(labels.placeholder)} if that means no label, or --unlabeled '' if it is a class."
        )


def nothing_to_fill(labels: Labels, table: Table) -> list[str]:
    """A note if every row has a label."""
    if UNLABELED in labels.codes:
        return []
    note = f"Every row has a label in {labels.column!r}, so there was nothing to fill."
    if labels.placeholder is None:
        commonest = labels.names[int(np.bincount(labels.codes).argmax())]
        note += f" If a value means no label, name it, as in {as_marker(commonest)}."
    return [note + _other_columns(labels, table)]


def _other_columns(labels: Labels, table: Table) -> str:
    likely = [name for name in partly_filled(table) if name != labels.column]
    if not likely:
        return ""
    return (
        f" If the labels are in a partly filled column ({listing(likely, 3)}), "
        f"name it: --label {shlex.quote(likely[0])}."
    )
