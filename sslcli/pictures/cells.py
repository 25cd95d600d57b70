"""Cells that stand for pictures: paths, and Hugging Face's records of `bytes` and `path`."""

import base64
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import decoded, is_text
from sslcli.dataset.columns import match_columns
from sslcli.dataset.recipe import Stage
from sslcli.dataset.table import Table
from sslcli.errors import SslError

# HEIC cannot be decoded. It is listed so that such photos are named, and not passed over.
_FILE_NAME = re.compile(r"\.(?:jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|p[bgp]m|hei[cf])$", re.IGNORECASE)
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]+://")
_SPELLED_RECORD = re.compile(r'\{\s*"(?:bytes|path)"\s*:')  # as CSV and JSON Lines hold one
_PROBED_CELLS = 32
_STAGE = "pictures"


@dataclass(frozen=True)
class Picture:
    name: str  # as the cell spells it
    file: str | None = None  # its full path; None for an address, and where the table holds the content
    content: bytes | None = None

    @property
    def exists(self) -> bool:
        return self.content is not None or (self.file is not None and os.path.isfile(self.file))  # noqa: PTH113

    @property
    def is_address(self) -> bool:
        return self.content is None and self.file is None


def has_picture_name(name: str) -> bool:
    return _FILE_NAME.search(name) is not None


def picture_of(cell: Any, folder: Path) -> Picture | None:
    """None for a blank cell. A relative path starts from `folder`."""
    if isinstance(cell, str) and _SPELLED_RECORD.match(cell):
        with suppress(ValueError, TypeError, RecursionError):
            record = json.loads(cell)
            cell = record | {"bytes": base64.b64decode(record.get("bytes") or "")}
    if isinstance(cell, bytes):
        cell = {"bytes": cell}
    if isinstance(cell, dict):
        if isinstance(content := cell.get("bytes"), bytes) and content:
            return Picture(str(cell.get("path") or ""), content=content)
        cell = cell.get("path")
    if cell is None or not (name := str(cell).strip()):
        return None
    if _ADDRESS.match(name):
        return Picture(name)
    picture = Picture(name, str(folder / os.path.expanduser(name)))  # noqa: PTH111 (never raises)
    if "\\" in name and not picture.exists:  # a table that was made on Windows
        return Picture(name, str(folder / name.replace("\\", "/")))
    return picture


@dataclass(frozen=True)
class Pictures:
    """A column of them. Its cells become Python values one at a time, as they may be large."""

    cells: pa.ChunkedArray | pa.Array
    folder: Path

    @classmethod
    def of(cls, table: Table, column: str) -> "Pictures":
        return cls(table.data[column], picture_folder(table))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, row: int) -> Picture | None:
        return picture_of(self.cells[int(row)].as_py(), self.folder)

    def probe(self) -> list[Picture]:
        """Some filled cells, from all over the column."""
        cells = self.cells
        rows = range(0, len(cells), len(cells) // _PROBED_CELLS + 1)
        found = list(filter(None, map(self.__getitem__, rows)))
        if len(found) < len(rows) / 4 and len(filled := _filled(cells)) < len(cells):
            return Pictures(filled, self.folder).probe()
        return found

    def anchored(self) -> pa.Array:
        """Cells that mean the same pictures in a table that lies anywhere."""
        records = (
            each and {"bytes": each.content, "path": each.file or each.name}
            for each in map(self.__getitem__, range(len(self)))
        )
        return pa.array(records, pa.struct({"bytes": pa.large_binary(), "path": pa.large_string()}))


def _filled(cells: pa.ChunkedArray | pa.Array) -> pa.Array:
    cells = decoded(cells).drop_null()
    return cells.filter(pc.greater(pc.binary_length(cells), as_arrow(0))) if is_text(cells.type) else cells


def looks_like_pictures(cells: pa.ChunkedArray) -> bool:
    """By the cells alone: the files need not exist."""
    kind = cells.type
    if pa.types.is_struct(kind):
        return sorted(field.name for field in kind) == ["bytes", "path"]
    if not (len(cells) and is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)):
        return False
    # Three cells rule out nearly every column, at next to no cost.
    few = [cells[row].as_py() for row in (0, len(cells) // 2, -1)]
    if all(few) and not any(has_picture_name(each.rstrip()) or _SPELLED_RECORD.match(each) for each in few):
        return False
    probe = Pictures(cells, Path()).probe()
    return 2 * sum(each.content is not None or has_picture_name(each.name) for each in probe) > len(probe)


def picture_columns(table: Table) -> list[str]:
    """Those that --pictures names, and those that plainly hold pictures which are at hand."""
    options, folder, found = table.recipe.columns, picture_folder(table), []
    named = _matching(table, options.pictures)
    otherwise = _matching(table, options.text + options.categorical + options.numeric)
    for name, cells in zip(table.data.column_names, table.data.columns, strict=True):
        if name in named or (
            name not in otherwise
            and looks_like_pictures(cells)
            and any(each.exists for each in Pictures(cells, folder).probe())
        ):
            found.append(name)
    return found


def _matching(table: Table, patterns: tuple[str, ...]) -> set[str]:
    """A batch lacks the columns that were hidden."""
    names: set[str] = set()
    for pattern in patterns:
        with suppress(SslError):
            names.update(match_columns(table, [pattern], ""))
    return names


def picture_folder(table: Table) -> Path:
    """Where relative paths start: beside the table, unless its recipe says otherwise."""
    path = table.origin.path
    stage = next((each for each in table.recipe.stages if each.command == _STAGE), Stage(_STAGE))
    return _home(path) / str(stage.settings.get("folder", ""))


def _home(path: Path | None) -> Path:
    return Path(os.path.abspath(path)).parent if path and _is_stored(path) else Path.cwd()  # noqa: PTH100


def _is_stored(path: Path | None) -> bool:
    """Whether it is a place on disk. Linux calls a pipe by a name such as pipe:[123]."""
    if path is None or re.match(r"/dev/(?:std|fd/)|pipe:\[", str(path)):
        return False
    return path.is_file() or path.is_dir() or not path.exists()


def stages_for_move(table: Table, output: Path | None) -> tuple[Stage, ...]:
    """The recipe's stages, once the table is written to `output`."""
    return (*folder_stages(table, output), *(each for each in table.recipe.stages if each.command != _STAGE))


def folder_stages(table: Table, output: Path | None = None) -> tuple[Stage, ...]:
    """The stage that makes the table's paths hold at `output` or in a pipe, if they need one."""
    folder = picture_folder(table)
    start, home = os.path.realpath(folder), os.path.realpath(_home(output))
    if start != home and any(
        each.file and not Path(each.name).is_absolute()
        for name in picture_columns(table)
        for each in Pictures(table.data[name], folder).probe()
    ):
        with suppress(ValueError):  # on Windows, no path leads to another drive
            # A relative one lets the table and its pictures be moved together.
            start = os.path.relpath(start, home) if _is_stored(output) else start
        return (Stage(_STAGE, None, {"folder": Path(start).as_posix()}),)
    return ()
