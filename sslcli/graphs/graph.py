"""The graph type."""

from dataclasses import dataclass, field
from typing import Any

from scipy.sparse import csr_array


@dataclass(frozen=True)
class Graph:
    weights: csr_array  # rows x rows, float32, symmetric, positive where stored, empty diagonal
    details: dict[str, Any] = field(default_factory=dict)  # what the builder decided, for the summary
