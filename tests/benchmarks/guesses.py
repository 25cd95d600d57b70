"""`ssl label --guess` beside Snorkel and crowd-kit, or on simulated sources.

    python -m tests.benchmarks.guesses FOLDER [--seeds 0 1 2] [--peer-python PYTHON]
    python -m tests.benchmarks.guesses FOLDER --simulate [--only a,b]

The tables have a full column `label` and, unless --simulate, columns `guess_*`. Each runs with no label and
with 30 at random. Figures are percentages on the other rows, and CPU seconds. `holds` is the share of the
estimates whose interval has the true accuracy, and `rating` the mean error in the sources' accuracies.
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli
from sslcli.api.calls import Call
from tests.benchmarks import budgets, guess_sources

LABELS, SIMULATED_ROWS = 30, 1200


def ours(table, guesses, truth, rows):
    columns = pd.DataFrame(guesses).add_prefix("guess_").astype("Int64").mask(lambda cells: cells < 0)
    partly, started = budgets.with_labels(table.join(columns), truth, rows), time.process_time()
    labeled = sslcli.label(partly, guess="guess_*", classes=np.unique(truth))
    seconds, summary = time.process_time() - started, labeled.attrs["ssl_summary"]["labels"][0]
    right = np.delete(labeled["label_pseudo"].to_numpy(int) == truth, rows)
    confidence, estimate = np.delete(labeled["label_confidence"].to_numpy(), rows), summary["accuracy"]
    rated, cast = (
        np.array([each["accuracy"] for each in summary["guesses"]], float),
        (guesses >= 0).sum(axis=0),
    )
    errors = np.ma.masked_invalid(np.abs(rated - (guesses == truth[:, None]).sum(axis=0) / cast.clip(1)))
    return {
        "ssl": 100 * right.mean(),
        "calibration": 100 * budgets.calibration_error(right, confidence),
        "excess": 100 * (confidence.mean() - right.mean()),
        "holds": 100 * (estimate["low"] <= right.mean() <= estimate["high"]) if estimate else np.nan,
        "rating": 100 * np.ma.average(errors, weights=cast) if errors.count() else np.nan,
        "ssl_s": seconds,
    }


def draws(count, seeds):
    yield np.empty(0, int)
    yield from (np.flatnonzero(np.random.default_rng(seed).permutation(count) < LABELS) for seed in seeds)


def beside_peers(arguments):
    command = [arguments.peer_python, "-W", "ignore", Path(__file__).with_name("guess_peers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peers:
        for path in sorted(arguments.folder.glob("*.parquet")):
            table = pd.read_parquet(path)
            names, truth = np.unique(table.pop("label").to_numpy(object), return_inverse=True)
            cells = [table.pop(name) for name in table.filter(like="guess_")]
            guesses = np.column_stack([pd.Index(names).get_indexer(each) for each in cells])
            for rows in draws(len(truth), arguments.seeds):
                known = np.where(np.isin(np.arange(len(truth)), rows), truth, -1)
                request = (
                    guesses.tolist(),
                    known.tolist(),
                    table["text"].tolist() if "text" in table else None,
                )
                print(json.dumps(request), file=peers.stdin, flush=True)
                record = {"case": path.stem, "labels": len(rows), **ours(table, guesses, truth, rows)}
                for peer, (classes, seconds) in json.loads(peers.stdout.readline()).items():
                    record |= {peer: 100 * np.delete(classes == truth, rows).mean(), f"{peer}_s": seconds}
                yield record


def simulated(arguments):
    """Beside the sources' majority, and `ssl label` from the labels alone."""
    for _, table, truth in budgets.tables(arguments):
        table, truth = table[:SIMULATED_ROWS], np.unique(truth[:SIMULATED_ROWS], return_inverse=True)[1]
        points = Call("label", {}).workspace(table, needs_label=False).features.dense
        rng = np.random.default_rng(arguments.seeds)
        made = {kind.__name__: kind(points, truth, rng) for kind in guess_sources.KINDS}
        for rows in draws(len(truth), arguments.seeds):
            alone = (
                budgets.label_scores(table, truth, rows)["accuracy"] if len(set(truth[rows])) > 1 else np.nan
            )
            for kind, guesses in made.items():
                tally = (guesses[:, :, None] == np.unique(truth)).sum(axis=1)
                majority = (tally + tally.mean(axis=0) / (1 + tally.max())).argmax(axis=1) == truth
                others = {"majority": 100 * np.delete(majority, rows).mean(), "labels_alone": 100 * alone}
                yield {"case": kind, "labels": len(rows), **others, **ours(table, guesses, truth, rows)}


def main():
    parser = budgets.parser_for(__doc__, per_class=0)
    parser.add_argument("--simulate", action="store_true")
    arguments = parser.parse_args()
    records = pd.DataFrame((simulated if arguments.simulate else beside_peers)(arguments))
    board = records.groupby(["labels", "case"], sort=False).mean().sort_index(level=0, sort_remaining=False)
    print(board.round(1).to_string(), board.groupby("labels").mean().round(1).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
