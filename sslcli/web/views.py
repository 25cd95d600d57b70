"""What the page is told of the session, as JSON values."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sslcli.budget.session import Session

MOST_CHARACTERS = 200_000
# A tile of the grid shows only this much of a row.
TILE_CELLS, TILE_CHARACTERS, BEFORE_MATCH = 12, 300, 60


def state_of(session: Session) -> dict[str, Any]:
    question, last = session.question, session.last_action
    key_of = {code: key for key, code in session.class_keys.items()}
    classes = zip(session.vocabulary.names, session.labels.counts(), strict=True)
    return {
        "table": session.pool.table.name,
        "column": session.pool.column,
        "isBatch": session.is_batch,
        "takesSeveral": session.labels.takes_several,
        "catchAll": session.catch_all,
        "budget": session.budget,
        "answered": session.answered,
        "resumed": session.resumed,
        "classes": [
            {"code": code, "name": name, "count": count, "key": key_of.get(code)}
            for code, (name, count) in enumerate(classes)
        ],
        "question": question and asdict(question) | row_of(session, question.row),
        "last": last and {"number": last.number, "rows": len(last.rows), "choice": last.choice},
        "estimate": _estimate(session),
        "isSelecting": session.queue.is_selecting,
        "selections": session.queue.selections,
    }


def _estimate(session: Session) -> dict[str, Any] | None:
    """Nobody knows whether skipped rows were right. With many, only a random sample's interval holds."""
    suggestions = session.queue.suggestions
    if suggestions is None or (estimate := suggestions.accuracy) is None:
        return None
    if not session.has_many_skips:
        return asdict(estimate)
    return asdict(estimate) | {"accuracy": None} if estimate.basis == "random sample" else None


def row_of(session: Session, row: int) -> dict[str, Any]:
    cells = [
        _cell(session, row, name, _cut(text, 0, MOST_CHARACTERS), "row") for name, text in session.cells(row)
    ]
    return {"row": row, "place": session.pool.table.place(row), "cells": cells}


def tile_of(session: Session, row: int, words: Sequence[str]) -> dict[str, Any]:
    """Of many cells, it keeps pictures, those that hold the words, cut to where they do, and the longest."""
    pattern = re.compile("|".join(map(re.escape, words)) or "(?!)", re.IGNORECASE)
    found = [(name, text, pattern.search(text)) for name, text in session.cells(row)]
    ranks = [
        (name not in session.pictures, not match, -len(text) // BEFORE_MATCH) for name, text, match in found
    ]
    kept = sorted(range(len(found)), key=ranks.__getitem__)
    cells = []
    for name, text, match in (found[at] for at in sorted(kept[:TILE_CELLS])):
        start = match.start() - BEFORE_MATCH if match and match.end() > 2 * BEFORE_MATCH else 0
        cells.append(_cell(session, row, name, _cut(text, max(start, 0), TILE_CHARACTERS), "tile"))
    return {"row": row, "place": session.pool.table.place(row), "cells": cells}


def _cell(session: Session, row: int, name: str, text: str, size: str) -> dict[str, Any]:
    if name in session.pictures:
        return {
            "name": name,
            "text": text,
            "picture": f"picture/{size}/{list(session.pictures).index(name)}/{row}",
        }
    return {"name": name, "text": text, "isText": session.kinds.get(name) == "text"}


def _cut(text: str, start: int, length: int) -> str:
    return "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length)
