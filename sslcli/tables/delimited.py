"""Reading CSV and TSV, with every cell kept as the text it is."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sslcli.arrays import Ints, Mask
from sslcli.errors import SslError, UsageError
from sslcli.options import ReadOptions
from sslcli.tables import header
from sslcli.tables.cells import as_mask, reader_of
from sslcli.tables.table import Dialect, Origin, Table

MAX_ROW_BYTES = 16 * 2**20
_SAMPLE_CELLS = 20_000
# On a tie the comma comes last: it also turns up in numbers and prose.
_DELIMITERS = "\t;|,"
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


def read_delimited(content: bytes, name: str, options: ReadOptions) -> Table:
    """Parse UTF-8 text."""
    marked = content.startswith(codecs.BOM_UTF8)
    content = content.removeprefix(codecs.BOM_UTF8)
    delimiter = _given_delimiter(options.delimiter)
    if declared := _SEP_LINE.match(content):
        delimiter = delimiter or declared[1].decode()
        content = content[declared.end() :]
    try:
        delimiter = delimiter or _find_delimiter(content)
        content = _without_space_before_quotes(content, delimiter)
        quoted = _check_quotes(content, delimiter, name, first_line=1 + bool(declared))
        rows, line_counts = _sample(content, delimiter, quoted)
        start, data_start, names = header.split_header(rows, name, options.no_header)
        lines_above = line_counts[data_start - 1] if data_start else 0
        offset = next(islice(_line_starts(content), lines_above, None), len(content))
        first_line = lines_above + 1 + bool(declared)
        data = _parse(content, offset, names, delimiter, quoted, name, first_line)
    except csv.Error:
        raise _too_long(name) from None

    lines = first_line + _line_offsets(data, content, offset)
    # In a file of one column, an empty line is an empty cell.
    empty = _empty_rows(data) if len(names) > 1 else np.zeros(data.num_rows, bool)
    trailing_lines = max(0, content[len(content.rstrip(b"\r\n")) :].count(b"\n") - 1) if empty.any() else 0
    titles = sum(not header.is_empty(row) for row in rows[:start])
    left_out = header.skipped(titles, start - titles + max(0, int(empty.sum()) - trailing_lines))
    if empty.any():
        data, lines = data.filter(~empty), lines[~empty]
    line_end = "\r\n" if content[: offset or None].endswith(b"\r\n") else "\n"
    dialect = Dialect("tsv" if delimiter == "\t" else "csv", delimiter, line_end, marked)
    notes = tuple(f"Skipped {what}." for what in left_out)
    origin = Origin(unit="line", positions=lines, left_out=left_out)
    return Table(data.rename_columns(names), name, notes=notes, dialect=dialect, origin=origin)


def _given_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError(f"--delimiter takes one ASCII character, such as ';', or 'tab'; got {given!r}.")
    return delimiter


def _records(
    content: bytes, delimiter: str, quoted: bool, strict: bool = False
) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of lines read so far."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(text, delimiter=delimiter, quoting=quoting, strict=strict)  # type: ignore[arg-type]
    return ((row, reader.line_num) for row in reader)


def _sample(content: bytes, delimiter: str, quoted: bool = True) -> tuple[list[list[str]], list[int]]:
    rows, line_counts, cells, filled = [], [], 0, 0
    for row, line_count in _records(content, delimiter, quoted):
        rows.append(row)
        line_counts.append(line_count)
        cells += len(row)
        filled += not header.is_empty(row)
        enough = _SAMPLE_CELLS if filled > header.MAX_TITLE_ROWS else 10 * header.MAX_COLUMNS
        if filled >= header.SAMPLE_ROWS or cells > enough:
            break
    return rows, line_counts


def _find_delimiter(content: bytes) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""
    head = content[: 2**18].decode(errors="ignore").encode()
    fits = {}
    for delimiter in _DELIMITERS:
        if delimiter.encode() in head:
            rows = [row for row, _ in islice(_records(head, delimiter, True), header.SAMPLE_ROWS)]
            rows = [row for row in rows if not header.is_empty(row)]
            width, count = header.usual_width(rows)
            # A cut header over uncut rows is a ragged file, which is better reported than read as one column.
            if rows and (width > 1 or len(rows[0]) > 1):
                fits[delimiter] = count / len(rows) if width > 1 else 0
    return max(fits, key=fits.__getitem__, default=",")


def _without_space_before_quotes(content: bytes, delimiter: str) -> bytes:
    """Typed by hand, `a, "b, c"` has two cells."""
    mark = delimiter.encode()
    if mark + b' "' not in content or delimiter in "\t ":
        return content
    first_line = re.sub(rb'"[^"]*"', b"", _LINE_END.split(content[: 2**16].lstrip(), 1)[0])
    if not 0 < first_line.count(mark) == first_line.count(mark + b" "):
        return content
    pattern = rb'(^|%b) *("(?:[^"]|"")*+")(?= *(?:%b|\r|$))' % (re.escape(mark), re.escape(mark))
    return re.sub(pattern, rb"\1\2", content, flags=re.MULTILINE)


def _check_quotes(content: bytes, delimiter: str, name: str, first_line: int) -> bool:
    """Whether quotes enclose cells. Arrow would let a stray one swallow the rows after it in silence."""
    if b'"' not in content:
        return True
    end = rf"\x{ord(delimiter):02x}\r\n"
    padding = "" if delimiter == " " else " *"
    cell = rf'(?:"(?:[^"]|"")*"{padding}|[^"{end}][^{end}]*)?'
    if pc.match_substring_regex(as_one_cell(content), rf"\A{cell}(?:[{end}]{cell})*\z")[0].as_py():
        return True
    lines_read = 0
    try:
        for _, line_count in _records(content, delimiter, True, strict=True):
            lines_read = line_count
    except csv.Error as error:
        # Many programs write TSV with no quoting at all, so that a cell may start with a quotation.
        if delimiter == "\t" and "expected after" in str(error):
            return False
    raise SslError(
        f"{name}, line {first_line + lines_read}: a quote is not closed at the end of its cell. If the file "
        'was cut short, fetch it again; else put the cell in quotes and double the quotes inside ("").'
    )


def as_one_cell(content: bytes) -> pa.Array:
    """Let Arrow's kernels see a whole file, without a copy."""
    buffers = [None, pa.py_buffer(np.array([0, len(content)], np.int64)), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_binary(), 1, buffers)


def _line_starts(content: bytes) -> Iterator[int]:
    yield 0
    for line_end in _LINE_END.finditer(content):
        yield line_end.end()


def _parse(
    content: bytes, offset: int, names: list[str], delimiter: str, quoted: bool, name: str, first_line: int
) -> pa.Table:
    numbers = [str(number) for number in range(len(names))]
    if offset == len(content):
        return pa.table({number: pa.array([], pa.string()) for number in numbers})

    def parse(body: pa.BufferReader, quoted: bool) -> pa.Table:
        breaks = quoted and b'"' in content
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=numbers, block_size=MAX_ROW_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=breaks,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
        )

    try:
        return parse(reader_of(content, offset), quoted)
    except pa.ArrowInvalid:
        evened = _even_rows(_records(content[offset:], delimiter, quoted), names, delimiter, name, first_line)
    try:
        return parse(reader_of(evened), True)
    except pa.ArrowInvalid:
        raise _too_long(name) from None


def _even_rows(
    records: Iterator[tuple[list[str], int]], names: list[str], delimiter: str, name: str, first_line: int
) -> bytes:
    """Write the rows again at the header's width, where only empty or unnamed cells at the end differ."""
    width = len(names)
    named = max(position for position, column in enumerate(names) if column.strip()) + 1
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    lines_read = 0
    for row, line_count in records:
        if len(row) != width:
            if not header.is_empty(row) and (len(row) < named or not header.is_empty(row[width:])):
                fix = "Add the missing cells, or fetch the file again if it was cut short"
                if len(row) > width:
                    fix = f"Put quotes around cells that hold {delimiter!r}, or pass --delimiter"
                raise SslError(
                    f"{name}, line {first_line + lines_read}: {len(row)} cell{'s' * (len(row) > 1)} "
                    f"where the header has {width}. {fix}."
                )
            row = (row + [""] * width)[:width]
        writer.writerow(row)
        lines_read = line_count
    return text.getvalue().encode()


def _too_long(name: str) -> SslError:
    return SslError(
        f"{name} has a row of more than {MAX_ROW_BYTES // 2**20} MiB, the limit. Shorten its cells."
    )


def _line_offsets(data: pa.Table, content: bytes, offset: int) -> Ints:
    """How many lines lie between the first row and each row."""
    heights = np.ones(data.num_rows, np.int32)
    if b'"' in content and content.count(b"\n", offset, len(content) - 1) >= data.num_rows:
        for column in data.columns:
            heights += pc.count_substring(column, "\n").to_numpy()
    return np.cumsum(heights, dtype=np.int32) - heights


def _empty_rows(data: pa.Table) -> Mask:
    empty = np.ones(data.num_rows, bool)
    for column in data.columns:
        if not empty.any():
            break
        empty &= as_mask(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))
    return empty
