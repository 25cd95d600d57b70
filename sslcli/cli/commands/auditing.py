"""The flags and help of the commands that audit pseudo-labels and certify them."""

from pathlib import Path
from typing import Annotated

from sslcli.budget.audits.promise import Promise
from sslcli.cli.batches import AnswerOptions, BatchOptions, Budget, Classes, NewClasses, Show, knowing
from sslcli.cli.groups import Group, grouped
from sslcli.cli.options import DestinationOptions, RunOptions, SourceOptions, option
from sslcli.errors import UsageError


def _promise(
    precision: Annotated[
        float | None,
        option("Promise", "X", "The share of the kept pseudo-labels that must be right. Default: 0.95."),
    ] = None,
    per_class: Annotated[
        bool, option("Promise", None, "The precision holds for each class.", "--per-class")
    ] = False,
    find: Annotated[
        str | None,
        option("Promise", "CLASS", "About this class alone: its recall, or else its --precision.", "--find"),
    ] = None,
    recall: Annotated[
        float | None,
        option("Promise", "X", "The share of that class that the marked rows must hold. Default: 0.95."),
    ] = None,
) -> Promise:
    if find is not None and not find.strip():
        raise UsageError("--find takes the name of a class.")
    return Promise(precision, recall, per_class, find and find.strip())


PromiseOptions = Annotated[Promise, Group(_promise)]


@grouped
def audit(
    source: SourceOptions,
    budget: Budget,
    destination: BatchOptions,
    promise: PromiseOptions,
    classes: Classes,
    run: RunOptions,
    after: Annotated[
        list[str] | None, option(None, "FILE", "An earlier batch of this audit, answered. Repeat for each.")
    ] = None,
    uniform: Annotated[
        bool, option(None, None, "Give all rows the same chance, as is best for `count`.", "--uniform")
    ] = False,
    answers_encoding: Annotated[
        str | None, option("Reading", "NAME", "The encoding of the --after files. Default: UTF-8.")
    ] = None,
    show: Show = None,
) -> None:
    """Draw a random sample of the pseudo-labeled rows for a person to label, for `certify`.

    \b
    Examples:
      ssl audit labeled.csv --budget 200 -o audit.xlsx
      ssl audit labeled.csv --budget 100 --after audit.xlsx -o more.xlsx
      ssl audit labeled.csv --budget 500 --find fraud -o audit.xlsx
    """
    with run.running():
        from sslcli.budget.answers.reader import read_answer_file
        from sslcli.budget.pool import Pool
        from sslcli.commands import audit

        source, names = knowing(source, classes), list(dict.fromkeys(after or ()))
        options = audit.Options(budget, promise, uniform)
        if "-" in names and source.is_stdin:
            raise UsageError("Only one input can come from standard input. Name the other as a file.")
        earlier, output = [read_answer_file(name, answers_encoding) for name in names], destination.output
        if (
            output
            and output.exists()
            and any(Path(name).exists() and output.samefile(name) for name in names)
        ):
            raise UsageError(f"{output} holds answers that `ssl certify` will need. Give -o another name.")
        pool = Pool(source.read(), source.columns, source.seed, answer_files=earlier, show=show or ())
        destination.check(pool)
        batch = audit.run(pool, options, earlier)
        destination.write(pool, batch)
        run.conclude(batch.summary, audit.describe)


@grouped
def certify(
    source: SourceOptions,
    answers: AnswerOptions,
    destination: DestinationOptions,
    promise: PromiseOptions,
    run: RunOptions,
    new_class: NewClasses = None,
) -> None:
    """Keep the pseudo-labels that an audit vouches for, and withhold the rest.

    \b
    Examples:
      ssl certify labeled.csv audit.xlsx --precision 0.95 -o certified.csv
      ssl certify labeled.csv audit.xlsx more.xlsx --per-class -o certified.csv
      ssl certify labeled.csv audit.xlsx --find fraud --recall 0.9 -o marked.csv
    """
    with run.running():
        from sslcli.commands import certify

        options = certify.Options(promise, tuple(new_class or ()))
        pool, files = answers.open(source, destination)
        result = certify.run(pool, options, files)
        destination.write(result.table)
        run.conclude(result.summary, certify.describe)
