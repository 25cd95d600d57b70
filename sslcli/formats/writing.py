"""Choosing the output format, and writing a table in it."""

import os
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from sslcli.arrays import chunks
from sslcli.dataset.recipe import with_recipe_column
from sslcli.dataset.table import Origin, Table
from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.formats.atomic import check_writable, write_pieces
from sslcli.formats.catalog import FORMATS, Format
from sslcli.pictures.cells import stages_for_move
from sslcli.progress import step

_SLICE_BYTES = 32 * 2**20
_SLICE_ROWS = 2**17
_TEXT_FORMATS = [name for name, format in FORMATS.items() if format.is_text]


def output_format(table: Table, output: Path | None, format: str | None = None) -> str:
    """One of FORMATS; a text format may end in ".gz"."""
    if format is not None and format not in (*FORMATS, *(f"{name}.gz" for name in _TEXT_FORMATS)):
        raise UsageError(
            f"--format takes {', '.join(FORMATS)}; got {format!r}.{nearest_hint(format, FORMATS)}"
        )
    fallback = format or table.dialect.format
    if output is None:
        redirected = None if format else redirected_output()
        return (redirected and named_format(redirected, fallback)) or fallback
    named = named_format(output, fallback)
    inner, own = (named or "").removesuffix(".gz"), table.dialect.format
    is_misnamed = inner != own and {inner, own} <= set(_TEXT_FORMATS)
    if named and is_misnamed and format is None and table.origin.is_from(output):
        return named.replace(inner, own)  # a .csv that holds tabs keeps them
    is_like_input = table.origin.path is not None and output.suffix == table.origin.path.suffix
    is_like_input = is_like_input or is_json_array(table, output)
    if named is None and output.suffix and format is None and not is_like_input:
        raise UsageError(
            f"Cannot tell the format of {output} from its extension. "
            f"End it in {', '.join('.' + known for known in FORMATS)} or .csv.gz, or pass --format."
        )
    if named and format and named.removesuffix(".gz") != format.removesuffix(".gz"):
        raise UsageError(
            f"The output is to be {format}, but {output} is named as {named}. End it in .{format}."
        )
    return named or fallback


def is_json_array(table: Table, output: Path | None) -> bool:
    """Whether JSON goes out as the one array that it came as. A pipe gets JSON Lines."""
    if not table.dialect.array or (path := output or redirected_output()) is None:
        return False
    return path.name.lower().endswith((".json", ".json.gz")) or table.origin.is_at(path)


def named_format(path: Path, fallback: str = "csv") -> str | None:
    """The format that a file's extension names. `fallback` is for a bare ".gz"."""
    if (extension := path.suffix.lower()) != ".gz":
        return next((name for name, format in FORMATS.items() if extension in format.extensions), None)
    inner = named_format(path.with_suffix(""), fallback) or (fallback if fallback in _TEXT_FORMATS else "csv")
    return f"{inner}.gz" if inner in _TEXT_FORMATS else None


def redirected_output() -> Path | None:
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
    chosen = output_format(table, output, format)
    if size_check := FORMATS[chosen.removesuffix(".gz")].size_check:
        resolve_name(size_check)(table, 0)
    if output is not None:
        check_writable(output)
        _check_nothing_lost(table.origin, table.data.num_rows, output)
        document = FORMATS[table.dialect.format].document
        if document and chosen != table.dialect.format and table.origin.is_from(output):
            raise SslError(
                f"{output} is the input {document}, which {chosen} cannot hold. Give -o another name."
            )


def _check_nothing_lost(origin: Origin, rows: int, output: Path) -> None:
    lost = list(origin.left_out)
    if rows < origin.rows:
        lost.append(f"{origin.rows - rows:,} of its rows")
    if lost and output.is_file() and origin.is_from(output):
        what = " and ".join(lost)
        raise SslError(f"{output} is the input, and overwriting it would lose {what}. Give -o another name.")


def write_table(table: Table, output: Path | None, format: str | None = None) -> None:
    """Write to a file, atomically, or to standard output when `output` is None."""
    write_batches([table], output, format)


def write_batches(batches: Iterable[Table], output: Path | None, format: str | None = None) -> None:
    """Write one or more tables of the same columns as one, holding few of them at a time.

    The first gives the format and the recipe. If `batches` raises, a file stays as it was.
    """
    batches = iter(batches)
    first = next(batches)
    chosen = output_format(first, output, format)
    target = FORMATS[chosen.removesuffix(".gz")]
    if (stages := stages_for_move(first, output or redirected_output())) != first.recipe.stages:
        recipe = replace(first.recipe, stages=stages)
        first, batches = replace(first, recipe=recipe), (replace(each, recipe=recipe) for each in batches)
    with closing(_slices(chain([first], batches), output, target)) as slices:
        pieces = resolve_name(target.writer)(_with_recipe(first, target), slices, output)
        pieces = _gzipped(pieces) if chosen.endswith(".gz") else pieces
        write_pieces(pieces, output, first.origin.stamp if first.origin.is_at(output) else None)


def _slices(tables: Iterable[Table], output: Path | None, format: Format) -> Generator[Table, None, None]:
    """The rows to write, in parts of a bounded size."""
    written, origin = 0, Origin()
    for table in tables:
        table = _with_recipe(table, format)
        data, origin = table.data, table.origin
        if format.size_check:
            resolve_name(format.size_check)(table, written)
        row_bytes = max(1, data.get_total_buffer_size() // max(1, data.num_rows))
        with step("Writing rows", data.num_rows) as advance:
            for rows in chunks(data.num_rows, min(_SLICE_ROWS, _SLICE_BYTES // row_bytes)):
                yield table.slice(rows.start, rows.stop)
                advance(rows.stop - rows.start)
        written += data.num_rows
    if output is not None:
        _check_nothing_lost(origin, written, output)


def _with_recipe(table: Table, format: Format) -> Table:
    # Other programs drop the metadata when they save a file, which must not bring an ignored column back.
    needs_column = table.recipe.hides if format.has_metadata else table.recipe.departs
    return replace(table, data=with_recipe_column(table.data, table.recipe)) if needs_column else table


def _gzipped(pieces: Iterable[bytes | pa.Buffer]) -> Iterator[bytes]:
    # This header has no name and no time, so the same table gives the same bytes.
    packer = zlib.compressobj(4, wbits=16 + zlib.MAX_WBITS)
    yield from map(packer.compress, pieces)
    yield packer.flush()
