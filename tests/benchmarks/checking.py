"""How well `ssl check` ranks flipped labels, beside cleanlab on cross-validated logistic regression.

    python -m tests.benchmarks.checking FOLDER [--peer-python PYTHON]

A tenth of the given labels are changed to another class at random. `ssl` and `cleanlab` are average
precisions. `found` is the share of the flipped labels that `check` lists by default, and `precision` the
share of that list that is flipped. All in percent.
"""

import numpy as np
from sklearn.metrics import average_precision_score

import sslcli
from sslcli.budget import MIN_DOUBT
from tests.benchmarks.budgets import (
    label_count,
    parser_for,
    peers,
    print_board,
    random_order,
    tables,
    with_labels,
)

FLIPPED = 0.1


def trial(name, table, truth, per_class, seed, ask):
    rng, rows = (
        np.random.default_rng(seed),
        np.sort(random_order(truth, seed)[: label_count(truth, per_class)]),
    )
    labels, flipped = truth.copy(), rng.choice(rows, round(FLIPPED * len(rows)), replace=False)
    labels[flipped] = (truth[flipped] + rng.integers(1, truth.max() + 1, len(flipped))) % (truth.max() + 1)
    suspects, is_wrong = sslcli.check(with_labels(table, labels, rows), min_doubt=0), labels != truth
    ranks = np.zeros(len(truth))
    ranks[suspects.index] = np.arange(len(suspects), 0, -1)
    listed = suspects.index[(suspects["label_doubt"] >= MIN_DOUBT) | (suspects["label_issue"] == "conflict")]
    return {
        "table": name,
        "ssl": average_precision_score(is_wrong[rows], ranks[rows]),
        "cleanlab": average_precision_score(is_wrong[rows], ask("cleanlab", name, labels, rows)),
        "found": is_wrong[listed].sum() / len(flipped),
        "precision": is_wrong[listed].mean() if len(listed) else np.nan,
    }


def main():
    arguments = parser_for(__doc__, per_class=50).parse_args()
    with peers(arguments) as ask:
        print_board(
            [
                trial(*each, arguments.per_class, seed, ask)
                for each in tables(arguments)
                for seed in arguments.seeds
            ]
        )


if __name__ == "__main__":
    main()
