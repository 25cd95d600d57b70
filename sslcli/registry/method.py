"""What the registry knows about a method and its options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from pkgutil import resolve_name
from typing import Any

from sslcli.errors import UsageError, nearest_hint


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    help: str
    default: Any = None  # for help; a test keeps it equal to the function's own
    least: float = -inf
    most: float = inf
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        if self.choices and value not in self.choices:
            hint = nearest_hint(str(value), self.choices)
            raise UsageError(f"{self.flag} takes {', '.join(self.choices)}, not {value!r}.{hint}")
        if not isinstance(value, (int, float) if self.type is float else self.type):
            raise UsageError(f"{self.flag} takes a value of type {self.type.__name__}, not {value!r}.")
        if isinstance(value, int | float) and not (self.least <= value <= self.most and value != inf):
            span = f"at least {self.least:g}" if self.most == inf else f"from {self.least:g} to {self.most:g}"
            raise UsageError(f"{self.flag} must be {span}, not {value}.")


SEED = Option("seed", int, "", least=0, most=2**32 - 1)


@dataclass(frozen=True)
class Method:
    command: str
    name: str
    target: str  # module:function, below sslcli
    summary: str
    options: tuple[Option, ...] = ()
    runner: str | None = None  # code shared by a family of methods; takes the target as its first argument

    @property
    def source(self) -> str:
        """What the source column calls it."""
        return self.command if self.name == "auto" else self.name

    def load(self) -> Callable[..., Any]:
        target = resolve_name(f"sslcli.{self.target}")
        return partial(resolve_name(f"sslcli.{self.runner}"), target) if self.runner else target

    def check(self, settings: Mapping[str, Any]) -> None:
        options = {option.name: option for option in self.options}
        for name, value in settings.items():
            if name not in options:
                flag, flags = "--" + name.replace("_", "-"), [option.flag for option in self.options]
                takes = f" It takes {', '.join(flags)}." if flags else " It takes none."
                raise UsageError(
                    f"{flag} is not an option of {self.name}.{nearest_hint(flag, flags) or takes}"
                )
            options[name].check(value)
