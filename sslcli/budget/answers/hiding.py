"""A batch notes which columns were hidden from it, so that they stay hidden once its answers are merged.

Whoever gets the batch is not to learn their names, so it holds digests of those.
"""

import hashlib

from sslcli.dataset.columns import columns_named, fold
from sslcli.dataset.guess_columns import still_there
from sslcli.dataset.ignored import ignored_columns
from sslcli.dataset.recipe import HIDDEN, RECIPE_COLUMN, Stage
from sslcli.dataset.table import Table
from sslcli.options import ColumnOptions
from sslcli.wording import listed


def hidden_stages(table: Table, typed: ColumnOptions) -> tuple[Stage, ...]:
    """The stage for the --ignore and --guess that were `typed`, if there are any."""
    settings = {"ignore": _entries(table, typed.ignore), "guess": _entries(table, typed.guess)}
    filled = {option: entries for option, entries in settings.items() if entries}
    return (Stage(HIDDEN, None, filled),) if filled else ()


def hidden_from(answers: Table, table: Table) -> ColumnOptions:
    """Those options again, for the columns that `table` still has."""
    stage = next((each for each in answers.recipe.stages if each.command == HIDDEN), None)
    if stage is None:
        return ColumnOptions()
    names = {_digest(name): name for name in table.data.column_names}
    ignore, guess = (
        still_there(table, (names.get(str(each), str(each)) for each in entries))
        if isinstance(entries := stage.settings.get(option), list)
        else ()
        for option in ("ignore", "guess")
    )
    return ColumnOptions(ignore=ignore, guess=guess)


def hiding_notes(before: ColumnOptions, after: ColumnOptions) -> list[str]:
    """Why a table has gained a recipe."""
    gained = [f"--ignore {each}" for each in after.ignore if each not in before.ignore]
    gained += [f"--guess {each}" for each in after.guess if each not in before.guess]
    return [f"The table keeps {listed(gained)} for later commands, in {RECIPE_COLUMN}."] * bool(gained)


def _entries(table: Table, patterns: tuple[str, ...]) -> list[str]:
    """A glob stays as it is, since it may pick thousands of columns."""
    entries = []
    for pattern in patterns:
        globs = [
            piece
            for piece in pattern.split(",")
            if not (set(piece).isdisjoint("*?[") or columns_named(table, piece))
        ]
        picked = set(ignored_columns(table, globs))
        entries += [
            *globs,
            *(_digest(name) for name in ignored_columns(table, [pattern]) if name not in picked),
        ]
    return entries


def _digest(name: str) -> str:
    return hashlib.blake2b(fold(name).encode(), digest_size=4).hexdigest()
