import io
import sys

import pytest

from sslcli.options import ReadOptions
from sslcli.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it as a table."""

    def run(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return run


@pytest.fixture
def pipe_in(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
