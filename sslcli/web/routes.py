"""The page's requests. Those about the session run to their end on one thread, so they need no lock."""

import json
import unicodedata
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeAlias

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sslcli.budget.questions import Choice
from sslcli.budget.session import Session
from sslcli.errors import SslError
from sslcli.pictures.decoding import UnreadableError, thumbnail
from sslcli.web.grid import Grid
from sslcli.web.views import state_of, tile_of

Json: TypeAlias = dict[str, Any]
Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
LONGEST_NAME = 200
PICTURE_SIDES = {"row": 1400, "tile": 320}


class Routes:
    def __init__(self, session: Session, save: Callable[[], int], stop: Callable[[], None]) -> None:
        self._session, self._save, self._stop = session, save, stop
        self._grid = Grid(session)
        self._is_closed = False
        self.failure: SslError | None = None  # why the table could not be written

    def table(self) -> list[Route]:
        calls = {
            "state": self._state,
            "answer": self._answer,
            "class": self._new_class,
            "undo": self._undo,
            "finish": self._finish,
        }
        if not self._session.is_batch:
            calls |= {"grid": self._grid_page, "confirm": self._confirm}
        routes = [Route(f"/{name}", self._endpoint(call), methods=["POST"]) for name, call in calls.items()]
        routes.append(Route("/picture/{size}/{column:int}/{row:int}", self._picture))
        for file in (files("sslcli.web") / "page").iterdir():
            if media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/{file.name}"
                routes.append(Route(path, _constant(file.read_bytes(), media_type)))
        return routes

    def _endpoint(self, call: Callable[[Json], Json | None]) -> Endpoint:
        """Every reply carries the session's state, so that a tab that was behind catches up."""

        async def endpoint(request: Request) -> Response:
            try:
                body = json.loads(await request.body())
            except (ValueError, RecursionError):
                body = None
            _require(isinstance(body, dict))
            if self._is_closed:
                raise HTTPException(410, "This session is over.")
            try:
                reply, status = call(body) or {}, 200
            except SslError as error:
                reply, status = {"error": str(error)}, 409
            return JSONResponse(reply | {"state": state_of(self._session)}, status)

        return endpoint

    def _picture(self, request: Request) -> Response:
        """Asked for by its place in the table, never by a path. It changes nothing, and runs in a thread."""
        size, column, row = (request.path_params[name] for name in ("size", "column", "row"))
        columns = list(self._session.pictures.values())
        if size in PICTURE_SIDES and column < len(columns) and row < len(columns[column]):
            with suppress(UnreadableError):
                if picture := columns[column][row]:
                    return Response(thumbnail(picture, PICTURE_SIDES[size]), media_type="image/jpeg")
        raise HTTPException(404)

    def _state(self, body: Json) -> None:
        self._session.queue.catch_up()

    def _answer(self, body: Json) -> None:
        self._session.answer_rows(self._rows([body.get("row")]), self._choice(body))

    def _new_class(self, body: Json) -> Json:
        _require(isinstance(body.get("name"), str))
        name = body["name"].strip()
        if len(name) > LONGEST_NAME or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
            raise SslError(f"A name has at most {LONGEST_NAME} characters, on one line.")
        if not body.get("isSure") and (meant := self._session.likely_meant(name)):
            return {"meant": meant}
        return {"code": self._session.add_class(name)}

    def _undo(self, body: Json) -> None:
        last = self._session.last_action
        if last is None or last.number != body.get("number"):
            raise SslError("Another tab has gone on since, so nothing was undone.")
        self._session.undo()
        self._grid.take_back(last)

    def _grid_page(self, body: Json) -> Json:
        _require(isinstance(query := body.get("query", ""), str))
        words, sizes = query.encode(errors="replace").decode().split(), self._grid.sizes()
        choice = self._choice(body)
        if choice is None and sizes and not words:
            choice = sizes[0][0]
        page = self._grid.page(choice, words)
        tiles = [tile_of(self._session, row, words) for row in page.rows]
        about = {"total": page.total, "canSuggest": bool(sizes), "waiting": self._grid.waiting}
        return {"choice": choice, "tiles": tiles, "sample": page.sample, **about}

    def _confirm(self, body: Json) -> None:
        choice = self._choice(body)
        _require(choice is not None)
        assert choice is not None
        rows, unticked = self._rows(body.get("rows")), self._rows(body.get("unticked"))
        self._grid.confirm(choice, rows, unticked, asks=not body.get("query"))

    def _finish(self, body: Json) -> Json:
        self._is_closed = True
        self._stop()
        try:
            return {"merged": self._save()}
        except SslError as error:
            self.failure = error
            raise

    def _rows(self, rows: Any) -> list[int]:
        _require(_are_below(rows, self._session.pool.table.data.num_rows))
        return rows

    def _choice(self, body: Json) -> Choice | None:
        _require("choice" in body)
        if (codes := body["choice"]) is None:
            return None
        _require(_are_below(codes, len(self._session.vocabulary.names)))
        _require(len(codes) == 1 or self._session.labels.takes_several)
        return tuple(sorted(set(codes)))


def _constant(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint


def _are_below(numbers: Any, limit: int) -> bool:
    return isinstance(numbers, list) and all(type(each) is int and 0 <= each < limit for each in numbers)


def _require(condition: bool) -> None:
    if not condition:
        raise HTTPException(400, "The page would not send this request.")
