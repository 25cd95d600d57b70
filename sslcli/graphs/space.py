"""What a graph builder works on."""

from dataclasses import dataclass, field
from typing import Any

from sslcli.arrays import Floats
from sslcli.numerics.neighbors.approximate import LEAST_RECALL
from sslcli.numerics.neighbors.search import Neighbors, nearest_neighbors


@dataclass
class Space:
    """Distinct points, and their neighbors, searched for once however often a builder asks."""

    points: Floats
    seed: int = 0
    exact: bool = False
    metric: str = "euclidean"  # under "cosine" the points are unit rows
    recall: float = LEAST_RECALL  # of a search that is not exact
    _found: Neighbors | None = field(default=None, init=False, repr=False)
    _moved: "Space | None" = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.points)

    def neighbors(self, k: int) -> Neighbors:
        """Each point's k nearest others, or all of them where there are fewer."""
        k = min(k, len(self) - 1)
        if self._found is None or self._found.indices.shape[1] < k:
            self._found = nearest_neighbors(
                self.points, k, exact=self.exact, recall=self.recall, seed=self.seed
            )
        return Neighbors(self._found.indices[:, :k], self._found.distances[:, :k], self._found.recall)

    def moved(self, points: Floats) -> "Space":
        """The same rows in other coordinates. Searches there are reported here."""
        self._moved = Space(points, self.seed, self.exact, self.metric, self.recall)
        return self._moved

    def search_details(self) -> dict[str, Any]:
        if self._found is None and self._moved is not None:
            return self._moved.search_details()
        if self._found is None or self._found.recall is None:
            return {"search": "exact"}
        return {"search": "approximate", "recall": round(self._found.recall, 4)}
