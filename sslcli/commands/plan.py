"""`plan`: what more labels should buy; on a fully labeled table, a replay of selected and random labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict, cast

import numpy as np

from sslcli.budget.learning_curve import DIVISORS, Forecast, outlook
from sslcli.budget.simulation import ROWS_PER_LABEL, replay, sampled
from sslcli.budget.splitting import Advice, advise
from sslcli.confidence.accuracy import NoEstimate
from sslcli.confidence.table_tasks import labels_and_tasks
from sslcli.confidence.task import Task
from sslcli.errors import SslError, UsageError
from sslcli.registry import Option
from sslcli.wording import aligned, counted, printable
from sslcli.workspace.description import CommandSummary, note_lines
from sslcli.workspace.workspace import Workspace

REPLAYED_PER_CLASS = 20  # labels at which a replay ends by default
# A doubling of the labels that adds less accuracy than this is called hardly worth its cost.
SMALL_GAIN = 0.01
# The budget that is split by default: this many times the labels so far, and at least a fair audit.
SPLIT_PER_LABEL, LEAST_SPLIT = 2, 300


@dataclass(frozen=True)
class Options:
    budget: int | None = None  # further rows to split between labels and audit; or where a replay ends

    def __post_init__(self) -> None:
        if self.budget is not None:
            Option("budget", int, "", least=1).check(self.budget)


class Point(TypedDict):
    labels: int
    accuracy: float
    low: NotRequired[float]
    high: NotRequired[float]


class Round(TypedDict):
    labels: int
    selected: float
    random: float
    random_draws: list[float]


class Figures(TypedDict, total=False):
    mode: Literal["forecast", "replay"]
    curve: list[Point]  # this and the next three, in a forecast
    now: Point | None  # None where the labels cannot show the accuracy
    forecast: list[Point]
    split: Advice | None
    replay: list[Round]


class Summary(CommandSummary, Figures):
    column: str
    given: int


def run(workspace: Workspace, options: Options) -> Summary:
    if len(workspace.label_columns) > 1:
        raise UsageError("This command works on one label column at a time. Name one with --label.")
    ((labels, task),) = labels_and_tasks(workspace)
    where = f"{workspace.table.name}, column {labels.column!r}"
    if not len(task.folds.rows):
        raise SslError(f"{where}: no class has a second label to hold out. Label a few more rows first.")
    is_full = len(task.given.rows) == task.size
    figures, notes = (
        _replayed(task, options.budget) if is_full else _forecast(task, labels.column, options.budget)
    )
    return {
        "command": "plan",
        **workspace.describe(),
        "column": labels.column,
        "given": len(task.given.rows),
        **figures,
        "notes": [*workspace.table.notes, *labels.notes, *notes],
    }


def describe(summary: Summary) -> Iterator[str]:
    yield from _replay_lines(summary) if summary["mode"] == "replay" else _forecast_lines(summary)
    yield from note_lines(summary["notes"])


def _forecast(task: Task, column: str, budget: int | None) -> tuple[Figures, list[str]]:
    if isinstance(found := outlook(task), NoEstimate):
        return {"mode": "forecast", "curve": [], "now": None, "forecast": [], "split": None}, [
            found.note(column)
        ]
    notes = []
    if len(found.later) < 2:
        left = task.size - len(task.given.rows)
        notes.append(f"The forecast stops short, since only {left:,} of the rows are left to label.")
    if single := int(np.count_nonzero(task.given.counts == 1)):
        notes.append(
            f"Classes with only one label: {single:,}. Others may not have been seen yet, "
            "which would make every figure too high."
        )
    return {
        "mode": "forecast",
        "curve": [{"labels": size, "accuracy": round(each, 4)} for size, each in found.curve.items()],
        "now": _point(found.now),
        "forecast": list(map(_point, found.later)),
        "split": advise(found, budget or max(SPLIT_PER_LABEL * found.now.labels, LEAST_SPLIT)),
    }, notes


def _point(forecast: Forecast) -> Point:
    return cast(Point, {name: round(value, 4) for name, value in vars(forecast).items()})


def _replayed(task: Task, budget: int | None) -> tuple[Figures, list[str]]:
    if budget is not None and budget >= task.size:
        raise UsageError(f"--budget must leave rows to test on, and the table has {task.size:,}.")
    budget = budget or max(1, min(REPLAYED_PER_CLASS * task.given.class_count, task.size // ROWS_PER_LABEL))
    part = sampled(task, budget)
    rounds = replay(part, sorted({-(-budget // divisor) for divisor in (*DIVISORS, 1)}))
    notes = [f"Replayed on a random {part.size:,} of the rows."] if part.size < task.size else []
    return {
        "mode": "replay",
        "replay": [
            {
                "labels": each.labels,
                "selected": round(each.selected, 4),
                "random": round(float(np.mean(each.random)), 4),
                "random_draws": [round(draw, 4) for draw in each.random],
            }
            for each in rounds
        ],
    }, notes


def _forecast_lines(summary: Summary) -> Iterator[str]:
    def ranged(point: Point, name: str) -> tuple[object, ...]:
        return point["labels"], f"{point['accuracy']:.1%}", f"{point['low']:.0%} to {point['high']:.0%}", name

    now, later = summary["now"], summary["forecast"]
    if now is None:
        return
    yield f"{printable(summary['column'])!r}: the expected accuracy of `ssl label` on the unlabeled rows."
    rows = [
        *((point["labels"], f"{point['accuracy']:.1%}", "", "") for point in summary["curve"]),
        ranged(now, "now"),
        *(ranged(point, f"{point['labels'] // now['labels']}x") for point in later),
    ]
    yield from aligned([("labels", "accuracy", "likely range", ""), *rows], left=0)
    if later:
        gain, more = later[0]["accuracy"] - now["accuracy"], counted(now["labels"], "more random label")
        advice = "`ssl select` usually gets more from them"
        if gain < SMALL_GAIN:
            advice = "That is little: consider stopping, and `ssl audit` to confirm"
        yield f"{more} should buy about {100 * gain:.1f} points. {advice}."
    if summary["split"]:
        yield from _split_lines(summary["split"])


def _split_lines(advice: Advice) -> Iterator[str]:
    best, rows = advice["best"], counted(advice["budget"], "more row")
    if not best["kept"]:
        yield f"An audit of {rows} would probably certify nothing, so spend them on labels."
        return
    yield f"With {rows} to spend, `ssl certify --precision {advice['precision']:g}` should keep about:"
    splits = [
        (each["labels"], each["audit"], each["kept"], "best" if each == best else "")
        for each in advice["splits"]
    ]
    yield from aligned([("labels", "audit", "kept", ""), *splits], left=0)


def _replay_lines(summary: Summary) -> Iterator[str]:
    yield (
        f"Every row of {printable(summary['column'])!r} has a label, so labeling was replayed from none. "
        "Accuracy of `ssl label` on the rows not asked about:"
    )
    rows = [
        (
            each["labels"],
            f"{each['selected']:.1%}",
            f"{each['random']:.1%}",
            f"{min(each['random_draws']):.0%} to {max(each['random_draws']):.0%}",
        )
        for each in summary["replay"]
    ]
    draws = counted(len(summary["replay"][0]["random_draws"]), "draw")
    yield from aligned([("labels", "selected", "random", f"its {draws}"), *rows], left=0)
