"""How often the ranges of `ssl plan` hold the accuracy that more random labels really give.

    python -m tests.benchmarks.planning FOLDER [--per-class 10]

In percent: the forecast, the real accuracy, the width of the range, and how often it held the real accuracy.
"""

import sslcli
from tests.benchmarks.budgets import (
    label_count,
    label_scores,
    parser_for,
    print_board,
    random_order,
    tables,
    with_labels,
)


def trial(name, table, truth, per_class, seed):
    order, count = random_order(truth, seed), label_count(truth, per_class)
    record = {"table": name}
    for point in sslcli.plan(with_labels(table, truth, order[:count]))["forecast"]:
        factor, real = (
            f"{point['labels'] // count}x",
            label_scores(table, truth, order[: point["labels"]])["accuracy"],
        )
        record |= {
            factor: point["accuracy"],
            f"{factor} real": real,
            f"{factor} width": point["high"] - point["low"],
            f"{factor} held": float(point["low"] <= real <= point["high"]),
        }
    return record


def main():
    arguments = parser_for(__doc__, per_class=10).parse_args()
    print_board(
        [trial(*each, arguments.per_class, seed) for each in tables(arguments) for seed in arguments.seeds]
    )


if __name__ == "__main__":
    main()
