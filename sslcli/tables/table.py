"""A table as it was read, with what must travel along with it."""

from dataclasses import dataclass, field

import pyarrow as pa

from sslcli.tables.recipe import Recipe


@dataclass(frozen=True)
class Table:
    data: pa.Table  # every cell as read: strings for CSV, the stored types for Parquet
    name: str  # what messages call it
    recipe: Recipe = field(default_factory=Recipe)
    notes: tuple[str, ...] = ()  # what the reader skipped or assumed, for the summary
