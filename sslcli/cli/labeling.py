"""The command that all labeling commands are, apart from their methods and help."""

from collections.abc import Callable
from typing import Annotated

from sslcli.cli.groups import grouped
from sslcli.cli.method_options import Choice, method_options
from sslcli.cli.options import DestinationOptions, GraphFile, Labeling, RunOptions, SourceOptions


def labeling_command(name: str, help: str) -> Callable[..., None]:
    def command(
        source: SourceOptions,
        destination: DestinationOptions,
        choice: Annotated[Choice, method_options(name)],
        options: Labeling,
        run: RunOptions,
        graph: GraphFile = None,
    ) -> None:
        with run.running():
            from sslcli.workflows.labeling import label_table

            if options.keep_columns:
                destination = destination.as_parquet("--keep-columns keeps the graph")
            workspace = source.open(graph=graph)
            destination.check(workspace.table)
            result = label_table(workspace, choice.method, choice.settings, options)
            destination.write(result.table)
            run.conclude(result.summary)

    command.__doc__ = help
    return grouped(command)
