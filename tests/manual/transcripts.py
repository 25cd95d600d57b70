"""Runs the commands that a page shows, as real processes, and compares what they print.

    python -m tests.manual.transcripts [PAGE...]    writes today's output into the pages

console  A line after `$ ` runs in bash, and the lines below it are its output.
python   All such blocks run in one process. A `text` block right after one is its output.
make     The block is saved as Makefile.

`...` stands for lines that are left out. To show all of a new command's output, leave it empty and run this
module. Figures get some leeway, since another processor rounds otherwise. It then also audits other rows, so
of `certify` only the words are compared, and the tests check what it promises.
"""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ROOT, SAMPLE_DATA

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/[a-z]*.md"))]
COMMAND = re.compile(r"^\$ (?P<code>.*)\n(?P<shown>(?:(?!\$ |```).*\n)*)", re.MULTILINE)
CELL = re.compile(r"^```python\n(?P<code>[^`]*)```\n(?:\n```text\n(?P<shown>[^`]*)```\n)?", re.MULTILINE)
MAKEFILE = re.compile(r"^```make\n([^`]*)```", re.MULTILINE)
LEFT_OUT = "..."
FIGURE = re.compile(r"\d+(?:[,.]\d+)*%?")


def output_of(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Under `make test`, make would also print which folder it enters.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment | {"PATH": path, "SSLCLI_EMBED": "none"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}"
    return done.stdout


def run(text, folder):
    """Each step of the page, as its match and what it printed."""
    shutil.copytree(SAMPLE_DATA, folder / "sample_data", ignore=shutil.ignore_patterns("out"))
    for makefile in MAKEFILE.findall(text):
        (folder / "Makefile").write_text(makefile)
    steps = [
        (step, output_of(["bash", "-eo", "pipefail", "-c", step["code"]], folder))
        for step in COMMAND.finditer(text)
    ]
    if cells := list(CELL.finditer(text)):
        script = "print(end='\\f')\n".join(cell["code"] for cell in cells)
        steps += zip(cells, output_of([sys.executable, "-c", script], folder).split("\f"), strict=True)
    steps.sort(key=lambda step: step[0].start())
    return [(step, printed) for step, printed in steps if step["shown"] is not None]


def shape(line):
    """The line without its figures and its alignment."""
    return " ".join(FIGURE.sub(lambda figure: "0%" if "%" in figure[0] else "0", line).split())


def lines_of(shown):
    return [line for line in shown.splitlines() if line != LEFT_OUT]


def is_near(shown, printed):
    low, high = sorted(float(figure.replace(",", "").rstrip("%")) for figure in (shown, printed))
    if "%" in shown:
        return high - low <= 5
    return high <= 1.25 * low + (0.05 if "." in shown else 5)


def not_printed(shown, printed, code=""):
    def says_the_same(*both):
        if shape(both[0]) != shape(both[1]):
            return False
        return "certify" in code or all(map(is_near, *map(FIGURE.findall, both)))

    lines = printed.splitlines()
    return [line for line in lines_of(shown) if not any(says_the_same(line, each) for each in lines)]


def refreshed(shown, printed):
    """Today's version of the lines that are shown; or all of today's lines, if none was left out."""
    if LEFT_OUT not in shown.splitlines():
        return printed
    shapes = [shape(line) for line in printed.splitlines()]
    wanted = {near for line in lines_of(shown) for near in difflib.get_close_matches(shape(line), shapes, 1)}
    kept = "".join(f"{line if shape(line) in wanted else LEFT_OUT}\n" for line in printed.splitlines())
    return re.sub(r"^(\.\.\.\n)+", r"\1", kept, flags=re.MULTILINE)


def refresh(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        for step, printed in reversed(run(text, Path(folder))):
            start, end = step.span("shown")
            text = text[:start] + refreshed(step["shown"], printed) + text[end:]
    page.write_text(text)


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:] or PAGES):
        refresh(each)
