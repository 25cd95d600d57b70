"""Codes kept on disk by their content, so that each text or picture goes through its model once.

One SQLite file holds a hash of the model and the content, the code, and the day of its last use. The cache is
a convenience: if it cannot be opened or written, the codes are computed all the same.
"""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from sslcli.arrays import Floats, Ints, chunks
from sslcli.progress import Advance, step

MOST_BYTES = 2**30
_KEYS_IN_A_QUERY = 500
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS codes (key BLOB PRIMARY KEY, day INTEGER, code BLOB);
    CREATE INDEX IF NOT EXISTS by_day ON codes (day);
"""


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("SSLCLI_CACHE") or Path(home, "sslcli")).expanduser()


def cached_codes(
    model: str,
    contents: Iterable[bytes],
    compute: Callable[[Ints, Advance], Floats],
    description: str,
    at_once: int = 8192,
) -> Floats:
    """A code for each of `contents`, of which there is at least one.

    `model` must change whenever the codes would. `compute` gets the positions of up to `at_once` contents
    that have no code yet, and a function to report progress to. An interrupted run keeps what it finished.
    """
    salt = hashlib.blake2b(model.encode(errors="backslashreplace"), digest_size=32).digest()
    keys = [hashlib.blake2b(content, digest_size=16, key=salt).digest() for content in contents]
    known = _read(keys)
    missing = np.array(list({key: at for at, key in enumerate(keys) if key not in known}.values()))
    if len(missing):
        with step(description, len(missing)) as advance:
            for part in chunks(len(missing), at_once):
                codes = compute(missing[part], advance).astype("<f4")
                new = {keys[at]: code.tobytes() for at, code in zip(missing[part], codes, strict=True)}
                _write(new)
                known |= new
    return np.frombuffer(bytearray().join(map(known.__getitem__, keys)), "<f4").reshape(len(keys), -1)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """One transaction. Codes tell much of their texts, so only the user may read the file."""
    path = cache_folder() / "codes.sqlite"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o600)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.executescript(_SCHEMA)
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            path.unlink(missing_ok=True)
        raise


def _read(keys: list[bytes]) -> dict[bytes, bytes]:
    known: dict[bytes, bytes] = {}
    with suppress(OSError, RuntimeError, sqlite3.Error), _database() as database:
        stale, today = [], _today()
        for part in chunks(len(keys), _KEYS_IN_A_QUERY):
            query = f"SELECT key, day, code FROM codes WHERE key IN ({','.join('?' * len(keys[part]))})"
            for key, day, code in database.execute(query, keys[part]):
                known[key] = code
                if day < today:
                    stale.append((today, key))
        database.executemany("UPDATE codes SET day = ? WHERE key = ?", stale)
    return known


def _write(codes: dict[bytes, bytes]) -> None:
    """Past the limit, the tenth that has gone longest unused is dropped, as often as it takes."""
    with suppress(OSError, RuntimeError, sqlite3.Error), _database() as database:
        rows = ((key, _today(), code) for key, code in codes.items())
        database.executemany("INSERT OR REPLACE INTO codes VALUES (?, ?, ?)", rows)
        size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
        size += "pragma_freelist_count, pragma_page_size"
        oldest = "SELECT rowid FROM codes ORDER BY day, rowid LIMIT 1 + (SELECT count(*) FROM codes) / 10"
        while database.execute(size).fetchone()[0] > MOST_BYTES:
            if not database.execute(f"DELETE FROM codes WHERE rowid IN ({oldest})").rowcount:
                break


def _today() -> int:
    return int(time.time() // 86_400)
