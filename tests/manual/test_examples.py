"""The examples that no test runs use only commands and options that exist."""

import re

from typer.main import get_command

from sslcli.cli.main import make_app
from tests.support import ROOT


def test_each_example_takes_its_options():
    commands, unknown = get_command(make_app()).commands, []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for name, rest in re.findall(
            r"(?:^\t?|`|\| )ssl ([a-z][a-z-]+)([^|`#\n]*)", page.read_text(), re.MULTILINE
        ):
            known = {"--help", *(flag for each in commands[name].params for flag in each.opts)}
            flags = re.findall(r" (--?[a-z][a-z-]*)", rest)
            unknown += [f"{page.name}: ssl {name} {flag}" for flag in flags if flag not in known]
    assert not unknown
