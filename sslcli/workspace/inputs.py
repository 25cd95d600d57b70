"""What a method may know of the rows besides their labels: features, a graph, and the user's links."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints
from sslcli.features.matrices import Features
from sslcli.given import Given
from sslcli.graphs.builders import knn
from sslcli.graphs.building import build_graph
from sslcli.numerics.laplace.laplacian import Laplacian

MANY_ROWS = 250_000  # from here, each pass over the graph takes a noticeable time


class Inputs:
    """Inputs held as arrays. Without a `laplacian`, the default graph is built on first use."""

    graph_uses_labels = False

    def __init__(
        self,
        features: Features | None,
        laplacian: Laplacian | None = None,
        links: csr_array | None = None,
        seed: int = 0,
    ) -> None:
        self._features, self._laplacian, self._links, self._seed = features, laplacian, links, seed

    @cached_property
    def has_features(self) -> bool:
        """False for a table that brings links alone."""
        return self._features is not None

    @property
    def features(self) -> Features:
        assert self._features is not None
        return self._features

    @cached_property
    def laplacian(self) -> Laplacian:
        """A graph that has seen no label, and so is safe to test on."""
        return self._laplacian or Laplacian(
            build_graph(self.features.dense, knn.build, {}, seed=self._seed).weights
        )

    def laplacian_for(self, given: Given) -> Laplacian:
        """The graph as its builder makes it from these labels. For most builders that is `laplacian`."""
        return self.laplacian

    def class_points(self, names: tuple[str, ...]) -> Floats | None:
        """These class names among the features, where a sentence model made those."""
        return None

    @property
    def links(self) -> csr_array | None:
        """The user's own links, without any feature edges."""
        return self._links

    @cached_property
    def random_order(self) -> Ints:
        """The rows in an order that is random, and the same in every run whatever its seed."""
        size = len(self.features) if self.has_features else self.laplacian.size
        # No --seed is so large, so no other draw follows this order.
        return np.random.default_rng(2**40).permutation(size)


class DerivedInputs(Inputs):
    """Some or all of a table's rows, on a graph of their own."""

    def __init__(
        self, whole: Inputs, features: Features, laplacian: Laplacian | None = None, seed: int = 0
    ) -> None:
        super().__init__(features, laplacian, seed=seed)
        self._whole = whole

    def class_points(self, names: tuple[str, ...]) -> Floats | None:
        return self._whole.class_points(names)
