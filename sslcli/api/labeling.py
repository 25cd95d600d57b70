"""The commands that label rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from os import PathLike

    from pandas import DataFrame

    from sslcli.labeling.pipeline import Labeled


def label(frame: DataFrame, **options: Any) -> DataFrame:
    """Fill in the label column with a blend of the methods that the given labels support.

    Options are those of `ssl label`, with underscores. The summary is in the result's `attrs["ssl_summary"]`.
    `with_` is a frame, or a list of frames, whose labels count too. `guess` names columns of guesses.
    `classes` is a list of names, a dict of names and descriptions, or a frame with a row for each class.
    """
    from sslcli.api.calls import Call, frame_of
    from sslcli.commands.label import run
    from sslcli.labeling.with_files import open_joined, own_rows

    call = Call("label", options)
    others = call.others()
    joined = open_joined(*call.opening(frame), others) if others else None
    workspace, labeling = joined or call.workspace(frame), call.labeling()
    result = run(workspace, call.choice("label", None), labeling)
    return frame_of(own_rows(result, joined, labeling) if joined else result)


def propagate(frame: DataFrame, *, method: str | None = None, **options: Any) -> DataFrame:
    """Spread the given labels along a graph. `graph` may be a result of `build_graph`."""
    from sslcli.commands.propagate import run

    return _labeled("propagate", run, frame, method, options)


def self_train(frame: DataFrame, **options: Any) -> DataFrame:
    """Train a classifier on its own confident labels, starting from those of an earlier stage."""
    from sslcli.commands.self_train import run

    return _labeled("self-train", run, frame, None, options)


def cluster(
    frame: DataFrame, *, method: str | None = None, source: DataFrame | None = None, **options: Any
) -> DataFrame:
    """Cluster the rows, then give each cluster the class of its given labels. `source` is for self-taught."""
    from sslcli.api.calls import Call, frame_of, table_of
    from sslcli.commands.cluster import Options, run

    call = Call("cluster", options)
    workspace, labeling = call.workspace(frame, needs_label=source is None), call.labeling()
    other = None if source is None else table_of(source, "the DataFrame `source`")
    return frame_of(run(workspace, Options(call.choice("cluster", method), other), labeling))


def train(frame: DataFrame, *, method: str | None = None, **options: Any) -> DataFrame:
    """Train one model on the given labels, with or without the unlabeled rows."""
    from sslcli.commands.train import run

    return _labeled("train", run, frame, method, options)


def predict(frame: DataFrame, *, model: str | PathLike[str], **options: Any) -> DataFrame:
    """Label new rows with the model that `save_model=` or `--save-model` wrote."""
    from pathlib import Path

    from sslcli.api.calls import Call, frame_of, table_of, texts
    from sslcli.commands.predict import run
    from sslcli.models.model import load_model
    from sslcli.options import ColumnOptions

    call = Call("predict", options)
    label, prefix, unlabeled = (texts(call.take(name, ())) for name in ("label", "prefix", "unlabeled"))
    labeling = call.labeling("min_confidence", "probabilities")
    call.finish()
    table, columns = table_of(frame, "the DataFrame"), ColumnOptions(label, prefix, unlabeled)
    return frame_of(run(table, load_model(Path(model)), columns, labeling))


def transfer(frame: DataFrame, source: DataFrame, *, method: str | None = None, **options: Any) -> DataFrame:
    """Label a frame with few labels or none, by borrowing those of `source`, which has the same columns."""
    from sslcli.api.calls import Call, frame_of, table_of
    from sslcli.commands.transfer import Options, run

    call = Call("transfer", options)
    source_label, target, labeling = call.take("source_label"), call.opening(frame), call.labeling()
    other = table_of(source, "the DataFrame `source`")
    own = Options(call.choice("transfer", method), other, source_label and str(source_label))
    return frame_of(run(*target, own, labeling))


def zero_shot(
    frame: DataFrame,
    classes: DataFrame | Iterable[str],
    *,
    method: str | None = None,
    model: str | None = None,
    **options: Any,
) -> DataFrame:
    """Fill in labels, also of classes with no example. `classes` has a row for each, its name first.

    It may also be a list of names.
    """
    import pandas as pd

    from sslcli.api.calls import Call, frame_of, table_of
    from sslcli.commands.zero_shot import Options, run
    from sslcli.labeling.class_file import listed_classes

    call = Call("zero_shot", options)
    workspace, labeling = call.workspace(frame), call.labeling()
    if isinstance(classes, pd.DataFrame):
        described = table_of(classes, "the DataFrame `classes`")
    else:
        described = listed_classes(classes.split(",") if isinstance(classes, str) else classes)
    return frame_of(run(workspace, Options(call.choice("zero-shot", method), described, model), labeling))


def _labeled(
    command: str, run: Callable[..., Labeled], frame: DataFrame, method: str | None, options: dict[str, Any]
) -> DataFrame:
    from sslcli.api.calls import Call, frame_of

    call = Call(command.replace("-", "_"), options)
    workspace, labeling = call.workspace(frame), call.labeling()
    return frame_of(run(workspace, call.choice(command, method), labeling))
