"""The commands that prepare and explore a table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Unpack

from sslcli.api import keywords
from sslcli.api.keywords import AnyFrame, Frame, listing


@listing(keywords.OnGraph)
def inspect(frame: AnyFrame, **options: Unpack[keywords.OnGraph]) -> dict[str, Any]:
    """How a frame is read: its columns' kinds, its classes, and the health of its graph."""
    from sslcli.api.calls import Call
    from sslcli.commands import inspect

    return dict(inspect.run(Call("inspect", options).only_workspace(frame, needs_label=False)))


@listing(keywords.BuildGraph)
def build_graph(
    frame: Frame,
    *,
    method: str | None = None,
    edges: AnyFrame | None = None,
    blend: float | None = None,
    **options: Unpack[keywords.BuildGraph],
) -> Frame:
    """Add a graph of similar rows, or of your own `edges`, for other functions to use."""
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of, table_of
    from sslcli.commands import build_graph

    call = Call("build_graph", options)
    workspace = call.workspace(frame, needs_label=False)
    links = None if edges is None else table_of(edges, "the DataFrame `edges`")
    chosen = build_graph.Options(*call.method("build-graph", method), links, blend)
    return frame_of(build_graph.run(workspace, chosen), frame)


@listing(keywords.Embed)
def embed(
    frame: Frame,
    *,
    method: str | None = None,
    source: AnyFrame | None = None,
    **options: Unpack[keywords.Embed],
) -> Frame:
    """Add a code for each row, for other functions to use. It is learned from `source`, if given."""
    from sslcli.api.calls import Call
    from sslcli.api.frames import frame_of, table_of
    from sslcli.commands import embed

    call = Call("embed", options)
    workspace = call.workspace(frame, needs_label=False)
    other = None if source is None else table_of(source, "the DataFrame `source`")
    return frame_of(embed.run(workspace, embed.Options(*call.method("embed", method), other)), frame)


@listing(keywords.OnGraph)
def similar(
    frame: Frame,
    *,
    row: object = None,
    query: str | None = None,
    n: int = 10,
    show: str | Iterable[str] = (),
    **options: Unpack[keywords.OnGraph],
) -> Frame:
    """The `n` rows nearest to a text, or to the row with this `id` or ssl_key, under their own index."""
    from sslcli.api.calls import Call, texts
    from sslcli.api.frames import frame_of
    from sslcli.commands import similar

    call = Call("similar", {**options, "n": n})
    chosen = similar.Options(None if row is None else str(row), query, call.take("n"))
    result, rows = similar.run(call.pool(frame, texts(show)), chosen)
    return frame_of(result, frame, rows)
