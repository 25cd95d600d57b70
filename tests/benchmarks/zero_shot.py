"""`zero-shot` on the Tennessee Eastman faults, with three of the 15 left without labels.

    python -m tests.benchmarks.zero_shot FOLDER [--triples N] [--method NAME ...]

FOLDER holds tep_faults.parquet, with a full `label` column, and tep_faults.attributes.csv.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli
from sslcli.registry import methods_of

PUBLISHED = ["fault04", "fault07", "fault10"]


def scored(table, classes, is_open, **options):
    """Accuracy and mean confidence on the open rows, in percent, and which rows are right."""
    out = sslcli.zero_shot(table.assign(label=table["label"].mask(is_open)), classes, **options)
    right = out["label_pseudo"] == table["label"]
    return 100 * right[is_open].mean(), 100 * out["label_confidence"][is_open].mean(), right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--triples", type=int, default=20)
    parser.add_argument("--method", nargs="+", default=[each.name for each in methods_of("zero-shot")])
    arguments = parser.parse_args()
    table = pd.read_parquet(arguments.folder / "tep_faults.parquet")
    classes = pd.read_csv(arguments.folder / "tep_faults.attributes.csv")
    rng = np.random.default_rng(1)
    triples = [rng.choice(classes["label"], 3, replace=False) for _ in range(arguments.triples)]
    for method in arguments.method:
        published, *others = (
            scored(table, classes, table["label"].isin(unseen), method=method, unseen_only=True)[:2]
            for unseen in [PUBLISHED, *triples]
        )
        (accuracy, confidence), spread = np.mean(others, axis=0), np.std(others, axis=0)[0]
        is_unseen = table["label"].isin(PUBLISHED)
        is_seen = ~is_unseen & (table.index % 3 == 0)
        right = scored(table, classes, is_unseen | is_seen, method=method)[2]
        print(
            f"{method}: faults 4, 7, 10: {published[0]:.1f} (confidence {published[1]:.1f}); "
            f"random triples: {accuracy:.1f} (sd {spread:.1f}, confidence {confidence:.1f}); "
            f"all classes: unseen {right[is_unseen].mean():.1%}, seen {right[is_seen].mean():.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
