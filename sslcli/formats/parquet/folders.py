"""Reading a folder of Parquet files as one table. One that has none may hold pictures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.columns import listing
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.formats.catalog import FORMATS
from sslcli.formats.parquet.footer import folder_footer
from sslcli.formats.parquet.reader import as_table, read_file, read_pieces, read_shape
from sslcli.formats.picture_folders import table_of_pictures
from sslcli.pictures.cells import has_picture_name

_SUFFIXES = set(FORMATS["parquet"].extensions)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PACKED = {".gz", ".gzip", ".zst", ".bz2", ".xz", ".zip"}
# These keep deleted and outdated rows in their files, and only their logs tell which ones count.
_TABLE_FORMATS = {
    "_delta_log": "a Delta Lake table",
    "metadata/[v0-9][0-9]*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-[0-9]*": "a Paimon table",
}


def read_path(path: Path, name: str, rows: int | None) -> Iterator[Table]:
    """A file or a folder, about `rows` rows at a time, or in as few pieces as can be for None."""
    if path.is_dir():
        parts, others = _part_paths(path)
        if not parts and any(has_picture_name(other.name) for other in others):
            return iter([table_of_pictures(path, others)])
        return (piece for part in _parts(path, parts, others) for piece in part.pieces(name, rows))
    around = _table_format_around(path)
    return read_file(path, name, rows, lost=(f"its place in {around}",) if around else ())


@dataclass(frozen=True)
class Part:
    """One file of a folder, which can be read without the others."""

    path: Path
    keys: dict[str, pa.Scalar]  # the columns that its folders' names stand for
    shape: pa.Table  # the whole folder's columns, with no rows
    notes: tuple[str, ...]

    def pieces(self, name: str, rows: int | None) -> Iterator[Table]:
        for data, unkept in read_pieces(self.path, str(self.path), rows):
            table = as_table(_joined([self.shape, _with_keys(data, self.keys)], name), name, unkept)
            yield replace(table, notes=self.notes + table.notes)


def folder_parts(folder: Path) -> list[Part]:
    """The parts in the order of their numbers. Folders named `key=value` become columns."""
    return _parts(folder, *_part_paths(folder))


def _parts(folder: Path, parts: list[Path], others: list[Path]) -> list[Part]:
    if not parts:
        raise SslError(f"{folder} is a folder with no Parquet files and no pictures. Name a table file.")
    notes = (f"Left out of {folder}, as not Parquet: {listing(map(str, others))}.",) if others else ()
    keys = [_partition_keys(part) for part in parts]
    spelled = {key for found in keys for key, value in found.items() if not _is_integer(value)}

    def typed(key: str, value: str) -> pa.Scalar:
        cell = as_arrow(None if value == _HIVE_NULL else value, pa.string())
        return cell if key in spelled else cell.cast(pa.int64())

    cells = [{key: typed(key, value) for key, value in found.items()} for found in keys]
    shapes = [_with_keys(read_shape(folder / part), found) for part, found in zip(parts, cells, strict=True)]
    schema = _joined(shapes, str(folder)).schema
    shape = pa.Table.from_batches([], schema.with_metadata(folder_footer(schema.metadata or {})))
    return [Part(folder / part, found, shape, notes) for part, found in zip(parts, cells, strict=True)]


def _with_keys(data: pa.Table, keys: dict[str, pa.Scalar]) -> pa.Table:
    for key, cell in keys.items():
        if key not in data.column_names:
            data = data.append_column(key, pa.repeat(cell, len(data)))
    return data


def _joined(tables: list[pa.Table], folder: str) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise SslError(f"The files in {folder} do not form one table ({error}). Name one of them.") from None


def _partition_keys(part: Path) -> dict[str, str]:
    levels = [level.partition("=") for level in part.parent.parts]
    return {unquote(key): unquote(value) for key, equals, value in levels if equals}


def _is_integer(value: str) -> bool:
    return value == _HIVE_NULL or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) is not None


def _part_paths(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Parquet files in the order of their numbers, and the other files. Both are relative."""
    parts: list[Path] = []
    others: list[Path] = []
    _refuse_table_format(_table_format_around(folder), folder)
    try:
        for path in _visible_files(folder):
            (parts if _is_part(path) else others).append(path.relative_to(folder))
    except OSError as error:
        raise SslError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None
    if any(part.match("ducklake-*-*-*-*-*.parquet") for part in parts):  # its log is in a database
        _refuse_table_format("a DuckLake table", folder)
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(part)))
    return parts, sorted(others)


def _table_format_around(path: Path) -> str | None:
    """Such as "a Delta Lake table", if the path is one or lies in one."""
    return next(filter(None, map(_table_format, [path, *path.resolve().parents])), None)


def _table_format(folder: Path) -> str | None:
    return next((what for mark, what in _TABLE_FORMATS.items() if any(folder.glob(mark))), None)


def _refuse_table_format(what: str | None, folder: Path) -> None:
    if what:
        raise SslError(
            f"{folder} holds files of {what}, which may include deleted and outdated rows. Export the "
            "current rows to plain Parquet with Spark, DuckDB or polars, and name that file or folder."
        )


def _visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """As in Spark, names that start with . or _ are bookkeeping, except for `_key=value`.

    Nor are pictures, which cameras name like _DSC0001.JPG.
    """
    _refuse_table_format(_table_format(folder), folder)
    above = (*above, folder.resolve())
    for path in folder.iterdir():
        name = path.name
        if name.startswith(".") or (name.startswith("_") and "=" not in name and not has_picture_name(name)):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from _visible_files(path, above)


def _is_part(path: Path) -> bool:
    """The content decides. A file that is only named as Parquet counts too, to be refused as damaged."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) in (b"PAR1", b"PARE"):
                return True
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if _SUFFIXES.intersection(suffixes) and suffixes[-1] in _PACKED:
        raise SslError(f"{path} is compressed as a whole, or damaged. Unpack it, or fetch it again.")
    return path.suffix.lower() in _SUFFIXES
