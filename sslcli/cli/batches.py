"""The flags and files of the commands that write a batch, or read its answers."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sslcli.budget import STRATEGY
from sslcli.cli.groups import Group
from sslcli.cli.method_options import completing
from sslcli.cli.options import option
from sslcli.cli.streams import Destination, TableArgument
from sslcli.errors import UsageError
from sslcli.formats.catalog import FORMATS

if TYPE_CHECKING:
    from sslcli.budget.answers.batch import Batch, BatchSummary
    from sslcli.budget.pool import Pool
    from sslcli.dataset.table import Table

BATCH_FORMATS = (*FORMATS, "label-studio")


def open_pool(
    source: TableArgument,
    graph: str | None = None,
    show: list[str] | None = None,
    *,
    needs_label: bool = False,
    others: Sequence["Table"] = (),
) -> "Pool":
    from sslcli.budget.pool import Pool
    from sslcli.workspace.joined import options_with

    graph_file = source.read_other(graph) if graph else None
    table, shown = source.read(), show or ()
    columns = options_with(table, source.columns, others)
    return Pool(table, columns, source.seed, needs_label=needs_label, graph_file=graph_file, show=shown)


def read_with(source: TableArgument, names: list[str]) -> list["Table"]:
    """The files of --with. The flags that say how to read a file are about TABLE alone."""
    return [source.read_other(name) for name in names]


@dataclass
class BatchDestination:
    output: Annotated[
        Path | None,
        option(
            None,
            "FILE",
            "Where to write; never over unmerged answers. Default: standard output.",
            "--output",
            "-o",
        ),
    ] = None
    format: Annotated[
        str | None,
        option(
            None,
            "NAME",
            f"{', '.join(BATCH_FORMATS)} (.json). Default: the output's extension, else the input's format.",
            autocompletion=completing(BATCH_FORMATS),
        ),
    ] = None
    config: Annotated[
        Path | None, option(None, "FILE", "For Label Studio's configuration. Default: the output, as .xml.")
    ] = None

    def __post_init__(self) -> None:
        if self.output == Path("-"):
            self.output = None

    def for_person(self, name: str) -> "BatchDestination":
        """Label Studio's configuration is the same for everybody, so it keeps the plain name."""
        from sslcli.budget.answers.batch_writing import LABEL_STUDIO
        from sslcli.budget.answers.dealing import file_for

        if self.output is None or not self.output.name:
            raise UsageError("--people writes a file for each person. Pass -o, as in -o batch.xlsx.")
        is_studio = self.output.suffix.lower() == ".json" and self.format in (None, LABEL_STUDIO)
        config = self.config or (self.output.with_suffix(".xml") if is_studio else None)
        return BatchDestination(file_for(name, self.output), self.format, config)

    def check(self, pool: "Pool") -> tuple[str, Path | None]:
        """Refuse what cannot or must not be written. Returns the format and the configuration's file."""
        from sslcli.budget.answers.batch_writing import batch_format, configuration_path
        from sslcli.budget.answers.overwriting import refuse_overwriting

        format = batch_format(pool.table, self.output, self.format)
        refuse_overwriting(pool, self.output)
        return format, configuration_path(self.output, format, self.config)

    def write(self, pool: "Pool", batch: "Batch[BatchSummary]") -> None:
        """Also notes in the batch's summary how it was written."""
        from sslcli.budget.answers.batch_writing import write_batch

        # Somebody may have saved answers while the rows were being chosen.
        format, configuration = self.check(pool)
        if self.output is None and sys.stdout.isatty():
            from sslcli.cli.preview import show_preview

            show_preview(batch.table)
        else:
            write_batch(batch, self.output, format, configuration)
            batch.summary.update(
                {"format": format, "configuration": str(configuration) if configuration else None}
            )


@dataclass(frozen=True)
class AnswerFiles:
    answers: Annotated[
        list[str] | None,
        typer.Argument(metavar="ANSWERS", help="Filled-in batches, or exports from Label Studio."),
    ] = None
    answers_encoding: Annotated[
        str | None, option("Reading", "NAME", "The encoding of ANSWERS. Default: UTF-8.")
    ] = None

    def open(self, source: TableArgument, destination: Destination) -> tuple["Pool", list["Table"]]:
        """With one argument, the table is standard input and that argument is the answers."""
        from sslcli.budget.answers.reader import read_answer_file
        from sslcli.budget.pool import Pool

        names = self.answers
        if not names:
            if source.table is None or sys.stdin.isatty():
                raise UsageError("Name the TABLE and then the ANSWERS. See --help for examples.")
            names, source = [source.table], replace(source, table=None)
        if names.count("-") + source.is_stdin > 1:
            raise UsageError("Only one input can come from standard input. Name the other as a file.")
        if len(set(names)) < len(names):
            raise UsageError("The same ANSWERS are named twice. Name each file once.")
        files = [read_answer_file(name, self.answers_encoding) for name in names]
        pool = Pool(source.read(), source.columns, source.seed, answer_files=files)
        output, paths = destination.output, [Path(file.name) for file in files]
        if output and output.exists() and any(path.exists() and output.samefile(path) for path in paths):
            raise UsageError(f"{output} holds the answers, which would be lost. Give -o another name.")
        destination.check(pool.table)
        return pool, files


def _classes(
    classes: Annotated[
        list[str] | None,
        option(
            None, "NAMES|FILE", "The classes: a,b,c, or a file with each one's name and maybe a description."
        ),
    ] = None,
) -> tuple[str, ...]:
    return tuple(name for names in classes or () for name in names.split(","))


def _guess(
    guess: Annotated[
        list[str] | None,
        option(
            "Columns", "COL", "Columns of guesses at the label, by rules, models or people: names or globs."
        ),
    ] = None,
) -> tuple[str, ...]:
    return tuple(guess or ())


def knowing(source: TableArgument, classes: Sequence[str] = (), guess: tuple[str, ...] = ()) -> TableArgument:
    """--classes and --guess are column options, which only some commands have flags for."""
    columns = replace(source.columns, guess=guess)
    if classes:
        from sslcli.labeling.class_file import read_classes

        columns = read_classes(",".join(classes), source.read_other).into(columns)
    return replace(source, columns=columns)


def _with(
    # Under this name, cli/files.py keeps the files from being written over.
    source: Annotated[
        list[str] | None,
        option(None, "FILE", "More rows of the same kind, whose labels count. Repeatable.", "--with"),
    ] = None,
) -> list[str]:
    return source or []


def finding(source: TableArgument, find: str | None) -> TableArgument:
    """--find is a column option, which only some commands have a flag for."""
    if find is not None and not find.strip():
        raise UsageError("--find takes the name of a class.")
    return replace(source, columns=replace(source.columns, find=find and find.strip()))


BatchOptions = Annotated[BatchDestination, Group(BatchDestination)]
AnswerOptions = Annotated[AnswerFiles, Group(AnswerFiles)]
Classes = Annotated[tuple[str, ...], Group(_classes)]
Guess = Annotated[tuple[str, ...], Group(_guess)]
Budget = Annotated[int, option(None, "N", "How many rows to ask about.", "--budget", min=1)]
Strategy = Annotated[
    str,
    option(
        None,
        "NAME",
        "auto covers the data, then refines the boundaries. Also cover, margin and random.",
        "--strategy",
        autocompletion=completing(STRATEGY.choices),
    ),
]
Find = Annotated[
    str | None, option(None, "CLASS", "Ask about the rows likeliest to be of this class.", "--find")
]
With = Annotated[list[str], Group(_with)]
Show = Annotated[
    list[str] | None,
    option("Columns", "COL", "Show these ignored columns to the person who labels.", "--show"),
]
NewClasses = Annotated[
    list[str] | None,
    option(None, "NAME", "A class that is new, and no typo. Repeat for several.", "--new-class"),
]
