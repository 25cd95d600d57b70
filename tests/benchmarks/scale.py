"""A million rows through `ssl`, and five million through a saved model, as whole processes.

    python -m tests.benchmarks.scale [--peer-python PYTHON] [--rows N] [PART...]

PYTHON needs graphlearning and pynndescent. `classes` uses a tenth of the rows, in 10 classes and in 300.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sslcli.blend.graph_only import learn_on_graph
from sslcli.confidence.task import Task
from sslcli.formats.reading import read_table
from sslcli.given import Given
from sslcli.graphs.storage import stored_graph
from sslcli.numerics.laplace.laplacian import Laplacian
from sslcli.workspace.inputs import Inputs
from tests.benchmarks import large_tables
from tests.benchmarks.processes import (
    PEER_SCRIPTS,
    SSL,
    accuracy_of,
    compile_package,
    run_timed,
    save_partly_labeled,
)
from tests.support import hide

SCALE_PEERS = Path(__file__).with_name("scale_peers.py")
SOLVE_RATIO = 11  # the peer's solve is stopped once it has taken this many times as long


class Trial:
    """One table on disk, with 5 labels per class or a random share of its labels."""

    def __init__(self, folder, make, rows, share=None, suffix=".parquet"):
        table, self.truth = make(rows)
        drawn = np.random.default_rng(0).random(rows) < (share or 0)
        self.codes = np.where(drawn, self.truth, -1) if share else hide(self.truth, 5)
        self.title = f"{make.__name__}, {rows:,} rows, {np.sum(self.codes >= 0):,} labels"
        self.source, self.result = folder / f"in{suffix}", folder / "out.parquet"
        save_partly_labeled(table, self.codes, self.source)

    def ours(self, command, *options):
        self.result.unlink(missing_ok=True)
        timing = run_timed([SSL, command, self.source, *options, "-q", "-o", self.result])
        figures = f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB"
        if command not in ("build-graph", "select"):
            got = pd.read_parquet(self.result, columns=["label_pseudo", "label_confidence"])[self.codes < 0]
            right = pd.to_numeric(got["label_pseudo"]).fillna(-1).to_numpy() == self.truth[self.codes < 0]
            figures += f", {right.mean():.1%} right, confidence {got['label_confidence'].mean():.1%}"
        print(f"{self.title}: {command} {figures}", flush=True)
        return timing

    def peer(self, python):
        timing = run_timed([python, "-W", "ignore", PEER_SCRIPTS, "pynndescent", self.source, self.result])
        right = accuracy_of(self.result, self.truth, self.codes)
        figures = f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB, {right:.1%} right"
        print(f"{self.title}: pynndescent + GraphLearning {figures}", flush=True)
        return timing


def million(folder, rows, python):
    small = Trial(folder, large_tables.numbers, rows // 10)
    before = {command: small.ours(command) for command in ("propagate", "label")}
    trial = Trial(folder, large_tables.numbers, rows)
    after = {command: trial.ours(command) for command in before}
    peer = trial.peer(python)
    for command, own in after.items():
        print(
            f"{command}: {peer.seconds / own.seconds:.1f}x the peer; "
            f"ten times the rows take {own.seconds / before[command].seconds:.1f}x the time "
            f"and {own.gigabytes / before[command].gigabytes:.1f}x the memory"
        )


def others(folder, rows, python):
    trial = Trial(folder, large_tables.numbers, rows)
    trial.ours("self-train")
    trial.ours("cluster")
    trial.ours("select", "--budget", 50)
    trial.ours("build-graph")
    _solve(folder, stored_graph(read_table(trial.result).data, "the graph").weights, trial.codes, python)


def _solve(folder, weights, codes, python):
    """From one graph to a class for each row; ours also calibrates."""
    start, laplacian = time.perf_counter(), Laplacian(weights)
    task = Task(Given(codes, codes.max() + 1), Inputs(None, laplacian))
    learn_on_graph(task).guesses()
    own = time.perf_counter() - start
    np.savez(
        folder / "graph.npz", data=weights.data, indices=weights.indices, indptr=weights.indptr, codes=codes
    )
    limit = round(SOLVE_RATIO * own, 1)
    peer = float(subprocess.check_output([python, SCALE_PEERS, "solve", folder / "graph.npz", str(limit)]))
    print(
        f"solve: {own:.1f} s; GraphLearning {'over ' * (peer >= limit)}{peer:.1f} s, {peer / own:.1f}x",
        flush=True,
    )


def classes(folder, rows, python):
    seconds, source = {}, folder / "in.csv"
    for count in (10, 300):
        table, truth = large_tables.many_classes(rows // 10, count)
        codes = np.where(pd.Series(truth).groupby(truth).cumcount() < 10, truth, -1)
        save_partly_labeled(table.iloc[:, :20], codes, source)
        seconds[count] = run_timed([SSL, "label", source, "-q", "-o", folder / "out.csv"]).seconds
        right = accuracy_of(folder / "out.csv", truth, codes)
        print(f"{count} classes: label {seconds[count]:.1f} s, {right:.1%} right")
    comparing = run_timed([SSL, "evaluate", source, "-q"]).seconds
    print(f"300 classes take {seconds[300] / seconds[10]:.1f}x the time of 10")
    print(f"evaluate {comparing:.1f} s, {comparing / seconds[300]:.1f}x label", flush=True)


def many(folder, rows, python):
    for make in (large_tables.numbers, large_tables.many_classes):
        Trial(folder, make, rows, share=0.1).ours("label")


def kinds(folder, rows, python):
    for make, suffix in [("mixed", ".csv"), ("short_texts", ".csv"), ("embeddings", ".parquet")]:
        Trial(folder, getattr(large_tables, make), rows // 5, suffix=suffix).ours("label")


def predict(folder, rows, python):
    trial, model, pipeline = (
        Trial(folder, large_tables.numbers, rows // 10),
        folder / "m.ssl",
        folder / "m.joblib",
    )
    trial.ours("label", "--save-model", model)
    seen = pd.read_parquet(trial.source).dropna()
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    joblib.dump(logistic.fit(seen.drop(columns="label").to_numpy(), seen["label"].astype(int)), pipeline)
    for count in (rows // 2, 5 * rows):
        table, truth = large_tables.numbers(count)
        table.to_parquet(trial.source, use_dictionary=False)
        del table
        commands = {
            "predict": [SSL, "predict", trial.source, "--model", model, "-q", "-o", trial.result],
            "scikit-learn": [sys.executable, SCALE_PEERS, "stream", pipeline, trial.source, trial.result],
        }
        for name, command in commands.items():
            timing = run_timed(command)
            right = accuracy_of(trial.result, truth, np.full(count, -1))
            print(
                f"{count:,} rows: {name} {timing.seconds:.1f} s, {timing.gigabytes:.2f} GB, {right:.1%} right"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (million, others, classes, many, kinds, predict)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}. Default: all.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peer-python", default=sys.executable)
    arguments = parser.parse_args()
    compile_package()
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments.rows, arguments.peer_python)
