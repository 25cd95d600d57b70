"""No command writes over a file that it only reads, or writes two things to one file."""

import os
from collections.abc import Callable, Mapping
from functools import wraps
from itertools import combinations, product
from pathlib import Path
from typing import Any

from sslcli.errors import UsageError

# By parameter name, which means one thing in every command.
_READ = {
    "table": "the table",
    "graph": "the graph",
    "source": "the source",
    "classes": "the class file",
    "edges": "the edge list",
    "model": "the model",
    "answers": "the file that holds the answers",
}
_WRITTEN = ("output", "summary", "save_model", "export_edges", "picture", "config")


def guarding_files(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**values: Any) -> None:
        written = [(name, path) for name in _WRITTEN for path in _paths(values, name)]
        read = [(name, path) for name in _READ for path in _paths(values, name)]
        for (name, path), (other, held) in [*product(written, read), *combinations(written, 2)]:
            # Whether the output may replace the table depends on what would be lost, which is known later.
            if (name, other) != ("output", "table") and _is_same(path, held):
                use = _READ.get(other) or f"also given to {_flag(other)}"
                raise UsageError(f"{path} is {use}, so {_flag(name)} needs a file of its own.")
        command(**values)

    return guarded


def _paths(values: Mapping[str, Any], name: str) -> list[Path]:
    given = values.get(name) or []
    return [Path(each) for each in ([given] if isinstance(given, str | Path) else given) if str(each) != "-"]


def _is_same(first: Path, second: Path) -> bool:
    # Unlike `Path.exists`, this takes a text that is too long for a name, as --classes may be.
    if os.path.exists(first) and os.path.exists(second):  # noqa: PTH110
        return first.is_file() and first.samefile(second)
    return first.resolve() == second.resolve()


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
