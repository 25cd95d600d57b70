"""Where `annotate` keeps each answer until the table is written: a file of answers that `merge` reads too.

Rewriting a large table after every key would be slow, and appending a line is not. Skipped rows, from
`annotate` or from a batch, stay in it.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from urllib.parse import quote

from sslcli.dataset.recipe import KEY_COLUMN
from sslcli.errors import SslError
from sslcli.formats.atomic import reporting_write_errors

SKIPPED = ""


def journal_path(table: Path, column: str) -> Path:
    return table.with_name(f"{table.name}.{quote(column, safe='')}.jsonl")


def read_entries(path: Path, column: str) -> list[tuple[str, str]]:
    """A journal's entries, without locking or mending it."""
    return [entry for entry, _ in _parsed(path.read_bytes(), path, column)]


def _parsed(content: bytes, path: Path, column: str) -> Iterator[tuple[tuple[str, str], bytes]]:
    """Each entry, with its line."""
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        try:
            record = json.loads(line)
            entry = (record[KEY_COLUMN] + "", record[column] + "")
        except (ValueError, KeyError, TypeError):
            if not line.endswith(b"\n") and line.startswith(b"{"):
                return  # a power cut tore this line, before the next row was shown
            raise SslError(
                f"{path}, line {number}: not an answer from `ssl annotate`. Correct or move it."
            ) from None
        yield entry, line


class Journal:
    def __init__(self, table: Path, column: str) -> None:
        """Open and lock the journal of a table's label column, with what an earlier run left in it."""
        self.path = journal_path(table, column)
        self._column = column
        with reporting_write_errors(self.path):
            # The answers are as private as the table.
            mode = table.stat().st_mode & 0o666 | 0o600
            self._file = FileIO(self.path, "a+", opener=lambda path, flags: os.open(path, flags, mode))
        try:
            _lock(self._file, table)
            self._load()
        except BaseException:
            self._file.close()
            raise

    def _load(self) -> None:
        self.entries: list[tuple[str, str]] = []  # a row's key, and its class or SKIPPED
        self._ends = [0]
        self._file.seek(0)
        content = self._file.read()
        for entry, line in _parsed(content, self.path, self._column):
            self.entries.append(entry)
            self._ends.append(
                self._ends[-1] + len(line) + (0 if line.endswith(b"\n") else self._file.write(b"\n"))
            )
        if len(content) > self._ends[-1]:
            self._file.truncate(self._ends[-1])

    def extend(self, entries: Sequence[tuple[str, str]]) -> None:
        records = ({KEY_COLUMN: key, self._column: name} for key, name in entries)
        lines = [json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records]
        content = b"".join(lines)
        with reporting_write_errors(self.path):
            written = 0
            try:
                while written < len(content):
                    written += self._file.write(content[written:])
                os.fsync(self._file.fileno())
            except OSError:
                # On a full disk, half a line would spoil the next answer.
                self._file.truncate(self._ends[-1])
                raise
        self.entries += entries
        for line in lines:
            self._ends.append(self._ends[-1] + len(line))

    def cut(self, length: int) -> None:
        """Keep only the first `length` entries."""
        with reporting_write_errors(self.path):
            self._file.truncate(self._ends[length])
            os.fsync(self._file.fileno())
        del self.entries[length:], self._ends[length + 1 :]

    def forget_answers(self) -> None:
        """Once the table holds the answers. Skipped rows stay, so that they are not asked again."""
        skipped = [entry for entry in self.entries if entry[1] == SKIPPED]
        self.cut(0)
        self.extend(skipped)

    def set_skipped(self, keys: Sequence[str]) -> None:
        """Make these the skipped rows. The answers of an interrupted run, and all before them, stay."""
        answered = max((at + 1 for at, (_, name) in enumerate(self.entries) if name != SKIPPED), default=0)
        self.cut(answered)
        listed = set(self.entries)
        self.extend([(key, SKIPPED) for key in keys if (key, SKIPPED) not in listed])

    def close(self) -> None:
        if not self.entries:
            if sys.platform == "win32":
                self._file.close()  # Windows cannot delete an open file
            with suppress(FileNotFoundError, PermissionError):
                self.path.unlink()
        self._file.close()


def _lock(file: FileIO, table: Path) -> None:
    """The lock ends with the process, however that dies, and leaves no file behind."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # Locked bytes cannot be read by `merge`, so this one lies far past the end.
            file.seek(2**30)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise SslError(
            f"Another `ssl annotate` is at work on {table}. Quit it, or share the work with `ssl select`."
        ) from None
