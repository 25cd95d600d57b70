"""The names by which `evaluate` knows the labeling methods and graph builders."""

from collections.abc import Iterable, Mapping

from sslcli.errors import UsageError, nearest_hint
from sslcli.registry import LABELING_COMMANDS, METHODS, Method, find_method, methods_of

BASELINE = "supervised"
USUAL = ("label", "propagate", "self-train", "kmeans", "em")
EVERY = "all"


def name_of(method: Method) -> str:
    """A command with only one method is known by the command's name."""
    return method.command if len(methods_of(method.command)) == 1 else method.source


def labeling_methods() -> dict[str, Method]:
    return {name_of(method): method for method in METHODS if method.command in LABELING_COMMANDS}


def graph_builders() -> dict[str, Method]:
    return {method.name: method for method in methods_of("build-graph")}


def methods_named(names: Iterable[str]) -> list[Method]:
    """A command's name stands for its default method."""
    defaults = {command: find_method(command, None) for command in LABELING_COMMANDS}
    return _named(names, defaults | labeling_methods(), "--method")


def builders_named(names: Iterable[str]) -> list[Method]:
    return _named(names, graph_builders(), "--builder")


def _named(names: Iterable[str], known: Mapping[str, Method], flag: str) -> list[Method]:
    methods: list[Method] = []
    for name in (part.strip() for each in names for part in each.split(",")):
        if name != EVERY and name not in known:
            raise UsageError(
                f"{flag} does not know {name!r}.{nearest_hint(name, known)} "
                f"It takes {', '.join(sorted(known))} or {EVERY}."
            )
        methods += known.values() if name == EVERY else [known[name]]
    return list(dict.fromkeys(methods))
