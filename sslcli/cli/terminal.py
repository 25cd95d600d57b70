"""A terminal that gives single keys, and shows a screen at a time."""

import codecs
import os
import re
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

ENTER, BACKSPACE, ESCAPE, UP, DOWN, END_OF_INPUT = "enter", "backspace", "escape", "up", "down", "end"

_NAMES = {
    **dict.fromkeys(["\r", "\n"], ENTER),
    **dict.fromkeys(["\x7f", "\b"], BACKSPACE),
    **dict.fromkeys(["\x1b[A", "\x1bOA"], UP),
    **dict.fromkeys(["\x1b[B", "\x1bOB"], DOWN),
    "\x1b": ESCAPE,
    "\x04": END_OF_INPUT,
}
# An arrow or function key is one key, not the letters and digits that spell it. So is pasted text.
_KEY = re.compile(r"\x1b\[200~.*?\x1b\[201~|\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(\[[0-?]*|O|\[200~((?!\x1b\[201~).)*)?\Z", re.DOTALL)
_SEQUENCE_SECONDS = 0.05
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"


class Terminal:
    def size(self) -> tuple[int, int]:
        """Columns and lines."""
        columns, lines = os.get_terminal_size(sys.stderr.fileno())
        return max(columns or 80, 20), max(lines or 24, 8)

    def show(self, lines: list[str]) -> None:
        _send("\x1b[H" + "\x1b[K\n".join(lines) + "\x1b[J")

    def keys(self) -> Iterator[str]:
        """A character or the name of a key, until the terminal goes away."""
        descriptor = sys.stdin.fileno()
        decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("ignore")
        typed = ""
        while chunk := os.read(descriptor, 4096):
            typed += decoder.decode(chunk)
            if _UNFINISHED.search(typed) and select.select([descriptor], [], [], _SEQUENCE_SECONDS)[0]:
                continue
            yield from (_NAMES.get(key, key) for key in _KEY.findall(typed))
            typed = ""


@contextmanager
def full_screen() -> Iterator[Terminal]:
    """Keys come from standard input, and the screen is standard error."""
    settings = termios.tcgetattr(sys.stdin)
    # This drops what was typed before a row was on show.
    tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
    try:
        _send("\x1b[?1049h\x1b[?2004h")
        yield Terminal()
    finally:
        with suppress(OSError, termios.error):
            _send("\x1b[?2004l\x1b[?1049l")
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def _send(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
