"""What a saved model holds, and its file."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from sslcli.arrays import Floats
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.features.matrices import Features
from sslcli.features.use import ColumnUse
from sslcli.finding.marking import Marking
from sslcli.formats.atomic import check_writable, write_pieces
from sslcli.formats.packing import DOCUMENT, pack, unpack
from sslcli.formats.writing import named_format
from sslcli.models.column_drift import ColumnReference
from sslcli.models.guessing import Guessing
from sslcli.models.row_drift import RowReference
from sslcli.models.student import Student
from sslcli.models.tagging import Tagging
from sslcli.options import ColumnOptions

FORMAT = 2  # what is written; every earlier format is read too


class Encoding(Protocol):
    @property
    def uses(self) -> tuple[ColumnUse, ...]: ...

    def apply(self, table: Table) -> Features: ...


@dataclass(frozen=True)
class Head:
    """The part of a model that fills one label column."""

    column: str
    classes: tuple[str, ...]
    class_type: str  # Arrow's name for the label column's type
    source: str  # the method that the student learned from
    student: Student
    marking: Marking | None = None  # for --find
    guessing: Guessing | None = None  # for --guess; `student` then serves tables that lack its columns
    tagging: Tagging | None = None  # if `classes` are tags


@dataclass(frozen=True)
class Reference:
    """What the learned rows were like, to tell drift by."""

    columns: ColumnReference
    rows: RowReference | None  # None for a very small table
    beliefs: Floats  # (heads, columns): the belief that is left to a row without that column


@dataclass(frozen=True)
class Model:
    encoder: Encoding
    heads: tuple[Head, ...]
    options: dict[str, Any]  # the fields of ColumnOptions
    needs_words: bool  # whether a row with no known word is unfamiliar
    reference: Reference | None = None  # format 1 has none

    @property
    def columns(self) -> ColumnOptions:
        return ColumnOptions(**self.options)


def check_model_path(path: Path, table: Path | None = None) -> None:
    """Refuse, before the work, a name that cannot be written or is that of a table."""
    # Taken for a bare flag, --save-model would swallow the name of the table and overwrite it.
    if path == Path("-") or named_format(path) or (table and table.resolve() == path.resolve()):
        raise UsageError(f"--save-model takes the name of a model file to write, not {path}. Try model.ssl.")
    check_writable(path)
    if path.is_file() and path.stat().st_size and not _looks_like_model(path):
        raise SslError(f"{path} exists and is no model. Give --save-model another name.")


def _looks_like_model(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return DOCUMENT in archive.namelist()
    return False


def save_model(model: Model, path: Path) -> None:
    write_pieces([pack({"format": FORMAT, "model": model})], path)


def starts_like_model(head: bytes) -> bool:
    """A ZIP archive names its first member at byte 30."""
    return head.startswith(b"PK\x03\x04") and head[30:].startswith(DOCUMENT.encode())


def load_model(path: Path) -> Model:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SslError(
            f"Cannot read the model {path}: {error.strerror}. Make one with --save-model."
        ) from None
    return parse_model(data, str(path))


def parse_model(data: bytes, name: str) -> Model:
    with suppress(ValueError):
        if (found := unpack(data, "format")) not in range(1, FORMAT + 1):
            raise SslError(
                f"{name} is a model of format {found}, and this ssl reads up to {FORMAT}. Upgrade ssl."
            )
        if isinstance(model := unpack(data, "model"), Model):
            return model
    raise SslError(f"{name} is not a model, or is damaged. Make one with --save-model.")
