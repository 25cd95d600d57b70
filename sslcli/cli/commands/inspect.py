from collections.abc import Iterator

from sslcli.cli.groups import grouped
from sslcli.cli.options import AsJson, GraphFile, RunOptions, SourceOptions
from sslcli.cli.summaries import MOST_COLUMNS, Summary, column_lines, graph_lines, note_lines
from sslcli.cli.text import aligned, counted, printable


@grouped
def inspect(source: SourceOptions, run: RunOptions, graph: GraphFile = None, as_json: AsJson = False) -> None:
    """Show how a table is read: its columns' kinds, its classes, and the health of its graph.

    \b
    Examples:
      ssl inspect data.csv
      ssl build-graph data.csv | ssl inspect --json
    """
    with run.running():
        from sslcli.workflows.inspection import inspect_table

        run.report(inspect_table(source.open(needs_label=False, graph=graph)), as_json)


def describe(report: Summary) -> Iterator[str]:
    columns = report["columns"]
    size = f"{counted(report['rows'], 'row')}, {counted(len(columns), 'column')}"
    yield f"{printable(report['table'], 200)}: {size}."
    if len(columns) <= MOST_COLUMNS:
        yield from aligned(
            [("column", "kind", ""), *((c["name"], c["kind"], c["reason"]) for c in columns)], 3
        )
    else:
        yield from column_lines(report)
    for labels in report["labels"]:
        counts = f"{labels['given']:,} given, {labels['unlabeled']:,} unlabeled"
        yield f"Labels in {printable(labels['column'])!r}: {counts}."
        yield from aligned([("class", "given"), *sorted((c["name"], c["given"]) for c in labels["classes"])])
        yield from note_lines(labels)
    if "graph" in report:
        yield from graph_lines(report["graph"])
        yield from note_lines(report["graph"])
    yield from note_lines(report)
