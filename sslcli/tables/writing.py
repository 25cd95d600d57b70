"""Choosing the output format, and writing a table in it."""

import gzip
import hashlib
import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa

from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.tables.atomic import atomic_file, check_writable, reporting_write_errors
from sslcli.tables.delimited_writing import write_delimited
from sslcli.tables.jsonl import write_jsonl
from sslcli.tables.parquet import write_parquet
from sslcli.tables.recipe import RECIPE_COLUMN, recipe_text
from sslcli.tables.table import FORMATS, Table

_SYNONYMS = {"pq": "parquet", "parq": "parquet", "ndjson": "jsonl", "tab": "tsv"}
_TEXT_FORMATS = ("csv", "tsv", "jsonl")
_GZIPPED = tuple(f"{format}.gz" for format in _TEXT_FORMATS)


def output_format(table: Table, output: Path | None, format: str | None = None) -> str:
    """One of FORMATS; a text format may end in ".gz"."""
    if format is not None and format not in FORMATS + _GZIPPED:
        raise UsageError(
            f"--format takes {', '.join(FORMATS)}; got {format!r}.{nearest_hint(format, FORMATS)}"
        )
    fallback = format or table.dialect.format
    if output is None:
        redirected = None if format else _redirected_output()
        return (redirected and _named_format(redirected, fallback)) or fallback
    named = _named_format(output, fallback)
    if named is None and output.suffix and format is None:
        raise UsageError(
            f"Cannot tell the format of {output} from its extension. "
            f"End it in {', '.join('.' + known for known in FORMATS)} or .csv.gz, or pass --format."
        )
    if named and format and named.removesuffix(".gz") != format.removesuffix(".gz"):
        raise UsageError(
            f"The output is to be {format}, but {output} is named as {named}. End it in .{format}."
        )
    return named or fallback


def _named_format(path: Path, fallback: str) -> str | None:
    extension = path.suffix.lower().lstrip(".")
    if extension == "gz":
        inner = _named_format(path.with_suffix(""), fallback) or (
            fallback if fallback in _TEXT_FORMATS else "csv"
        )
        return f"{inner}.gz" if inner in _TEXT_FORMATS else None
    extension = _SYNONYMS.get(extension, extension)
    return extension if extension in FORMATS else None


def _redirected_output() -> Path | None:
    """The file behind standard output, where the system tells."""
    with suppress(OSError, ValueError, AttributeError):
        descriptor = sys.stdout.fileno()
        if sys.platform == "darwin":
            import fcntl

            return Path(os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")))
        return Path(f"/proc/self/fd/{descriptor}").readlink()
    return None


def check_output(table: Table, output: Path | None, format: str | None = None) -> None:
    """Refuse an output that cannot be written or would lose part of the input. Call it before the work."""
    if output_format(table, output, format) == "xlsx":
        from sslcli.tables.xlsx import check_fits

        check_fits(table)
    if output is None:
        return
    check_writable(output)
    if output.is_file() and (lost := _lost_by_overwriting(table, output)):
        raise SslError(f"{output} is the input, and overwriting it would lose {lost}. Give -o another name.")


def _lost_by_overwriting(table: Table, output: Path) -> str:
    origin = table.origin
    lost = list(origin.left_out)
    same = origin.path is not None and origin.path.exists() and output.samefile(origin.path)
    if same and table.data.num_rows < origin.rows:
        lost.append(f"{origin.rows - table.data.num_rows:,} of its rows")
    if lost and not same:
        # The input may have come through a pipe, or through earlier stages.
        with suppress(OSError), output.open("rb") as file:
            same = hashlib.file_digest(file, "sha256").hexdigest() == origin.digest
    return " and ".join(lost) if same else ""


def write_table(table: Table, output: Path | None, format: str | None = None) -> None:
    """Write to a file, atomically, or to standard output when `output` is None."""
    chosen = output_format(table, output, format)
    if chosen != "parquet" and table.recipe.departs:
        table = _with_recipe_column(table)
    check_output(table, output, format)
    if output is not None:
        with atomic_file(output) as file:
            _write(table, file, chosen)
        return
    with reporting_write_errors("standard output"):
        sys.stdout.flush()
        _write(table, sys.stdout.buffer, chosen)
        sys.stdout.buffer.flush()


def _with_recipe_column(table: Table) -> Table:
    cells = pa.DictionaryArray.from_arrays(
        np.zeros(table.data.num_rows, np.int8), [recipe_text(table.recipe)]
    )
    return replace(table, data=table.data.append_column(RECIPE_COLUMN, cells))


def _write(table: Table, file: IO[bytes], format: str) -> None:
    if format.endswith(".gz"):
        # With no name and no time in its header, the same table gives the same bytes.
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as packed:
            _write(table, cast(IO[bytes], packed), format.removesuffix(".gz"))
    elif format == "parquet":
        write_parquet(table, file)
    elif format == "jsonl":
        write_jsonl(table, file)
    elif format == "xlsx":
        from sslcli.tables.xlsx import write_xlsx

        write_xlsx(table, file)
    else:
        write_delimited(table, file, format)
