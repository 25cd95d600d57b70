"""The flags and help of the commands that label rows."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from sslcli.cli.batches import Classes, Guess, With, finding, knowing, read_with
from sslcli.cli.groups import Group, grouped
from sslcli.cli.method_options import method_options
from sslcli.cli.options import (
    DestinationOptions,
    GraphFile,
    Labeling,
    MinConfidence,
    Probabilities,
    Reading,
    RunOptions,
    SourceOptions,
    option,
)
from sslcli.cli.streams import Destination, Run, TableArgument
from sslcli.errors import UsageError
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.registry.choice import Choice

if TYPE_CHECKING:
    from sslcli.dataset.result import Result
    from sslcli.dataset.table import Table
    from sslcli.labeling.summary import Summary as LabelingSummary
    from sslcli.models.distributed import Cluster
    from sslcli.workspace.workspace import Workspace

Summary = TypeVar("Summary", bound="LabelingSummary")
Scheduler = Annotated[
    str | None, option(None, "ADDRESS", "Label a Parquet folder on this Dask cluster.", "--scheduler")
]


@dataclass
class _Flags:
    """What every command that runs a labeling method takes."""

    table: TableArgument
    destination: Destination
    choice: Choice
    options: LabelingOptions
    run: Run
    graph: str | None = None

    def check_outputs(self) -> None:
        """Refuse now what could not be written after the work."""
        if self.options.save_model is not None:
            from sslcli.models.model import check_model_path

            check_model_path(Path(self.options.save_model))
        if self.options.keep_columns:
            self.destination = self.destination.as_parquet("--keep-columns keeps the graph and the embedding")

    def open(self, *, needs_label: bool = True) -> "Workspace":
        self.check_outputs()
        workspace = self.table.open(needs_label=needs_label, graph=self.graph)
        self.destination.check(workspace.table)
        return workspace

    def read_source(self, name: str) -> "Table":
        return self.table.read_other(name, replace(self.table.reading, delimiter=None))

    def finish(self, result: "Result[Summary]", describe: Callable[[Summary], Iterable[str]]) -> None:
        self.destination.write(result.table)
        self.conclude(result.summary, describe)

    def conclude(self, summary: Summary, describe: Callable[[Summary], Iterable[str]]) -> None:
        from sslcli.labeling.summary_text import detail_lines

        details = detail_lines(summary) if self.run.verbose else ()
        self.run.conclude(summary, lambda summary: [*details, *describe(summary)])


def _flags(command: str) -> Group:
    def gather(
        table: SourceOptions,
        destination: DestinationOptions,
        choice: Annotated[Choice, method_options(command)],
        options: Labeling,
        run: RunOptions,
        graph: GraphFile = None,
    ) -> _Flags:
        return _Flags(table, destination, choice, options, run, graph)

    return Group(gather)


@grouped
def label(
    flags: Annotated[_Flags, _flags("label")],
    with_: With,
    guess: Guess,
    classes: Classes,
    find: Annotated[
        str | None,
        option(None, "CLASS", "Rank and mark the rows of this class, also from its labels alone.", "--find"),
    ] = None,
    sample: Annotated[
        int | None,
        option(None, "N", "Learn from the given labels and N other rows, then stream the table.", min=1),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Fill in the labels, blending the methods that the given ones support. Start here.

    \b
    Examples:
      ssl label data.csv -o labeled.csv
      ssl label tickets.csv --label topic --ignore resolution --min-confidence 0.9 -o labeled.csv
      ssl label june.csv --with may.csv -o labeled.csv
      ssl label tickets.csv --guess llm --guess 'rule_*' -o labeled.csv
      ssl label payments.csv --find fraud -o ranked.csv
      ssl label huge.parquet --sample 100000 -o labeled.parquet
    """
    with flags.run.running():
        from sslcli.commands.label import describe, run

        flags.table = finding(knowing(flags.table, classes, guess), find)
        if sample is not None and with_:
            raise UsageError(
                "--sample takes no --with. Learn from the other file with `ssl label FILE --save-model "
                "MODEL`, and stream this table through `ssl predict`."
            )
        if sample is not None:
            _label_by_sample(flags, sample, scheduler)
        elif scheduler is not None:
            raise UsageError("--scheduler streams the table through a model. Add --sample N to learn one.")
        elif with_:
            _label_with(flags, with_)
        else:
            flags.finish(run(flags.open(), flags.choice, flags.options), describe)


def _label_with(flags: _Flags, names: list[str]) -> None:
    from sslcli.commands.label import describe, run
    from sslcli.labeling.with_files import open_joined, own_rows

    flags.check_outputs()
    source, graph = flags.table, flags.table.read_other(flags.graph) if flags.graph else None
    joined = open_joined(source.read(), source.columns, source.seed, graph, read_with(source, names))
    flags.destination.check(joined.own.table)
    flags.finish(own_rows(run(joined, flags.choice, flags.options), joined, flags.options), describe)


def _label_by_sample(flags: _Flags, size: int, scheduler: str | None) -> None:
    from sslcli.commands.label import describe, run_on_sample
    from sslcli.formats.atomic import check_writable
    from sslcli.labeling.sampled import sampled_workspace

    table = flags.table
    if flags.graph or flags.options.keep_columns:
        raise UsageError("--sample builds its own graph of the sample. Drop --graph and --keep-columns.")
    if table.is_stdin or Path(table.table or "").is_fifo():
        raise UsageError("--sample reads the table twice, so it cannot be a pipe. Name a file or a folder.")
    flags.check_outputs()
    with _streamed_to(table, flags.destination, scheduler) as output:
        sample = sampled_workspace(table.batches, table.columns, table.seed, size)
        if scheduler is None and flags.destination.output:
            check_writable(flags.destination.output)
        summary = run_on_sample(sample, flags.choice, flags.options, table.batches, table.columns, output)
        flags.conclude(summary, describe)


def _streamed_to(
    table: TableArgument, destination: Destination, scheduler: str | None
) -> AbstractContextManager["Destination | Cluster"]:
    from sslcli.models.distributed import cluster_at

    if scheduler is None:
        return nullcontext(destination)
    return cluster_at(scheduler, table.table, destination.output, destination.format)


@grouped
def propagate(flags: Annotated[_Flags, _flags("propagate")]) -> None:
    """Spread the given labels along a graph of similar rows.

    \b
    Examples:
      ssl propagate data.csv -o labeled.csv
      ssl propagate data.csv --graph graph.parquet --method poisson -o labeled.csv
    """
    with flags.run.running():
        from sslcli.commands.propagate import describe, run

        flags.finish(run(flags.open(), flags.choice, flags.options), describe)


@grouped
def self_train(flags: Annotated[_Flags, _flags("self-train")]) -> None:
    """Train a classifier on its own confident labels, round by round.

    It starts from an earlier stage's pseudo-labels that meet the threshold.

    \b
    Examples:
      ssl self-train data.csv --classifier forest -o labeled.csv
      ssl propagate data.csv | ssl self-train --threshold 0.9 > labeled.csv
    """
    with flags.run.running():
        from sslcli.commands.self_train import describe, run

        flags.finish(run(flags.open(), flags.choice, flags.options), describe)


@grouped
def cluster(
    flags: Annotated[_Flags, _flags("cluster")],
    source: Annotated[
        str | None, option(None, "FILE", "An unlabeled table with the same columns. (self-taught)")
    ] = None,
) -> None:
    """Cluster the rows, then give each cluster the class of its given labels.

    \b
    Examples:
      ssl cluster data.csv -o labeled.csv
      ssl cluster data.csv --method gmm --clusters 20 --classifier logistic -o labeled.csv
      ssl cluster notes.csv --method self-taught --source archive.csv --clusters 4 -o clustered.csv
    """
    with flags.run.running():
        from sslcli.commands.cluster import Options, describe, run

        options = Options(flags.choice, flags.read_source(source) if source else None)
        flags.finish(run(flags.open(needs_label=not source), options, flags.options), describe)


@grouped
def train(flags: Annotated[_Flags, _flags("train")]) -> None:
    """Train one model on the given labels, with or without the unlabeled rows.

    \b
    Examples:
      ssl train data.csv -o baseline.csv
      ssl train data.csv --method s3vm --kernel rbf -o labeled.csv
    """
    with flags.run.running():
        from sslcli.commands.train import describe, run

        flags.finish(run(flags.open(), flags.choice, flags.options), describe)


@grouped
def predict(
    reading: Reading,
    destination: DestinationOptions,
    run: RunOptions,
    model: Annotated[Path, option(None, "FILE", "A model from --save-model.", "--model")],
    table: Annotated[
        str | None,
        typer.Argument(metavar="[TABLE]", help="A table file or a Parquet folder. Default: standard input."),
    ] = None,
    min_confidence: MinConfidence = 0.0,
    probabilities: Probabilities = False,
    scheduler: Scheduler = None,
    label: Annotated[
        list[str] | None,
        option(
            "Columns", "COL", "The column of given labels to keep. Default: the model's.", "--label", "-l"
        ),
    ] = None,
    unlabeled: Annotated[
        list[str] | None, option("Columns", "VALUE", "A marker for no label. Default: the model's.")
    ] = None,
    prefix: Annotated[
        list[str] | None, option("Columns", "STEM", "The added columns' stem, once per label column.")
    ] = None,
) -> None:
    """Label new rows with a saved model, streaming any number of them.

    \b
    Examples:
      ssl label data.csv --save-model model.ssl -o labeled.csv
      ssl predict new.csv --model model.ssl -o new_labeled.csv
      ssl predict events/ --model model.ssl --scheduler tcp://127.0.0.1:8786 -o labeled/
    """
    with run.running():
        from sslcli.commands.predict import describe, stream
        from sslcli.models.model import load_model

        columns = ColumnOptions(tuple(label or ()), tuple(prefix or ()), tuple(unlabeled or ()))
        options, loaded = LabelingOptions(min_confidence, probabilities), load_model(model)
        new_rows = TableArgument(table, reading, columns, 0)
        with _streamed_to(new_rows, destination, scheduler) as output:
            run.conclude(stream(new_rows.batches, loaded, columns, options, output), describe)


@grouped
def transfer(
    target: SourceOptions,
    destination: DestinationOptions,
    choice: Annotated[Choice, method_options("transfer")],
    options: Labeling,
    run: RunOptions,
    source: Annotated[str, option(None, "FILE", "A labeled table with the same columns.")],
    source_label: Annotated[
        str | None, option("Columns", "COL", "The source's label column. Default: as --label.")
    ] = None,
    graph: GraphFile = None,
) -> None:
    """Label a table with few labels or none, by borrowing those of another table.

    \b
    Examples:
      ssl transfer new_site.csv --source old_site.csv -o labeled.csv
      ssl transfer parts.csv --source other_parts.csv --method fine-tune -o labeled.csv
    """
    flags = _Flags(target, destination, choice, options, run)
    with run.running():
        from sslcli.commands import transfer

        flags.check_outputs()
        own = transfer.Options(choice, flags.read_source(source), source_label)
        flags.destination.check(table := target.read())
        graph_file = target.read_other(graph) if graph else None
        result = transfer.run(table, target.columns, target.seed, graph_file, own, options)
        flags.finish(result, transfer.describe)


@grouped
def zero_shot(
    source: SourceOptions,
    destination: DestinationOptions,
    classes: Annotated[
        str,
        option(
            None,
            "NAMES|FILE",
            "a,b,c, or a row for each class: its name, then attributes, a vector or a description.",
        ),
    ],
    choice: Annotated[Choice, method_options("zero-shot")],
    options: Labeling,
    run: RunOptions,
    model: Annotated[
        str | None,
        option(
            None,
            "NAME",
            "A sentence model for the descriptions: a Hugging Face name to download, or a folder.",
        ),
    ] = None,
) -> None:
    """Fill in labels, also of classes that have no example, from a file that describes every class.

    \b
    Examples:
      ssl zero-shot faults.csv --classes attributes.csv --unseen-only -o labeled.csv
      ssl zero-shot tickets.csv --classes topics.csv > labeled.csv
    """
    flags = _Flags(source, destination, choice, options, run)
    with run.running():
        from sslcli.commands import zero_shot
        from sslcli.labeling.class_file import read_classes

        reading = replace(source.reading, delimiter=None, no_header=False)
        file = read_classes(classes, lambda name: source.read_other(name, reading), expects_file=True)
        result = zero_shot.run(flags.open(), zero_shot.Options(choice, file, model), options)
        flags.finish(result, zero_shot.describe)
