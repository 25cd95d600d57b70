"""Which columns hold the labels."""

import pyarrow as pa
import pyarrow.compute as pc

from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import is_list, is_text
from sslcli.dataset.columns import columns_named, find_column, listing
from sslcli.dataset.labels.markers import MARKERS
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.options import ColumnOptions


def label_columns(table: Table, options: ColumnOptions, required: bool) -> list[str]:
    """The columns named by the options, else by the recipe, else the one named "label"."""
    named = options.label or table.recipe.columns.label
    if not named and columns_named(table, "label"):
        named = ("label",)
    columns = [find_column(table, name, "--label") for name in named]
    if len(set(columns)) < len(columns):
        raise UsageError("--label names the same column twice. Give each label column once.")
    for column in set(columns).intersection(our_columns(table)):
        raise SslError(
            f"{table.name}: ssl added the column {column!r}, so it holds no given labels. "
            "Name the original column with --label, or rename this one."
        )
    if required and not columns:
        likely = partly_filled(table)
        hint = f"Partly filled columns: {listing(likely)}." if likely else "No column is partly filled."
        raise SslError(
            f"{table.name} has no column named 'label'. Name the label column with --label. {hint}"
        )
    return columns


def partly_filled(table: Table) -> list[str]:
    """Emptiest first, since a label column is mostly blank."""
    gaps = {}
    markers = as_arrow(["", "[]", *MARKERS, "NA", "N/A", "NaN", "NULL"])
    for name in table.data.drop_columns(our_columns(table)).column_names:
        column = table.data[name]
        gaps[name] = pc.sum(column.is_null(nan_is_null=True)).as_py()
        if is_text(column.type):
            gaps[name] += pc.sum(pc.is_in(column.cast(pa.large_string()), markers)).as_py()
        elif is_list(column.type):
            gaps[name] += pc.sum(pc.equal(pc.list_value_length(column), as_arrow(0)), min_count=0).as_py()
    partly = (name for name, count in gaps.items() if 0 < count < table.data.num_rows)
    return sorted(partly, key=lambda name: -gaps[name])
