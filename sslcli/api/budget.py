"""The commands that choose rows for people to look at."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def select(frame: DataFrame, *, budget: int, strategy: str = "auto", **options: Any) -> DataFrame:
    """The frame's rows that are most worth labeling, best first, under their own index.

    Ignored columns are left out, except those in `show`. `find` names a class to go after. The labels of
    `with_`, a frame or a list of frames, count too. With `people`, a row stands once for each person who gets
    it, who is named in the column `ssl_person`.
    """
    from sslcli.api.calls import Call, texts
    from sslcli.budget import SelectionOptions, Team
    from sslcli.commands.select import run
    from sslcli.dataset.recipe import RECIPE_COLUMN

    call = Call("select", options | {"budget": budget})
    chosen = SelectionOptions(call.take("budget"), strategy)
    team, others = Team.named(texts(call.take("people", ())), call.take("overlap")), call.others()
    pool = call.pool(frame, texts(call.take("show", ())), others=others)
    # The table has the frame's columns in their order, but named as text, and without the recipe.
    own = [at for at, name in enumerate(frame.columns) if str(name).strip() != RECIPE_COLUMN]
    names = pool.original.data.column_names
    hidden = {at for at, name in zip(own, names, strict=True) if name in pool.hidden_columns}
    shown = [at for at in range(frame.shape[1]) if at not in hidden]
    batch = run(pool, chosen, (), others, team)
    if team is None:
        return frame.iloc[batch.rows].iloc[:, shown]
    dealt = [(name, batch.rows[at]) for name, positions in batch.hands.items() for at in positions]
    rows = frame.iloc[[row for _, row in dealt]].iloc[:, shown]
    return rows.assign(ssl_person=[name for name, _ in dealt])


def check(frame: DataFrame, **options: Any) -> DataFrame:
    """The rows whose given label looks wrong, worst first, under their own index. `show` as in `select`."""
    from sslcli.api.calls import Call, frame_of, texts
    from sslcli.budget import MIN_DOUBT
    from sslcli.commands.check import Options, run

    call = Call("check", options)
    chosen = Options(call.take("min_doubt", MIN_DOUBT))
    batch = run(call.pool(frame, texts(call.take("show", ())), needs_label=not options.get("guess")), chosen)
    suspects = frame_of(batch)
    suspects.index = frame.index[batch.rows]
    return suspects
