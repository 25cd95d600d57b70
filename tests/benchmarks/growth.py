"""Time and memory of every command on awkward tables, at one size and at ten times that.

    python -m tests.benchmarks.growth
    python -m tests.benchmarks.growth --commands all --methods all --shapes wide
    python -m tests.benchmarks.growth --commands peer label --routes csv parquet python-csv python-parquet

By default the main commands run on every table, and the other commands and routes on the first one.
Each figure is one whole process, with its start-up, reading and writing. `growth` is the ratio of the CPU
times, so 10 is linear. Accuracy is on the unlabeled rows of the larger table. `peer` is a script with pandas
and scikit-learn's self-training and label spreading. `annotate` has a benchmark of its own.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli
from sslcli.registry import methods_of
from tests.benchmarks import large_tables
from tests.benchmarks.processes import (
    PEER_SCRIPTS,
    SSL,
    accuracy_of,
    compile_package,
    run_timed,
    save_partly_labeled,
)

SHAPES = {
    "duplicates": large_tables.duplicates,
    "wide": large_tables.wide,
    "categories": large_tables.categories,
    "long-texts": large_tables.long_texts,
    "300-classes": partial(large_tables.many_classes, classes=300),
    "90%-labeled": large_tables.mixed,
}
LABELS_PER_CLASS = 10
# The file that each command reads, and its options. A Path names one of the files that `Files` makes.
COMMANDS = {
    "peer": ("table", {}),
    "label": ("table", {}),
    "propagate": ("table", {}),
    "self-train": ("table", {}),
    "cluster": ("table", {}),
    "train": ("table", {}),
    "predict": ("table", {"model": Path("model")}),
    "inspect": ("table", {}),
    "build-graph": ("table", {}),
    "embed": ("table", {}),
    "similar": ("table", {"id": "id", "row": 7}),
    "select": ("table", {"budget": 100}),
    "merge": ("table", {"": Path("answers"), "id": "id"}),
    "plan": ("table", {}),
    "evaluate": ("table", {}),
    "check": ("table", {}),
    "audit": ("labeled", {"budget": 200}),
    "certify": ("labeled", {"": Path("audit"), "precision": 0.5}),
    "count": ("labeled", {"": Path("audit")}),
    "report": ("labeled", {}),
    "transfer": ("table", {"source": Path("source")}),
    "zero-shot": ("table", {"classes": Path("classes")}),
}
MAIN = ("label", "propagate", "self-train", "select")
LABELING = ("label", "propagate", "self-train", "cluster", "train", "predict", "transfer", "zero-shot")
ROUTES = ("csv", "parquet", "python-csv", "python-parquet")
CALL = """
import pandas as pd, sslcli
read = lambda path: pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
options = {{key: read(value) if key in ("source", "classes") else value for key, value in {options}.items()}}
answers = [read(options.pop(""))] if "" in options else []
result = sslcli.{function}(read({table!r}), *answers, **options)
if {is_labeling}:
    result[["label_pseudo"]].to_{suffix}({result!r})
"""


def from_file(path, rows):
    table = pd.read_parquet(path).head(rows)
    return table.drop(columns="label"), pd.factorize(table["label"])[0]


class Files:
    """One table's files, each made when a command first needs it."""

    def __init__(self, shape, rows, folder):
        table, truth = SHAPES.get(shape, partial(from_file, shape))(2 * rows)
        table = table.assign(id=np.arange(2 * rows))
        self.folder, self.table, self.truth = folder, table[:rows], truth[:rows]
        self.source = table[rows:].reset_index(drop=True), truth[rows:]
        draws = pd.Series(np.random.default_rng(0).random(rows))
        is_given = (
            draws < 0.9 if shape == "90%-labeled" else draws.groupby(self.truth).rank() <= LABELS_PER_CLASS
        )
        self.codes = np.where(is_given, self.truth, -1)

    def path(self, name, suffix):
        path = self.folder / f"{name}.{'ssl' if name == 'model' else suffix}"
        if not path.exists():
            self._make(name, path, suffix)
        return path

    def _make(self, name, path, suffix):
        save = pd.DataFrame.to_csv if suffix == "csv" else pd.DataFrame.to_parquet
        if name in ("table", "source"):
            save_partly_labeled(*(self.source if name == "source" else (self.table, self.codes)), path)
        elif name in ("labeled", "model"):
            outputs = ["-o", self.folder / f"labeled.{suffix}", "--save-model", self.folder / "model.ssl"]
            subprocess.run([SSL, "label", self.path("table", suffix), "-q", *outputs], check=True)
        elif name == "answers":
            rows = np.flatnonzero((self.codes < 0) & np.isin(self.truth, self.codes))[:100]
            save(pd.DataFrame({"id": rows, "label": self.truth[rows]}), path, index=False)
        elif name == "audit":
            audit = [SSL, "audit", self.path("labeled", suffix), "--budget", "200", "-q", "-o", path]
            subprocess.run(audit, check=True)
            asked = pd.read_csv(path, dtype=str) if suffix == "csv" else pd.read_parquet(path)
            save(asked.assign(label=self.truth[asked["id"].astype(int)]), path, index=False)
        else:
            attributes = np.random.default_rng(0).integers(2, size=(self.truth.max() + 2, 40))
            save(pd.DataFrame(attributes).add_prefix("has").reset_index(names="name"), path, index=False)


def process_for(files, command, method, route):
    """The process to time and the file that it writes, or None where the route or table rules it out."""
    suffix, (table, options) = route.removeprefix("python-"), COMMANDS[command]
    function = {"report": "html_report"}.get(command, command.replace("-", "_"))
    if (route != suffix and not hasattr(sslcli, function)) or (
        method == "sentence" and "text" not in files.table
    ):
        return None
    if method:
        options = (
            options | {"method": method} | ({"source": Path("source")} if method == "self-taught" else {})
        )
    options = {
        key: str(files.path(value.name, suffix)) if isinstance(value, Path) else value
        for key, value in options.items()
    }
    kind = {"report": "html", "build-graph": "parquet", "embed": "parquet"}.get(command, suffix)
    table, result = str(files.path(table, suffix)), files.folder / f"result.{kind}"
    result.unlink(missing_ok=True)
    if command == "peer":
        return [sys.executable, PEER_SCRIPTS, "both", table, result], result
    if route != suffix:
        names = {"options": options, "function": function, "table": table, "suffix": suffix}
        return [
            sys.executable,
            "-c",
            CALL.format(**names, is_labeling=command in LABELING, result=str(result)),
        ], result
    flags = [f"--{key}={value}" if key else value for key, value in options.items()]
    output = [] if command in ("inspect", "plan", "evaluate", "count") else ["-o", result]
    return [SSL, command, table, *flags, "-q", *output], result


def figures(sizes, command, method, route, limit):
    timings = []
    for files in sizes:
        try:
            if (found := process_for(files, command, method, route)) is None:
                return None
            timings.append(run_timed(found[0], limit))
        except subprocess.CalledProcessError:
            return f"failed at {len(files.truth):,} rows"
        if not timings[-1].finished:
            return f"over {limit} s at {len(files.truth):,} rows"
    small, large = timings
    accuracy = f"{100 * accuracy_of(found[1], files.truth, files.codes):9.1f}" if command in LABELING else ""
    return (
        f"{small.seconds:7.1f}{large.seconds:7.1f}{large.cpu_seconds:8.1f}"
        f"{large.cpu_seconds / small.cpu_seconds:7.1f}{small.gigabytes:7.2f}{large.gigabytes:7.2f}{accuracy}"
    )


def jobs(arguments, is_first):
    """Each (command, method, route) for one shape."""
    commands = arguments.commands or (COMMANDS if is_first else MAIN)
    for command in COMMANDS if "all" in commands else commands:
        names = [method.name for method in methods_of(command)]
        chosen = [name for name in names if {name, "all"} & set(arguments.methods)]
        for method in chosen if arguments.methods and len(names) > 1 else [None]:
            for route in arguments.routes or (ROUTES if is_first and command == "label" else ["parquet"]):
                yield command, method, route


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--shapes",
        nargs="+",
        default=list(SHAPES),
        help=f"{', '.join(SHAPES).replace('%', '%%')}, or a Parquet file with a full `label` column",
    )
    parser.add_argument("--commands", nargs="+", choices=["all", *COMMANDS])
    parser.add_argument("--methods", nargs="+", default=[], metavar="NAME", help="these methods, or `all`")
    parser.add_argument("--routes", nargs="+", choices=ROUTES)
    parser.add_argument("--rows", type=int, default=5000, help="of the smaller table")
    parser.add_argument("--limit", type=int, default=120, help="seconds after which a process is stopped")
    arguments = parser.parse_args()
    compile_package()
    for shape in arguments.shapes:
        print(f"{shape:44}   1x s  10x s 10x CPU growth  1x GB 10x GB accuracy", flush=True)
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            sizes = Files(shape, arguments.rows, Path(small)), Files(shape, 10 * arguments.rows, Path(large))
            for command, method, route in jobs(arguments, shape == arguments.shapes[0]):
                if line := figures(sizes, command, method, route, arguments.limit):
                    print(f"  {command + ' ' + (method or ''):27}{route:15}{line}", flush=True)


if __name__ == "__main__":
    main()
