"""Writing a table of pictures as a folder of copies, with a subfolder for each class."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from sslcli.dataset.cells import as_text
from sslcli.dataset.columns import columns_named
from sslcli.dataset.stems import our_stems
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.formats.atomic import check_writable, draft_beside, reporting_write_errors
from sslcli.pictures.cells import Picture, Pictures, has_picture_name, picture_columns
from sslcli.pictures.decoding import UnreadableError, content_of, decode

NO_CLASS = "unlabeled"
# What some system would take for a path, hide or refuse.
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^[. ]|[. ]$')


def check_folders(table: Table, output: Path | None) -> Path:
    if output is None:
        raise UsageError("--format folders writes a folder. Name a new one with -o.")
    if output.exists():
        raise SslError(
            f"{output} exists, and no folder is ever replaced. Delete it, or give -o another name."
        )
    if len(picture_columns(table)) != 1:
        raise SslError(f"--format folders takes a table with one column of pictures, unlike {table.name}.")
    check_writable(output)
    return output


def write_folders(tables: Iterable[Table], output: Path | None) -> None:
    """The folder appears once it is complete. A picture whose file cannot be read is left out."""
    draft, column = None, ""
    try:
        for table in tables:
            if draft is None:
                draft, column = draft_beside(check_folders(table, output)), picture_columns(table)[0]
            pictures = Pictures.of(table, column)
            with reporting_write_errors(str(output)):
                for row, name in enumerate(_classes(table)):
                    if picture := pictures[row]:
                        _copy(picture, draft / _safe(name.strip() or NO_CLASS))
        assert draft and output
        with reporting_write_errors(output):
            draft.rename(output)
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)


def _classes(table: Table) -> list[str]:
    """The pseudo-labels, or else the labels."""
    labels = (name for each in table.recipe.columns.label or ["label"] for name in columns_named(table, each))
    columns = [f"{stem}_pseudo" for stem in our_stems(table)] or list(labels)
    if len(columns) != 1:
        raise SslError(f"--format folders takes a table with one label column, unlike {table.name}.")
    return as_text(table.data[columns[0]]).fill_null("").to_pylist()


def _copy(picture: Picture, folder: Path) -> None:
    name = PurePosixPath(_safe(re.split(r"[/\\]", picture.name)[-1] or "picture"))
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(UnreadableError):
        # A table from anywhere may name any file, and only pictures are to be copied.
        if not has_picture_name(picture.name):
            decode(content_of(picture), 1)
        content = content_of(picture)
        names = (name.with_stem(f"{name.stem}-{number}") if number > 1 else name for number in count(1))
        next(path for each in names if not (path := folder / each).exists()).write_bytes(content)


def _safe(name: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)
