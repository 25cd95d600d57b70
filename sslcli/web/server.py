"""Serves the page on loopback, to whoever has its secret address."""

import os
import re
import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sslcli.budget.session import Session
from sslcli.errors import SslError
from sslcli.web.routes import Routes

LOOPBACK = "127.0.0.1"
# Any port, since SSH may forward the page to another. Other names could be a stranger's (DNS rebinding).
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SHUTDOWN_SECONDS = 2


class Server:
    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            why = os.strerror(error.errno) if error.errno else error
            raise SslError(f"Cannot listen on port {port}: {why}. Pass another --port, or none.") from None
        # Without this, an answer's second packet waits 40 ms for the first to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._secret, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        root = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}"
        self.address = f"{root}/{self._secret}/"
        # Other users can read a browser's command line, so the address that goes there works only once.
        self.ticket_address = f"{root}/{self._ticket}/"

    def serve(self, session: Session, save: Callable[[], int], announce: Callable[[], None]) -> None:
        """Returns once the page has saved. Ctrl-C raises KeyboardInterrupt."""

        def stop() -> None:
            server.should_exit = True

        routes = Routes(session, save, stop)
        app = Starlette(routes=[Mount(f"/{self._secret}", routes=routes.table())])
        config = uvicorn.Config(
            _Guard(app, self._secret, self._ticket),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)
        config.load()
        announce()
        server.run([self._socket])
        if routes.failure:
            raise routes.failure


class _Guard:
    """Refuses what does not come from the page itself, before anything else sees it."""

    def __init__(self, app: ASGIApp, secret: str, ticket: str) -> None:
        self._app, self._secret = app, secret
        self._ticket: str | None = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._handler(scope)(scope, receive, with_headers)

    def _handler(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host, first = headers.get("host", ""), scope["path"][1:].partition("/")[0].encode(errors="replace")
        if _OWN_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            if secrets.compare_digest(first, self._secret.encode()):
                return self._app
            if self._ticket and secrets.compare_digest(first, self._ticket.encode()):
                self._ticket = None
                return RedirectResponse(f"/{self._secret}/")
        return PlainTextResponse("Open the whole address that `ssl annotate --web` printed.", 403)
