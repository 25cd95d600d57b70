"""Shows `annotate` in a browser: prints the page's address, opens it, and serves it."""

import signal
import threading
import webbrowser
from collections.abc import Callable
from importlib.util import find_spec

import typer

from sslcli.budget.session import Session
from sslcli.errors import SslError


class Browser:
    status = 0  # for the program's exit

    def __init__(self, port: int, *, opens: bool) -> None:
        """Fails at once, and not after the first selection, if the page could not be served."""
        if not all(map(find_spec, ("starlette", "uvicorn", "PIL"))):
            raise SslError("--web needs the extra `web`: pip install 'sslcli[web]'")
        from sslcli.web.server import Server

        self._server, self._opens = Server(port), opens

    def ask(self, session: Session, save: Callable[[], int]) -> None:
        if session.question is None:
            return
        try:
            self._server.serve(session, save, self._announce)
        except KeyboardInterrupt:
            self.status = 128 + signal.SIGINT

    def _announce(self) -> None:
        typer.echo(f"Label at {self._server.address}", err=True)
        typer.echo("Whoever has this address can read the table. Ctrl-C saves and quits.", err=True)
        if self._opens:
            # Some browsers keep the call waiting until they are closed.
            threading.Thread(target=webbrowser.open, args=[self._server.ticket_address], daemon=True).start()
