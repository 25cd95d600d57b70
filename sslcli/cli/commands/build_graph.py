from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from sslcli.cli.groups import grouped
from sslcli.cli.method_options import Choice, method_options
from sslcli.cli.options import DestinationOptions, RunOptions, SourceOptions
from sslcli.cli.summaries import Summary, column_lines, graph_lines, note_lines
from sslcli.cli.text import counted
from sslcli.errors import SslError


@grouped
def build_graph(
    source: SourceOptions,
    destination: DestinationOptions,
    choice: Annotated[Choice, method_options("build-graph")],
    run: RunOptions,
) -> None:
    """Link similar rows, and write the table with its graph as Parquet.

    \b
    Examples:
      ssl build-graph data.csv | ssl propagate > labeled.csv
      ssl build-graph data.csv --method mutual-knn -k 20 -o graph.parquet
    """
    with run.running():
        from sslcli.workflows import graphing

        destination = destination.as_parquet("A graph has list columns and metadata")
        workspace = source.open(needs_label=False)
        destination.check(workspace.table)
        previous = None
        if destination.output and destination.output.is_file():
            with suppress(SslError):
                previous = source.read_other(str(destination.output))
        result = graphing.build_graph(workspace, choice.method, choice.settings, previous)
        destination.write(result.table)
        run.conclude(result.summary)


def describe(summary: Summary) -> Iterator[str]:
    graph = summary["graph"]
    verb = "reused the" if graph["reused"] else "built the"
    yield f"build-graph: {verb} {graph['method']} graph of {counted(summary['rows'], 'row')}."
    yield from graph_lines(graph)
    yield from column_lines(summary)
    yield from note_lines(summary)
