"""From a Python call's DataFrame and keywords to what commands take, and back from their result."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from typing import Any, cast

import numpy as np

from sslcli.api.frames import is_frame, table_of
from sslcli.api.keywords import AnyFrame
from sslcli.budget.audits.promise import Promise
from sslcli.budget.pool import Pool
from sslcli.dataset.labels.classes import with_label_column
from sslcli.dataset.table import Table
from sslcli.errors import UsageError, nearest_hint
from sslcli.labeling.class_file import ClassFile, read_classes
from sslcli.options import ColumnOptions, LabelingOptions, ReadOptions
from sslcli.registry import Method, find_method
from sslcli.registry.choice import Choice
from sslcli.registry.method import SEED
from sslcli.workspace.joined import options_with
from sslcli.workspace.workspace import Workspace


class Call:
    """A call's keywords. Each step takes its own; `choice`, `method` or `finish` refuses any left."""

    def __init__(self, function: str, keywords: Mapping[str, Any]) -> None:
        self._function = function
        self._known: list[str] = []
        self._left = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in keywords.items()
            if value is not None
        }

    def take(self, name: str, default: Any = None) -> Any:
        self._known.append(name)
        return self._left.pop(name, default)

    def workspace(self, frame: AnyFrame, *, needs_label: bool = True) -> Workspace:
        table, columns, seed, graph = self.opening(frame)
        table = with_label_column(table, columns)
        return Workspace(table, columns, seed, needs_label=needs_label, graph_file=graph)

    def others(self) -> list[Table]:
        """The DataFrames of `with_`: one, or a list."""
        return tables_of(self.take("with_", []), "with_")

    def pool(
        self,
        frame: AnyFrame,
        show: tuple[str, ...] = (),
        *,
        needs_label: bool = False,
        others: Sequence[Table] = (),
        answers: Sequence[Table] = (),
    ) -> Pool:
        """Comes last, as `finish` does. A label column that is named must exist, here or in `others`."""
        table, columns, seed, graph = self.opening(frame)
        self.finish()
        needs_label = needs_label or (bool(columns.label or table.recipe.columns.label) and not others)
        columns = options_with(table, columns, others)
        return Pool(
            table, columns, seed, needs_label=needs_label, graph_file=graph, show=show, answer_files=answers
        )

    def opening(self, frame: AnyFrame) -> tuple[Table, ColumnOptions, int, Table | None]:
        """What a workspace is opened with: the table, its column options, the seed and the graph."""
        classes, columns = classes_of(self.take("classes", ())), dict[str, Any]()
        for field in fields(ColumnOptions):
            if field.name not in ("classes", "descriptions") and (value := self.take(field.name)) is not None:
                convert = {tuple: texts, bool: bool}.get(type(field.default), str)
                columns[field.name] = convert(value)
        SEED.check(seed := self.take("seed", 0))
        table, graph = table_of(frame, "the DataFrame"), self.take("graph")
        if decimal := ReadOptions(decimal=self.take("decimal") or None).decimal:
            table = replace(table, recipe=replace(table.recipe, decimal=decimal))
        graph_file = None if graph is None else table_of(graph, "the DataFrame `graph`")
        return table, classes.into(ColumnOptions(**columns)), seed, graph_file

    def only_workspace(self, frame: AnyFrame, *, needs_label: bool = True) -> Workspace:
        workspace = self.workspace(frame, needs_label=needs_label)
        self.finish()
        return workspace

    def labeling(self, *only: str) -> LabelingOptions:
        taken = [field for field in fields(LabelingOptions) if not only or field.name in only]
        values = {field.name: self.take(field.name, field.default) for field in taken}
        values["class_shares"] = shares_text(values.get("class_shares"))
        return LabelingOptions(**values)

    def promise(self) -> Promise:
        find, per_class = self.take("find"), bool(self.take("per_class"))
        return Promise(
            self.take("precision"), self.take("recall"), per_class, None if find is None else str(find)
        )

    def method(self, command: str, name: str | None) -> tuple[Method, dict[str, Any]]:
        method = find_method(command, name)
        settings = {
            option.name: value for option in method.options if (value := self.take(option.name)) is not None
        }
        self.finish()
        return method, settings

    def choice(self, command: str, name: str | None) -> Choice:
        return Choice(*self.method(command, name))

    def finish(self) -> None:
        for name in self._left:
            hint = nearest_hint(name, self._known) or f" It takes {', '.join(self._known)}."
            raise UsageError(f"{self._function}() has no option {name!r} here.{hint}")


def tables_of(frames: AnyFrame | Sequence[AnyFrame], name: str) -> list[Table]:
    if not isinstance(frames, Sequence) or isinstance(frames, str):
        return [table_of(cast(Any, frames), f"the DataFrame `{name}`")]
    return [table_of(frame, f"the DataFrame `{name}[{at}]`") for at, frame in enumerate(frames)]


def texts(value: object) -> tuple[str, ...]:
    """One value or several, as the command line would give them."""
    return tuple(map(str, value if isinstance(value, Iterable) and not isinstance(value, str) else [value]))


def classes_of(classes: Any, *, expects_file: bool = False) -> ClassFile:
    if is_frame(classes):
        classes = table_of(classes, "the DataFrame `classes`")
    is_usable = isinstance(classes, Table | PathLike | Iterable)
    return read_classes(classes if is_usable else [classes], expects_file=expects_file)


def shares_text(shares: str | Mapping[Any, float] | None) -> str | None:
    if shares is None or isinstance(shares, str):
        return shares
    return ",".join(f"{name}={share}" for name, share in dict(shares).items())
