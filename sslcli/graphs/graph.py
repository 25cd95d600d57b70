"""The graph type."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from scipy.sparse import csr_array

from sslcli.arrays import Ints


@dataclass(frozen=True)
class Graph:
    weights: csr_array  # rows x rows, float32, symmetric, positive where stored, empty diagonal
    details: dict[str, Any] = field(default_factory=dict)  # what the builder decided, for the summary
    links: csr_array | None = None  # the user's own links alone, in the same form, where it holds any


GraphMaker: TypeAlias = Callable[[Ints], Graph]  # from a class code, or UNLABELED, for each row
