"""The options and stages that travel down a pipeline."""

from dataclasses import dataclass, field
from typing import Any

from sslcli.options import ColumnOptions


@dataclass(frozen=True)
class Stage:
    """One command that the table went through."""

    command: str
    method: str | None = None  # None: the command's default
    settings: dict[str, Any] = field(default_factory=dict)  # only those that the user gave


@dataclass(frozen=True)
class Recipe:
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    stages: tuple[Stage, ...] = ()
    decimal: str | None = None  # the decimal mark of text cells, where the user gave one
