"""The flags of the commands that prepare and explore a table."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sslcli.cli.groups import grouped
from sslcli.cli.method_options import method_options
from sslcli.cli.options import AsJson, DestinationOptions, GraphFile, RunOptions, SourceOptions, option
from sslcli.cli.streams import Destination, TableArgument
from sslcli.errors import SslError, UsageError
from sslcli.registry.choice import Choice

if TYPE_CHECKING:
    from sslcli.dataset.table import Table


@grouped
def inspect(source: SourceOptions, run: RunOptions, graph: GraphFile = None, as_json: AsJson = False) -> None:
    """Show how a table is read: its columns' kinds, its classes, and the health of its graph.

    Given a saved model, show the columns that it needs and the classes that it gives.

    \b
    Examples:
      ssl inspect data.csv
      ssl build-graph data.csv | ssl inspect --json
      ssl inspect model.ssl
    """
    with run.running():
        from sslcli.commands import inspect

        if inspect.holds_model(source.table):
            run.report(inspect.run_on_model(source.table), as_json, inspect.describe_model)
        else:
            run.report(inspect.run(source.open(needs_label=False, graph=graph)), as_json, inspect.describe)


@grouped
def build_graph(
    source: SourceOptions,
    destination: DestinationOptions,
    choice: Annotated[Choice, method_options("build-graph")],
    run: RunOptions,
    edges: Annotated[
        str | None,
        option("Links", "FILE", "Your own links: source, target and optional weight, keyed by --id."),
    ] = None,
    blend: Annotated[
        float | None,
        option(
            "Links",
            "SHARE",
            "Weight share of feature edges beside --edges. Default: 0, or 0.5 if you change the builder.",
        ),
    ] = None,
    export_edges: Annotated[
        Path | None,
        option("Links", "FILE", "Also write the edges as source, target and weight, keyed by --id."),
    ] = None,
) -> None:
    """Link similar rows, and write the table with its graph as Parquet.

    \b
    Examples:
      ssl build-graph data.csv | ssl propagate > labeled.csv
      ssl build-graph data.csv --method mutual-knn -k 20 -o graph.parquet
      ssl build-graph papers.csv --id paper --edges citations.csv | ssl label > labeled.csv
    """
    with run.running():
        from sslcli.commands import build_graph
        from sslcli.formats.writing import check_output, write_table
        from sslcli.graphs.edge_lists import edge_list

        destination = destination.as_parquet("A graph has list columns and metadata")
        if export_edges == Path("-"):
            raise UsageError("--export-edges needs a file of its own: standard output takes the graph.")
        workspace = source.open(needs_label=False)
        destination.check(workspace.table)
        if export_edges:
            check_output(workspace.table, export_edges)
        links = _read_edges(source, edges) if edges else None
        options = build_graph.Options(choice.method, choice.settings, links, blend)
        result = build_graph.run(workspace, options, _previous_output(source, destination))
        if export_edges:
            write_table(edge_list(result.table, workspace.id_column), export_edges)
        destination.write(result.table)
        run.conclude(result.summary, build_graph.describe)


@grouped
def embed(
    target: SourceOptions,
    destination: DestinationOptions,
    choice: Annotated[Choice, method_options("embed")],
    run: RunOptions,
    source: Annotated[
        str | None, option(None, "FILE", "Learn from this table instead. It needs no labels.")
    ] = None,
    picture: Annotated[
        Path | None, option(None, "FILE", "For pixel columns: draw what each unit learned, as a PNG.")
    ] = None,
    image_width: Annotated[
        int | None, option(None, "N", "Pixels in a line, for --picture. Default: a square.", min=1)
    ] = None,
) -> None:
    """Add a code for each row, which later stages use in place of its columns. Writes Parquet.

    \b
    Examples:
      ssl embed tickets.csv --method sentence | ssl label > labeled.csv
      ssl embed digits.csv --method sparse-coding --source letters.csv --picture units.png -o codes.parquet
    """
    with run.running():
        from sslcli.commands import embed
        from sslcli.formats.atomic import check_writable

        destination = destination.as_parquet("An embedding has a list column and metadata")
        if picture:
            if picture.suffix.lower() != ".png":
                raise UsageError(
                    f"--picture takes the name of a PNG file to write, not {picture}. Try units.png."
                )
            check_writable(picture)
        workspace = target.open(needs_label=False)
        destination.check(workspace.table)
        other = target.read_other(source, replace(target.reading, delimiter=None)) if source else None
        options = embed.Options(choice.method, choice.settings, other, picture, image_width)
        result = embed.run(workspace, options, _previous_output(target, destination))
        destination.write(result.table)
        run.conclude(result.summary, embed.describe)


@grouped
def similar(
    source: SourceOptions,
    destination: DestinationOptions,
    run: RunOptions,
    row: Annotated[
        str | None, option(None, "KEY", "Find rows like this one: its --id, its ssl_key or its picture.")
    ] = None,
    query: Annotated[
        str | None, option(None, "TEXT", "Find rows like this text, or this picture file.")
    ] = None,
    count: Annotated[int, option(None, "N", "How many rows.", "--count", "-n")] = 10,
    show: Annotated[
        list[str] | None, option("Columns", "COL", "Keep these ignored columns.", "--show")
    ] = None,
) -> None:
    """Find the rows nearest to a row, a text or a picture, by their codes if the table is embedded.

    \b
    Examples:
      ssl similar tickets.csv --id id --row T00042 -n 5
      ssl embed tickets.csv --method sentence | ssl similar --query "charged twice"
      ssl similar photos/ --query cat.jpg
    """
    with run.running():
        from sslcli.budget.pool import Pool
        from sslcli.commands import similar

        options = similar.Options(row, query, count)
        result, _ = similar.run(Pool(source.read(), source.columns, source.seed, show=show or ()), options)
        destination.check(result.table)
        destination.write(result.table)
        run.conclude(result.summary, similar.describe)


def _previous_output(source: TableArgument, destination: Destination) -> "Table | None":
    """What the output file holds now, which may save the work."""
    with suppress(SslError):
        if destination.output and destination.output.is_file():
            return source.read_other(str(destination.output))
    return None


def _read_edges(source: TableArgument, name: str) -> "Table":
    reading = replace(source.reading, delimiter=None, no_header=False)
    try:
        return source.read_other(name, reading)
    except SslError as error:
        # Edge lists often have no header, and --no-header describes the table.
        if "--no-header" not in str(error) or not Path(name).is_file():
            raise
        return source.read_other(name, replace(reading, no_header=True))
