"""The columns that --guess names."""

from collections.abc import Iterable

from sslcli.dataset.columns import columns_named
from sslcli.dataset.ignored import ignored_columns
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.options import ColumnOptions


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
