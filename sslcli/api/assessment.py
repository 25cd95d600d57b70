"""The commands that measure and picture a labeling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from sslcli.api import keywords
from sslcli.api.keywords import AnyFrame, Names, listing


@listing(keywords.Guessed)
def evaluate(
    frame: AnyFrame,
    *,
    method: Names = (),
    builder: Names = (),
    truth: str | None = None,
    class_shares: str | Mapping[Any, float] | None = None,
    **options: Unpack[keywords.Guessed],
) -> dict[str, Any]:
    """Compare methods or graph builders on held-out given labels; with `truth`, score a labeled frame."""
    from sslcli.api.calls import Call, shares_text, texts
    from sslcli.commands import evaluate

    chosen = evaluate.Options(texts(method), texts(builder), truth, shares_text(class_shares))
    return dict(evaluate.run(Call("evaluate", options).only_workspace(frame), chosen))


@listing(keywords.Guessed)
def plan(
    frame: AnyFrame, *, budget: int | None = None, **options: Unpack[keywords.Guessed]
) -> dict[str, Any]:
    """What more labels should buy; for a fully labeled frame, a replay of selected and random labels."""
    from sslcli.api.calls import Call
    from sslcli.commands import plan

    call = Call("plan", {**options, "budget": budget})
    chosen = plan.Options(call.take("budget"))
    return dict(plan.run(call.only_workspace(frame), chosen))


@listing(keywords.Guessed)
def count(
    frame: AnyFrame,
    *answers: AnyFrame,
    by: Names = (),
    random: bool = False,
    new_class: Names = (),
    **options: Unpack[keywords.Guessed],
) -> dict[str, Any]:
    """Each class's share of the rows, with a 95% interval. `answers` are filled-in audits of the frame."""
    from sslcli.api.calls import Call, tables_of, texts
    from sslcli.commands import count

    files, chosen = tables_of(answers, "answers"), count.Options(texts(by), bool(random), texts(new_class))
    return dict(count.run(Call("count", options).pool(frame, needs_label=True, answers=files), chosen, files))


@listing(keywords.OnGraph)
def html_report(frame: AnyFrame, **options: Unpack[keywords.OnGraph]) -> str:
    """The page that `ssl report` writes."""
    from sslcli.api.calls import Call
    from sslcli.commands import report

    return report.run(Call("html_report", options).only_workspace(frame, needs_label=False))[0]


def summary(frame: AnyFrame) -> dict[str, Any]:
    """What `--summary` would have written, for a frame that one of these functions returned."""
    from sslcli.api.frames import summary_of

    return summary_of(frame)
