"""The flags of the commands that measure and picture a labeling."""

import sys
from pathlib import Path
from typing import Annotated

from sslcli.cli.batches import AnswerOptions, Guess, NewClasses, knowing
from sslcli.cli.groups import grouped
from sslcli.cli.method_options import completing
from sslcli.cli.options import AsJson, GraphFile, RunOptions, SourceOptions, option
from sslcli.errors import UsageError
from sslcli.registry.contenders import BASELINE, EVERY, USUAL, graph_builders, labeling_methods

_METHODS = option(
    None,
    "NAME",
    f"Methods to compare with {BASELINE}, comma-separated or repeated: {', '.join(labeling_methods())} "
    f"or {EVERY}. Default: {', '.join(USUAL)}.",
    "--method",
    "-m",
    autocompletion=completing((*labeling_methods(), EVERY)),
)
_BUILDERS = option(
    None,
    "NAME",
    f"Graph builders to compare: {', '.join(graph_builders())} or {EVERY}. "
    "The default method is then propagate.",
    "--builder",
    autocompletion=completing((*graph_builders(), EVERY)),
)


@grouped
def evaluate(
    source: SourceOptions,
    guess: Guess,
    run: RunOptions,
    method: Annotated[list[str] | None, _METHODS] = None,
    builder: Annotated[list[str] | None, _BUILDERS] = None,
    truth: Annotated[
        str | None, option(None, "COL", "Score a labeled output against this column of true classes.")
    ] = None,
    class_shares: Annotated[str | None, option(None, "SHARES", "Known class shares, as a=0.9,b=0.1.")] = None,
    graph: GraphFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare methods or graphs on held-out given labels, or score a labeled output.

    \b
    Examples:
      ssl evaluate data.csv
      ssl evaluate data.csv --method poisson,s3vm --json
      ssl evaluate data.csv --builder knn,mutual-knn
      ssl label data.csv --ignore answer | ssl evaluate --truth answer
    """
    with run.running():
        from sslcli.commands import evaluate

        options = evaluate.Options(method or (), builder or (), truth, class_shares)
        workspace = knowing(source, guess=guess).open(graph=graph)
        run.report(evaluate.run(workspace, options), as_json, evaluate.describe)


@grouped
def plan(
    source: SourceOptions,
    guess: Guess,
    run: RunOptions,
    budget: Annotated[
        int | None, option(None, "N", "More rows to split between labels and audit; or where a replay ends.")
    ] = None,
    graph: GraphFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what more labels are likely to buy. A fully labeled table replays select against random labeling.

    \b
    Examples:
      ssl plan tickets.csv
      ssl plan finished.csv --budget 200 --json
    """
    with run.running():
        from sslcli.commands import plan

        options = plan.Options(budget)
        run.report(plan.run(knowing(source, guess=guess).open(graph=graph), options), as_json, plan.describe)


@grouped
def count(
    source: SourceOptions,
    answers: AnswerOptions,
    guess: Guess,
    run: RunOptions,
    by: Annotated[
        list[str] | None, option(None, "COL", "Also count within each group of this column; may be repeated.")
    ] = None,
    random: Annotated[
        bool, option(None, None, "You drew all the labeled rows at random, so skip the check.", "--random")
    ] = False,
    new_class: NewClasses = None,
    graph: GraphFile = None,
    as_json: AsJson = False,
) -> None:
    """Say how many rows each class has, with 95% intervals, from random labels or an audit.

    \b
    Examples:
      ssl count tickets.csv
      ssl count tickets.csv --by region --json
      ssl count labeled.csv audit.xlsx
    """
    with run.running():
        from sslcli.budget.answers.reader import read_answer_file
        from sslcli.budget.pool import Pool
        from sslcli.commands import count

        options = count.Options(tuple(by or ()), random, tuple(new_class or ()))
        names, source = answers.answers or [], knowing(source, guess=guess)
        if names.count("-") + source.is_stdin > 1:
            raise UsageError("Only one input can come from standard input. Name the other as a file.")
        files = [read_answer_file(name, answers.answers_encoding) for name in names]
        graph_file = source.read_other(graph) if graph else None
        pool = Pool(source.read(), source.columns, source.seed, graph_file=graph_file, answer_files=files)
        run.report(count.run(pool, options, files), as_json, count.describe)


@grouped
def report(
    source: SourceOptions,
    run: RunOptions,
    output: Annotated[
        Path | None,
        option(None, "FILE", "Where to write the page. Default: standard output.", "--output", "-o"),
    ] = None,
    graph: GraphFile = None,
) -> None:
    """Picture a labeled table on one self-contained web page: a map, confidence, classes, doubtful rows.

    \b
    Examples:
      ssl report labeled.csv -o report.html
      ssl label data.csv --min-confidence 0.8 | ssl report -o report.html
    """
    with run.running():
        output = None if output == Path("-") else output
        if output is None and sys.stdout.isatty():
            raise UsageError("The report is a web page. Name its file, as in -o report.html.")
        from sslcli.commands import report
        from sslcli.formats.atomic import check_writable, write_pieces
        from sslcli.formats.writing import named_format

        workspace = source.open(needs_label=False, graph=graph)
        if output:
            if named_format(output) or workspace.table.origin.is_at(output):
                raise UsageError(
                    f"The report is a web page, and {output} is a table's name. Try -o report.html."
                )
            check_writable(output)
        page, summary = report.run(workspace)
        write_pieces([page.encode()], output)
        run.conclude(summary, report.describe)
