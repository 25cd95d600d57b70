"""What every workflow returns."""

from dataclasses import dataclass
from typing import Any

from sslcli.tables.table import Table


@dataclass(frozen=True)
class Result:
    table: Table
    summary: dict[str, Any]  # JSON values only
