"""The commands that label rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from sslcli.api import keywords
from sslcli.api.keywords import AnyFrame, Frame, listing

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from os import PathLike

    from sslcli.labeling.pipeline import Labeled


@listing(keywords.Label)
def label(frame: Frame, **options: Unpack[keywords.Label]) -> Frame:
    """Fill in the label column with a blend of the methods that the given labels support.

    Options are those of `ssl label`, with underscores. `sslcli.summary(result)` gives the summary.
    `with_` is a frame, or a list of frames, whose labels count too. `guess` names columns of guesses.
    `classes` is a list of names, a dict of names and descriptions, or a frame with a row for each class.
    """
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of
    from sslcli.commands.label import run
    from sslcli.labeling.with_files import open_joined, own_rows

    call = Call("label", options)
    others = call.others()
    joined = open_joined(*call.opening(frame), others) if others else None
    workspace, labeling = joined or call.workspace(frame), call.labeling()
    result = run(workspace, call.choice("label", None), labeling)
    return frame_of(own_rows(result, joined, labeling) if joined else result, frame)


@listing(keywords.Propagate)
def propagate(frame: Frame, *, method: str | None = None, **options: Unpack[keywords.Propagate]) -> Frame:
    """Spread the given labels along a graph. `graph` may be a result of `build_graph`."""
    from sslcli.commands.propagate import run

    return _labeled("propagate", run, frame, method, options)


@listing(keywords.SelfTrain)
def self_train(frame: Frame, **options: Unpack[keywords.SelfTrain]) -> Frame:
    """Train a classifier on its own confident labels, starting from those of an earlier stage."""
    from sslcli.commands.self_train import run

    return _labeled("self-train", run, frame, None, options)


@listing(keywords.Cluster)
def cluster(
    frame: Frame,
    *,
    method: str | None = None,
    source: AnyFrame | None = None,
    **options: Unpack[keywords.Cluster],
) -> Frame:
    """Cluster the rows, then give each cluster the class of its given labels. `source` is for self-taught."""
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of, table_of
    from sslcli.commands.cluster import Options, run

    call = Call("cluster", options)
    workspace, labeling = call.workspace(frame, needs_label=source is None), call.labeling()
    other = None if source is None else table_of(source, "the DataFrame `source`")
    return frame_of(run(workspace, Options(call.choice("cluster", method), other), labeling), frame)


@listing(keywords.Train)
def train(frame: Frame, *, method: str | None = None, **options: Unpack[keywords.Train]) -> Frame:
    """Train one model on the given labels, with or without the unlabeled rows."""
    from sslcli.commands.train import run

    return _labeled("train", run, frame, method, options)


@listing(keywords.Predict)
def predict(frame: Frame, *, model: str | PathLike[str], **options: Unpack[keywords.Predict]) -> Frame:
    """Label new rows with the model that `save_model=` or `--save-model` wrote."""
    from pathlib import Path

    from sslcli.api.calls import Call, texts
    from sslcli.api.frames import frame_of, table_of
    from sslcli.commands.predict import run
    from sslcli.models.model import load_model
    from sslcli.options import ColumnOptions

    call = Call("predict", options)
    label, prefix, unlabeled = (texts(call.take(name, ())) for name in ("label", "prefix", "unlabeled"))
    labeling = call.labeling("min_confidence", "probabilities")
    call.finish()
    table, columns = table_of(frame, "the DataFrame"), ColumnOptions(label, prefix, unlabeled)
    return frame_of(run(table, load_model(Path(model)), columns, labeling), frame)


@listing(keywords.Transfer)
def transfer(
    frame: Frame, source: AnyFrame, *, method: str | None = None, **options: Unpack[keywords.Transfer]
) -> Frame:
    """Label a frame with few labels or none, by borrowing those of `source`, which has the same columns."""
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of, table_of
    from sslcli.commands.transfer import Options, run

    call = Call("transfer", options)
    source_label, target, labeling = call.take("source_label"), call.opening(frame), call.labeling()
    other = table_of(source, "the DataFrame `source`")
    own = Options(call.choice("transfer", method), other, source_label and str(source_label))
    return frame_of(run(*target, own, labeling), frame)


@listing(keywords.ZeroShot)
def zero_shot(
    frame: Frame,
    classes: AnyFrame | Iterable[str] | PathLike[str],
    *,
    method: str | None = None,
    model: str | None = None,
    **options: Unpack[keywords.ZeroShot],
) -> Frame:
    """Fill in labels, also of classes with no example. `classes` has a row for each, its name first.

    It may also be such a file, a list of names, or a mapping of names to descriptions.
    """
    from sslcli.api.calls import Call, classes_of
    from sslcli.api.frames import frame_of
    from sslcli.commands.zero_shot import Options, run

    call = Call("zero_shot", options)
    workspace, labeling = call.workspace(frame), call.labeling()
    described = classes_of(classes, expects_file=True)
    return frame_of(
        run(workspace, Options(call.choice("zero-shot", method), described, model), labeling), frame
    )


def _labeled(
    command: str, run: Callable[..., Labeled], frame: Frame, method: str | None, options: Mapping[str, Any]
) -> Frame:
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of

    call = Call(command.replace("-", "_"), options)
    workspace, labeling = call.workspace(frame), call.labeling()
    return frame_of(run(workspace, call.choice(command, method), labeling), frame)
