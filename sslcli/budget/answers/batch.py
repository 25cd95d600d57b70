"""Rows for a person to label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from sslcli.arrays import Ints
from sslcli.dataset.list_cells import NO_TAG
from sslcli.dataset.result import Result
from sslcli.workspace.description import CommandSummary

CHECK_ENDINGS = ("given", "suggested", "doubt", "issue")  # of the columns that `check` adds
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?%?\s*$))")  # but no plain number

Summary = TypeVar("Summary", covariant=True)


@dataclass(frozen=True)
class Batch(Result[Summary]):
    """Its table has the key, the row's own cells, and last the label to fill in."""

    rows: Ints  # their positions in the pool
    classes: tuple[str, ...]  # those to offer
    suggestions: dict[int, tuple[str, float]] = field(default_factory=dict)  # a row's class and confidence
    hands: dict[str, Ints] = field(default_factory=dict)  # if it is dealt: each person's positions in it


class BatchSummary(CommandSummary):
    column: str
    # None until the batch is written.
    format: str | None
    configuration: str | None  # the file that Label Studio needs


def configuration_lines(summary: BatchSummary) -> Iterator[str]:
    if path := summary["configuration"]:
        yield f"Paste {path} into the project's labeling interface, then import the tasks."
    elif summary["format"] == "label-studio":
        yield "Pass --config FILE to get the labeling configuration that matches these tasks."


def tag_instructions(separator: str) -> str:
    return f"Give all of a row's tags, with {separator!r} between them, or {NO_TAG!r} if it has none."


def defused(text: str) -> str:
    """An apostrophe before what starts like a formula, so that a spreadsheet shows it and does not run it."""
    return "'" + text if _FORMULA.match(text) else text


def restored(text: str) -> str:
    return text[1:] if re.match(r"'\s*[-+=@]", text) else text
