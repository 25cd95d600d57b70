"""The flags and help of the commands that ask people for labels, and read their answers."""

import os
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sslcli.budget import MIN_DOUBT, ON_CONFLICT, OVERLAP, SelectionOptions, Team
from sslcli.cli.batches import (
    AnswerOptions,
    BatchOptions,
    Budget,
    Classes,
    Find,
    Guess,
    NewClasses,
    Show,
    Strategy,
    With,
    finding,
    knowing,
    open_pool,
    read_with,
)
from sslcli.cli.groups import grouped
from sslcli.cli.method_options import completing
from sslcli.cli.options import DestinationOptions, GraphFile, RunOptions, SourceOptions, option
from sslcli.errors import UsageError
from sslcli.formats.atomic import watching_for_changes


@grouped
def select(
    source: SourceOptions,
    budget: Budget,
    destination: BatchOptions,
    classes: Classes,
    guess: Guess,
    with_: With,
    run: RunOptions,
    strategy: Strategy = "auto",
    find: Find = None,
    exclude: Annotated[
        list[str] | None, option(None, "FILE", "A batch whose rows are not to be asked again. Repeatable.")
    ] = None,
    people: Annotated[
        list[str] | None,
        option(None, "NAMES", "Deal the batch into a file for each: comma-separated names, or how many."),
    ] = None,
    overlap: Annotated[
        float | None,
        option(None, "X", f"The share of the rows that several --people get. Default: {OVERLAP}."),
    ] = None,
    show: Show = None,
    graph: GraphFile = None,
) -> None:
    """Choose the rows most worth labeling, from zero labels on, and write them as a batch.

    \b
    Examples:
      ssl select tickets.csv --budget 50 -o batch.xlsx
      ssl select tickets.csv --budget 50 --classes billing,login -o tasks.json
      ssl select papers.csv --budget 20 --find include -o batch.xlsx
      ssl select tickets.csv --budget 150 --people ann,bo,cy -o batch.xlsx
    """
    with run.running():
        source = knowing(source, classes, guess)
        options, team = SelectionOptions(budget, strategy), Team.named(tuple(people or ()), overlap)
        from sslcli.budget.answers.dealing import part_of
        from sslcli.budget.answers.reader import read_answer_file
        from sslcli.commands import select

        places = [destination.for_person(name) for name in team.people] if team else [destination]
        others = read_with(source, with_)
        pool = open_pool(finding(source, find), graph, show, others=others)
        for place in places:
            place.check(pool)
        batch = select.run(pool, options, [read_answer_file(name) for name in exclude or ()], others, team)
        if team:
            for place, person in zip(places, batch.summary["people"], strict=True):
                place.write(pool, part_of(batch, batch.hands[person["name"]]))
                person["file"] = str(place.output)
        else:
            destination.write(pool, batch)
        run.conclude(batch.summary, select.describe)


@grouped
def annotate(
    source: SourceOptions,
    classes: Classes,
    guess: Guess,
    with_: With,
    run: RunOptions,
    budget: Annotated[
        int | None, option(None, "N", "How many rows to ask about. A batch needs none.", "--budget", min=1)
    ] = None,
    web: Annotated[bool, option(None, None, "Label in a browser.", "--web")] = False,
    port: Annotated[
        int | None, option(None, "N", "The port for --web. Default: a free one.", min=0, max=65535)
    ] = None,
    no_open: Annotated[
        bool, option(None, None, "Only print the page's address, and open no browser.", "--no-open")
    ] = False,
    strategy: Strategy = "auto",
    find: Find = None,
    show: Show = None,
    graph: GraphFile = None,
) -> None:
    """Label the rows most worth it, in the terminal or a browser, and write the answers into TABLE.

    \b
    Examples:
      ssl annotate tickets.csv --budget 50
      ssl annotate tickets.csv --budget 50 --classes billing,login,shipping --web
      ssl annotate audit.csv --with tickets.csv --web
    """
    source = finding(knowing(source, classes, guess), find)
    if source.is_stdin:
        raise UsageError("annotate writes into TABLE, so name a file. For a pipe, use `ssl select`.")
    if not web and (port is not None or no_open):
        raise UsageError("--port and --no-open are about the page. Add --web.")
    if not (web or (sys.stdin.isatty() and sys.stderr.isatty())):
        raise UsageError(
            "annotate needs a terminal. Without one, add --web, or use `ssl select` and `ssl merge`."
        )
    with run.running():
        from sslcli.cli.browser import Browser
        from sslcli.cli.terminal import Terminal
        from sslcli.commands import annotate
        from sslcli.workspace.listed_folder import table_for_folder

        options = annotate.Options(budget, strategy, source.columns.classes)
        front = Browser(port or 0, opens=not no_open) if web else Terminal()
        if (folder := Path(str(source.table))).is_dir():
            source = replace(source, table=str(table_for_folder(folder)))
            typer.echo(
                f"The pictures of {folder} are listed in {source.table}, which gets the answers.", err=True
            )
        others = read_with(source, with_)
        summary = annotate.run(
            lambda: open_pool(source, graph, show, others=others), options, front.ask, others
        )
        run.conclude(summary, annotate.describe)
    if front.status or threading.active_count() > 1:
        # Python would wait for the threads of a selection that nobody needs any more.
        os._exit(front.status)


@grouped
def merge(
    source: SourceOptions,
    answers: AnswerOptions,
    destination: DestinationOptions,
    run: RunOptions,
    new_class: NewClasses = None,
    on_conflict: Annotated[
        str,
        option(
            None,
            "RULE",
            "stop; skip those rows; majority of the answers, for unlabeled rows; replace existing labels.",
            autocompletion=completing(ON_CONFLICT.choices),
        ),
    ] = "stop",
    skip_unknown: Annotated[
        bool, option(None, None, "Leave out answers whose row is not in the table.", "--skip-unknown")
    ] = False,
) -> None:
    """Write answers into the label column.

    \b
    Examples:
      ssl merge tickets.csv batch.xlsx -o tickets.csv
      ssl merge tickets.csv export.json | ssl label > labeled.csv
    """
    with run.running(), watching_for_changes(destination.output):
        from sslcli.commands import merge

        options = merge.Options(tuple(new_class or ()), on_conflict, skip_unknown)
        pool, files = answers.open(source, destination)
        run.conclude(merge.run(pool, options, files, destination.output, destination.write), merge.describe)


@grouped
def check(
    source: SourceOptions,
    destination: DestinationOptions,
    guess: Guess,
    run: RunOptions,
    min_doubt: Annotated[
        float, option(None, "X", "List labels at least this likely to be wrong; 0 lists them all.")
    ] = MIN_DOUBT,
    show: Show = None,
    graph: GraphFile = None,
) -> None:
    """List the given labels that look wrong, worst first, each with a suggestion; and doubtful guesses.

    \b
    Examples:
      ssl check tickets.csv -o suspects.xlsx
      ssl merge tickets.csv suspects.xlsx --on-conflict replace -o tickets.csv
    """
    with run.running():
        from sslcli.budget.answers.batch_writing import write_batch
        from sslcli.budget.answers.overwriting import refuse_overwriting
        from sslcli.commands import check
        from sslcli.formats.writing import output_format

        options, output = check.Options(min_doubt), destination.output
        pool = open_pool(knowing(source, guess=guess), graph, show, needs_label=not guess)
        format = output_format(pool.table, output, destination.format)
        refuse_overwriting(pool, output, by_check=True)
        batch = check.run(pool, options)
        # Somebody may have saved corrections meanwhile.
        refuse_overwriting(pool, output, by_check=True)
        if output is None and sys.stdout.isatty():
            # In a preview, the findings come first, or they would not fit beside a wide row.
            names = batch.table.data.column_names
            data = batch.table.data.select([names[-1], *names[-4:-1], *names[1:-5]])
            destination.write(replace(batch.table, data=data))
        else:
            write_batch(batch, output, format)
        run.conclude(batch.summary, check.describe)
