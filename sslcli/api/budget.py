"""The commands that ask people about rows, and read their answers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from sslcli.api import keywords
from sslcli.api.keywords import AnyFrame, Frame, Names, listing
from sslcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sslcli.dataset.table import Table


@listing(keywords.Select)
def select(frame: Frame, *, budget: int, strategy: str = "auto", **options: Unpack[keywords.Select]) -> Frame:
    """The frame's rows that are most worth labeling, best first, under their own index.

    Ignored columns are left out, except those in `show`. `find` names a class to go after. The labels of
    `with_`, a frame or a list of frames, count too. With `people`, a row stands once for each person who gets
    it, who is named in the column `ssl_person`. Rows of polars or Arrow, which have no index, get `ssl_key`.
    """
    from sslcli.api.batches import selected_rows
    from sslcli.api.calls import Call, texts
    from sslcli.budget import SelectionOptions, Team
    from sslcli.commands.select import run

    call = Call("select", {**options, "budget": budget})
    chosen = SelectionOptions(call.take("budget"), strategy)
    team, others = Team.named(texts(call.take("people", ())), call.take("overlap")), call.others()
    pool = call.pool(frame, texts(call.take("show", ())), others=others)
    return selected_rows(frame, pool, run(pool, chosen, (), others, team))


@listing(keywords.Check)
def check(frame: Frame, **options: Unpack[keywords.Check]) -> Frame:
    """The rows whose given label looks wrong, worst first, under their own index. `show` as in `select`."""
    from sslcli.api.calls import Call, texts
    from sslcli.api.frames import frame_of
    from sslcli.budget import MIN_DOUBT
    from sslcli.commands.check import Options, run

    call = Call("check", options)
    chosen = Options(call.take("min_doubt", MIN_DOUBT))
    batch = run(call.pool(frame, texts(call.take("show", ())), needs_label=not options.get("guess")), chosen)
    return frame_of(batch, frame, batch.rows)


@listing(keywords.Columns)
def merge(
    frame: Frame,
    *answers: AnyFrame,
    new_class: Names = (),
    on_conflict: str = "stop",
    skip_unknown: bool = False,
    **options: Unpack[keywords.Columns],
) -> Frame:
    """The frame with the answers in its label column. They are filled-in results of `select` or `check`."""
    from sslcli.api.batches import keyed
    from sslcli.api.calls import Call, tables_of, texts
    from sslcli.api.frames import frame_of
    from sslcli.commands import merge
    from sslcli.dataset.result import Result

    chosen, files = (
        merge.Options(texts(new_class), on_conflict, skip_unknown),
        _required(tables_of(answers, "answers")),
    )
    pool, merged = Call("merge", options).pool(frame, answers=files), list["Table"]()
    summary = merge.run(pool, chosen, [keyed(file, pool) for file in files], None, merged.append)
    return frame_of(Result(merged[0], summary), frame)


@listing(keywords.Audit)
def audit(
    frame: Frame,
    *,
    budget: int,
    after: AnyFrame | Sequence[AnyFrame] = (),
    uniform: bool = False,
    **options: Unpack[keywords.Audit],
) -> Frame:
    """A random sample of the pseudo-labeled rows, with an empty label column to fill in for `certify`.

    `after` has the earlier batches of this audit, answered.
    """
    from sslcli.api.calls import Call, tables_of, texts
    from sslcli.api.frames import frame_of
    from sslcli.commands import audit

    call, earlier = Call("audit", {**options, "budget": budget}), tables_of(after, "after")
    chosen = audit.Options(call.take("budget"), call.promise(), uniform)
    pool = call.pool(frame, texts(call.take("show", ())), needs_label=True, answers=earlier)
    batch = audit.run(pool, chosen, earlier)
    return frame_of(batch, frame, batch.rows)


@listing(keywords.Promised)
def certify(
    frame: Frame, *answers: AnyFrame, new_class: Names = (), **options: Unpack[keywords.Promised]
) -> Frame:
    """The frame with the pseudo-labels that the answered audits vouch for. The others are withheld."""
    from sslcli.api.calls import Call, tables_of, texts
    from sslcli.api.frames import frame_of
    from sslcli.commands import certify

    call, files = Call("certify", options), _required(tables_of(answers, "answers"))
    chosen = certify.Options(call.promise(), texts(new_class))
    return frame_of(certify.run(call.pool(frame, needs_label=True, answers=files), chosen, files), frame)


def _required(answers: list[Table]) -> list[Table]:
    if not answers:
        raise UsageError("Pass the frames of answers after the frame itself.")
    return answers
