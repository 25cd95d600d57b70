"""What an embedding method learns: `fit(points, *, seed, dim, ...)` returns a Coder."""

from typing import Any, Protocol

from sslcli.arrays import Floats


class Coder(Protocol):
    """A frozen dataclass of arrays, which numpy alone applies."""

    def apply(self, points: Floats) -> Floats:
        """A float32 code for each row."""

    def units(self) -> Floats:
        """What each unit responds to, as a row of weights on the columns of `points`."""

    @property
    def details(self) -> dict[str, Any]:
        """JSON values for the summary."""
