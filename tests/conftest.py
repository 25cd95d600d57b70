import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

SSL = Path(sys.executable).with_name("ssl")
# Tests run side by side, one to a core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A test that wants pretrained codes asks for them.
os.environ["SSLCLI_EMBED"] = "none"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch, request):
    """No test sees the user's cache of codes, or another test's."""
    monkeypatch.setenv("SSLCLI_CACHE", str(tmp_path_factory.getbasetemp() / f"codes{id(request.node)}"))


def heed_ctrl_c():
    """For `preexec_fn`: a child of tests that run in the background would ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def shell(tmp_path):
    """Run a bash command line in `tmp_path`, with `ssl` on the PATH, and check its exit status."""

    def run(line, status=0, **more):
        path = f"{SSL.parent}{os.pathsep}{os.environ['PATH']}"
        command = ["bash", "-o", "pipefail", "-c", line]
        more = {"stdin": subprocess.DEVNULL} | more if "input" not in more else more
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True, **more
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        assert "Unexpected" not in done.stderr
        return done

    return run


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it as a table."""

    from sslcli.formats.reading import read_table
    from sslcli.options import ReadOptions

    def run(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return run


@pytest.fixture
def pipe_in(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
