"""Accuracy from labels that `ssl select` asks for, beside random labels and other active learners.

    python -m tests.benchmarks.selection FOLDER [--peer-python PYTHON] [--contenders ssl random margin ...]
    python -m tests.benchmarks.selection FOLDER --contenders --fashion-mnist IDX_FOLDER

The budget is spent in four rounds, from no labels. Each contender is scored on the rows that it did not ask
about: `ssl` and `random` through `ssl label`, a peer with its own classifier. With --through-label, a peer's
rows are also given to `ssl label`, which compares the choice of rows alone. --fashion-mnist times
`select --budget 100` against `label`, as whole processes.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli
from tests.benchmarks import budgets
from tests.benchmarks.datasets import fashion_mnist
from tests.benchmarks.processes import SSL, compile_package, run_timed, save_partly_labeled
from tests.support import hide

ROUNDS = np.array([0.3, 0.5, 0.7, 1.0])
CONTENDERS = ["ssl", "random", "margin", "typiclust", "graphlearning"]


def selected(table, truth, totals, seed):
    rows = np.empty(0, int)
    for total in totals:
        batch = sslcli.select(budgets.with_labels(table, truth, rows), budget=total - len(rows), seed=seed)
        rows = np.concatenate([rows, batch.index])
    return rows


def trial(name, table, truth, seed, arguments, ask):
    totals = np.round(ROUNDS * budgets.label_count(truth, arguments.per_class)).astype(int)
    order, record = budgets.random_order(truth, seed), {"table": name}
    for contender in arguments.contenders:
        if contender == "ssl":
            scores = budgets.label_scores(table, truth, selected(table, truth, totals, seed))
            record |= {"ssl": scores.pop("accuracy"), **scores}
        elif contender == "random":
            record["random"] = budgets.label_scores(table, truth, order[: totals[-1]])["accuracy"]
        else:
            rows, guesses = ask(contender, name, truth, totals, order)
            record[contender] = np.delete(guesses == truth, rows).mean()
            if arguments.through_label and len(set(truth[rows])) > 1:
                record[f"{contender} + label"] = budgets.label_scores(table, truth, rows)["accuracy"]
    return record


def time_against_label(folder):
    compile_package()
    pixels, truth = fashion_mnist(folder)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "in.parquet")
        save_partly_labeled(pd.DataFrame(pixels).add_prefix("pixel"), hide(truth, 5), source)
        label, select = (
            run_timed([SSL, *command, source, "-q", "-o", Path(scratch, f"{command[0]}.parquet")]).seconds
            for command in (["label"], ["select", "--budget", 100])
        )
    print(f"Fashion-MNIST: select {select:.1f} s, label {label:.1f} s, {select / label:.2f}x")


def main():
    parser = budgets.parser_for(__doc__, per_class=10)
    parser.add_argument("--contenders", nargs="*", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--through-label", action="store_true")
    parser.add_argument("--fashion-mnist", type=Path, help="a folder with the four IDX files")
    arguments = parser.parse_args()
    if arguments.contenders:
        with budgets.peers(arguments) as ask:
            tables = budgets.tables(arguments)
            budgets.print_board(
                [trial(*each, seed, arguments, ask) for each in tables for seed in arguments.seeds]
            )
    if arguments.fashion_mnist:
        time_against_label(arguments.fashion_mnist)


if __name__ == "__main__":
    main()
