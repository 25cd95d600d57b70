"""What prediction needs of the tables package beyond its public names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from sslcli.errors import SslError
from sslcli.tables.labels import _MARKERS
from sslcli.tables.parquet import _HIVE_NULL, _as_table, _is_integer, _opened, _partition_keys, _read_file
from sslcli.tables.table import Table


def may_be_marker(key: str) -> bool:
    return key.casefold() in _MARKERS or key == "-1"


@dataclass(frozen=True)
class Part:
    """One file of a folder, which can be read without the others."""

    path: Path
    keys: dict[str, pa.Scalar]  # the columns that its folders' names stand for
    shape: pa.Table  # the whole folder's columns, with no rows

    def pieces(self, name: str, rows: int | None) -> Iterator[Table]:
        for data in _read_file(self.path, str(self.path), rows):
            yield _as_table(_joined([self.shape, _with_keys(data, self.keys)], name), name, piped=False)


def folder_parts(folder: Path) -> list[Part]:
    """The parts in the order of their numbers. Folders named `key=value` become columns."""
    parts = [
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    parts = [part for part in parts if part.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not parts:
        raise SslError(f"{folder} is a folder with no Parquet files. Name a table file.")
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(part)))
    keys = [_partition_keys(part) for part in parts]
    spelled = {key for found in keys for key, value in found.items() if not _is_integer(value)}

    def typed(key: str, value: str) -> pa.Scalar:
        cell = pa.scalar(None if value == _HIVE_NULL else value, pa.string())
        return cell if key in spelled else cell.cast(pa.int64())

    cells = [{key: typed(key, value) for key, value in found.items()} for found in keys]
    shapes = []
    for part, found in zip(parts, cells, strict=True):
        with _opened(folder / part, str(folder / part)) as reader:
            shapes.append(_with_keys(reader.schema_arrow.empty_table(), found))
    shape = _joined(shapes, str(folder)).schema.empty_table()
    return [Part(folder / part, found, shape) for part, found in zip(parts, cells, strict=True)]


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
