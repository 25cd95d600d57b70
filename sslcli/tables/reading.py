"""Reading a table from a path or a pipe, in the format that its content shows."""

import codecs
import gzip
import hashlib
import re
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.options import ReadOptions
from sslcli.progress import step
from sslcli.resources import require_memory
from sslcli.tables.cells import as_mask, as_text, is_text
from sslcli.tables.delimited import as_one_cell, read_delimited
from sslcli.tables.header import tidy_names
from sslcli.tables.jsonl import read_jsonl
from sslcli.tables.parquet import read_parquet
from sslcli.tables.recipe import RECIPE_COLUMN, parse_recipe
from sslcli.tables.table import Table

MAX_CELL_BYTES = 10_000_000
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("|\})')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow stream",
    b"SQLite format 3": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"%PDF-": "a PDF document",
}


def read_table(source: str | Path | None, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read CSV, TSV, JSON Lines (each also gzipped), Parquet or a workbook. None or "-" is standard input."""
    if options.decimal not in (None, ".", ","):
        raise UsageError(f"--decimal takes '.' or ','; got {options.decimal!r}.")
    path = None if source is None or str(source) == "-" else _local_path(source)
    name = "standard input" if path is None else str(source)
    with step(f"Reading {name}"):
        table = _read(path, name, options)
    if options.decimal:
        table = replace(table, recipe=replace(table.recipe, decimal=options.decimal))
    return replace(table, origin=replace(table.origin, path=path, rows=table.data.num_rows))


def _local_path(source: str | Path) -> Path:
    path = Path(source)
    if re.match(r"[A-Za-z][\w+.-]+:/", str(source)) and not path.exists():
        raise SslError(f"{source} is an address, and ssl reads only local files. Download it, or pipe it in.")
    return path


def _read(path: Path | None, name: str, options: ReadOptions) -> Table:
    try:
        if path is not None and (path.is_dir() or _is_parquet_file(path)):
            return finish(read_parquet(path, name, piped=False))
        if path is not None:
            require_memory(
                2 * path.stat().st_size, f"Reading {name}", "Split the file, or save it as Parquet."
            )
        content = sys.stdin.buffer.read() if path is None else path.read_bytes()
    except FileNotFoundError:
        siblings = [str(other) for other in Path(name).parent.glob("*")]
        raise SslError(
            f"{name} does not exist.{nearest_hint(name, siblings) or ' Check the path.'}"
        ) from None
    except OSError as error:
        raise SslError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.") from None
    table = _parse(content, name, options)
    if table.origin.left_out and not table.origin.digest:
        table = replace(table, origin=replace(table.origin, digest=hashlib.sha256(content).hexdigest()))
    return finish(table)


def _is_parquet_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _is_parquet(file.read(5))


def _is_parquet(content: bytes) -> bool:
    # A header may start with a column named PAR1, but no control character follows that.
    return re.match(rb"PAR1([\x00-\x08\x0e-\x1f]|\Z)", content) is not None


def _parse(content: bytes, name: str, options: ReadOptions) -> Table:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error):
            raise SslError(f"{name} is a damaged or cut-off gzip file. Write or fetch it again.") from None
    if not content:
        raise SslError(f"{name} is empty (zero bytes). Check the step that should have written it.")
    if _is_parquet(content) or (content.startswith(b"PAR1") and content.endswith(b"\0PAR1")):
        return read_parquet(content, name, piped=True)
    if content.startswith(b"PK\x03\x04"):
        from sslcli.tables.xlsx import read_xlsx

        return read_xlsx(content, name, options)
    for start, what in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise SslError(f"{name} is {what}. Save it as CSV, Parquet, JSON Lines or .xlsx.")
    content = _as_utf8(content, name, options.encoding)
    return read_jsonl(content, name) if _JSON_START.match(content) else read_delimited(content, name, options)


def _as_utf8(content: bytes, name: str, encoding: str | None) -> bytes:
    try:
        if encoding is not None and codecs.lookup(encoding).name != "utf-8":
            content = content.decode(encoding).encode()
        elif not _is_utf8(content):
            content.decode()
    except LookupError:
        raise UsageError(f"--encoding {encoding} is unknown. Try cp1252, latin-1, utf-16 or gbk.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SslError(
            f"{name}, line {line}: not {encoding or 'UTF-8'} text. "
            "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    if content[:100].count(0) > 3:
        raise SslError(
            f"{name} is not UTF-8 text. If it is a table, name its encoding, such as --encoding utf-16-le."
        )
    return content


def _is_utf8(content: bytes) -> bool:
    """Check without making a second copy of the file."""
    try:
        as_one_cell(content).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def finish(table: Table) -> Table:
    """What every format shares: tidy names, the limits, and the recipe column."""
    names, headers = tidy_names(table.data.column_names, table.name)
    if headers:
        data = table.data.rename_columns(names).replace_schema_metadata(table.data.schema.metadata)
        table = replace(
            table, data=data, dialect=replace(table.dialect, headers=table.dialect.headers | headers)
        )
    if not table.data.num_rows or names in ([], [RECIPE_COLUMN]):
        raise SslError(f"{table.name} has no rows of data. Check the step that wrote it.")
    _check_cell_sizes(table)
    return _take_recipe(table) if RECIPE_COLUMN in names else table


def _check_cell_sizes(table: Table) -> None:
    for name, column in zip(table.data.column_names, table.data.columns, strict=True):
        if is_text(column.type) and column.get_total_buffer_size() > MAX_CELL_BYTES:
            too_long = pc.greater(pc.binary_length(column.cast(pa.large_string())), MAX_CELL_BYTES)
            if pc.any(too_long).as_py():
                raise SslError(
                    f"{table.name}, {table.place(int(as_mask(too_long).argmax()))}, column {name!r}: "
                    f"the cell is longer than the limit of {MAX_CELL_BYTES // 10**6} MB. Shorten it."
                )


def _take_recipe(table: Table) -> Table:
    # Rows that someone appended by hand have no recipe.
    texts = [
        text for text in as_text(table.data[RECIPE_COLUMN].unique()).to_pylist() if text and text.strip()
    ]
    try:
        if len(texts) > 1:
            raise ValueError("it differs from row to row")
        recipe = parse_recipe(texts[0]) if texts else table.recipe
    except ValueError as error:
        raise SslError(
            f"{table.name}: column {RECIPE_COLUMN!r} cannot be used: {error}. "
            "Remove or rename the column, and give the options again."
        ) from None
    return replace(table, data=table.data.drop_columns(RECIPE_COLUMN), recipe=recipe)
