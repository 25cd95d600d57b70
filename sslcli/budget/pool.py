"""The table that rows are asked about, and that answers are matched to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.batch import CHECK_ENDINGS
from sslcli.budget.answers.hiding import hidden_from, hidden_stages
from sslcli.budget.answers.label_cells import cells_for
from sslcli.budget.answers.reader import Answer, answers_in, kept_as_typed
from sslcli.budget.answers.row_finder import RowFinder
from sslcli.budget.answers.tag_vocabulary import TagVocabulary
from sslcli.budget.answers.typos import likely_meant
from sslcli.budget.answers.vocabulary import Vocabulary
from sslcli.confidence.table_tasks import classes_of, outside_task, tasks_for
from sslcli.confidence.task import Task
from sslcli.dataset.cells import decoded
from sslcli.dataset.columns import columns_named, listing, match_columns
from sslcli.dataset.guess_columns import guess_columns
from sslcli.dataset.ignored import ignored_columns
from sslcli.dataset.labels.classes import Classes
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.locating import partly_filled
from sslcli.dataset.labels.requirements import refuse_tags
from sslcli.dataset.notation import label_texts
from sslcli.dataset.recipe import KEY_COLUMN, Recipe, Stage
from sslcli.dataset.stems import stem_for
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.given import Given
from sslcli.options import ColumnOptions
from sslcli.pictures.cells import folder_stages
from sslcli.tags.task import TagTask, tag_task
from sslcli.workspace.description import TableSummary
from sslcli.workspace.joined import Joined
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace, override

# pandas adds this column to a Parquet file whose rows it sorted, which must not change their keys.
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Match:
    """An answer, and the rows of the table that it is about."""

    answer: Answer
    rows: list[int]  # none if its key is unknown


class Pool(Workspace):
    """A workspace for one label column. Unless `needs_label`, a table that lacks it gets an empty one."""

    def __init__(
        self,
        table: Table,
        options: ColumnOptions,
        seed: int = 0,
        *,
        needs_label: bool = False,
        graph_file: Table | None = None,
        answer_files: Sequence[Table] = (),
        show: Sequence[str] = (),
    ) -> None:
        """`show` names the ignored columns that the person who labels may see."""
        for file in answer_files:
            options = override(hidden_from(file, table), options)
        self.original, self.typed_options = table, options
        # Answers know how their batch was made, so its options need not be typed again.
        for file in answer_files:
            options = override(file.recipe.columns, options)
            decimal = table.recipe.decimal or file.recipe.decimal
            table = replace(table, recipe=replace(table.recipe, decimal=decimal))
        recipes = [table.recipe.columns, *([graph_file.recipe.columns] if graph_file else [])]
        named = next((each.label for each in [options, *recipes] if each.label), ("label",))
        if len(named) > 1 and not options.label:
            # A batch holds no label column but the one that it asks about.
            asked = tuple(name for name in named if any(columns_named(file, name) for file in answer_files))
            if len(asked) == 1:
                named, options = asked, replace(options, label=asked)
        if len(named) > 1:
            raise UsageError("This command works on one label column at a time. Name one with --label.")
        self.adds_label = not (needs_label or columns_named(table, named[0]))
        if self.adds_label:
            table = _with_empty_column(table, named[0].strip())
        super().__init__(table, options, seed, graph_file=graph_file)
        self.column = self.label_columns[0]
        self.stem = stem_for(self.column, 0, self.options)
        reserved = self.reserved - {self.id_column}
        self.own_columns = [
            name
            for name in table.data.column_names
            if name not in reserved and not _PANDAS_INDEX.fullmatch(name)
        ]
        self._unhidden = match_columns(self.table, show, "--show")
        ignored = ignored_columns(self.table, self.options.ignore)
        self.finder = RowFinder(self.table, self.id_column, self.own_columns, ignored)
        self.joined: Joined | None = None

    def learn_from(self, others: Sequence[Table]) -> None:
        """From now on, `column_labels` and `task` hold the labeled rows of `others` too, below its own."""
        self.joined = Joined(self, others) if others else None
        vars(self).pop("classes", None)

    def show(self, columns: Iterable[str]) -> None:
        """As --show does. It comes before the first batch is made."""
        self._unhidden += columns

    @cached_property
    def hidden_columns(self) -> list[str]:
        """Keys are made from these too, so that a batch fits its table whatever was ignored.

        Guesses would sway the person whose answers are to test them. They show only if nothing else would.
        """
        guesses = guess_columns(self.table, self.options)
        has_more = not {*self.ignored, *guesses}.difference(self._unhidden).issuperset(self.own_columns)
        hidden = [*self.ignored, *guesses] if has_more else self.ignored
        return [name for name in hidden if name not in (*self._unhidden, self.column)]

    @cached_property
    def shown_columns(self) -> list[str]:
        if shown := [name for name in self.own_columns if name not in self.hidden_columns]:
            return shown
        raise SslError(
            f"Every column of {self.table.name} is ignored, so there is nothing to label a row by. "
            "Name some with --show."
        )

    @property
    def column_labels(self) -> Labels:
        return (self.joined or self).labels[0]

    @cached_property
    def classes(self) -> Classes | None:
        return classes_of(self.joined or self)

    @property
    def named_labels(self) -> Labels:
        """The same as `column_labels`, followed by the classes that only --classes or --guess name."""
        return self.classes.labels if self.classes else self.column_labels

    @property
    def check_columns(self) -> list[str]:
        """The names of the columns that `check` adds."""
        names = [f"{self.stem}_{ending}" for ending in CHECK_ENDINGS]
        if taken := [name for name in names if name in (*self.own_columns, self.column)]:
            raise SslError(
                f"{self.table.name} has its own column {taken[0]!r}, a name that ssl needs for its results. "
                "Pass --prefix NAME to name them differently."
            )
        return names

    def vocabulary(self, more: Iterable[str] = ()) -> Vocabulary:
        """The table's classes, with the codes that they have in `named_labels`, and then `more`."""
        spellings, positions, notation = label_texts(self.table, self.column)
        unlabeled = np.bincount(positions[self.labels[0].codes == UNLABELED], minlength=len(spellings))
        markers = [*self.options.unlabeled, *(spellings[at] for at in np.flatnonzero(unlabeled))]
        if tags := (labels := self.column_labels).tags:
            sets = [*labels.names, *notation.declared, *self.options.classes, *more]
            return TagVocabulary(tags.names, sets, markers, labels.notation)
        return Vocabulary(
            [*self.named_labels.names, *notation.declared, *more], markers, self.options.case_sensitive
        )

    def catch_all(self, vocabulary: Vocabulary) -> str | None:
        """The answer to offer for rows that fit no class, unless the label column could not hold it."""
        try:
            cells_for(self.table, self.column, [vocabulary.catch_all])
        except SslError:
            return None
        return None if vocabulary.is_marker(vocabulary.catch_all) else vocabulary.catch_all

    def offered(self, more: Iterable[str] = ()) -> tuple[str, ...]:
        """The answers that a batch offers: the table's classes and `more`, in order, and the catch-all."""
        vocabulary = self.vocabulary(more)
        last = self.catch_all(vocabulary)
        return (*sorted(name for name in vocabulary.parts.names if name != last), *filter(None, [last]))

    @cached_property
    def task(self) -> Task:
        """Unlike a labeling command's, it may have no class or only one."""
        workspace = self.joined or self
        refuse_tags(self.column_labels)
        if self.classes and (task := outside_task(workspace, self.classes)):
            return task
        if len(self.column_labels.names) > 1:
            return tasks_for(workspace)[0]
        return Task(
            Given(self.column_labels.codes, len(self.column_labels.names)), TableInputs(workspace), self.seed
        )

    @cached_property
    def tag_task(self) -> TagTask:
        """In place of `task`, for a column of tags. It may have no label."""
        workspace = self.joined or self
        return tag_task(workspace, self.column_labels, TableInputs(workspace))

    def is_unread(self, size: int) -> Mask:
        """Of the first `size` rows, those with a picture that cannot be read. Nobody is asked about them."""
        found = np.zeros(size, bool)
        for each in self.unread.values():
            found[: len(each)] |= each[:size]
        return found

    def require_open_rows(self) -> None:
        if (self.column_labels.codes != UNLABELED).all():
            raise SslError(
                f"{self.table.name}: every row has a label in {self.column!r}, so none is left to ask about. "
                "If some value means no label, name it with --unlabeled."
            )

    def batch_of(self, rows: Ints, stages: Iterable[Stage] = ()) -> Table:
        """The rows, with an empty label and as much of the recipe as it takes to read the answers back."""
        table, options, cells = self.table, self.options, self.table.data[self.column]
        data = table.data.select(self.shown_columns).take(rows).replace_schema_metadata(None)
        data = data.add_column(0, KEY_COLUMN, pa.array(self.finder.keys_of(rows), pa.string()))
        # People answer with names, not with lists or the numbers of declared classes.
        is_text = cells.null_count == len(cells) or not self.column_labels.notation.is_plain
        kind = pa.string() if is_text else decoded(cells.slice(0, 0)).type
        data = data.append_column(self.column, pa.nulls(len(rows), kind))
        needed = ColumnOptions(
            label=() if self.column.casefold() == "label" else (self.column,),
            unlabeled=options.unlabeled,
            case_sensitive=options.case_sensitive,
            id=options.id,
            tags=tags.separator if (tags := self.column_labels.notation.tags) else None,
        )
        hidden = hidden_stages(table, self.typed_options)
        recipe = Recipe(needed, (*folder_stages(table), *hidden, *stages), table.recipe.decimal)
        return Table(data, "The batch", recipe, dialect=replace(table.dialect, sheet="Batch"))

    def answers_of(self, file: Table, column: str) -> list[Answer]:
        answers = answers_in(file, column, self.id_column, self.own_columns, self.column_labels.notation)
        name_of = self.column_labels.notation.name_of
        return [replace(each, text=name_of(each.text), prefilled=name_of(each.prefilled)) for each in answers]

    def find(self, files: Iterable[Table]) -> list[Match]:
        found: list[Match] = []
        for file in files:
            answers = self.answers_of(file, self.column)
            found += map(Match, answers, self.finder.find(answers, file))
        return found

    def read(
        self, files: Iterable[Table], vocabulary: Vocabulary, new_classes: Sequence[str] = ()
    ) -> tuple[list[Match], list[str]]:
        """As `find`, with each class in the table's spelling; and notes on what a spreadsheet had changed."""
        listed: list[Match] = []
        notes = []
        for file in files:
            found = self.find([file])
            answers = [each.answer for each in found]
            meant = vocabulary.meant(answers, kept_as_typed(file, self.column, answers), new_classes)
            if read := [f"{saved!r} as {name!r}" for saved, name in meant.items()]:
                more = "; and more" * (len(read) > 8)
                notes.append(f"Read {'; '.join(read[:8])}{more} in {file.name}: a spreadsheet saves them so.")
            for each in found:
                text = each.answer.text if vocabulary.is_answer(each.answer) else ""
                listed.append(Match(replace(each.answer, text=meant.get(text, text)), each.rows))
        return listed, notes

    def describe(self) -> TableSummary:
        if self.joined is None:
            return super().describe()
        return {**self.joined.describe(), "rows": self.table.data.num_rows}

    def notes(self) -> list[str]:
        notes = [*(self.joined or self).table.notes, *self.named_labels.notes]
        notes += (self.joined or self).coding_notes()
        if self.adds_label and not self.joined:
            read = {use.name for use in vars(self).get("own_uses", ()) if use.kind in ("text", "picture")}
            others = {*guess_columns(self.table, self.options), *read}
            likely = [name for name in partly_filled(self.table) if name not in others]
            where = f"a partly filled column ({listing(likely, 3)})" if likely else "another column"
            notes.append(
                f"{self.table.name} has no column {self.column!r}, so no row counts as labeled. "
                f"If the labels are in {where}, name it with --label."
            )
        return notes


def _with_empty_column(table: Table, name: str) -> Table:
    if meant := likely_meant(name, table.data.column_names):
        raise SslError(
            f"{table.name} has no column {name!r}. Did you mean --label {meant!r}? "
            f"To start a new label column, add an empty one named {name!r}."
        )
    return replace(table, data=table.data.append_column(name, pa.nulls(table.data.num_rows, pa.string())))


def by_row(answered: Sequence[Match]) -> dict[int, list[Match]]:
    answers: dict[int, list[Match]] = {}
    for found in answered:
        for row in found.rows:
            answers.setdefault(row, []).append(found)
    return answers
