"""What a terminal gets in place of a table."""

import pyarrow as pa
import typer

from sslcli.cli.text import aligned, counted, printable
from sslcli.tables.added import our_columns
from sslcli.tables.table import Table

ROWS = 10
OWN_COLUMNS = 4


def show_preview(table: Table) -> None:
    data, added = table.data, our_columns(table)
    own = [name for name in data.column_names if name not in added]
    names = [*dict.fromkeys(own[: OWN_COLUMNS - 1] + own[-1:]), *added[:4]]
    columns = [[printable(name, 18), *_cells(data[name].slice(0, ROWS))] for name in names]
    typer.echo("\n".join(aligned(list(zip(*columns, strict=True)), left=len(names))))
    size = f"{counted(data.num_rows, 'row')} and {counted(data.num_columns, 'column')}"
    typer.echo(f"A preview of {size}. Save them with -o FILE, or pipe them on.")


def _cells(column: pa.ChunkedArray) -> list[str]:
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        column = column.cast(pa.string())
    return ["" if cell is None else printable(cell, 18) for cell in column.to_pylist()]
