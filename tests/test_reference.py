"""The page of commands is generated from the program: `python -m tests.test_reference` writes it again."""

from collections import Counter

from typer.main import get_command

from sslcli.cli.main import COMMANDS, make_app
from tests.support import ROOT

PAGE = ROOT / "docs/reference/commands.md"
HEAD = ["| Option | Meaning |", "|---|---|"]


def row(parameter):
    is_option = parameter.param_type_name == "option"
    names = ", ".join(sorted(parameter.opts, key=len)) if is_option else ""
    takes_value = not getattr(parameter, "is_flag", False)
    value = (parameter.metavar or ("VALUE" if is_option else parameter.name.upper())) if takes_value else ""
    meaning = " ".join((parameter.help or "").replace("\n\n", "<br>").split()).replace("|", "\\|")
    if parameter.default not in (None, False) and takes_value and "Default" not in meaning:
        meaning += f" Default: {parameter.default}."
    return f"| `{f'{names} {value}'.strip()}` | {meaning} |"


def reference():
    commands = get_command(make_app()).commands
    rows = {name: [row(parameter) for parameter in command.params] for name, command in commands.items()}
    uses = Counter(line for lines in rows.values() for line in lines)
    shared = [line for line, count in uses.items() if count >= 5]
    lines = ["# Commands", "", "Generated from the program; `ssl COMMAND --help` says the same.", ""]
    lines += ["## Shared options", "", "Each command lists those of them that it takes.", "", *HEAD, *shared]
    for group, names in COMMANDS.items():
        lines += ["", f"## {group}"]
        for name in names:
            about, examples = commands[name].help.split("\b")[:2]
            examples = [line.removeprefix("  ") for line in examples.strip().splitlines()[1:]]
            own = [line for line in rows[name] if line not in shared]
            taken = [line.split("`")[1].split(", ")[-1].split()[0] for line in rows[name] if line in shared]
            lines += ["", f"### `ssl {name}`", "", about.strip(), "", "```sh", *examples, "```"]
            lines += ["", *HEAD, *own] if own else []
            lines += ["", f"Shared: `{' '.join(taken)}`"]
    return "\n".join(lines) + "\n"


def test_the_reference_matches_the_program():
    assert PAGE.read_text() == reference(), "Run `python -m tests.test_reference`."


if __name__ == "__main__":
    PAGE.write_text(reference())
