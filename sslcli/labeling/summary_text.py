"""The summary of a labeling command in words: few lines, one accuracy figure, and the next step."""

from collections.abc import Iterator

from sslcli.guesses.rating import rating_lines
from sslcli.labeling.summary import Accuracy, ClassSummary, LabelCounts, Summary, has_fair_recalls
from sslcli.tags.grading import Figure, TagGrades
from sslcli.wording import aligned, counted, plural, printable
from sslcli.workspace.description import column_lines, note_lines

MOST_CLASSES = 12  # in the table of classes
GOOD_ENOUGH = 0.85  # from this estimate on, an audit is a better next step than more labels


def describe(summary: Summary) -> Iterator[str]:
    estimates = []
    for column in summary["labels"]:
        accuracy, given = column["accuracy"], f" from {counted(column['given'], 'given label')}"
        yield headline(summary["command"], column, given)
        yield from _class_lines(
            column["classes"], has_fair_recalls(accuracy), "tag" if column["has_tags"] else "class"
        )
        if column["guesses"]:
            yield from rating_lines(column["guesses"], column["over_best_guess"])
        if confidence := column["confidence"]:
            bands = (f"{b['rows']:,} at {b['from']:g}-{b['to']:g}" for b in confidence["bands"][::-1])
            yield f"Confidence{' in the whole set' * column['has_tags']}: {', '.join(bands)}."
            estimates += [accuracy["estimate"]] if accuracy else []
        if accuracy and (grades := column.get("tags")):
            yield f"Estimated from {counted(accuracy['held_out'], 'held-out label')}, with 95% intervals:"
            yield from aligned(_tag_figures(grades, accuracy), left=2)
        elif accuracy:
            yield f"Estimated accuracy: {accuracy_text(accuracy)}."
        yield from note_lines(column["notes"])
    yield from column_lines(summary)
    yield from note_lines(summary["notes"])
    # Where there is no estimate, the note that says so holds the next step.
    if estimates and min(estimates) >= GOOD_ENOUGH:
        yield "Next: `ssl audit` and `ssl certify` turn the estimate into a guarantee."
    elif estimates:
        yield "Next: `ssl select` picks the rows whose labels would help most."


def detail_lines(summary: Summary) -> Iterator[str]:
    """What -v adds: figures about the method and the held-out labels."""
    for column in summary["labels"]:
        if confidence := column["confidence"]:
            yield f"Mean confidence: {confidence['mean']:.2f}."
        if weights := column["details"].get("weights"):
            heaviest = sorted(weights.items(), key=lambda each: -each[1])
            yield f"Weights: {', '.join(f'{name} {weight:.0%}' for name, weight in heaviest)}."
        yield from column["details"].get("explanation", ())


def headline(command: str, column: LabelCounts, given: str = "") -> str:
    """`given` is a clause on the given labels."""
    withheld = f", left {column['withheld']:,} blank" if column["withheld"] else ""
    rows = counted(column["labeled"], "row")
    return f"{command}: labeled {rows} of {printable(column['column'])!r}{given}{withheld}."


def accuracy_text(accuracy: Accuracy) -> str:
    interval = f"95% interval {accuracy['low']:.0%} to {accuracy['high']:.0%}"
    return f"{accuracy['estimate']:.0%} ({interval}, on {counted(accuracy['held_out'], 'held-out label')})"


def _tag_figures(grades: TagGrades, accuracy: Accuracy) -> list[tuple[str, str]]:
    figures: dict[str, Figure | Accuracy | None] = {
        "of the tags given out are right": grades["precision"],
        "of the true tags are found": grades["recall"],
        "of the rows have just the right set": accuracy,
    }
    return [
        (f"{each['estimate']:.0%} ({each['low']:.0%} to {each['high']:.0%})", what)
        for what, each in figures.items()
        if each
    ]


def _class_lines(classes: list[ClassSummary], with_recall: bool, noun: str) -> Iterator[str]:
    largest = sorted(classes, key=lambda each: (-each["labeled"], each["name"]))
    rows = [
        (c["name"], c["given"], c["labeled"], "-" if c["recall"] is None else f"{c['recall']:.0%}")
        for c in sorted(largest[:MOST_CLASSES], key=lambda each: each["name"])
    ]
    yield from aligned([row[: 3 + with_recall] for row in [(noun, "given", "labeled", "recall"), *rows]])
    if len(classes) > MOST_CLASSES:
        yield f"  and {len(classes) - MOST_CLASSES:,} smaller {plural(noun)}; --summary FILE lists them all"
