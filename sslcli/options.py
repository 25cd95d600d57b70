"""Options that several commands share. This module stays free of numerical libraries, for `--help`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sslcli.errors import UsageError


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None means: take it from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False
    sheet: str | None = None
    label: tuple[str, ...] = ()  # the columns by which a workbook's sheet is found

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal takes '.' or ','; got {self.decimal!r}.")


@dataclass(frozen=True)
class ColumnOptions:
    """What the columns mean. These travel down a pipeline in the recipe."""

    label: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    unlabeled: tuple[str, ...] = ()
    case_sensitive: bool = False
    id: str | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    embed: str | None = None  # "auto", "none" or a model; None leaves it to SSLCLI_EMBED
    tags: str | None = None  # what separates the tags in a label cell
    guess: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # with or without labels
    descriptions: tuple[str, ...] = ()  # of each of them, where they came from a file
    find: str | None = None  # the class that the job is to find


def class_file_in(classes: Sequence[str]) -> str | None:
    """The file that --classes names, if its value is no list of names. `classes` is split at its commas."""
    whole = ",".join(classes)
    with suppress(OSError):  # a long list is too long for a path
        if Path(whole).exists() and not Path(whole).is_dir():
            return whole
    is_named_so = len(classes) == 1 and re.search(
        r".\.(csv|tsv|txt|xlsx|parquet|jsonl?)$", whole, re.IGNORECASE
    )
    return whole if is_named_so else None


@dataclass(frozen=True)
class LabelingOptions:
    """What every labeling command does with its probabilities."""

    min_confidence: float = 0.0
    probabilities: bool = False
    class_shares: str | None = None
    keep_columns: bool = False
    save_model: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.min_confidence, int | float):
            raise UsageError(f"--min-confidence takes a value of type float, not {self.min_confidence!r}.")
        if not 0 <= self.min_confidence <= 1:
            raise UsageError(f"--min-confidence must be from 0 to 1, not {self.min_confidence}.")
