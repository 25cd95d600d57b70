"""Batches as frames. In pandas, `select` returns the caller's own rows, which their index identifies."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from sslcli.api.frames import frame_of
from sslcli.api.keywords import Frame
from sslcli.budget.answers.batch import Batch
from sslcli.budget.pool import Pool
from sslcli.dataset.cells import as_text
from sslcli.dataset.recipe import KEY_COLUMN, RECIPE_COLUMN, recipe_text
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import SslError

PERSON_COLUMN = "ssl_person"


def selected_rows(frame: Frame, pool: Pool, batch: Batch[Any]) -> Frame:
    people = [name for name, hand in batch.hands.items() for _ in hand]
    places = np.concatenate([*batch.hands.values()]) if people else np.arange(len(batch.rows))
    if not isinstance(frame, pd.DataFrame):
        data = batch.table.data.take(places)
        data = data.append_column(PERSON_COLUMN, [people]) if people else data
        return frame_of(Result(replace(batch.table, data=data), batch.summary), frame)
    # The table has the frame's columns in their order, but named as text, and without the recipe.
    own = [at for at, name in enumerate(frame.columns) if str(name).strip() != RECIPE_COLUMN]
    names = pool.original.data.column_names
    hidden = {at for at, name in zip(own, names, strict=True) if name in pool.hidden_columns}
    rows = frame.iloc[batch.rows[places]].iloc[:, [at for at in range(frame.shape[1]) if at not in hidden]]
    if batch.table.recipe.hides:
        rows = rows.assign(**{RECIPE_COLUMN: recipe_text(batch.table.recipe)})
    return cast(Frame, rows.assign(**{PERSON_COLUMN: people}) if people else rows)


def keyed(answers: Table, pool: Pool) -> Table:
    """With the keys of the rows that their index names, if the answers have neither keys nor ids."""
    frames = [each.origin.frame and each.origin.frame[0] for each in (pool.original, answers)]
    table, rows = frames
    has_keys = {KEY_COLUMN, pool.id_column}.intersection(answers.data.column_names)
    if has_keys or not (isinstance(table, pd.DataFrame) and isinstance(rows, pd.DataFrame)):
        return answers
    advice = "Keep the index that select() returned, or name a column that identifies the rows with id=."
    if not table.index.is_unique or ((places := table.index.get_indexer(rows.index)) < 0).any():
        raise SslError(f"The index of {answers.name} does not name one row each. {advice}")
    shared = [name for name in pool.own_columns if name in answers.data.column_names]
    if not shared and len(rows) < len(table) and rows.index.equals(pd.RangeIndex(len(rows))):
        raise SslError(f"The index of {answers.name} seems to have been reset. {advice}")
    for name in shared:
        if not _are_alike(answers.data[name], pool.table.data[name].take(places)):
            raise SslError(
                f"In {answers.name}, {name!r} differs from the rows that its index names. {advice}"
            )
    keys = pa.array(pool.finder.keys_of(places), pa.string())
    return replace(answers, data=answers.data.add_column(0, KEY_COLUMN, keys))


def _are_alike(cells: pa.ChunkedArray, others: pa.ChunkedArray) -> bool:
    return as_text(cells).to_pylist() == as_text(others).to_pylist()
