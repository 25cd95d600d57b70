"""What the commands that ask people and read their answers have in common."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints
from sslcli.budget.answers import Answer, answers_in, read_answer_file
from sslcli.budget.batch import KEY_COLUMN, batch_table
from sslcli.budget.label_studio import is_export
from sslcli.budget.row_finder import RowFinder
from sslcli.budget.typos import likely_meant
from sslcli.budget.vocabulary import Vocabulary
from sslcli.errors import SslError, UsageError
from sslcli.given import Given
from sslcli.learners.task import Task
from sslcli.options import ColumnOptions
from sslcli.tables.atomic import check_writable
from sslcli.tables.columns import columns_named, fold, listing
from sslcli.tables.labels import Labels, distinct_cells, partly_filled
from sslcli.tables.recipe import Stage
from sslcli.tables.table import Table
from sslcli.workflows.graph_tasks import GraphSource
from sslcli.workflows.labeling import tasks_for
from sslcli.workflows.workspace import Workspace, override

# pandas adds this column to a Parquet file whose rows it sorted, which must not change their keys.
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Found:
    answer: Answer
    rows: list[int]  # none if its key is unknown


class Desk:
    """A table opened for one label column, which is added if the table lacks it."""

    def __init__(
        self,
        table: Table,
        options: ColumnOptions,
        seed: int = 0,
        *,
        graph_file: Table | None = None,
        answer_files: Sequence[Table] = (),
    ) -> None:
        self.original, self.typed_options = table, options
        # Answers know how their batch was made, so its options need not be typed again.
        for file in answer_files:
            options = override(file.recipe.columns, options)
            decimal = table.recipe.decimal or file.recipe.decimal
            table = replace(table, recipe=replace(table.recipe, decimal=decimal))
        recipes = [table.recipe.columns, *([graph_file.recipe.columns] if graph_file else [])]
        named = next((each.label for each in [options, *recipes] if each.label), ("label",))
        if len(named) > 1:
            raise UsageError("This command works on one label column at a time. Name one with --label.")
        self.adds_label = not columns_named(table, named[0])
        if self.adds_label:
            table = _with_empty_column(table, named[0].strip())
        self.workspace = Workspace(table, options, seed, graph_file=graph_file)
        self.table, self.column = self.workspace.table, self.workspace.label_columns[0]
        hidden = self.workspace.reserved - {self.workspace.id_column}
        self.own_columns = [
            name
            for name in table.data.column_names
            if name not in hidden and not _PANDAS_INDEX.fullmatch(name)
        ]
        self.finder = RowFinder(self.table, self.workspace.id_column, self.own_columns)

    @property
    def labels(self) -> Labels:
        return self.workspace.labels[0]

    def vocabulary(self, more: Iterable[str] = ()) -> Vocabulary:
        """The table's classes, with the codes that they have in `labels`, and then `more`."""
        spellings, positions = distinct_cells(self.table.data[self.column])
        unlabeled = np.bincount(positions[self.labels.codes == UNLABELED], minlength=len(spellings))
        options = self.workspace.options
        markers = [*options.unlabeled, *(spellings[at] for at in np.flatnonzero(unlabeled))]
        return Vocabulary([*self.labels.names, *more], markers, options.case_sensitive)

    @cached_property
    def task(self) -> Task:
        """Unlike a labeling command's, it may have no class or only one."""
        if len(self.labels.names) > 1:
            return tasks_for(self.workspace)[0]
        return GraphSource(self.workspace).task(Given(self.labels.codes, len(self.labels.names)))

    def batch_of(self, rows: Ints, stages: Iterable[Stage] = ()) -> Table:
        return batch_table(self.table, rows, self.finder.keys_of(rows), self.own_columns, self.column, stages)

    def find(self, files: Iterable[Table]) -> list[Found]:
        found: list[Found] = []
        for file in files:
            answers = answers_in(file, self.column, self.workspace.id_column)
            found += map(Found, answers, self.finder.find(answers, file))
        return found

    def notes(self) -> list[str]:
        notes = [*self.table.notes, *self.labels.notes]
        if self.adds_label:
            likely = partly_filled(self.table)
            where = f"a partly filled column ({listing(likely, 3)})" if likely else "another column"
            notes.append(
                f"{self.table.name} has no column {self.column!r}, so no row counts as labeled. "
                f"If the labels are in {where}, name it with --label."
            )
        return notes

    def refuse_overwriting(self, output: Path | None) -> None:
        """Stop unless a batch can take the place of `output` without losing anybody's work."""
        if output is None:
            return
        check_writable(output)
        if not output.is_file() or not output.stat().st_size:
            return
        if self.table.origin.is_at(output):
            raise SslError(f"{output} is the input, and a batch holds only some rows. Give -o another name.")
        try:
            waiting = self._unmerged(read_answer_file(output))
        except SslError:
            raise SslError(
                f"{output} exists and may hold answers: ssl cannot read it as a batch of {self.table.name}. "
                "Delete it, or give -o another name."
            ) from None
        if waiting:
            count = f"{len(waiting):,} answer{'s' * (len(waiting) > 1)}"
            raise SslError(
                f"{output} holds {count} not yet merged into {self.table.name} (first: {waiting[0].place}).\n"
                "Run `ssl merge` on it first, delete it, or give -o another name."
            )

    def _unmerged(self, file: Table) -> list[Answer]:
        """Raises SslError where that cannot be told."""
        candidates = [*file.recipe.columns.label, "label", self.column]
        column = next((name for name in candidates if columns_named(file, name)), self.column)
        if not (columns_named(file, KEY_COLUMN) or columns_named(file, column)):
            return []
        vocabulary = self.vocabulary()
        answers = _filled(answers_in(file, column, self.workspace.id_column), vocabulary)
        if is_export(file):
            column = self.column
        elif not answers:
            # Somebody may have answered in a column of their own, beside the empty one.
            names = file.data.column_names
            for beside in names[names.index(columns_named(file, column)[0]) + 1 :]:
                answers += _filled(answers_in(file, beside, self.workspace.id_column), vocabulary)
        if not answers or fold(column) != fold(self.column):
            return answers
        codes = [vocabulary.code_of(answer.text) for answer in answers]
        return [
            answer
            for answer, code, rows in zip(answers, codes, self.finder.find(answers, file), strict=True)
            if code == UNLABELED or code not in self.labels.codes[rows]
        ]


def _with_empty_column(table: Table, name: str) -> Table:
    if meant := likely_meant(name, table.data.column_names):
        raise SslError(
            f"{table.name} has no column {name!r}. Did you mean --label {meant!r}? "
            f"To start a new label column, add an empty one named {name!r}."
        )
    return replace(table, data=table.data.append_column(name, pa.nulls(table.data.num_rows, pa.string())))


def _filled(answers: list[Answer], vocabulary: Vocabulary) -> list[Answer]:
    return [answer for answer in answers if not vocabulary.is_marker(answer.text)]
