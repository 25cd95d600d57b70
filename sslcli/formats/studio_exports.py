"""A Label Studio JSON export as a table: a row for each task, with its data and what was chosen."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sslcli.dataset.recipe import RECIPE_COLUMN, parse_recipe
from sslcli.errors import SslError

# The tasks of `ssl select` nest the row's cells under ITEM, since exports overwrite data named like their own
# fields. CHOICES and NEW_CLASS are the names of their two controls.
ITEM, CHOICES, NEW_CLASS = "item", "label", "new_class"
# What JSON-MIN notes about each annotation.
_BOOKKEEPING = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history"}
# Where each kind of control puts its value.
_VALUE_KEYS = ("choices", "taxonomy", "rating", "number", "text")


def is_task(record: dict[str, Any]) -> bool:
    """Whether the record is a task of a full export."""
    annotations = record.get("annotations", record.get("completions"))
    return (
        isinstance(record.get("data"), dict)
        and isinstance(annotations, list)
        and all(isinstance(each, dict) and "result" in each for each in annotations)
    )


def is_flat_export(records: Iterable[dict[str, Any]]) -> bool:
    """Whether the records are JSON-MIN, which has one for each annotation."""
    return any({"id", "annotator", "annotation_id"} <= record.keys() for record in records)


@contextmanager
def parsing_export(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, AttributeError, TypeError, KeyError):
        raise SslError(f"{name} is not a whole JSON export from Label Studio. Export it again.") from None


def annotations_of(task: dict[str, Any]) -> list[dict[str, Any]]:
    """What people submitted. Predictions, drafts and skips are nobody's answer."""
    annotations = task.get("annotations") or task.get("completions") or []
    return [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]


def flattened(records: list[dict[str, Any]], name: str) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The rows, and notes on them. Where annotations disagree, the cell is blank."""
    with parsing_export(name):
        if is_task(records[0]):
            controls = _controls(records)
            tasks = [_versions(task, controls) for task in records]
        else:
            by_id: dict[Any, list[dict[str, Any]]] = {}
            for record in records:
                cells = {key: _value(cell) for key, cell in record.items() if key not in _BOOKKEEPING}
                by_id.setdefault(record["id"], []).append(cells)
            tasks = list(by_id.values())
    rows, disputed = [], 0
    for versions in tasks:
        row: dict[str, Any] = {}
        doubts = set()
        for key, cell in (item for version in versions for item in _unpacked(version).items()):
            if row.get(key) is None:
                row[key] = cell
            elif cell is not None and cell != row[key]:
                doubts.add(key)
        if "ssl_key" in row and isinstance(row.get(CHOICES), list) and not _asks_for_tags(row):
            doubts.add(CHOICES)  # `ssl select` asked for one class
        rows.append(row | dict.fromkeys(doubts))
        disputed += bool(doubts)
    notes = ["Read as a Label Studio export: a row for each task, with its data and its choices."]
    if disputed:
        notes.append(f"Left {disputed:,} task{'s' * (disputed > 1)} unlabeled, as the annotations disagree.")
    return rows, tuple(notes)


def _asks_for_tags(row: dict[str, Any]) -> bool:
    try:
        return parse_recipe(str(row.get(RECIPE_COLUMN))).columns.tags is not None
    except ValueError:
        return False


def _answers(task: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """Each annotation's results for the whole task. Those marked as ground truth override the others."""
    done = annotations_of(task)
    return [
        [found for found in each["result"] or [] if len(found.get("value", ())) == 1]
        for each in [each for each in done if each.get("ground_truth")] or done
    ]


def _controls(tasks: list[dict[str, Any]]) -> set[str]:
    return {found["from_name"] for task in tasks for results in _answers(task) for found in results}


def _versions(task: dict[str, Any], controls: set[str]) -> list[dict[str, Any]]:
    """The task's row as each annotation has it. Data named as a control is renamed, as in a CSV export."""
    data = {f"_data_{key}" if key in controls else key: cell for key, cell in task["data"].items()}
    data = {"id": task["id"]} | data if "id" in task else data
    return [
        data | {found["from_name"]: _value(found["value"]) for found in results}
        for results in _answers(task) or [[]]
    ]


def _value(cell: Any) -> Any:
    """One choice as itself, and several as a list."""
    if not isinstance(cell, dict) or len(cell) != 1 or next(iter(cell)) not in _VALUE_KEYS:
        return cell
    (value,) = cell.values()
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
        return " > ".join(value) if isinstance(value, list) else value  # a path in a taxonomy
    return value


def _unpacked(row: dict[str, Any]) -> dict[str, Any]:
    """The tasks of `ssl select` nest their cells, and let a typed class override the choice."""
    if "ssl_key" not in row or not isinstance(row.get(ITEM), dict):
        return row
    row = row | row[ITEM] | {CHOICES: row.get(NEW_CLASS) or row.get(CHOICES)}
    return {key: cell for key, cell in row.items() if key not in (ITEM, NEW_CLASS)}
