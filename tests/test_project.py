"""The sample Makefile, and how the program starts."""

import re
import shutil
import subprocess
import sys

import pytest

from sslcli.cli.main import COMMANDS
from tests.cli.running import ssl
from tests.support import SAMPLE_DATA, read_text_table

NAMES = [name for names in COMMANDS.values() for name in names]


def test_the_sample_makefile_reuses_its_graph_when_labels_change(shell, tmp_path):
    for name in ("Makefile", "moons.csv"):
        shutil.copy(SAMPLE_DATA / name, tmp_path)
    assert "built the knn graph" in shell("make TABLE=moons.csv").stderr
    table = read_text_table(tmp_path / "moons.csv")
    row = table.index[table["label"] == ""][0]
    table.loc[row, "label"] = "upper"
    table.to_csv(tmp_path / "moons.csv", index=False)
    assert "reused the knn graph" in shell("make TABLE=moons.csv").stderr
    assert read_text_table(tmp_path / "out/labeled.csv")["label_source"][row] == "given"


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from sslcli.cli.main import make_app; make_app()(['--help'], standalone_mode=False);"
        "print(sorted({'numpy', 'scipy', 'pandas', 'pyarrow', 'sklearn', 'torch'} & set(sys.modules)))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.splitlines()[-1] == "[]"
    assert all(name in printed for name in NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_each_commands_help_has_an_example(name):
    assert re.search(rf"Examples?:.*ssl {name}\b", ssl(name, "--help").decode(), re.S)
