"""A labeling session: its questions, answers and undo, apart from whatever shows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sslcli.arrays import UNLABELED
from sslcli.budget.answers.journal import SKIPPED, Journal
from sslcli.budget.answers.merging import MergeRules, merge_answers
from sslcli.budget.answers.reader import Answer, read_answer_file
from sslcli.budget.answers.typos import likely_meant
from sslcli.budget.class_keys import first_keys, give_key
from sslcli.budget.pool import Pool
from sslcli.budget.questions import Choice, Question, Queue
from sslcli.budget.session_labels import ClassLabels, TagLabels
from sslcli.dataset.cells import as_text
from sslcli.dataset.columns import columns_named
from sslcli.dataset.recipe import KEY_COLUMN
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.formats.writing import check_output, output_format, write_table
from sslcli.numerics.neighbors.duplicates import distinct_rows
from sslcli.pictures.cells import Pictures, picture_columns
from sslcli.progress import step

FEW_SKIPPED, MOST_SKIPPED = 2, 0.03  # rows, and their part of the labels


@dataclass(frozen=True)
class Action:
    """What one undo takes back."""

    number: int  # never used twice
    rows: Sequence[int]
    choice: Choice | None
    question: Question | None  # the one that was on show


class Session:
    """Every answer goes to the journal at once, and into the table with `save`."""

    def __init__(
        self, pool: Pool, budget: int | None, strategy: str = "auto", classes: Sequence[str] = ()
    ) -> None:
        """A batch or an audit needs no `budget`. Its rows are asked in order, with nothing suggested."""
        path = pool.table.origin.path
        if path is None or not path.is_file():
            raise UsageError("annotate writes into TABLE, so name a file. For a pipe, use `ssl select`.")
        self.is_batch = bool(columns_named(pool.table, KEY_COLUMN))
        if budget is None and not self.is_batch:
            raise UsageError("Pass --budget N, the number of rows to ask about.")
        self.pool, self.budget, self._path = pool, budget or pool.table.data.num_rows, path
        self._shown = pool.shown_columns
        self.pictures = {
            name: Pictures.of(pool.table, name) for name in picture_columns(pool.table) if name in self._shown
        }
        self._format = _format_in_place(pool.table, path)
        self.labels = (TagLabels if pool.column_labels.tags else ClassLabels)(pool, classes)
        self.vocabulary, self.catch_all = self.labels.vocabulary, self.labels.catch_all
        self._skipped = np.zeros(len(self.labels.is_labeled), bool)
        self._history: list[Action] = []
        self._actions = 0
        self.journal = Journal(path, pool.column)
        try:
            self.answered = self.resumed = self._resume()
            if not self.resumed:
                pool.require_open_rows()
            with step("Selecting rows"):
                self._keys = pool.finder.keys
                self.queue = self._batch_queue() if self.is_batch else self._selecting_queue(strategy)
        except BaseException:
            self.journal.close()
            raise
        self.kinds = {} if self.is_batch else {use.name: use.kind for use in pool.own_uses}
        self.class_keys = first_keys(self.vocabulary.names, self.labels.counts())
        self.question: Question | None = None
        self._advance()

    def _resume(self) -> int:
        """Take up what the journal holds. Returns the number of its answers."""
        entries = self.journal.entries
        answers = [Answer(key, "", name, str(self.journal.path)) for key, name in entries]
        for answer, rows in zip(answers, self.pool.finder.find(answers, self.pool.table), strict=True):
            if answer.text == SKIPPED:
                self._skipped[rows] = True
                continue
            choice = self.labels.parse(answer.text)
            if not (rows and self.labels.allows(rows, choice)):
                raise SslError(
                    f"{self.journal.path} holds answers that no longer fit {self._path}, or were given with "
                    "another --id. Bring them in with `ssl merge`, then delete that file."
                )
            self.labels.put(rows, choice)
        return sum(name != SKIPPED for _, name in entries)

    def _selecting_queue(self, strategy: str) -> Queue:
        task, size = self.labels.task, len(self._skipped)
        is_unread = self.pool.is_unread(size)
        return Queue(
            distinct_rows(task.appearance(slice(None)))[1] if task.has_features else np.arange(size),
            self.labels.is_labeled | self._skipped | is_unread,
            np.random.default_rng(task.seed).permutation(size),
            self.budget,
            lambda size: self.labels.selection(size, strategy, self._skipped | is_unread),
        )

    def _batch_queue(self) -> Queue:
        """A suggestion would sway the person, and an audit must have an answer for every row."""
        size = len(self._keys)
        copy_of = np.unique(self._keys, return_inverse=True)[1]
        queue = Queue(copy_of, (self.labels.is_labeled | self._skipped)[:size], np.arange(size), self.budget)
        self.budget = min(self.budget, self.answered + len(set(copy_of[queue.is_open(slice(None))])))
        return queue

    def cells(self, row: int) -> list[tuple[str, str]]:
        """The filled cells of a row, with their columns' names."""
        return [(name, cell) for name in self._shown if (cell := self._text(name, row))]

    def _text(self, column: str, row: int) -> str | None:
        if column in self.pictures:
            picture = self.pictures[column][row]
            return (picture.name or "a picture") if picture else None
        return as_text(self.pool.table.data[column].slice(row, 1))[0].as_py()

    def likely_meant(self, name: str) -> str | None:
        """The class that a new name is probably a typo of."""
        if self.vocabulary.code_of(name) != UNLABELED or name == self.catch_all:
            return None
        return likely_meant(name, self.vocabulary.names, abbreviations=True)

    def add_class(self, name: str) -> int:
        code = self.labels.add(name)
        if name != self.catch_all:
            give_key(self.class_keys, code, self.vocabulary.names[code])
        return code

    def answer(self, choice: Choice | None) -> None:
        """Answer the question on show. None skips it, which costs nothing of the budget."""
        assert self.question is not None
        self.answer_rows([self.question.row], choice)

    def answer_rows(self, rows: Sequence[int], choice: Choice | None, ask_next: Sequence[int] = ()) -> None:
        """Give all of `rows` one answer, or none of them if any has one already."""
        if not self.queue.is_open(np.array(rows, np.intp)).all():
            raise SslError("That was answered already, perhaps in another tab. Nothing was changed.")
        if len(set(self.queue.copy_of[list(rows)])) < len(rows):
            raise SslError("A row can have only one answer. Nothing was changed.")
        if choice is not None and self.answered + len(rows) > self.budget:
            raise SslError(f"The budget has {self.budget - self.answered:,} left. Nothing was changed.")
        if rows:
            text = SKIPPED if choice is None else self.labels.spell(choice)
            self.journal.extend([(self._keys[row], text) for row in rows])
            self._actions += 1
            self._history.append(Action(self._actions, rows, choice, self.question))
            self.labels.put(rows, choice)
            self._skipped[list(rows)] = choice is None
            self.answered += len(rows) * (choice is not None)
            self.queue.spend(rows)
        self.ask_first(ask_next)

    def ask_first(self, rows: Sequence[int]) -> None:
        self.queue.put_first([*map(Question, rows), self.question])
        self._advance()

    @property
    def has_many_skips(self) -> bool:
        """If so, the labels may lack the very rows that the model gets wrong."""
        return bool(self._skipped.sum() > max(FEW_SKIPPED, MOST_SKIPPED * self.labels.is_labeled.sum()))

    @property
    def last_action(self) -> Action | None:
        return self._history[-1] if self._history else None

    def undo(self) -> bool:
        """Take back this session's last answer or skip, and show the row that was on show before it."""
        if (last := self.last_action) is None:
            return False
        self.journal.cut(len(self.journal.entries) - len(last.rows))
        self._history.pop()
        self.answered -= len(last.rows) * (last.choice is not None)
        self.labels.put(last.rows, None)
        self._skipped[list(last.rows)] = False
        self.queue.take_back(last.rows)
        self.queue.put_first([last.question, self.question])
        self._advance()
        return True

    def _advance(self) -> None:
        self.question = self.queue.next() if self.answered < self.budget else None

    def save(self, reopen: Callable[[], Pool]) -> int:
        """Write the answers into the table as it is by now, and close. Returns how many labels it gained."""
        try:
            if not self.answered:
                return 0
            rules = MergeRules(new_classes=tuple(self.vocabulary.names))
            result = merge_answers(reopen(), [read_answer_file(self.journal.path)], rules, in_place=True)
            write_table(result.table, self._path, self._format)
            self.journal.forget_answers()
            return result.summary["merged"]
        except SslError as error:
            raise SslError(
                f"{str(error).splitlines()[0]}\n"
                f"The answers are safe in {self.journal.path}: pass it to `ssl merge`."
            ) from None
        finally:
            self.journal.close()


def _format_in_place(table: Table, path: Path) -> str:
    """Make sure, before anybody answers, that the table can be written back."""
    try:
        format = output_format(table, path)
    except UsageError:
        format = table.dialect.format
    if lost := table.origin.left_out:
        raise SslError(
            f"Writing into {path} would lose {' and '.join(lost)}. "
            "Save the table alone in a file, or use `ssl select` and `ssl merge -o`."
        )
    check_output(table, path, format)
    return format
