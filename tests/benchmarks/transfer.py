"""`transfer` with no target label, beside source-only logistic regression and skada.

    python -m tests.benchmarks.transfer FOLDER [auto] [dann] [peers] [few]

FOLDER holds mnist_usps.parquet and office_caltech.parquet, each with the columns `domain` and `label`.
"""

import sys
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli

TABLES = ("mnist_usps", "office_caltech")
SEEDS = (0, 1, 2)
FEW_LABELS = 3  # in each class


def pairs(folder, name):
    table = pd.read_parquet(Path(folder) / f"{name}.parquet")
    domains = {
        key: rows.drop(columns="domain").reset_index(drop=True) for key, rows in table.groupby("domain")
    }
    return {
        f"{first} to {second}": (domains[first], domains[second])
        for first, second in permutations(domains, 2)
    }


def graded(out, target):
    """Accuracy and mean confidence in percent, on the rows that had no label."""
    inferred = out["label_source"] != "given"
    return 100 * np.array(
        [(out["label_pseudo"] == target["label"])[inferred].mean(), out["label_confidence"][inferred].mean()]
    )


def auto(source, target):
    accuracy, confidence = graded(sslcli.transfer(target.drop(columns="label"), source), target)
    return {"auto": accuracy, "its confidence": confidence}


def dann(source, target):
    def run(weight, seed):
        blank = target.drop(columns="label")
        return graded(
            sslcli.transfer(blank, source, method="dann", adversary_weight=weight, seed=seed), target
        )

    accuracy, confidence = np.mean([run(None, seed) for seed in SEEDS], axis=0)
    alone = np.mean([run(0, seed)[0] for seed in SEEDS])
    return {"dann": accuracy, "its confidence": confidence, "no adversary": alone}


def few(source, target):
    given = target.groupby("label").sample(FEW_LABELS, random_state=0).index
    partly = target.assign(label=target["label"].where(target.index.isin(given)))
    return {
        "train": graded(sslcli.train(partly), target)[0],
        "label": graded(sslcli.label(partly), target)[0],
        "fine-tune": graded(sslcli.transfer(partly, source, method="fine-tune"), target)[0],
        "auto": graded(sslcli.transfer(partly, source), target)[0],
    }


def peers(source, target):
    """On the raw columns, and scaled: rows to sum 1, then each table's columns to z-scores."""
    from skada import CORAL, SubspaceAlignment
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize, scale

    raw = [each.drop(columns="label").to_numpy(float) for each in (source, target)]
    names, classes = np.unique(source["label"], return_inverse=True)
    hidden, domains = np.full(len(target), -1), np.repeat([1, -2], [len(source), len(target)])
    figures = {}
    for view, (known, unknown) in {"raw": raw, "scaled": [scale(normalize(x, "l1")) for x in raw]}.items():
        guesses = {"logistic": LogisticRegression().fit(known, classes).predict(unknown)}
        models = {
            "CORAL": CORAL(LogisticRegression()),
            "subspace": SubspaceAlignment(LogisticRegression(), n_components=50),
        }
        for name, model in models.items():
            model.fit(np.vstack([known, unknown]), np.concatenate([classes, hidden]), sample_domain=domains)
            guesses[name] = model.predict(unknown, sample_domain=domains[len(known) :])
        figures |= {
            f"{name}, {view}": 100 * np.mean(names[each] == target["label"]) for name, each in guesses.items()
        }
    return figures


def main(folder, *parts):
    warnings.simplefilter("ignore")
    for measure in (auto, dann, peers, few):
        if parts and measure.__name__ not in parts:
            continue
        for name in TABLES if measure in (auto, peers) else TABLES[:1]:
            figures = pd.DataFrame({pair: measure(*tables) for pair, tables in pairs(folder, name).items()}).T
            figures.loc["mean"] = figures.mean()
            print(figures.round(1).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
