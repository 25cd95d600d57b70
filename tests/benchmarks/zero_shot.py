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


def scored(table, classes, unseen, method):
    """In percent: among the unseen classes alone, and with a third of the others' labels hidden too."""

    def labeled(is_open, **options):
        partly = table.assign(label=table["label"].mask(is_open))
        out = sslcli.zero_shot(partly, classes, method=method, **options)[is_open]
        return out["label_pseudo"] == table["label"][is_open], out["label_confidence"].mean()

    is_unseen = table["label"].isin(unseen)
    alone, alone_confidence = labeled(is_unseen, unseen_only=True)
    right, confidence = labeled(is_unseen | (table.index % 3 == 0))
    return {
        "unseen only": 100 * alone.mean(),
        "its confidence": 100 * alone_confidence,
        "all classes": 100 * right.mean(),
        "their confidence": 100 * confidence,
        "unseen rows": 100 * right.loc[is_unseen].mean(),
        "seen rows": 100 * right.loc[~is_unseen].mean(),
    }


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
        random = pd.DataFrame([scored(table, classes, unseen, method) for unseen in triples])
        figures = {
            "4, 7, 10": scored(table, classes, PUBLISHED, method),
            "random": random.mean(),
            "sd": random.std(),
        }
        print(method, pd.DataFrame(figures).T.round(1).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
