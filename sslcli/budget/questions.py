"""The rows to ask about next, chosen again in the background as answers come in."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.selection import Search, select_rows
from sslcli.confidence.task import Task
from sslcli.numerics.neighbors.duplicates import distinct_rows

SHORTEST_ROUND, LONGEST_ROUND = 5, 25  # answers between two selections


@dataclass(frozen=True)
class Question:
    row: int
    suggested: int = UNLABELED
    confidence: float = 0.0


class Queue:
    """Only the first selection is waited for. `codes` and `skipped` are the caller's, and change."""

    def __init__(
        self,
        task: Task,
        codes: Ints,
        skipped: Mask,
        budget: int,
        strategy: str,
        sought: int | None = None,
        offered: Sequence[int] = (),
    ) -> None:
        """`sought` and `offered` are the codes of --find and --classes, which no row need have yet."""
        self._sought, self._offered = sought, offered
        self._task, self._codes, self._skipped, self._strategy = task, codes, skipped, strategy
        self._round = min(max(budget // 4, SHORTEST_ROUND), LONGEST_ROUND)
        self._copy_of = distinct_rows(task.features.dense)[1] if task.has_features else np.arange(task.size)
        # For each distinct row, how many of its copies are labeled or skipped.
        self._spent = np.bincount(self._copy_of[(codes != UNLABELED) | skipped], minlength=len(codes))
        self._spare: Iterator[int] = map(int, np.random.default_rng(task.seed).permutation(len(codes)))
        self._undone: deque[Question] = deque()
        self._waiting = self._select(codes.copy(), skipped.copy())
        self._worker: threading.Thread | None = None
        self._unseen = 0  # answers that no selection has had yet
        self.selections = 1
        self.failure: Exception | None = None

    @property
    def is_selecting(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def next(self) -> Question | None:
        """If the person outruns the selection, a random row; None once no distinct row is left."""
        for waiting in (self._undone, self._waiting):
            while waiting:
                if self._is_open((question := waiting.popleft()).row):
                    return question
        return next((Question(row) for row in self._spare if self._is_open(row)), None)

    def spend(self, row: int) -> None:
        """Note that a row was answered or skipped, and select again if a round is over."""
        self._spent[self._copy_of[row]] += 1
        self._unseen += 1
        if self._unseen >= self._round and not self.is_selecting:
            self._unseen = 0
            state = (self._codes.copy(), self._skipped.copy())
            self._worker = threading.Thread(target=self._refresh, args=state, daemon=True)
            self._worker.start()

    def take_back(self, row: int, unanswered: Question | None) -> None:
        """Undo `spend`. The question that was on show comes up again after that row."""
        self._spent[self._copy_of[row]] -= 1
        if unanswered:
            self._undone.appendleft(unanswered)

    def _is_open(self, row: int) -> bool:
        return not self._spent[self._copy_of[row]]

    def _refresh(self, codes: Ints, skipped: Mask) -> None:
        try:
            self._waiting = self._select(codes, skipped)
            self.selections += 1
        # The person's answers matter more than the order of the questions. The summary reports it.
        except Exception as error:
            self.failure = error

    def _select(self, codes: Ints, skipped: Mask) -> deque[Question]:
        # Classes that are on offer and have no label yet are nothing to learn from.
        task, present = self._task.with_codes(codes)
        sought = self._sought
        if sought is not None:
            sought = present.tolist().index(sought) if sought in present else UNLABELED
        search = Search(sought, lacks_class=not set(self._offered) <= set(np.unique(codes).tolist()))
        # Twice a round, so that there are rows to ask while the next selection runs.
        chosen = select_rows(task, 2 * self._round, self._strategy, skipped, search)
        suggested = np.append(present, UNLABELED)[chosen.suggested]
        return deque(map(Question, chosen.rows.tolist(), suggested.tolist(), chosen.confidence.tolist()))
