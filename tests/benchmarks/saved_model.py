"""How a saved `label` model does on rows that it never saw.

    python -m tests.benchmarks.saved_model TABLES [--seeds N] [--part unseen|stunt]

TABLES is a folder of shuffled Parquet files with a full `label` column. `unseen`: of each table's first 6,000
rows, a fifth is held back, and 10 labels per class are drawn at random. `stunt`: the protocol of Nam et al.
(ICLR 2023) on adult, optdigits and splice: a fifth of all rows held back, and 1 or 5 labels of each class.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from sslcli.arrays import UNLABELED
from sslcli.blend import blend
from sslcli.commands import predict
from sslcli.confidence.task import Task
from sslcli.dataset.labels.labels import Labels
from sslcli.formats.frames import from_dataframe
from sslcli.given import Given
from sslcli.labeling.model_maker import ModelMaker
from sslcli.models.model import load_model
from sslcli.options import ColumnOptions, LabelingOptions
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace
from tests.support import hide


def graded(right, confidence):
    """Accuracy, and calibration error over ten bins, in percent."""
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
    return 100 * right.mean(), 100 * np.abs(gaps).sum() / len(right)


def scorer(table, truth):
    """Grades `label` and its model for any labels of the first four fifths, building the graph once."""
    seen = len(table) * 4 // 5
    workspace = Workspace(from_dataframe(table[:seen], "seen"), ColumnOptions(), needs_label=False)
    source, unseen = TableInputs(workspace), from_dataframe(table[seen:], "unseen")
    count = truth.max() + 1

    def score(codes):
        task = Task(Given(codes, count), source)
        labels = Labels("label", codes, tuple(map(str, range(count))), pa.array(range(count)))
        with tempfile.TemporaryDirectory() as folder:
            maker = ModelMaker(workspace, task, path := Path(folder, "model.ssl"))
            inference = maker.learn(labels, task, blend.learn(task), "blend")
            maker.finish()
            got = predict.run(unseen, load_model(path), ColumnOptions(), LabelingOptions()).table.data
        guesses, is_open = inference.guesses(), codes == UNLABELED
        predicted = got["label_pseudo"].fill_null(UNLABELED).to_numpy()
        figures = (
            *graded((guesses.classes == truth[:seen])[is_open], guesses.confidence[is_open]),
            *graded(predicted == truth[seen:], got["label_confidence"].to_numpy()),
            100 * np.mean(predicted == UNLABELED),
            inference.details["model"]["landmarks"],
        )
        names = ("seen", "seen error", "unseen", "unseen error", "unfamiliar", "landmarks")
        return dict(zip(names, figures, strict=True))

    return score, truth[:seen]


def opened(path, rows=None):
    table = pd.read_parquet(path)[:rows]
    truth = pd.factorize(table.pop("label"))[0]
    return scorer(table, truth)


def unseen(folder, seeds):
    records = {}
    for path in sorted(folder.glob("*.parquet")):
        score, truth = opened(path, 6000)
        draws = []
        for seed in range(seeds):
            codes = hide(truth, 1, seed)
            more = np.random.default_rng(seed).choice(len(truth), 9 * (truth.max() + 1), replace=False)
            codes[more] = truth[more]
            draws.append(score(codes))
        records[path.stem] = pd.DataFrame(draws).mean()
    board = pd.DataFrame(records).T
    print(pd.concat([board, board.mean().to_frame("mean").T]).round(2).to_string(), flush=True)


def stunt(folder, seeds):
    records = {}
    for name in ("adult", "optdigits", "splice"):
        score, truth = opened(folder / f"{name}.parquet")
        draws = {
            shots: [score(hide(truth, shots, seed))["unseen"] for seed in range(seeds)] for shots in (1, 5)
        }
        records[name] = pd.DataFrame(draws)
    records["mean"] = sum(records.values()) / 3
    print(pd.concat(records).groupby(level=0, sort=False).agg(["mean", "sem"]).round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--part", choices=("unseen", "stunt"))
    arguments = parser.parse_args()
    for part in (unseen, stunt):
        if arguments.part in (None, part.__name__):
            part(arguments.tables, arguments.seeds)
