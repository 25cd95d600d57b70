"""HTML in which every string is escaped, unless it was built here."""

from collections.abc import Iterable, Sequence
from html import escape


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """In an attribute's name, a closing underscore is dropped and any other stands for a hyphen."""
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_text(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{spelled}>{joined(children)}</{name}>")


def joined(children: Iterable[object]) -> Markup:
    return Markup("".join(each if isinstance(each, Markup) else escape(_text(each)) for each in children))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], class_: str) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", name) for name in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body, class_=class_), class_="scroll")


def _text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
