"""`evaluate`: methods and graph builders side by side, on given labels that each run has not seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict, cast

import numpy as np

from sslcli.confidence.folds import Folds
from sslcli.confidence.grading import gain, grade, share
from sslcli.confidence.table_tasks import labels_and_tasks
from sslcli.confidence.task import Task
from sslcli.confidence.twins import with_twins_grouped
from sslcli.confidence.validation import Trial, on_the_table, pick_in_each_fold, run_trial, table_estimate
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.requirements import refuse_tags, require_classes
from sslcli.errors import SslError, UsageError
from sslcli.labeling import tag_evaluation
from sslcli.labeling.tag_evaluation import TagComparison, compare_on_tags
from sslcli.labeling.truth import Grades, TruthSummary, score_output
from sslcli.progress import step
from sslcli.registry import Method
from sslcli.registry.contenders import (
    BASELINE,
    USUAL,
    builders_named,
    labeling_methods,
    methods_named,
    name_of,
)
from sslcli.tags.methods import learner, takes_tags
from sslcli.tags.task import TagTask, tasks_with_tags
from sslcli.wording import aligned, counted, interval_text, listed, printable
from sslcli.workspace.description import CommandSummary, column_lines, note_lines
from sslcli.workspace.table_inputs import TableInputs
from sslcli.workspace.workspace import Workspace

MOST_RECALL_ROWS = 12
MOST_RECALL_COLUMNS = 6


@dataclass(frozen=True)
class Contender:
    method: Method
    builder: Method | None = None  # None: the table's own graph

    @property
    def name(self) -> str:
        return name_of(self.method) + (f" on {self.builder.name}" if self.builder else "")


_BASELINE = Contender(labeling_methods()[BASELINE])


@dataclass(frozen=True)
class Options:
    methods: Sequence[str] = ()
    builders: Sequence[str] = ()
    truth: str | None = None
    class_shares: str | None = None

    def __post_init__(self) -> None:
        methods, builders = methods_named(self.methods), builders_named(self.builders)
        if self.truth is not None and (methods or builders or self.class_shares):
            raise UsageError(
                "--truth scores a finished output. Leave out --method, --builder and --class-shares."
            )

    @property
    def candidates(self) -> list[Contender]:
        """Those to pick from."""
        builders = builders_named(self.builders)
        usual = ["propagate"] if builders else [BASELINE, *USUAL]
        return [
            Contender(method, builder)
            for method in methods_named(self.methods) or methods_named(usual)
            for builder in (builders if builders and method.source != BASELINE else (None,))
        ]


class ContenderSummary(Grades):
    name: str
    command: str
    method: str
    builder: str | None
    is_baseline: bool
    seconds: float
    gain: float
    gain_interval: list[float]


class Comparison(TypedDict):
    """Of one label column."""

    column: str
    given: int
    held_out: int
    folds: int
    candidates: int
    best: str
    accuracy: float  # of picking the best, on labels that had no part in the pick
    accuracy_interval: list[float]
    fair_sample: bool
    table_accuracy: float | None  # expected on the unlabeled rows, where the labels can show that
    methods: list[ContenderSummary]
    notes: list[str]


class Summary(CommandSummary):
    accuracy: float | None
    labels: list[Comparison | TagComparison]


def run(workspace: Workspace, options: Options) -> Summary | TruthSummary:
    if options.truth is not None:
        return score_output(workspace, options.truth)
    # Raises for a stale graph, which the user has to fix and is no reason to skip a method.
    _ = TableInputs(workspace).stored
    has_tags = any(labels.tags for labels in workspace.labels)
    make_tasks = tasks_with_tags if has_tags else partial(labels_and_tasks, for_blend=False)
    tasks = make_tasks(workspace, options.class_shares)
    candidates = options.candidates
    sources = {each.builder: TableInputs(workspace, each.builder) for each in candidates if each.builder}
    columns: list[Comparison | TagComparison] = [
        _compare_on_tags(labels, task, options, sources)
        if isinstance(task, TagTask)
        else _compare(workspace, labels, with_twins_grouped(task), candidates, sources)
        for labels, task in tasks
    ]
    known = [column["table_accuracy"] for column in columns if column["table_accuracy"] is not None]
    accuracy = round(float(np.mean(known)), 4) if len(known) == len(columns) else None
    return {"command": "evaluate", "accuracy": accuracy, "labels": columns, **workspace.describe()}


def describe(summary: Summary | TruthSummary) -> Iterator[str]:
    if "truth" in summary:
        yield from _output_lines(cast(TruthSummary, summary))
    else:
        for column in summary["labels"]:
            yield from _comparison_lines(column)
        yield from column_lines(summary)
    yield from note_lines(summary["notes"])


def _compare_on_tags(
    labels: Labels, task: TagTask, options: Options, sources: dict[Method, TableInputs]
) -> TagComparison:
    def is_able(each: Contender) -> bool:
        needs_features = each.method.command in ("train", "self-train")
        uses_labels = each.builder is not None and sources[each.builder].graph_uses_labels
        return takes_tags(each.method) and not uses_labels and (task.has_features or not needs_features)

    if not (able := list(filter(is_able, options.candidates))):
        refuse_tags(labels, options.candidates[0].name)
    runs = {
        each.name: (learner(each.method, {}), sources[each.builder] if each.builder else task.inputs)
        for each in filter(is_able, [_BASELINE, *able])
    }
    comparison = compare_on_tags(labels, task, runs, [each.name for each in able])
    if (options.methods or options.builders) and (
        skipped := [each.name for each in options.candidates if each not in able]
    ):
        comparison["notes"].append(f"Skipped, as unable to give these tags: {listed(skipped, 20)}.")
    return comparison


def _compare(
    workspace: Workspace,
    labels: Labels,
    task: Task,
    wanted: list[Contender],
    sources: dict[Method, TableInputs],
) -> Comparison:
    folds, notes = task.without_outside().folds, list(labels.notes)
    if not len(folds.rows):
        raise SslError(
            f"{workspace.table.name}, column {labels.column!r}: no class has a second label to hold out. "
            "Label a few more rows first."
        )

    if np.count_nonzero(task.given.counts) < 2:
        require_classes(workspace.labels[0], workspace.table)
    if task.outside:
        notes.append("Only label uses --guess and --classes. The other methods learn from the labels alone.")
        if task.outside.stands_alone:
            notes[-1] = (
                "The table has no feature, so the methods other than label take the guesses as features."
            )

    def task_for(contender: Contender) -> Task:
        own = task if contender.method.command == "label" else task.without_outside()
        return replace(own, inputs=sources[contender.builder]) if contender.builder else own

    trials, failures = _run_trials(task_for, folds, wanted)
    candidates = [each for each in wanted if each in trials]
    if not candidates or _BASELINE not in trials:
        raise next(iter(failures.values()))
    notes += [f"Skipped {each.name}: {error}" for each, error in failures.items()]
    if single := int(np.count_nonzero(task.given.counts == 1)):
        notes.append(f"Classes with only one label cannot be tested; there are {single:,}.")

    truth = task.given.codes[folds.rows]
    right = {each: trial.guesses.classes == truth for each, trial in trials.items()}
    ranked = sorted(trials, key=lambda each: -right[each].sum())
    results = [
        {
            "name": each.name,
            "command": each.method.command,
            "method": each.method.name,
            "builder": each.builder and each.builder.name,
            "is_baseline": each == _BASELINE,
            "seconds": round(trials[each].seconds, 3),
            **gain(right[each], right[_BASELINE]),
            **grade(
                truth, trials[each].guesses.classes, trials[each].guesses.confidence, labels.names, task.seed
            ),
        }
        for each in ranked
    ]
    picked = pick_in_each_fold([trials[each] for each in candidates])
    held_out = share("accuracy", int(np.sum(picked.classes == truth)), len(truth))
    best = next(each for each in ranked if each in candidates)
    with step("Labeling the table"):
        estimate = table_estimate(best.method.load(), task_for(best), trials[best])
    table_accuracy, is_fair, cautions = on_the_table(estimate, held_out["accuracy"], best.name, labels.column)
    notes += cautions
    comparison = {
        "column": labels.column,
        "given": len(task.given.rows) + len(task.repeats),
        "held_out": len(truth),
        "folds": folds.count,
        "candidates": len(candidates),
        "best": best.name,
        **held_out,
        "fair_sample": is_fair,
        "table_accuracy": table_accuracy,
        "methods": results,
        "notes": notes,
    }
    return cast(Comparison, comparison)


def _run_trials(
    task_for: Callable[[Contender], Task], folds: Folds, wanted: list[Contender]
) -> tuple[dict[Contender, Trial], dict[Contender, SslError]]:
    """A contender that refuses the table, or lacks an extra, does not stop the others."""
    contenders = dict.fromkeys([_BASELINE, *wanted])
    trials, failures = {}, {}
    with step("Comparing", len(contenders)) as advance:
        for each in contenders:
            try:
                with step(each.name):
                    trials[each] = run_trial(each.method.load(), task_for(each), folds)
            except SslError as error:
                failures[each] = error
            advance(1)
    return trials, failures


def _comparison_lines(column: Comparison | TagComparison) -> Iterator[str]:
    yield (
        f"{printable(column['column'])!r}: {counted(column['held_out'], 'held-out label')} "
        f"in {counted(column['folds'], 'fold')}. Percent, with 95% intervals."
    )
    if "has_tags" in column:
        yield from tag_evaluation.comparison_lines(cast(TagComparison, column))
        return
    methods = column["methods"]
    rows = [
        (
            each["name"],
            interval_text(each, "accuracy"),
            "" if each["is_baseline"] else interval_text(each, "gain", "+"),
            interval_text(each, "macro_f1"),
            interval_text(each, "calibration_error"),
            f"{each['seconds']:.2f}",
        )
        for each in methods
    ]
    yield from aligned(
        [("method", "accuracy", "over baseline", "macro-F1", "calibration error", "seconds"), *rows]
    )
    yield from _recall_lines([(each["name"], each) for each in methods[:MOST_RECALL_COLUMNS]])
    if column["candidates"] > 1 and column["table_accuracy"] is not None:
        yield (
            f"Highest: {column['best']}. Picking the highest of {column['candidates']} is partly luck; "
            f"tested on labels that had no part in the pick, it scores {interval_text(column, 'accuracy')}."
        )
    yield from note_lines(column["notes"])


def _output_lines(summary: TruthSummary) -> Iterator[str]:
    yield (
        f"{printable(summary['column'])!r}: {counted(summary['tested'], 'row')} without a given label, "
        f"against {printable(summary['truth'])!r}. Percent, with 95% intervals."
    )
    if "has_tags" in summary:
        yield from tag_evaluation.output_lines(summary)
        return
    figures = {"accuracy": "accuracy", "macro_f1": "macro-F1", "calibration_error": "calibration error"}
    if summary["withheld"]:
        figures["answered_accuracy"] = f"accuracy without the {summary['withheld']:,} withheld"
    if summary["sure"]:
        figures["sure_accuracy"] = f"accuracy of the {summary['sure']:,} at confidence 0.9 or more"
    yield from aligned([(title, interval_text(summary, name)) for name, title in figures.items()])
    yield from _recall_lines([("recall", summary)])


def _recall_lines(results: Sequence[tuple[str, Grades]]) -> Iterator[str]:
    """The weakest classes of the first result, and their recall in each."""
    classes = results[0][1]["classes"]
    tested = sorted(
        (at for at, each in enumerate(classes) if each["tested"]), key=lambda at: classes[at]["recall"] or 0
    )
    rows = [
        (
            classes[at]["name"],
            classes[at]["tested"],
            *(interval_text(each["classes"][at], "recall") for _, each in results),
        )
        for at in tested[:MOST_RECALL_ROWS]
    ]
    yield "Recall by class, weakest first:"
    yield from aligned([("class", "tested", *(name for name, _ in results)), *rows])
    if len(tested) > MOST_RECALL_ROWS:
        yield f"  and {len(tested) - MOST_RECALL_ROWS:,} more; --json lists them all"
