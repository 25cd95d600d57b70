"""Shows `annotate` on the whole terminal. Keys come from standard input, and the screen is standard error."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input import Input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import create_output

from sslcli.budget.session import Session
from sslcli.cli.annotation import Annotation

_ESCAPE_SECONDS = 0.05  # how long Esc waits to see if it starts the sequence of another key


class Terminal:
    status = 0  # for the program's exit

    def ask(self, session: Session, save: Callable[[], int]) -> None:
        if session.question is None:
            return
        self._screen, bindings = Annotation(session), KeyBindings()
        bindings.add(Keys.Any, eager=True)(self._press)
        self._app: Application[None] = Application(
            Layout(Window(FormattedTextControl(self._text))),
            key_bindings=bindings,
            full_screen=True,
            max_render_postpone_time=None,
            output=create_output(sys.stderr),
        )
        self._app.ttimeoutlen = _ESCAPE_SECONDS
        try:
            # Keys typed before a row is on show must not answer it, nor those after the last reach the shell.
            _drop_keys(self._app.input)
            with suppress(EOFError):
                self._app.run()
                _drop_keys(self._app.input)
        except KeyboardInterrupt:
            self.status = 128 + signal.SIGINT

    def _text(self) -> StyleAndTextTuples:
        height, columns = self._app.output.get_size()
        lines = [] if self._app.is_done else self._screen.lines(max(columns, 20), max(height, 8))
        return [("", "\n".join(lines)), ("[SetCursorPosition]", "")]

    def _press(self, event: KeyPressEvent) -> None:
        key, waiting = event.key_sequence[0].key, event.key_processor.input_queue
        try:
            if key in (Keys.ControlC, Keys.SIGINT):
                event.app.exit(exception=KeyboardInterrupt)
            elif key == Keys.ControlZ:
                event.app.suspend_to_background()
            elif key == Keys.Escape and waiting and waiting[0].key in ("[", "O"):
                waiting.clear()  # a key that the library does not know, whose digits must not answer
            elif key == Keys.BracketedPaste:
                self._screen.insert(event.data)
            elif not self._screen.press(key):
                event.app.exit()
        except Exception as error:  # the library would print it and go on asking
            event.app.exit(exception=error)


def _drop_keys(keyboard: Input) -> None:
    with keyboard.raw_mode():
        while keyboard.read_keys() or keyboard.flush_keys():
            pass
