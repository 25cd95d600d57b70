"""The manual's table of methods comes from the registry. Rewrite it: python -m tests.methods.test_manual"""

import re

from sslcli.registry import LABELING_COMMANDS, methods_of
from tests.support import ROOT

MANUAL = ROOT / "docs/reference/methods.md"
TABLE = re.compile(r"^\| Command \| Method \|.*\n(?:\|.*\n)*", re.MULTILINE)


def method_table():
    lines = ["| Command | Method | What it does | Options (default) |", "|---|---|---|---|"]
    for command in LABELING_COMMANDS:
        for place, method in enumerate(methods_of(command)):
            options = (
                f"`{each.flag}`" + (f" ({each.default})" if each.default else "") for each in method.options
            )
            name = (
                f"`{method.name}`" + ("" if place else " (default)") if len(methods_of(command)) > 1 else ""
            )
            lines.append(f"| `{command}` | {name} | {method.summary} | {', '.join(options)} |")
    return "\n".join(lines) + "\n"


def test_the_method_table_is_the_registrys():
    assert TABLE.findall(MANUAL.read_text()) == [method_table()], __doc__


if __name__ == "__main__":
    MANUAL.write_text(TABLE.sub(lambda _: method_table(), MANUAL.read_text()))
