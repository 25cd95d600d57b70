"""Rows to answer at once: those suggested as one class, or those that hold some words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.questions import Choice
from sslcli.budget.session import Action, Session
from sslcli.dataset.cells import as_mask, decoded, is_text

PAGE_ROWS = 24
MOST_WORDS = 8
SAMPLE_ROWS = 40


@dataclass(frozen=True)
class Page:
    rows: list[int]
    total: int  # of such rows, on this page and after it
    sample: int = 0  # random rows that are asked in place of the page


class Grid:
    def __init__(self, session: Session) -> None:
        self._session, self._size = session, session.pool.table.data.num_rows
        self._unticked: defaultdict[Choice, set[int]] = defaultdict(set)
        self._due: list[int] = []  # the rows that were last unticked among suggested ones
        self._confirmed: Action | None = None

    @property
    def waiting(self) -> int:
        """How many unticked rows must be answered or skipped before more rows are suggested.

        Labels only where the model is right would flatter it: an estimate of 98% where 80% is true.
        """
        return int(self._session.queue.is_open(np.array(self._due, np.intp)).sum())

    def missing_sample(self) -> list[int]:
        """Random rows to ask about first, where skipping may have kept the model's errors from the labels."""
        session = self._session
        if not session.has_many_skips:
            return []
        start = session.labels.task.inputs.random_order[:SAMPLE_ROWS]
        return start[session.queue.is_open(start)].tolist()

    def page(self, choice: Choice | None, words: Sequence[str]) -> Page:
        """Open rows that hold all of `words`; with none, those that are suggested as `choice`."""
        session = self._session
        if self.waiting and not words:
            return Page([], 0)
        if not words and session.queue.suggestions and (sample := self.missing_sample()):
            session.ask_first(sample)
            return Page([], 0, len(sample))
        suggested = self._suggested_as(choice)
        wanted = session.queue.is_open(slice(self._size)) & (self._holding(words) if words else suggested)
        if choice is not None:
            wanted[list(self._unticked[choice])] = False
        rows = np.flatnonzero(wanted)
        # Of rows that are the same, one is enough.
        rows = rows[np.sort(np.unique(session.queue.copy_of[rows], return_index=True)[1])]
        shown = self._spread(rows, min(PAGE_ROWS, session.budget - session.answered))
        if suggestions := session.queue.suggestions:
            shown = shown[np.argsort(-suggestions.confidence[shown] * suggested[shown], kind="stable")]
        return Page(shown.tolist(), len(rows))

    def sizes(self) -> list[tuple[Choice, int]]:
        """How many open rows each answer is suggested for, most first."""
        if (suggestions := self._session.queue.suggestions) is None:
            return []
        codes = suggestions.codes[: self._size][self._session.queue.is_open(slice(self._size))]
        counts = np.bincount(codes[codes != UNLABELED])
        order = np.argsort(-counts, kind="stable")
        return [(suggestions.choices[at], int(counts[at])) for at in order if counts[at]]

    def confirm(self, choice: Choice, rows: Sequence[int], unticked: Sequence[int], *, asks: bool) -> None:
        """With `asks`, the unticked rows are the next questions."""
        self._session.answer_rows(rows, choice, unticked if asks else ())
        self._unticked[choice].update(unticked)
        self._due = list(unticked) if asks else self._due
        self._confirmed = self._session.last_action if rows else None

    def take_back(self, action: Action) -> None:
        """If that was the last grid, its unticked rows are offered again."""
        if action is self._confirmed and action.choice is not None:
            self._unticked.pop(action.choice)
            self._due = []

    def _suggested_as(self, choice: Choice | None) -> Mask:
        suggestions = self._session.queue.suggestions
        if suggestions is None or choice is None or choice not in suggestions.choices:
            return np.zeros(self._size, bool)
        return suggestions.codes[: self._size] == suggestions.choices.index(choice)

    def _spread(self, rows: Ints, count: int) -> Ints:
        """A random few, the same after a reload. The surest rows would teach the model nothing."""
        return rows[np.argsort(self._ranks[rows])[:count]]

    @cached_property
    def _ranks(self) -> Ints:
        return np.random.default_rng([self._session.pool.seed, 1]).permutation(self._size)

    def _holding(self, words: Sequence[str]) -> Mask:
        found = np.ones(self._size, bool)
        for word in words[:MOST_WORDS]:
            anywhere = np.zeros(self._size, bool)
            for cells in self._texts:
                anywhere |= as_mask(pc.match_substring(cells, word, ignore_case=True))
            found &= anywhere
        return found

    @cached_property
    def _texts(self) -> list[pa.Array]:
        pool = self._session.pool
        columns = (pool.table.data[name] for name in pool.shown_columns)
        texts = (decoded(each) for each in columns if is_text(decoded(each.slice(0, 0)).type))
        return [each.cast(pa.large_string()) for each in texts]
