"""The groups of options that commands share. One name means one thing everywhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sslcli.cli.groups import Group
from sslcli.cli.method_options import completing
from sslcli.cli.streams import FOLDERS, Destination, Run, TableArgument
from sslcli.formats.catalog import FORMATS
from sslcli.options import ColumnOptions, LabelingOptions, ReadOptions
from sslcli.registry.method import SEED


def option(panel: str | None, metavar: str | None, help: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=panel, **more)


def _names(help: str, *flags: str) -> Any:
    return option("Columns", "COL", help, *flags)


def _columns(
    label: Annotated[
        list[str] | None, _names("The label column; repeat for several. Default: 'label'.", "--label", "-l")
    ] = None,
    unlabeled: Annotated[
        list[str] | None, option("Columns", "VALUE", "A further marker for no label; '' means blanks only.")
    ] = None,
    case_sensitive: Annotated[
        bool, option("Columns", None, "Keep 'Spam' and 'spam' apart.", "--case-sensitive")
    ] = False,
    prefix: Annotated[
        list[str] | None, option("Columns", "STEM", "The added columns' stem, once per label column.")
    ] = None,
    id: Annotated[str | None, _names("The row key. Never a feature.", "--id")] = None,
    features: Annotated[list[str] | None, _names("Use only these columns: names or globs.")] = None,
    ignore: Annotated[list[str] | None, _names("Leave these columns out: names or globs.")] = None,
    text: Annotated[list[str] | None, _names("Read these columns as free text.")] = None,
    categorical: Annotated[list[str] | None, _names("Read these columns as categories.")] = None,
    numeric: Annotated[list[str] | None, _names("Read these columns as numbers.")] = None,
    pictures: Annotated[list[str] | None, _names("Read these columns as paths of pictures.")] = None,
    embed: Annotated[
        str | None,
        option(
            "Columns", "MODEL", "Pretrained codes for texts and pictures: auto (default), none, or a model."
        ),
    ] = None,
    tags: Annotated[
        str | None, option("Columns", "SEPARATOR", "A label cell holds any number of tags.")
    ] = None,
) -> ColumnOptions:
    lists = {
        "label": label,
        "unlabeled": unlabeled,
        "prefix": prefix,
        "features": features,
        "ignore": ignore,
        "text": text,
        "categorical": categorical,
        "numeric": numeric,
        "pictures": pictures,
    }
    names = {name: tuple(given or ()) for name, given in lists.items()}
    return ColumnOptions(id=id, embed=embed, tags=tags, find=None, case_sensitive=case_sensitive, **names)


def _reading(
    delimiter: Annotated[str | None, option("Reading", "CHAR", "Default: from the file.")] = None,
    decimal: Annotated[str | None, option("Reading", "CHAR", "'.' or ','. Default: from the file.")] = None,
    encoding: Annotated[str | None, option("Reading", "NAME", "Such as cp1252. Default: UTF-8.")] = None,
    no_header: Annotated[bool, option("Reading", None, "The first row is data.", "--no-header")] = False,
    sheet: Annotated[
        str | None, option("Reading", "NAME", "A workbook's sheet. Default: the one with the label column.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(delimiter, decimal, encoding, no_header, sheet)


def _source(
    columns: Annotated[ColumnOptions, Group(_columns)],
    reading: Annotated[ReadOptions, Group(_reading)],
    table: Annotated[
        str | None,
        typer.Argument(
            metavar="[TABLE]", help="CSV, TSV, Parquet, JSON Lines or .xlsx. Default: standard input."
        ),
    ] = None,
    seed: Annotated[int, option("Run", "N", "Seeds every random choice.")] = 0,
) -> TableArgument:
    SEED.check(seed)
    return TableArgument(table, reading, columns, seed)


def _run(
    summary: Annotated[Path | None, option("Run", "FILE", "Write the summary as JSON.")] = None,
    threads: Annotated[int | None, option("Run", "N", "Default: all cores.", min=1)] = None,
    quiet: Annotated[bool, option("Run", None, "No progress or summary.", "--quiet", "-q")] = False,
    verbose: Annotated[bool, option("Run", None, "Add timings and tracebacks.", "--verbose", "-v")] = False,
) -> Run:
    return Run(summary, threads, quiet, verbose)


def _destination(
    output: Annotated[
        Path | None, option(None, "FILE", "Where to write. Default: standard output.", "--output", "-o")
    ] = None,
    format: Annotated[
        str | None,
        option(
            None,
            "NAME",
            f"{', '.join(FORMATS)}; or {FOLDERS}, to sort copies of pictures by class. "
            "Default: the output's extension, else the input's format.",
            autocompletion=completing((*FORMATS, FOLDERS)),
        ),
    ] = None,
) -> Destination:
    return Destination(None if output == Path("-") else output, format)


MinConfidence = Annotated[float, option(None, "X", "Withhold labels below this confidence.")]
Probabilities = Annotated[bool, option(None, None, "Add a column per class.", "--probabilities")]


def _labeling(
    min_confidence: MinConfidence = 0.0,
    probabilities: Probabilities = False,
    class_shares: Annotated[
        str | None, option(None, "SHARES", "Known class shares, as a=0.9,b=0.1. Default: from the labels.")
    ] = None,
    keep_columns: Annotated[
        bool, option(None, None, "Keep graph and embedding columns; writes Parquet.", "--keep-columns")
    ] = False,
    save_model: Annotated[str | None, option(None, "FILE", "Save a model for `ssl predict`.")] = None,
) -> LabelingOptions:
    return LabelingOptions(min_confidence, probabilities, class_shares, keep_columns, save_model)


Reading = Annotated[ReadOptions, Group(_reading)]
SourceOptions = Annotated[TableArgument, Group(_source)]
RunOptions = Annotated[Run, Group(_run)]
DestinationOptions = Annotated[Destination, Group(_destination)]
Labeling = Annotated[LabelingOptions, Group(_labeling)]
GraphFile = Annotated[
    str | None,
    option(None, "FILE", "A graph from build-graph. Default: the input's, else a new one.", "--graph"),
]
AsJson = Annotated[bool, option(None, None, "Print the report as JSON.", "--json")]
