"""Lets a command take a whole group of options as one parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


@dataclass(frozen=True)
class Group:
    """In `Annotated[Value, Group(make)]`: the command gets the options of `make`, and its result."""

    make: Callable[..., Any]


def grouped(function: Callable[..., Any]) -> Callable[..., Any]:
    """Flatten the groups in a signature for typer, and put them back together on each call."""
    flat: list[Parameter] = []
    makers: dict[str, Callable[..., Any]] = {}
    for name, parameter in signature(function).parameters.items():
        marks = getattr(parameter.annotation, "__metadata__", ())
        if marks and isinstance(marks[0], Group):
            makers[name] = grouped(marks[0].make)
            flat += signature(makers[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(function)
    def call(**values: Any) -> Any:
        made = {
            name: make(**{option: values.pop(option) for option in signature(make).parameters})
            for name, make in makers.items()
        }
        return function(**values, **made)

    return with_parameters(call, flat)


def with_parameters(function: Callable[..., Any], parameters: list[Parameter]) -> Callable[..., Any]:
    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(function)["__signature__"] = Signature(keywords)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return function
