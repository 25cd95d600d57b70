"""Small pieces of messages and summaries."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size


def printable(value: object, width: int = 60) -> str:
    """Users' text on one line, with no control character left for the terminal to obey."""
    text = "".join(char if char.isprintable() else " " for char in str(value)[: 4 * width])
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Rows as indented columns: the first `left` flush left, the others flush right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(cell, 90) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [cell + gaps[at] if at < left else gaps[at] + cell for at, cell in enumerate(row)]
        lines.append(("  " + "  ".join(padded)).rstrip())
    return lines


def listed(names: Iterable[object], most: int = 6) -> str:
    return first_few(map(printable, names), most)


def first_few(items: Iterable[str], most: int, rest: str = "more") -> str:
    """Such as "a, b and 3 more"."""
    shown = list(items)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} {rest}" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith("s") else "s")


def interval_text(figures: Mapping[str, Any], name: str, sign: str = "") -> str:
    """A share and its NAME_interval, in percent."""
    if figures[name] is None:
        return "-"
    low, high = (f"{100 * end:{sign}.0f}" for end in figures[f"{name}_interval"])
    return f"{100 * figures[name]:{sign}.1f} ({low}{' to ' if sign else '-'}{high})"
