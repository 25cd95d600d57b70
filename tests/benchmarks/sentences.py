"""Sentence embeddings, and self-taught clustering, on Parquet tables with `text` and a full `label` column.

    python -m tests.benchmarks.sentences FOLDER [--accuracy [--codes FILE]] [--speed PYTHON] [--self-taught]

FOLDER holds banking77.parquet and ag_news.parquet, shuffled. --codes keeps the embedding for the next run.
--speed takes the interpreter of an environment that has sentence-transformers and pyarrow.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

import sslcli
from tests.benchmarks.processes import SSL, accuracy_of, compile_package, run_timed, save_partly_labeled

ACCURACY_ROWS = 6000
SPEED_ROWS = 2000
PEER = """
import sys, time, numpy, pyarrow.parquet
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
texts = pyarrow.parquet.read_table(sys.argv[1])["text"].to_pylist()
start = time.perf_counter()
codes = model.encode(texts)
numpy.savez(sys.argv[2], codes=codes, seconds=time.perf_counter() - start)
"""


def embedding(table, output):
    return [SSL, "embed", table, "--method", "sentence", "-q", "-o", output]


def codes_in(path):
    return np.stack(pd.read_parquet(path)["ssl_embedding"])


def draw(truth, per_class, seed):
    """One label of each class, and the others at random."""
    order = np.random.default_rng(seed).permutation(len(truth))
    first = order[np.unique(truth[order], return_index=True)[1]]
    rows = np.concatenate([first, order[~np.isin(order, first)]])[: per_class * len(first)]
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def accuracy(table, scratch, embedded):
    truth, given, labeled = pd.factorize(table["label"])[0], scratch / "in.parquet", scratch / "out.parquet"
    for per_class in (3, 10):
        scores = []
        for seed in range(3):
            codes = draw(truth, per_class, seed)
            save_partly_labeled(table[["text"]], codes, given)
            subprocess.run(embedding(given, embedded), check=True)
            subprocess.run([SSL, "label", embedded, "-q", "-o", labeled], check=True)
            points, is_open = codes_in(embedded), codes < 0
            peer = LogisticRegression(C=100, max_iter=500).fit(points[~is_open], truth[~is_open])
            scores.append([accuracy_of(labeled, truth, codes), peer.score(points[is_open], truth[is_open])])
        ours, logistic = 100 * np.mean(scores, axis=0)
        print(
            f"{per_class} labels per class: label {ours:.1f}, logistic regression {logistic:.1f}", flush=True
        )


def speed(table, scratch, python):
    compile_package()
    few, many = scratch / "few.parquet", scratch / "many.parquet"
    table[:8].to_parquet(few)
    table.to_parquet(many)
    start = run_timed(embedding(few, scratch / "start.parquet")).seconds
    ours = run_timed(embedding(many, scratch / "ours.parquet")).seconds
    peer = run_timed([python, "-c", PEER, many, scratch / "peer.npz"]).seconds
    saved = np.load(scratch / "peer.npz")
    print(f"whole process: ssl {ours:.1f} s, sentence-transformers {peer:.1f} s, {peer / ours:.2f}x")
    ours, peer = ours - start, float(saved["seconds"])
    print(f"less start-up: ssl {ours:.1f} s, sentence-transformers {peer:.1f} s, {peer / ours:.2f}x")
    print(f"largest difference: {np.abs(codes_in(scratch / 'ours.parquet') - saved['codes']).max():.1e}")


def self_taught(table):
    """Three targets of 100 rows, each clustered with 4,000 other rows as its source, and without them."""
    for weight in (1.0, 0.0):
        scores = []
        for target in (table[start : start + 100] for start in (0, 100, 200)):
            settings = {"source": table[1000:5000][["text"]], "clusters": 4, "source_weight": weight}
            found = sslcli.cluster(target[["text"]], method="self-taught", **settings)
            scores.append(adjusted_rand_score(target["label"], found["ssl_cluster"]))
        print(f"--source-weight {weight:g}: adjusted Rand index {np.mean(scores):.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--codes", type=Path)
    parser.add_argument("--speed", metavar="PYTHON")
    parser.add_argument("--self-taught", action="store_true")
    arguments = parser.parse_args()
    banking = pd.read_parquet(arguments.folder / "banking77.parquet")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.accuracy:
            accuracy(
                banking[:ACCURACY_ROWS], Path(scratch), arguments.codes or Path(scratch, "codes.parquet")
            )
        if arguments.speed:
            speed(banking[:SPEED_ROWS], Path(scratch), arguments.speed)
    if arguments.self_taught:
        self_taught(pd.read_parquet(arguments.folder / "ag_news.parquet"))


if __name__ == "__main__":
    main()
