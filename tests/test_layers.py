"""Imports point down the table of packages in docs/architecture.md."""

import ast
import re

from tests.support import ROOT

ROWS = re.findall(r"^\| (`\w+(?:/|\.py)`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
ORDER = [name for row in ROWS for name in re.findall(r"`(\w+)", row)]
FILES = [path for path in (ROOT / "sslcli").rglob("*.py") if path != ROOT / "sslcli/__init__.py"]


def layer_of(path):
    return path.relative_to(ROOT / "sslcli").parts[0].removesuffix(".py")


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [start + alias.name for alias in node.names]
            yield from (name.split(".")[1] for name in names if name.startswith("sslcli."))


def test_the_table_lists_every_package():
    assert sorted(ORDER) == sorted({layer_of(path) for path in FILES})


def test_imports_point_down_the_table():
    upward = [
        f"{path.relative_to(ROOT)} imports {layer}"
        for path in FILES
        for layer in imported_layers(path)
        if ORDER.index(layer) < ORDER.index(layer_of(path))
    ]
    assert upward == []
