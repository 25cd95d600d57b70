"""Time `ssl` against the scripts that a user would write, as whole processes in one run.

    python -m tests.benchmarks.speed [--fashion-mnist FOLDER] [--tables FOLDER] [--peer-python PYTHON]

Digits always runs. The Fashion-MNIST peers need graphlearning and pynndescent, in PYTHON's environment.
--tables is a folder of Parquet files with a full `label` column; the first 6,000 rows of each are used.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from tests.benchmarks.datasets import fashion_mnist
from tests.benchmarks.processes import (
    PEER_SCRIPTS,
    SSL,
    accuracy_of,
    compile_package,
    run_timed,
    save_partly_labeled,
)
from tests.support import hide


def race(title, table, truth, per_class, pairs, peer_python, suffix=".parquet", repeats=1):
    """`pairs` holds (command, peer script). With repeats, they take turns and the median counts."""
    codes = hide(truth, per_class)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, f"in{suffix}")
        save_partly_labeled(table, codes, source)
        results = {name: Path(folder, name + suffix) for pair in pairs for name in pair}
        commands = {ours: [SSL, ours, source, "-q", "-o", results[ours]] for ours, _ in pairs}
        commands |= {
            peer: [peer_python, "-W", "ignore", PEER_SCRIPTS, peer, source, results[peer]]
            for _, peer in pairs
        }
        rounds = [{name: run_timed(command) for name, command in commands.items()} for _ in range(repeats)]
        seconds = {name: float(np.median([each[name].seconds for each in rounds])) for name in commands}

        def described(name):
            accuracy = accuracy_of(results[name], truth, codes)
            return f"{name} {seconds[name]:.2f} s, {rounds[0][name].gigabytes:.2f} GB, {accuracy:.1%} right"

        for ours, peer in pairs:
            print(
                f"{title}: {described(ours)}; {described(peer)}; {seconds[peer] / seconds[ours]:.1f}x",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--fashion-mnist", type=Path, help="a folder with the four IDX files")
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    arguments = parser.parse_args()
    compile_package()
    digits = load_digits()
    pixels = pd.DataFrame(digits.data.astype(int)).add_prefix("pixel")
    race("digits", pixels, digits.target, 5, [("propagate", "spreading")], arguments.peer_python, ".csv", 5)
    for path in sorted(arguments.tables.glob("*.parquet")) if arguments.tables else []:
        table = pd.read_parquet(path).head(6000)
        truth = pd.factorize(table.pop("label"))[0]
        race(path.stem, table, truth, 10, [("label", "both")], arguments.peer_python)
    if arguments.fashion_mnist:
        pixels, truth = fashion_mnist(arguments.fashion_mnist)
        pairs = [
            ("propagate", "graphlearning"),
            ("propagate", "pynndescent"),
            ("label", "graphlearning"),
            ("self-train", "self_training"),
        ]
        race(
            "Fashion-MNIST", pd.DataFrame(pixels).add_prefix("pixel"), truth, 5, pairs, arguments.peer_python
        )


if __name__ == "__main__":
    main()
