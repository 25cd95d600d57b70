"""Frames of pandas, polars and Arrow into tables, and results back into the kind that was given."""

import json
import sys
from dataclasses import replace
from typing import Any, cast

import pandas as pd
import pyarrow as pa

from sslcli.api.keywords import AnyFrame, Frame
from sslcli.arrays import Ints
from sslcli.dataset.recipe import RECIPE_COLUMN, recipe_column
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.errors import UsageError
from sslcli.formats.frames import from_arrow, from_dataframe, to_arrow, to_dataframe

SUMMARY_KEY = "ssl_summary"
# What Parquet would hold as metadata, such as a graph's fingerprint.
METADATA_KEY = "ssl_metadata"


def is_frame(value: object) -> bool:
    return isinstance(value, pd.DataFrame | pa.Table) or _is_polars(value)


def _is_polars(value: object) -> bool:
    return "polars" in sys.modules and isinstance(value, sys.modules["polars"].DataFrame)


def table_of(frame: AnyFrame, name: str) -> Table:
    if not is_frame(frame):
        kind = type(frame).__name__
        raise UsageError(f"Expected a pandas DataFrame, a polars DataFrame or an Arrow table, not {kind}.")
    table = (
        from_dataframe(frame, name) if isinstance(frame, pd.DataFrame) else from_arrow(pa.table(frame), name)
    )
    metadata = getattr(frame, "attrs", {}).get(METADATA_KEY)
    if isinstance(frame, pa.Table):
        metadata = {k: v for k, v in (frame.schema.metadata or {}).items() if k != SUMMARY_KEY.encode()}
    return replace(table, data=table.data.replace_schema_metadata(metadata))


def frame_of(result: Result[object], like: Frame, rows: Ints | None = None) -> Frame:
    """`rows` says which rows of `like` the result has, if not all."""
    table, frame = result.table, cast(Any, None)
    metadata = table.data.schema.metadata or {}
    # A column, unlike metadata, survives merging and saving, so that an ignored column stays ignored.
    recipe = recipe_column(table.recipe, table.data.num_rows) if table.recipe.departs else None
    if isinstance(like, pd.DataFrame):
        frame = to_dataframe(table)
        if recipe is not None:
            frame[RECIPE_COLUMN] = recipe.to_pandas().array
        if rows is not None:
            frame.index = like.index[rows]
    else:
        frame = to_arrow(table) if recipe is None else to_arrow(table).append_column(RECIPE_COLUMN, recipe)
        if isinstance(like, pa.Table):
            return frame.replace_schema_metadata({**metadata, SUMMARY_KEY: json.dumps(result.summary)})
        frame = sys.modules["polars"].from_arrow(frame)
    texts = {key.decode(): value.decode() for key, value in metadata.items()}
    own = getattr(like, "attrs", {}) if table.origin.frame else {}
    frame.attrs = {**own, SUMMARY_KEY: result.summary, METADATA_KEY: texts}
    return frame


def summary_of(frame: AnyFrame) -> dict[str, Any]:
    if isinstance(frame, pa.Table) and (text := (frame.schema.metadata or {}).get(SUMMARY_KEY.encode())):
        return json.loads(text)
    if SUMMARY_KEY not in (attrs := getattr(frame, "attrs", {})):
        raise UsageError("This frame has no summary. Pass a function's result as it was returned.")
    return attrs[SUMMARY_KEY]
