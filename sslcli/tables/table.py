"""A table as it was read, with what must travel along with it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from sslcli.arrays import Ints
from sslcli.tables.cells import uses_decimal_comma
from sslcli.tables.recipe import Recipe

FORMATS = ("csv", "tsv", "parquet", "jsonl", "xlsx")
DELIMITED = ("csv", "tsv")


@dataclass(frozen=True)
class Dialect:
    """How the table that entered the pipeline was saved."""

    format: str = "csv"  # one of FORMATS
    delimiter: str = ","
    line_end: str = "\n"
    byte_order_mark: bool = False
    sheet: str = "Sheet1"
    headers: dict[str, str] = field(default_factory=dict)  # the file's spelling, where a name was tidied


@dataclass(frozen=True)
class Origin:
    """Where the rows came from: for messages, and for knowing when the source may be overwritten."""

    path: Path | None = None
    rows: int = 0
    unit: str = "row"  # what `positions` counts
    positions: Ints | None = None  # the line or sheet row where each row starts
    left_out: tuple[str, ...] = ()  # what the source holds and the table does not
    digest: str = ""  # of the source's bytes, where something was left out
    frame: tuple[Any, pa.Table] | None = None  # a DataFrame and its cells as converted


@dataclass(frozen=True)
class Table:
    data: pa.Table  # every cell as read: strings for CSV, the stored types for Parquet
    name: str  # what messages call it
    recipe: Recipe = field(default_factory=Recipe)
    notes: tuple[str, ...] = ()  # what the reader skipped or assumed, for the summary
    dialect: Dialect = field(default_factory=Dialect)
    origin: Origin = field(default_factory=Origin, compare=False, repr=False)

    @cached_property
    def decimal(self) -> str | None:
        """The user's decimal mark, else "," if the text cells plainly use it."""
        return self.recipe.decimal or ("," if uses_decimal_comma(self.data) else None)

    def place(self, row: int) -> str:
        """Name a row, counted from 0, as its user would look it up: "line 12" or "row 11"."""
        positions = self.origin.positions
        if positions is None or len(positions) != self.data.num_rows:
            return f"row {row + 1}"
        return f"{self.origin.unit} {positions[row]}"
