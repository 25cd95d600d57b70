"""The rows to ask about next, chosen again in the background as answers come in."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.confidence.accuracy import Estimate

SHORTEST_ROUND, LONGEST_ROUND = 5, 25  # answers between two selections

Choice: TypeAlias = tuple[int, ...]  # an answer: the code of a class, or those of any number of tags


@dataclass(frozen=True)
class Question:
    row: int
    suggested: Choice | None = None
    confidence: float = 0.0


@dataclass(frozen=True)
class Suggestions:
    """What the labels so far say of every row."""

    choices: Sequence[Choice]
    codes: Ints  # each row's position in `choices`, or UNLABELED
    confidence: Floats
    accuracy: Estimate | None = None

    def question(self, row: int) -> Question:
        if (code := self.codes[row]) == UNLABELED:
            return Question(row)
        return Question(row, self.choices[code], float(self.confidence[row]))


@dataclass(frozen=True)
class Round:
    rows: Ints  # most useful first
    suggestions: Suggestions | None = None


# Takes a number of rows, and copies the answers so far. What it returns does the slow work, in any thread.
Selector: TypeAlias = Callable[[int], Callable[[], Round]]


class Queue:
    """Only the first selection is waited for. With no `selector`, the rows are asked in `order`."""

    def __init__(
        self, copy_of: Ints, is_spent: Mask, order: Ints, budget: int, selector: Selector | None = None
    ) -> None:
        """`copy_of` is the same number for rows of which only one is to be asked."""
        self.copy_of, self._selector = copy_of, selector
        self._round = min(max(budget // 4, SHORTEST_ROUND), LONGEST_ROUND)
        # For each distinct row, how many of its copies are labeled or skipped.
        self._spent = np.bincount(copy_of[is_spent], minlength=len(copy_of))
        self._spare: Iterator[int] = map(int, order)
        self._passed: list[int] = []
        self._first: deque[Question] = deque()
        self._waiting: deque[Question] = deque()
        self._worker: threading.Thread | None = None
        self._unseen = 0  # answers that no selection has had yet
        self.suggestions: Suggestions | None = None
        self.selections = 0
        self.failure: Exception | None = None
        if selector:
            self._take(self._prepare()())

    @property
    def is_selecting(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def is_open(self, rows: Ints | slice) -> Mask:
        return self._spent[self.copy_of[rows]] == 0

    def next(self) -> Question | None:
        """If the person outruns the selection, the next row of `order`; None once no distinct row is left."""
        for waiting in (self._first, self._waiting):
            while waiting:
                if self._is_open((question := waiting.popleft()).row):
                    return question
        spare = chain(self._spare, self._passed)
        return next((Question(row) for row in spare if self._is_open(row)), None)

    def put_first(self, questions: Iterable[Question | None]) -> None:
        self._first.extendleft(reversed(list(filter(None, questions))))

    def spend(self, rows: Sequence[int]) -> None:
        """Note that rows were answered or skipped, and select again if a round is over."""
        np.add.at(self._spent, self.copy_of[list(rows)], 1)
        self._unseen += len(rows)
        self.catch_up()

    def catch_up(self) -> None:
        if self._selector and self._unseen >= self._round and not self.is_selecting:
            self._unseen = 0
            self._worker = threading.Thread(target=self._refresh, args=[self._prepare()], daemon=True)
            self._worker.start()

    def take_back(self, rows: Sequence[int]) -> None:
        """Undo `spend`."""
        np.subtract.at(self._spent, self.copy_of[list(rows)], 1)
        # `order` may have passed over these rows while they had an answer.
        self._passed.extend(rows)

    def _is_open(self, row: int) -> bool:
        return not self._spent[self.copy_of[row]]

    def _prepare(self) -> Callable[[], Round]:
        assert self._selector
        # Twice a round, so that there are rows to ask while the next selection runs.
        return self._selector(2 * self._round)

    def _refresh(self, select: Callable[[], Round]) -> None:
        try:
            self._take(select())
        # The person's answers matter more than the order of the questions. The summary reports it.
        except Exception as error:
            self.failure = error

    def _take(self, chosen: Round) -> None:
        self.suggestions = suggestions = chosen.suggestions
        self._waiting = deque(map(suggestions.question if suggestions else Question, chosen.rows.tolist()))
        self.selections += 1
