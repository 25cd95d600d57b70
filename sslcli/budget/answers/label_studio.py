"""Label Studio's tasks, its labeling configuration, and its exports."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from sslcli.budget.answers.batch import Batch
from sslcli.dataset.cells import as_text, spell
from sslcli.dataset.list_cells import NO_TAG, TagSpelling
from sslcli.dataset.notation import Notation
from sslcli.dataset.recipe import KEY_COLUMN, RECIPE_COLUMN, Recipe, parse_recipe, recipe_text
from sslcli.dataset.table import Origin, Table
from sslcli.formats.studio_exports import CHOICES, ITEM, NEW_CLASS, annotations_of, parsing_export

SKIP = "was_cancelled"  # Label Studio's word for a press of Skip
_ROW = "row"
_MODEL_VERSION = "ssl"


def tasks_json(batch: Batch[object]) -> bytes:
    data = batch.table.data
    cells = {name: as_text(data[name]).fill_null("").to_pylist() for name in data.column_names[1:-1]}
    recipe = {RECIPE_COLUMN: recipe_text(batch.table.recipe)} if batch.table.recipe.departs else {}
    tasks, separator = [], batch.table.recipe.columns.tags
    for row, key in enumerate(data[KEY_COLUMN].to_pylist()):
        item = {name: column[row] for name, column in cells.items()}
        task: dict[str, Any] = {"data": {KEY_COLUMN: key, ITEM: item, **recipe}}
        if suggestion := batch.suggestions.get(row):
            name, confidence = suggestion
            chosen = TagSpelling(separator).split(name, bare=False) or [NO_TAG] if separator else [name]
            result = {"from_name": CHOICES, "to_name": _ROW, "type": "choices", "value": {"choices": chosen}}
            task["predictions"] = [
                {"model_version": _MODEL_VERSION, "score": round(confidence, 4), "result": [result]}
            ]
        tasks.append(json.dumps(task, ensure_ascii=False))
    return ("[\n" + ",\n".join(tasks) + "\n]\n").encode()


def configuration_xml(classes: Sequence[str], separator: str | None = None) -> bytes:
    """With a `separator`, the classes are tags."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Table", name=_ROW, value=f"${ITEM}")
    if classes:
        kind = "multiple" if separator else "single"
        choices = ElementTree.SubElement(view, "Choices", name=CHOICES, toName=_ROW, choice=kind)
        for name in classes:
            # In a value, a dollar sign would name a field of the task. The alias is what gets exported.
            shown = name.replace("$", "＄")
            ElementTree.SubElement(
                choices, "Choice", {"value": shown} | ({"alias": name} if "$" in name else {})
            )
    hint = "Or type a new class, which overrides the choice" if classes else "Type the class"
    hint = f"Type new tags, with {separator} between them" if separator else hint
    ElementTree.SubElement(
        view, "TextArea", name=NEW_CLASS, toName=_ROW, placeholder=hint, rows="1", maxSubmissions="1"
    )
    ElementTree.indent(view)
    return (ElementTree.tostring(view, encoding="unicode") + "\n").encode()


def is_export(table: Table) -> bool:
    """Whether a table is an export in CSV or TSV, or the result of `read_export`."""
    return {KEY_COLUMN, "annotation_id", "annotator"} <= set(table.data.column_names)


def classes_in(choice: str, typed: str) -> list[str]:
    """What one annotation of a flat export says: several classes are spelled as JSON."""
    cell = typed if typed.strip() else choice
    with suppress(ValueError, RecursionError):
        value = json.loads(cell) if cell.startswith(("{", "[")) else None
        value = value.get("choices", value.get("text")) if isinstance(value, dict) else value
        if isinstance(value, list):
            return [spell(name) or "" for name in value]
    return [cell]


def tags_in(choice: str, typed: str, notation: Notation) -> str:
    """The same for tags, as one set. Those that were typed add to those that were ticked."""
    assert notation.tags
    ticked = [tag for tag in classes_in(choice, "") if tag]
    added = [notation.tags_in(text) for text in classes_in(typed, "")]
    if not ticked and all(tags is None for tags in added):
        return ""
    named = [*ticked, *(tag for tags in added for tag in tags or ())]
    return notation.tags.join(tag for tag in named if tag.casefold() != NO_TAG)


def read_export(content: bytes, name: str) -> Table:
    """A JSON or JSON-MIN export, flattened as Label Studio's CSV is: a row for each annotation."""
    with parsing_export(name):
        tasks = json.loads(content)
        records = [(number, each) for number, task in enumerate(tasks, 1) for each in _records(task)]
        recipes = {record[RECIPE_COLUMN] for _, record in records if record.get(RECIPE_COLUMN)}
        recipe = parse_recipe(recipes.pop()) if len(recipes) == 1 else Recipe()
    names = dict.fromkeys([KEY_COLUMN, "annotation_id", "annotator"])
    names |= {field: None for _, record in records for field in record if field not in (ITEM, RECIPE_COLUMN)}
    data = pa.table(
        {field: pa.array([spell(record.get(field)) for _, record in records], pa.string()) for field in names}
    )
    positions = pa.array([number for number, _ in records], pa.int64()).to_numpy()
    return Table(data, name, recipe, origin=Origin(unit="task", positions=positions))


def _records(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if not isinstance(task.get("data"), dict):
        yield task
        return
    common = {field: task["data"].get(field) for field in (KEY_COLUMN, RECIPE_COLUMN)}
    if any(each.get(SKIP) for each in task.get("annotations") or []):
        common[SKIP] = True
    for annotation in annotations_of(task) or [{}]:
        who = annotation.get("completed_by")
        record = common | {"annotator": who.get("email", who.get("id")) if isinstance(who, dict) else who}
        for result in annotation.get("result") or []:
            if result.get("type") in ("choices", "textarea"):
                record[result["from_name"]] = result["value"]
        yield record
