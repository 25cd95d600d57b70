"""How good tags are, whether what is claimed of them holds, and what they cost.

    python -m tests.benchmarks.tags FOLDER quality|claims|select|audits|counts|speed [--tables a,b] [--seeds]

FOLDER has `tags/` with the real tables, and others with the tables that tag_tables.py makes tags of.
Figures are percentages. `--embed` is left to SSLCLI_EMBED.
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sslcli
from tests.benchmarks import tag_tables
from tests.benchmarks.processes import SSL, run_timed
from tests.budget.commands import answer, ssl

LABELS = 100


class Case:
    def __init__(self, folder, name):
        self.name, (self.features, tags) = name, tag_tables.load(folder, name)
        self.cells = pd.Series([";".join(each) or "none" for each in tags])
        self.truth = marks_in(self.cells)

    def labeled(self, rows):
        return self.features.assign(label=self.cells.where(self.cells.index.isin(rows)))

    def random_rows(self, seed, count=LABELS):
        return np.flatnonzero(np.random.default_rng(seed).permutation(len(self.cells)) < count)

    def scored(self, rows):
        out = sslcli.label(self.labeled(rows), tags=";")
        (summary,), out = out.attrs["ssl_summary"]["labels"], out.drop(index=rows)
        truth, marks = self.truth.drop(index=rows), marks_in(out["label_pseudo"], self.truth.columns)
        chances = out.filter(like="label_p_").rename(columns=lambda name: name.removeprefix("label_p_"))
        hits, is_right = (truth & marks).sum(axis=None), (truth == marks).all(axis=1)
        true = {
            "precision": hits / marks.sum(axis=None),
            "recall": hits / truth.sum(axis=None),
            "sets": is_right.mean(),
        }
        claimed = summary["accuracy"] and {**summary["tags"], "sets": summary["accuracy"]}
        sure = chances.to_numpy() >= 0.9
        return {
            "micro_f1": f1_score(truth, marks, average="micro"),
            "macro_f1": f1_score(truth, marks, average="macro", zero_division=0),
            "sets": true["sets"],
            "error": calibration_error(chances.to_numpy(), truth[chances.columns].to_numpy()),
            "tag_error": np.mean([calibration_error(chances[tag], truth[tag]) for tag in chances]),
            "set_error": calibration_error(out["label_confidence"], is_right),
            "silent": not claimed,
            "too_high": bool(claimed) and np.mean([claimed[name]["low"] > true[name] for name in true]),
            "too_low": bool(claimed) and np.mean([claimed[name]["high"] < true[name] for name in true]),
            "rash": sure.sum() >= 20 and truth[chances.columns].to_numpy()[sure].mean() < 0.8,
        }


def marks_in(cells, names=None):
    marks = cells.fillna("").str.get_dummies(";").drop(columns="none", errors="ignore").astype(bool)
    return marks if names is None else marks.reindex(columns=names, fill_value=False)


def calibration_error(chances, outcomes):
    chances, outcomes = np.ravel(chances), np.ravel(outcomes)
    return np.abs(np.bincount(np.minimum(chances * 10, 9).astype(int), chances - outcomes)).sum() / len(
        chances
    )


def quality(case, seed):
    """From random labels. `error` is the calibration error of all tags together, `tag_error` each one's."""
    rows = case.random_rows(seed)
    if "text" in case.features:
        points = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit_transform(
            case.features["text"]
        )
    else:
        numbers = (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        )
        points = make_column_transformer(numbers, remainder=OneHotEncoder(max_categories=50)).fit_transform(
            case.features
        )
    peers = {
        "logistic": OneVsRestClassifier(LogisticRegression(class_weight="balanced", max_iter=300)),
        "forest": RandomForestClassifier(random_state=0),
    }
    truth, others = case.truth.to_numpy(), np.delete(np.arange(len(case.cells)), rows)
    yield case.scored(rows) | {
        name: f1_score(
            truth[others], model.fit(points[rows], truth[rows]).predict(points[others]), average="micro"
        )
        for name, model in peers.items()
    }


def claims(case, seed):
    """From labels as people gather them. `too_high` is how often an interval lies above the truth."""
    rng, truth = np.random.default_rng(seed), case.truth.to_numpy()
    shuffled = rng.permutation(len(truth))
    common, column = (
        rng.choice(np.argsort(-truth.sum(axis=0))[:3]),
        case.features.iloc[shuffled, rng.integers(case.features.shape[1])],
    )
    sure = sslcli.label(case.labeled(case.random_rows(seed)), tags=";")["label_confidence"].where(
        lambda each: each < 1, 0
    )
    each_tag = [shuffled[has[shuffled]][: max(3, LABELS // truth.shape[1])] for has in truth.T]
    ways = {
        "random": shuffled[:LABELS],
        "top of a sorted column": column.sort_values(kind="stable").index[:LABELS],
        "rows with one tag": shuffled[truth[shuffled, common]][:LABELS],
        "some of each tag": np.unique(np.concatenate(each_tag)),
        "obvious rows": rng.permutation(sure.nlargest(len(truth) // 4).index)[:LABELS],
    }
    for way, rows in ways.items():
        found = case.scored(np.sort(rows))
        yield {"way": way} | {
            name: found[name] for name in ("silent", "too_high", "too_low", "rash", "error")
        }


def select(case, seed):
    """Four batches from no label, against as many random labels. F1 is that of the rows that neither has."""
    rows, random = np.zeros(0, int), case.random_rows(seed)
    for _ in range(4):
        batch = sslcli.select(case.labeled(rows), tags=";", budget=LABELS // 4, seed=seed)
        rows = np.union1d(rows, batch.index)
    others = np.setdiff1d(np.arange(len(case.cells)), [*rows, *random])
    for way, given in (("select", rows), ("random", random)):
        marks = marks_in(sslcli.label(case.labeled(given), tags=";")["label_pseudo"], case.truth.columns)
        scores = {
            f"{each}_f1": f1_score(case.truth.loc[others], marks.loc[others], average=each, zero_division=0)
            for each in ("micro", "macro")
        }
        yield {"way": way, **case.scored(given), **scores}


def audits(case, seed, count=10):
    """Audits of 200 at a precision of 0.9: `false` ones, the tags `kept`, and whether counts `hold`."""
    out = sslcli.label(case.labeled(case.random_rows(seed, 300)), tags=";")
    out = out.filter(regex="^(label|ssl_)").assign(id=[f"r{row}" for row in out.index])
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        out.to_csv("t.csv", index=False)
        for draw in range(count):
            Path("a.csv").unlink(missing_ok=True)
            ssl(f"audit t.csv --budget 200 --precision 0.9 --seed {draw} -o a.csv")
            answer("a.csv", dict(zip(out["id"], case.cells, strict=True)))
            summary, certified = (
                ssl("certify t.csv a.csv -o c.csv"),
                pd.read_csv("c.csv", keep_default_na=False),
            )
            kept = certified["label_source"] == "blend"
            wrong = (marks_in(certified["label_pseudo"], case.truth.columns) & ~case.truth)[kept].sum(
                axis=None
            )
            shares = ssl("count t.csv a.csv")["classes"]
            yield {
                "false": wrong > 0.1 * summary["kept"],
                "kept": summary["kept"] / summary["pseudo_labeled"],
                "hold": np.mean(
                    [each["low"] <= case.truth[each["name"]].mean() <= each["high"] for each in shares]
                ),
            }


def counts(case, seed):
    """From random labels: how often an interval `holds`, and its `width` as a part of Wilson's."""
    found = sslcli.count(case.labeled(case.random_rows(seed)), tags=";")
    for each in found["classes"] if found["basis"] else ():
        low, high = binomtest(each["known"], LABELS).proportion_ci(method="wilson")
        share = case.truth[each["name"]].mean()
        yield {
            "holds": each["low"] - 1e-6 <= share <= each["high"] + 1e-6,
            "width": (each["high"] - each["low"]) / (high - low),
        }


def speed():
    """Seconds for whole processes, the least of three: 50 tags, against one column of 5 classes."""
    rng = np.random.default_rng(0)
    for rows, labels, suffix in ((2000, 100, "csv"), (20_000, 500, "csv"), (100_000, 3000, "parquet")):
        points = rng.standard_normal((rows, 10)) @ rng.standard_normal((10, 40)) + rng.standard_normal(
            (rows, 40)
        )
        scores = points @ rng.standard_normal((40, 50))
        marks, names = scores > np.quantile(scores, 0.94, axis=0), np.array([f"t{tag}" for tag in range(50)])
        columns = {
            "classes": names[scores[:labels, :5].argmax(axis=1)],
            "tags": [";".join(names[row]) or "none" for row in marks[:labels]],
        }
        found = {"rows": rows, "labels": labels}
        with tempfile.TemporaryDirectory() as folder:
            for kind, cells in columns.items():
                path, table = (
                    Path(folder) / f"{kind}.{suffix}",
                    pd.DataFrame(points.round(3)).add_prefix("x").assign(label=pd.Series(cells)),
                )
                table.to_csv(path, index=False) if suffix == "csv" else table.to_parquet(path)
                command = [
                    SSL,
                    "label",
                    path,
                    *["--tags", ";"] * (kind == "tags"),
                    "-q",
                    "-o",
                    path.with_stem("out"),
                ]
                runs = [run_timed(command) for _ in range(3)]
                found |= {
                    kind: min(run.seconds for run in runs),
                    f"{kind}_cpu": min(run.cpu_seconds for run in runs),
                }
        yield found


def main():
    jobs = {job.__name__: job for job in (quality, claims, select, audits, counts)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("job", choices=[*jobs, "speed"])
    parser.add_argument("--tables", default=",".join(tag_tables.REAL + tag_tables.UNSEEN))
    parser.add_argument("--seeds", type=int, nargs="+", default=(3, 4, 5))
    options = parser.parse_args()
    if options.job == "speed":
        print(pd.DataFrame(speed()).round(2).to_string(index=False))
        return
    cases = (Case(options.folder, name) for name in options.tables.split(","))
    board = pd.DataFrame(
        {"table": case.name, "way": "all"} | found
        for case in cases
        for seed in options.seeds
        for found in jobs[options.job](case, seed)
    )
    board = 100 * board.set_index(["table", "way"]).astype(float)
    print(*(board.groupby(by).mean().round(1).to_string() for by in ("table", "way")), sep="\n\n")


if __name__ == "__main__":
    main()
