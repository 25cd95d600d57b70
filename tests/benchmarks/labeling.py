"""Accuracy and calibration of a labeling command, or a pipeline of them, as real processes.

    python -m tests.benchmarks.labeling FOLDER --seeds 0 1 2 [--per-class 10] [--line "propagate"]
    python -m tests.benchmarks.labeling FOLDER --line "build-graph | propagate | self-train"

One label of each class is given, and the rest of the budget at random. `sure` is the share of rows with a
confidence of 0.9 or more, and `sure and right` the share that is also right. All in percent.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from tests.benchmarks import budgets
from tests.benchmarks.processes import SSL


def labeled_by(line, table):
    script = " | ".join(f'"$0" {stage} -q' for stage in line.split("|"))
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "in.parquet"))
        command = ["bash", "-o", "pipefail", "-c", f"< in.parquet {script} -o out.parquet", SSL]
        subprocess.run(command, cwd=folder, check=True)
        return pd.read_parquet(Path(folder, "out.parquet"))


def trial(name, table, truth, seed, arguments):
    rows = budgets.random_order(truth, seed)[: budgets.label_count(truth, arguments.per_class)]
    labeled = labeled_by(arguments.line, budgets.with_labels(table, truth, rows)).drop(index=rows)
    truth, guesses = np.delete(truth, rows), labeled["label_pseudo"].fillna(-1).to_numpy(int)
    right, confidence = guesses == truth, labeled["label_confidence"].to_numpy()
    return {
        "table": name,
        "accuracy": right.mean(),
        "macro-F1": f1_score(truth, guesses, labels=np.unique(truth), average="macro"),
        "calibration error": budgets.calibration_error(right, confidence),
        "sure": np.mean(confidence >= 0.9),
        "sure and right": np.mean(right & (confidence >= 0.9)),
    }


if __name__ == "__main__":
    parser = budgets.parser_for(__doc__, per_class=10)
    parser.add_argument("--line", default="label", help="commands of ssl, joined by |")
    arguments = parser.parse_args()
    budgets.print_board(
        [trial(*each, seed, arguments) for each in budgets.tables(arguments) for seed in arguments.seeds]
    )
