"""Where the rows of CSV text end, given that a quoted cell may hold line breaks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.errors import SslError

MAX_ROW_BYTES = 16 * 2**20
LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class Block:
    """Whole rows."""

    content: bytes
    first_line: int
    quoted: bool  # whether quotes enclose cells
    is_last: bool


def row_blocks(texts: Iterable[bytes], delimiter: str, name: str, first_line: int) -> Iterator[Block]:
    """Cut text between rows, and check its quotes: Arrow lets a stray one swallow rows in silence."""
    rest, grammar, quoted, has_quotes = b"", None, True, False
    for text, following in pairwise(chain(texts, [None])):
        content, is_last = rest + (text or b""), following is None
        grammar = grammar or _Grammar(delimiter, content)
        # A last "\r" may be half of a line end.
        end = len(content) if is_last else max(content.rfind(b"\n"), content.rfind(b"\r", 0, -1)) + 1
        rows, is_broken = content[:end], False
        if quoted and b'"' in rows:
            rows, is_broken = grammar.whole_rows(rows)
            # Many programs write TSV with no quoting at all, so that a cell may start with a quotation.
            if is_broken and delimiter == "\t" and not has_quotes:
                rows, is_broken, quoted = content[:end], False, False
            has_quotes = True
        rest, next_line = content[len(rows) :], first_line + _line_count(rows)
        if is_broken or (rest and is_last) or len(rest) > MAX_ROW_BYTES:
            if not (is_broken or is_last or LINE_END.search(rest)):
                raise too_long(name)
            raise SslError(
                f"{name}, line {next_line}: a quote is not closed at the end of its cell. If the file was "
                'cut short, fetch it again; else put the cell in quotes and double the quotes inside ("").'
            )
        if rows:
            yield Block(grammar.tightened(rows), first_line, quoted, is_last)
        first_line = next_line


def too_long(name: str) -> SslError:
    return SslError(f"{name} has a row of more than {MAX_ROW_BYTES >> 20} MiB, the limit. Shorten its cells.")


def _line_count(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")


class _Grammar:
    def __init__(self, delimiter: str, head: bytes) -> None:
        first_line = re.sub(rb'"[^"]*"', b"", LINE_END.split(head[: 2**16].lstrip(), 1)[0])
        mark = delimiter.encode()
        # Typed by hand, `a, "b, c"` has two cells.
        self._spaced = mark not in b"\t " and 0 < first_line.count(mark) == first_line.count(mark + b" ")
        self._mark = rf"\x{ord(delimiter):02x}"
        lead, trail = " *" * self._spaced, " *" * (delimiter != " ")
        end = rf"{self._mark}\r\n"
        # ~ marks a repeat that never gives back: Python's engine must be told, and Arrow's has no such sign.
        self._opened = rf'{lead}"(?:[^"]+~|"")*~'
        self._cell = rf'(?:{self._opened}"{trail}|{lead}(?:[^"{" " * self._spaced}{end}][^{end}]*~)?)'
        self._row = rf"(?:{self._cell}{self._mark})*~{self._cell}(?:[\r\n]|$)"

    def whole_rows(self, content: bytes) -> tuple[bytes, bool]:
        """The rows at the start that are whole, and whether the next is wrong and not merely unfinished."""
        if self._fits(rf"(?:{self._row})*", content):
            return content, False
        found = re.match(rf"(?:{self._row})*~".replace("~", "+").encode(), content)
        end = found.end() if found else 0
        return content[:end], not self._fits(rf"(?:{self._cell}{self._mark})*{self._opened}", content[end:])

    @staticmethod
    def _fits(pattern: str, content: bytes) -> bool:
        buffers = [None, pa.py_buffer(np.array([0, len(content)], np.int64)), pa.py_buffer(content)]
        as_one_cell = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
        return pc.match_substring_regex(as_one_cell, rf"\A{pattern}\z".replace("~", ""))[0].as_py()

    def tightened(self, rows: bytes) -> bytes:
        """Without the spaces before opening quotes."""
        if not self._spaced or b' "' not in rows:
            return rows
        pattern = rf'(^|{self._mark}) *("(?:[^"]|"")*+")(?= *(?:{self._mark}|\r|$))'
        return re.sub(pattern.encode(), rb"\1\2", rows, flags=re.MULTILINE)
