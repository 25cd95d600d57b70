"""Time `ssl self-train` against a scikit-learn script on Fashion-MNIST, as whole processes in one run.

    python -m tests.benchmarks.self_training FOLDER [--per-class 5]

Both read the same Parquet file and write it back with pseudo-labels, at a threshold of 0.9.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.datasets import fashion_mnist
from tests.support import hide

PEER = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier

table = pd.read_parquet(sys.argv[1])
points = table.drop(columns="label").to_numpy("float32") / 255
model = SelfTrainingClassifier(LogisticRegression(), threshold=0.9)
model.fit(points, table["label"].fillna(-1).to_numpy(int))
table.assign(label_pseudo=model.predict(points)).to_parquet(sys.argv[2])
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the four IDX files")
    parser.add_argument("--per-class", type=int, default=5)
    arguments = parser.parse_args()
    pixels, truth = fashion_mnist(arguments.folder)
    codes = hide(truth, arguments.per_class)
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        labels = pd.Series(codes, dtype="Int64").mask(codes < 0)
        pd.DataFrame(pixels).add_prefix("pixel").assign(label=labels).to_parquet(source)
        commands = {
            "ssl": [Path(sys.executable).with_name("ssl"), "self-train", source, "-q", "-o", result],
            "scikit-learn": [sys.executable, "-W", "ignore", "-c", PEER, source, result],
        }
        seconds = {}
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True)
            seconds[name] = time.perf_counter() - start
            guesses = pd.read_parquet(result, columns=["label_pseudo"])["label_pseudo"].to_numpy()
            print(
                f"{name}: {seconds[name]:.1f} s, accuracy {np.mean((guesses == truth)[codes < 0]):.1%}",
                flush=True,
            )
    print(f"ssl is {seconds['scikit-learn'] / seconds['ssl']:.1f}x faster")


if __name__ == "__main__":
    main()
