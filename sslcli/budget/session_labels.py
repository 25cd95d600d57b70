"""The labels that a session holds so far, and what an answer is for their kind of column."""

from collections.abc import Callable, Sequence

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.label_cells import cells_for
from sslcli.budget.answers.tag_vocabulary import TagVocabulary
from sslcli.budget.pool import Pool
from sslcli.budget.questions import Choice, Round, Suggestions
from sslcli.budget.search import classes_to_offer
from sslcli.budget.selection import Search, select_rows
from sslcli.budget.tag_selection import select_tag_rows
from sslcli.confidence.accuracy import Estimate
from sslcli.confidence.task import Task
from sslcli.dataset.labels.labels import MAX_CLASSES
from sslcli.errors import SslError
from sslcli.tags.tagger import distinct_sets
from sslcli.tags.task import TagTask


class ClassLabels:
    """One class for each row."""

    takes_several = False

    def __init__(self, pool: Pool, classes: Sequence[str]) -> None:
        self._pool = pool
        self._answers = vocabulary = pool.vocabulary(classes_to_offer(pool, classes))
        self.vocabulary = vocabulary.parts  # what the person picks from
        cells_for(pool.table, pool.column, vocabulary.names)
        self.catch_all = pool.catch_all(vocabulary)
        self._codes = pool.column_labels.codes.copy()
        self._sought = vocabulary.code_of(pool.options.find) if pool.options.find else None
        self._offered = {vocabulary.code_of(name) for name in classes} - {UNLABELED}

    @property
    def is_labeled(self) -> Mask:
        return self._codes != UNLABELED

    def counts(self) -> list[int]:
        return np.bincount(self._codes + 1, minlength=len(self._answers.names) + 1)[1:].tolist()

    def add(self, name: str) -> int:
        """The code of a class, which is new if need be."""
        if self.vocabulary.is_marker(name):
            raise SslError(f"{name!r} means no label in this table.")
        if self.vocabulary.code_of(name) == UNLABELED and len(self.vocabulary.names) >= MAX_CLASSES:
            raise SslError(f"A table can have at most {MAX_CLASSES:,} classes.")
        cells_for(self._pool.table, self._pool.column, [name])
        return self.vocabulary.add(name)

    def spell(self, choice: Choice) -> str:
        return self._answers.names[self._code(choice)]

    def parse(self, text: str) -> Choice:
        return (self.vocabulary.add(text),)

    def allows(self, rows: Sequence[int], choice: Choice) -> bool:
        """Whether none of these rows has another label."""
        return set(self._codes[list(rows)]) <= {UNLABELED, self._code(choice)}

    def put(self, rows: Sequence[int], choice: Choice | None) -> None:
        self._codes[list(rows)] = UNLABELED if choice is None else self._code(choice)

    @property
    def task(self) -> Task | TagTask:
        return self._pool.task

    def selection(self, size: int, strategy: str, barred: Mask) -> Callable[[], Round]:
        codes = self._codes.copy()
        return lambda: self._select(codes, size, strategy, barred)

    def _code(self, choice: Choice) -> int:
        return choice[0]

    def _select(self, codes: Ints, size: int, strategy: str, barred: Mask) -> Round:
        # Classes that are on offer and have no label yet are nothing to learn from.
        task, present = self._pool.task.with_codes(codes)
        known, sought = present.tolist(), self._sought
        if sought is not None:
            sought = known.index(sought) if sought in known else UNLABELED
        search = Search(sought, lacks_class=not self._offered <= set(np.unique(codes).tolist()))
        chosen = select_rows(task, size, strategy, barred, search)
        if (claims := chosen.claims) is None:
            return Round(chosen.rows)
        guesses, choices = claims.inference.guesses(), [(code,) for code in known]
        accuracy = claims.accuracy if isinstance(claims.accuracy, Estimate) else None
        return Round(chosen.rows, Suggestions(choices, guesses.classes, guesses.confidence, accuracy))


class TagLabels(ClassLabels):
    """Any number of tags for each row. A row's whole set has one code."""

    takes_several = True
    _answers: TagVocabulary

    @property
    def task(self) -> TagTask:
        return self._pool.tag_task

    def counts(self) -> list[int]:
        return (np.array(super().counts(), np.int64) @ self._answers.members()).tolist()

    def add(self, name: str) -> int:
        cells_for(self._pool.table, self._pool.column, [name])
        return self._answers.add_tag(name)

    def parse(self, text: str) -> Choice:
        return tuple(self._answers.tags_of(self._answers.add(text)))

    def _code(self, choice: Choice) -> int:
        return self._answers.set_of(choice)

    def _select(self, codes: Ints, size: int, strategy: str, barred: Mask) -> Round:
        chosen, found = select_tag_rows(self._pool, self._answers, codes, size, strategy, barred)
        if found is None:
            return Round(chosen.rows)
        sets, numbers = distinct_sets(found.marks)
        choices = [tuple(np.flatnonzero(each).tolist()) for each in sets]
        return Round(chosen.rows, Suggestions(choices, numbers, found.confidence, found.accuracy))
