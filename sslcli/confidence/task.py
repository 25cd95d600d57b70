"""What a labeling method gets: the given labels, the rows' features and graph, and any side inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from threading import Lock
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.confidence.folds import Folds, make_folds
from sslcli.features.matrices import Features
from sslcli.given import FEW_UNLABELED, Given
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.registry import Method
from sslcli.workspace.inputs import Inputs
from sslcli.workspace.outside import Outside

Value = TypeVar("Value")

TYPICAL_ROWS = 1200


@dataclass(frozen=True)
class Guesses:
    """A class (or UNLABELED) and a confidence for each row."""

    classes: Ints
    confidence: Floats


@dataclass(frozen=True)
class EarlierStage:
    """The pseudo-labels already in the table, and how they were made, where the table tells."""

    guesses: Guesses
    method: Method | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # with the seed


@dataclass(frozen=True)
class FurtherRows:
    """Labeled rows of another table. Methods learn from them, and they are not written out."""

    features: Features  # encoded as the task's are
    classes: Ints  # every row has one
    class_count: int
    task_classes: Ints  # the task's class for each of their classes, or UNLABELED

    @property
    def shares_classes(self) -> bool:
        """Whether each of their classes is one of the task's."""
        return bool((self.task_classes != UNLABELED).all())

    def labels_after(self, given: Given) -> Given:
        """For the task's rows and then these, in the task's classes."""
        return Given(np.concatenate([given.codes, self.task_classes[self.classes]]), given.class_count)

    def own_labels_after(self, task: "Task") -> Given:
        """For the same rows: these rows' labels alone, in their own classes."""
        return Given(np.concatenate([np.full(task.size, UNLABELED), self.classes]), self.class_count)


@dataclass(frozen=True)
class SideInputs:
    """Evidence from outside the label column. A method uses what it knows how to."""

    class_names: tuple[str, ...] = ()
    earlier: EarlierStage | None = None
    further: FurtherRows | None = None


@dataclass(frozen=True)
class Task:
    given: Given
    inputs: Inputs  # shared by every task on the same table
    seed: int = 0
    side: SideInputs = field(default_factory=SideInputs)
    repeats: Ints = field(default_factory=lambda: np.empty(0, np.intp))  # see `with_groups`
    outside: Outside | None = None  # only the blend uses it; with it, a class need have no label
    tested: Ints | None = None  # in a trial, the only rows whose probabilities are read; the others' may be 0

    @property
    def has_features(self) -> bool:
        return self.inputs.has_features

    @property
    def features(self) -> Features:
        return self.inputs.features

    @property
    def laplacian(self) -> Laplacian:
        return self.inputs.laplacian

    def laplacian_for(self, given: Given) -> Laplacian:
        return self.inputs.laplacian_for(given)

    @property
    def links(self) -> csr_array | None:
        return self.inputs.links

    @property
    def further_rows(self) -> FurtherRows:
        assert self.side.further is not None
        return self.side.further

    @property
    def size(self) -> int:
        return len(self.given.codes)

    @cached_property
    def folds(self) -> Folds:
        return make_folds(self.given, self.seed, with_singles=self.outside is not None)

    @property
    def held_out_classes(self) -> Ints:
        """The given class of each of the folds' rows."""
        return self.given.codes[self.folds.rows]

    @cached_property
    def is_open(self) -> Mask:
        """The rows whose class is to be inferred."""
        is_open = self.given.codes == UNLABELED
        is_open[self.repeats] = False
        return is_open

    def with_labels(self, given: Given) -> Self:
        """The same table under other labels, without the earlier stage, which has seen them all."""
        return replace(self, given=given, side=replace(self.side, earlier=None))

    def trial(self, given: Given, tested: Ints) -> Self:
        """The same for a run of which only the `tested` rows are read."""
        # The fusion with outside evidence reads every row's probabilities.
        return replace(self.with_labels(given), tested=None if self.outside else tested)

    def with_codes(self, codes: Ints) -> tuple["Task", Ints]:
        """The same under labels that may lack some classes or add some, and the code that each class had."""
        if self.outside is None:
            given, present = Given.of_present_classes(codes)
            names = self.side.class_names
            # An added class has no name here, and the others' names must not move onto it.
            names = tuple(names[code] for code in present) if (present < len(names)).all() else ()
            return replace(self, side=replace(self.side, class_names=names)).with_labels(given), present
        count = max(self.given.class_count, int(codes.max()) + 1)
        return self.with_labels(Given(codes, count)), np.arange(count)

    def without_outside(self) -> "Task":
        """For methods that know only labels. The classes that have one come first, and keep their codes."""
        if self.outside is None:
            return self
        count, shares = int(self.given.codes.max()) + 1, self.given.known_shares
        given = Given(
            self.given.codes, count, None if shares is None else shares[:count] / shares[:count].sum()
        )
        return replace(self, given=given, outside=None)

    def with_groups(self, groups: Ints) -> Self:
        """`groups` numbers the labeled rows, alike where they would vouch for each other if tested apart.

        One label, drawn at random, stands for each group, and the others become `repeats`. So every method
        holds out whole groups and counts each once, without knowing of them. No class loses its last label.
        """
        given = self.given
        order = np.random.default_rng(self.seed).permutation(len(given.rows))
        kept = order[np.unique(groups[order], return_index=True)[1]]
        classes, firsts = np.unique(given.classes[order], return_index=True)
        kept = np.append(kept, order[firsts[~np.isin(classes, given.classes[kept])]])
        repeats = np.delete(given.rows, kept)
        return replace(self, given=given.without(repeats), repeats=np.union1d(self.repeats, repeats))

    def appearance(self, rows: Ints | slice) -> Floats:
        """Equal for rows that no method can tell apart: their features, and a number for their guesses."""
        if self.outside is None or self.outside.votes is None:
            return self.features.dense[rows]
        cast = self.outside.votes.cast[rows]
        numbers = cast @ np.random.default_rng(0).random(cast.shape[1])
        return np.column_stack([self.features.dense[rows], numbers.astype(np.float32)])

    def sample(self, count: int) -> Ints:
        """Up to `count` rows at random, ascending. A larger sample holds every smaller one."""
        return np.sort(self._shuffled[:count])

    @cached_property
    def open_sample(self) -> Ints:
        """Some open rows at random, ascending."""
        return np.sort(self._shuffled[self.is_open[self._shuffled]][:TYPICAL_ROWS])

    @cached_property
    def typical_rows(self) -> Ints:
        """The same, or rows of any kind where the open are few."""
        few = len(self.open_sample) < np.clip(len(self.given.rows) // 4, FEW_UNLABELED, TYPICAL_ROWS)
        return self.sample(TYPICAL_ROWS) if few else self.open_sample

    @cached_property
    def _shuffled(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(self.size)


def per_task(compute: Callable[[Task], Value]) -> Callable[[Task], Value]:
    """Compute once for each task, however many experts ask, and from however many threads."""
    lock, key = Lock(), f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def cached(task: Task) -> Value:
        with lock:
            if key not in vars(task):
                vars(task)[key] = compute(task)
            return vars(task)[key]

    return cached
