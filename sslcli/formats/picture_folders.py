"""Reading a folder of pictures as a table of their paths, labeled by the subfolders that they lie in."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.doubts import says_unlabeled
from sslcli.dataset.table import Table
from sslcli.pictures.cells import has_picture_name

# Folders that divide a data set, and name no class.
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "images"}


def table_of_pictures(folder: Path, files: Sequence[Path]) -> Table:
    """`files` are relative. The paths start with the folder's name, as for a table saved beside it."""
    pictures = [file for file in files if has_picture_name(file.name) and _is_spellable(file)]
    others = sorted(set(files).difference(pictures))
    name = Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
    data = {
        "image": as_arrow([f"{name}/{file.as_posix()}" for file in pictures], pa.string()),
        "label": as_arrow(list(map(_label, pictures)), pa.string()),
    }
    left_out = listing(os.fsencode(file).decode(errors="replace") for file in others)
    notes = [f"Left out of {folder}, as no pictures or not named in UTF-8: {left_out}."] * bool(others)
    return Table(pa.table(data), str(folder), notes=tuple(notes))


def _label(file: Path) -> str:
    name = next((part for part in file.parent.parts if part.casefold() not in _SPLITS), "")
    return "" if says_unlabeled(name) else name


def _is_spellable(file: Path) -> bool:
    return os.fsencode(file).decode(errors="replace") == str(file)
