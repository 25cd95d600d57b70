"""Reading CSV and TSV, with every cell kept as the text it is."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sslcli.arrays import Ints, Mask
from sslcli.errors import SslError, UsageError
from sslcli.options import ReadOptions
from sslcli.tables import header
from sslcli.tables.cells import as_mask, reader_of
from sslcli.tables.margins import holds_totals, holds_units
from sslcli.tables.quoting import LINE_END, MAX_ROW_BYTES, Block, row_blocks, too_long
from sslcli.tables.table import Dialect, Origin, Table

_SAMPLE_CELLS = 5_000
# On a tie the comma comes last: it also turns up in numbers and prose.
_DELIMITERS = "\t;|,"
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"\x80-\xff])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)

csv.field_size_limit(2**31 - 1)


def read_delimited(texts: Iterator[bytes], name: str, options: ReadOptions) -> Iterator[Table]:
    """Parse blocks of UTF-8. Each table's notes cover the file so far."""
    head = next(texts)
    marked = head.startswith(codecs.BOM_UTF8)
    head = head.removeprefix(codecs.BOM_UTF8)
    delimiter = _given_delimiter(options.delimiter)
    if declared := _SEP_LINE.match(head):
        delimiter = delimiter or declared[1].decode()
        head = head[declared.end() :]
    delimiter = delimiter or _find_delimiter(head)
    blocks = row_blocks(chain([head], texts), delimiter, name, first_line=1 + bool(declared))
    first = next(blocks, Block(b"", 1, True, True))
    rows, line_counts = _sample(_records(first.content, delimiter, first.quoted))
    start, data_start, names = header.split_header(rows, name, options.no_header)
    counts = header.rows_above(rows[:start])
    if not options.no_header and rows[data_start:] and holds_units(rows[data_start], rows[data_start + 1 :]):
        data_start, counts["row of units"] = data_start + 1, 1
    lines_above = line_counts[data_start - 1] if data_start else 0
    line_ends = list(islice(LINE_END.finditer(first.content), max(1, lines_above)))
    line_end = "\r\n" if line_ends and line_ends[-1][0] == b"\r\n" else "\n"
    dialect = Dialect("tsv" if delimiter == "\t" else "csv", delimiter, line_end, marked)
    offset = [0, *(found.end() for found in line_ends), len(first.content)][lines_above]
    first = replace(first, content=first.content[offset:], first_line=first.first_line + lines_above)

    for block in chain([first], blocks):
        data = _parse(block, names, delimiter, name)
        lines = block.first_line + _line_offsets(data, block.content)
        # In a file of one column, an empty line is an empty cell, and the column's name a fair value.
        if len(names) > 1:
            kinds = _other_rows(data, names, rows[data_start:], block.is_last)
            counts.update({kind: int(found.sum()) for kind, found in kinds.items()})
            counts["empty row"] -= _closing_blank_lines(block)
            if not (kept := ~np.any(list(kinds.values()), axis=0)).all():
                data, lines = data.filter(kept), lines[kept]
        left_out = header.skipped(counts)
        notes = tuple(f"Skipped {what}." for what in left_out)
        origin = Origin(unit="line", positions=lines, left_out=left_out)
        yield Table(data.rename_columns(names), name, notes=notes, dialect=dialect, origin=origin)


def _given_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError(f"--delimiter takes one ASCII character, such as ';', or 'tab'; got {given!r}.")
    return delimiter


def _records(content: bytes, delimiter: str, quoted: bool = True) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of lines read so far."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", "ignore", newline="")
    reader = csv.reader(text, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    return ((row, reader.line_num) for row in reader)


def _sample(records: Iterator[tuple[list[str], int]]) -> tuple[list[list[str]], list[int]]:
    rows, line_counts, cells, filled = [], [], 0, 0
    for row, line_count in records:
        rows.append(row)
        line_counts.append(line_count)
        cells += len(row)
        filled += not header.is_empty(row)
        enough = _SAMPLE_CELLS if filled > 2 * header.MAX_TITLE_ROWS else 3 * header.MAX_COLUMNS
        if filled >= header.SAMPLE_ROWS or cells > enough:
            break
    return rows, line_counts


def _find_delimiter(content: bytes) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""
    head = content[: 2**18]
    fits = {}
    for delimiter in _DELIMITERS:
        if delimiter.encode() in head:
            rows = [row for row in _sample(_records(head, delimiter))[0] if not header.is_empty(row)]
            width, count = header.usual_width(rows)
            # A cut header over uncut rows is a ragged file, which is better reported than read as one column.
            if rows and (width > 1 or len(rows[0]) > 1):
                fits[delimiter] = count / len(rows) if width > 1 else 0
    return max(fits, key=fits.__getitem__, default=",")


def _parse(block: Block, names: list[str], delimiter: str, name: str) -> pa.Table:
    numbers = [str(number) for number in range(len(names))]
    if not block.content:
        return pa.schema([(number, pa.string()) for number in numbers]).empty_table()

    def parse(content: bytes, quoted: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            # Arrow drops a byte order mark at the start, even one that belongs to a cell.
            reader_of([codecs.BOM_UTF8, content]),
            pyarrow.csv.ReadOptions(column_names=numbers, block_size=MAX_ROW_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=quoted and b'"' in content,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
        )

    try:
        return parse(block.content, block.quoted)
    except pa.ArrowInvalid:
        evened = _even_rows(block, names, delimiter, name)
    try:
        return parse(evened, True)
    except pa.ArrowInvalid:
        raise too_long(name) from None


def _even_rows(block: Block, names: list[str], delimiter: str, name: str) -> bytes:
    """Write the rows again at the header's width, where only empty or unnamed cells at the end differ."""
    width = len(names)
    named = max(position for position, column in enumerate(names) if column.strip()) + 1
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    lines_read = 0
    for row, line_count in _records(block.content, delimiter, block.quoted):
        if len(row) != width:
            if not header.is_empty(row) and (len(row) < named or not header.is_empty(row[width:])):
                fix = "Add the missing cells, or fetch the file again if it was cut short"
                if len(row) > width:
                    fix = f"Put quotes around cells that hold {delimiter!r}, or pass --delimiter"
                raise SslError(
                    f"{name}, line {block.first_line + lines_read}: {len(row)} cell{'s' * (len(row) > 1)} "
                    f"where the header has {width}. {fix}."
                )
            row = (row + [""] * width)[:width]
        writer.writerow(row)
        lines_read = line_count
    return text.getvalue().encode()


def _line_offsets(data: pa.Table, content: bytes) -> Ints:
    """How many lines lie between the first row and each row."""
    heights = np.ones(data.num_rows, np.int64)
    if b'"' in content and content.count(b"\n", 0, -1) >= data.num_rows:
        for column in data.columns:
            heights += pc.count_substring(column, "\n").to_numpy()
    return np.cumsum(heights) - heights


def _other_rows(data: pa.Table, names: list[str], sample: list[list[str]], is_last: bool) -> dict[str, Mask]:
    """The rows that hold no data, by kind."""
    empty, totals = _rows_of(data, [""] * len(names)), np.zeros(data.num_rows, bool)
    if is_last and not empty.all():
        last = int(np.flatnonzero(~empty)[-1])
        totals[last] = holds_totals([column[last].as_py() for column in data.columns], sample)
    return {"empty row": empty, "repeated header": _rows_of(data, names), "row of totals": totals}


def _rows_of(data: pa.Table, cells: list[str]) -> Mask:
    """The rows that hold just these cells, apart from spaces and the mark that starts a file."""
    found = np.ones(data.num_rows, bool)
    for column, cell in zip(data.columns, cells, strict=True):
        if not found.any():
            break
        candidates = column if found.all() else column.filter(found)
        found[found] = as_mask(pc.equal(pc.utf8_trim(candidates, " \t\xa0\ufeff"), cell.strip()))
    return found


def _closing_blank_lines(block: Block) -> int:
    """Blank lines at the end of a file are no rows, so that none is lost with them."""
    tail = block.content[-4096:] if block.is_last else b""
    return max(0, tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") - 1)
