"""How one column is used."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["number", "category", "boolean", "date", "text", "vector", "picture", "unused"]


@dataclass(frozen=True)
class ColumnUse:
    name: str
    kind: Kind
    reason: str = ""  # why it is unused, or what was assumed
    decimal: str = "."  # settles a cell such as 1,234
    table_decimal: str | None = None  # a new table that declares another mark overrides `decimal`
    suffix: str = ""  # a unit written after the numbers
    offset: float = 0.0  # numbers become (value - offset) / unit, where float32 could not hold them
    unit: float = 1.0
    day_first: bool = False  # settles a cell such as 01/02/2024
    width: int = 0  # a vector's length
    markers: tuple[float, ...] = ()  # numbers that stand for a gap


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()
