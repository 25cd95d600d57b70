"""Sentence codes, and self-taught clustering, on Parquet tables with `text` and a full `label` column.

    python -m tests.benchmarks.sentences FOLDER [--views] [--names] [--setfit PYTHON] [--select]
        [--intents [MODEL]] [--speed PYTHON] [--self-taught]

FOLDER holds, at any depth, the tables of TEXTS and NAMED, shuffled, and of INTENTS. Those have a `split`,
and mark the published shots in `in_5` and `in_10`. PYTHON is the interpreter of an environment that has
setfit, sentence-transformers and pyarrow.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import sslcli
from tests.benchmarks.processes import SSL, accuracy_of, compile_package, run_timed, save_partly_labeled

TEXTS = ("mpqa", "sst2", "subj", "sms_spam", "ag_news", "banking77")
NAMED = ("ag_news", "sms_spam", "youtube_rules", "stance_llm")
INTENTS = ("banking77", "hwu64")
NONSENSE = ("blorft", "quazzle", "snerp", "vimlot", "drangle", "plooth", "kwibber", "zorn")
VIEW_ROWS = 3000  # or 80 for each class
SETFIT_ROWS = 1000
SELECT_ROWS = 20_000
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
SETFIT = """
import sys, pandas
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
table = pandas.read_parquet(sys.argv[1])
given = table.dropna().astype({"label": int}).reset_index(drop=True)
model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
settings = TrainingArguments(sys.argv[2] + ".work", save_strategy="no", report_to="none")
Trainer(model, settings, Dataset.from_pandas(given)).train()
table.assign(label_pseudo=model.predict(list(table["text"]), as_numpy=True)).to_parquet(sys.argv[2])
"""


def table_in(folder, name):
    """The largest of that name."""
    return pd.read_parquet(max(folder.rglob(f"{name}.parquet"), key=lambda path: len(pd.read_parquet(path))))


def without_cache(command, scratch):
    return ["env", f"SSLCLI_CACHE={tempfile.mkdtemp(dir=scratch)}", *command]


def embedding(table, output):
    return [SSL, "embed", table, "--method", "sentence", "-q", "-o", output]


def codes_in(path):
    return np.stack(pd.read_parquet(path)["ssl_embedding"])


def draw(truth, per_class, seed):
    """At most half of a class is given."""
    shuffled = pd.Series(truth).sample(frac=1, random_state=seed)
    place = shuffled.groupby(shuffled).cumcount().sort_index()
    return np.where(place < np.minimum(per_class, np.bincount(truth)[truth] // 2), truth, -1)


def views(folder, seeds, tables, sizes):
    """The classes are numbers here, so their names cannot help."""
    for name in tables:
        table = table_in(folder, name)
        table = table[: max(VIEW_ROWS, 80 * table["label"].nunique())]
        truth = pd.factorize(table["label"])[0]
        for per_class in sizes:
            scores = []
            for seed in seeds:
                codes = draw(truth, per_class, seed)
                frame = table[["text"]].assign(label=pd.Series(codes, dtype="Int64").mask(codes < 0))
                results = (
                    sslcli.label(frame, text="text", embed="auto"),
                    sslcli.label(frame, text="text", embed="none"),
                    sslcli.label(sslcli.embed(frame, text="text", method="sentence")),
                )
                scores.append([np.mean((each["label_pseudo"] == truth)[codes < 0]) for each in results])
            both, words, alone = 100 * np.mean(scores, axis=0)
            error = 100 * pd.Series([each[0] - each[2] for each in scores]).sem()
            print(
                f"{name} {per_class}: default {both:.1f}, words {words:.1f}, codes {alone:.1f}; "
                f"standard error of default less codes {error:.1f}",
                flush=True,
            )


def names(folder):
    """Three sets of made-up names show what confidence chance earns."""
    for name in NAMED:
        table = table_in(folder, name)[:VIEW_ROWS]
        found = sslcli.label(table[["text"]], classes=sorted(set(table["label"])), embed="auto")
        right, confidence = np.mean(found["label_pseudo"] == table["label"]), found["label_confidence"].mean()
        count = table["label"].nunique()
        made_up = [
            sslcli.label(table[["text"]], classes=list(NONSENSE[start : start + count]), embed="auto")
            for start in range(3)
        ]
        unearned = max(each["label_confidence"].mean() for each in made_up)
        print(
            f"{name}: accuracy {100 * right:.1f}, mean confidence {100 * confidence:.1f}; "
            f"with made-up names at most {100 * unearned:.1f}, where chance is {100 / count:.1f}",
            flush=True,
        )


def intents(folder, scratch, model):
    """Whole processes that see the test rows unlabeled. A table's first run embeds what is not cached."""
    given, labeled = scratch / "in.parquet", scratch / "out.parquet"
    for name in INTENTS:
        tables = map(pd.read_parquet, folder.rglob(f"{name}.parquet"))
        table = next(each for each in tables if "in_5" in each)
        for shots in (0, 5, 10):
            is_given = table[f"in_{shots}"] if shots else np.zeros(len(table), bool)
            table[["text"]].assign(label=table["label"].astype("string").where(is_given)).to_parquet(given)
            classes = [] if shots else ["--classes", ",".join(sorted(set(table["label"])))]
            run = run_timed([SSL, "label", given, *classes, "--embed", model, "-q", "-o", labeled])
            right = (pd.read_parquet(labeled)["label_pseudo"] == table["label"])[table["split"] == "test"]
            print(
                f"{name}, {shots} shots: {100 * right.mean():.1f} in {run.cpu_seconds:.1f} CPU s", flush=True
            )


def setfit(folder, scratch, python, seeds):
    """Whole processes on 8 labels a class, each with its defaults, and with no code cached."""
    given, labeled = scratch / "in.parquet", scratch / "out.parquet"
    for name in ("sst2", "ag_news", "banking77"):
        table = table_in(folder, name)
        table = table[table["label"].isin(sorted(set(table["label"]))[10:20] or table["label"])][:SETFIT_ROWS]
        truth, figures = pd.factorize(table["label"])[0], []
        for seed in seeds:
            save_partly_labeled(table[["text"]].reset_index(drop=True), codes := draw(truth, 8, seed), given)
            ours = without_cache([SSL, "label", given, "--embed", "auto", "-q", "-o", labeled], scratch)
            for command in (ours, [python, "-c", SETFIT, given, labeled]):
                figures += [run_timed(command).cpu_seconds, 100 * accuracy_of(labeled, truth, codes)]
        means = np.reshape(figures, (-1, 4)).mean(axis=0)
        print(name, "ssl {1:.1f} in {0:.1f} CPU s, SetFit {3:.1f} in {2:.1f}".format(*means), flush=True)


def select(folder, scratch):
    table = pd.concat([table_in(folder, name) for name in ("hwu64", "banking77")], ignore_index=True)
    table, given = table[:SELECT_ROWS], scratch / "in.parquet"
    truth = pd.factorize(table["label"])[0]
    for labels in (0, 200):
        is_given = np.random.default_rng(0).permutation(len(truth)) < labels
        save_partly_labeled(table[["text"]], np.where(is_given, truth, -1), given)
        command = [SSL, "select", given, "--budget", 50, "-q", "--embed"]
        runs = [[run_timed([*command, embed]) for embed in ("auto", "none")] for _ in range(3)]
        for clock in ("seconds", "cpu_seconds"):
            codes, words = np.min([[getattr(each, clock) for each in pair] for pair in runs[1:]], axis=0)
            print(f"{labels} labels, {clock}: {codes:.1f}, words alone {words:.1f}, {codes / words:.2f}x")


def speed(table, scratch, python):
    compile_package()
    few, many = scratch / "few.parquet", scratch / "many.parquet"
    table[:8].to_parquet(few)
    table.to_parquet(many)
    start = run_timed(without_cache(embedding(few, scratch / "start.parquet"), scratch)).seconds
    ours = run_timed(without_cache(embedding(many, scratch / "ours.parquet"), scratch)).seconds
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
            settings = {
                "source": table[1000:5000][["text"]],
                "clusters": 4,
                "source_weight": weight,
                "embed": "none",
            }
            found = sslcli.cluster(target[["text"]], method="self-taught", **settings)
            scores.append(adjusted_rand_score(target["label"], found["ssl_cluster"]))
        print(f"--source-weight {weight:g}: adjusted Rand index {np.mean(scores):.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", action="store_true")
    parser.add_argument("--names", action="store_true")
    parser.add_argument("--setfit", metavar="PYTHON")
    parser.add_argument("--select", action="store_true")
    parser.add_argument("--intents", nargs="?", const="auto", metavar="MODEL")
    parser.add_argument("--speed", metavar="PYTHON")
    parser.add_argument("--self-taught", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=(10, 11, 12))
    parser.add_argument("--tables", nargs="+", default=TEXTS, help="for --views")
    parser.add_argument("--per-class", type=int, nargs="+", default=(10, 50), help="for --views")
    arguments = parser.parse_args()
    folder = arguments.folder
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.views:
            views(folder, arguments.seeds, arguments.tables, arguments.per_class)
        if arguments.names:
            names(folder)
        if arguments.setfit:
            setfit(folder, scratch, arguments.setfit, arguments.seeds)
        if arguments.select:
            select(folder, scratch)
        if arguments.intents:
            intents(folder, scratch, arguments.intents)
        if arguments.speed:
            speed(table_in(folder, "banking77")[:SPEED_ROWS], scratch, arguments.speed)
    if arguments.self_taught:
        self_taught(table_in(folder, "ag_news"))


if __name__ == "__main__":
    main()
