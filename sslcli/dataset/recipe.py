"""The options and stages that travel down a pipeline, and their form as JSON."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from sslcli.dataset.arrow import as_arrow
from sslcli.options import ColumnOptions

RECIPE_COLUMN, KEY_COLUMN = "ssl_recipe", "ssl_key"
HIDDEN = "hidden"  # the stage in which a batch notes the columns that it lacks
VERSION = 1
MAX_RECIPE_CHARACTERS = 1_000_000
REPEATED_CLASS_CHARACTERS = 100


@dataclass(frozen=True)
class Stage:
    """One command that the table went through."""

    command: str
    method: str | None = None  # None: the command's default
    settings: dict[str, Any] = field(default_factory=dict)  # only those that the user gave


@dataclass(frozen=True)
class Recipe:
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    stages: tuple[Stage, ...] = ()
    decimal: str | None = None  # the decimal mark of text cells, where the user gave one

    @property
    def departs(self) -> bool:
        """Whether a later stage would do anything differently for knowing this recipe."""
        columns = replace(self.columns, label=()) if self.columns.label == ("label",) else self.columns
        # The stage "codes" has no method if it names the models that any later stage would choose too.
        chosen = any(s.method is not None or (s.settings and s.command != "codes") for s in self.stages)
        return chosen or columns != ColumnOptions() or self.decimal is not None

    @property
    def hides(self) -> bool:
        """Whether losing this recipe would let somebody see an ignored column."""
        return bool(self.columns.ignore) or any(stage.command == HIDDEN for stage in self.stages)

    def without_certificates(self, stems: Collection[str]) -> "Recipe":
        """A certificate is about the pseudo-labels that its stem had, and goes when they do."""
        kept = (s for s in self.stages if s.command != "certify" or s.settings.get("stem") not in stems)
        return replace(self, stages=tuple(kept))

    @property
    def brief(self) -> "Recipe":
        """Without what is too long to repeat on each row: a certificate's figures for each class, which hold
        only while the table has every row, and a long list of classes.
        """
        stages = (
            replace(stage, settings={key: each for key, each in stage.settings.items() if key != "classes"})
            if stage.command == "certify"
            else stage
            for stage in self.stages
        )
        columns = self.columns
        if sum(map(len, columns.classes + columns.descriptions)) > REPEATED_CLASS_CHARACTERS:
            columns = replace(columns, classes=(), descriptions=())
        return replace(self, columns=columns, stages=tuple(stages))


def recipe_column(recipe: Recipe, rows: int) -> pa.Array:
    """The first row has all of the recipe, and the others its brief form."""
    texts = list(dict.fromkeys([recipe_text(recipe), recipe_text(recipe.brief)]))
    codes = np.full(rows, len(texts) - 1, np.int8)
    codes[:1] = 0
    return pa.DictionaryArray.from_arrays(as_arrow(codes), as_arrow(texts))


def with_recipe_column(data: pa.Table, recipe: Recipe) -> pa.Table:
    """It comes last, but for a batch, whose last column is the one to fill in."""
    place = data.num_columns - (data.column_names[0] == KEY_COLUMN)
    return data.add_column(place, RECIPE_COLUMN, recipe_column(recipe, data.num_rows))


def recipe_text(recipe: Recipe) -> str:
    """Compact JSON that leaves out every default."""
    parts = {
        "version": VERSION,
        "columns": _filled(asdict(recipe.columns)),
        "stages": [_filled(asdict(stage)) for stage in recipe.stages],
        "decimal": recipe.decimal,
    }
    return json.dumps(_filled(parts), ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def parse_recipe(text: str | bytes) -> Recipe:
    """Read a recipe that anyone may have written. Raises ValueError with the reason."""
    _require(len(text) <= MAX_RECIPE_CHARACTERS, "it is too long")
    try:
        parts = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    _require_object(parts, {"version", "columns", "stages", "decimal"})
    _require(parts.get("version") == VERSION, "another version of ssl wrote it")
    _require(parts.get("decimal") in (None, ".", ","), "its decimal mark is unknown")
    _require(isinstance(stages := parts.get("stages", []), list), "its stages are not a list")
    columns = _parse_columns(parts.get("columns", {}))
    return Recipe(columns, tuple(map(_parse_stage, stages)), parts.get("decimal"))


def _parse_columns(parts: Any) -> ColumnOptions:
    defaults = asdict(ColumnOptions())
    _require_object(parts, set(defaults))
    for option, value in parts.items():
        if isinstance(defaults[option], tuple):
            valid = isinstance(value, list) and all(isinstance(item, str) for item in value)
        else:
            valid = isinstance(value, bool if isinstance(defaults[option], bool) else str)
        _require(valid, f"its {option!r} has the wrong type")
        parts[option] = tuple(value) if isinstance(value, list) else value
    return ColumnOptions(**parts)


def _parse_stage(parts: Any) -> Stage:
    _require_object(parts, {"command", "method", "settings"})
    command, method, settings = parts.get("command"), parts.get("method"), parts.get("settings", {})
    _require(isinstance(command, str) and isinstance(method, str | None), "a stage has no name")
    is_valid = isinstance(settings, dict) and all(map(_is_setting, settings.values()))
    _require(is_valid, "a setting is malformed")
    return Stage(command, method, settings)


def _is_setting(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, str | int | float | None) for item in items)


def _filled(parts: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parts.items() if value}


def _require_object(parts: Any, known: set[str]) -> None:
    _require(isinstance(parts, dict), "a part of it is not a JSON object")
    for key in parts:
        _require(key in known, f"it has the unknown entry {key[:40]!r}")


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)
