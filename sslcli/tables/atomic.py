"""Files that appear whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from sslcli.errors import SslError

_FIXES = {
    errno.ENOENT: "Create its folder first.",
    errno.ENOSPC: "Free some space, or write elsewhere.",
    errno.EDQUOT: "Free some space, or write elsewhere.",
    errno.EFBIG: "Raise the limit on file sizes, or write elsewhere.",
    errno.EISDIR: "Name a file.",
}


@contextmanager
def reporting_write_errors(name: str | Path) -> Iterator[None]:
    """Turn a full disk or a forbidden folder into a message. A closed pipe is no failure, and passes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = _FIXES.get(error.errno or 0, "Choose another place.")
        raise SslError(f"Cannot write {name}: {error.strerror or error}. {fix}") from error


def check_writable(path: Path) -> None:
    """Fail as `atomic_file` would, without touching anything."""
    with reporting_write_errors(path):
        if path.is_dir():
            raise _os_error(errno.EISDIR)
        if path.exists() and not os.access(path, os.W_OK):
            raise _os_error(errno.EACCES)
        if not _is_stream(path):
            folder = Path(os.path.realpath(path)).parent
            if not os.access(folder, os.W_OK | os.X_OK):
                raise _os_error(errno.EACCES if folder.is_dir() else errno.ENOENT)


@contextmanager
def atomic_file(path: Path | str) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only if the block ends well. A device or pipe is used as is."""
    path = Path(path)
    check_writable(path)
    with reporting_write_errors(path):
        if _is_stream(path):
            with path.open("ab") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        try:
            # The draft of a private file is private from its first byte.
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
            with os.fdopen(os.open(draft, flags, 0o666 if mode is None else mode), "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if mode is not None:
                draft.chmod(mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_pieces(pieces: Iterable[Any], output: Path | None) -> None:
    """Write bytes or buffers to a file, atomically, or to standard output when `output` is None."""
    if output is not None:
        with atomic_file(output) as file:
            file.writelines(pieces)
        return
    with reporting_write_errors("standard output"):
        sys.stdout.flush()
        for piece in pieces:
            rest = memoryview(piece)
            # Under PYTHONUNBUFFERED, a write may take only a part and report no error.
            while rest:
                rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()


def _is_stream(path: Path) -> bool:
    # /dev/stdout may lead to a regular file, which the shell holds open.
    descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return descriptor or (path.exists() and not path.is_file())


def _os_error(code: int) -> OSError:
    return OSError(code, os.strerror(code))
