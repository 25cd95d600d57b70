"""An embedding stored in its table: a list column, and a description in the metadata."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sslcli.arrays import Floats, chunks
from sslcli.errors import SslError
from sslcli.features.vectors import number_lists

EMBEDDING_COLUMN = "ssl_embedding"
FORMAT_VERSION = 1
_INFO_KEY = b"sslcli.embedding"
_STATE_KEY = b"sslcli.embedding.state"
_CHUNK_VALUES = 1 << 24


@dataclass(frozen=True)
class EmbeddingInfo:
    """How the stored codes were made, and from what."""

    method: str
    settings: dict[str, Any]
    columns: dict[str, str]  # the kind of each column that they stand for
    fingerprint: str  # of those columns' cells
    rows: int
    details: dict[str, Any]


_FIELD_TYPES = {
    "method": str,
    "settings": dict,
    "columns": dict,
    "fingerprint": str,
    "rows": int,
    "details": dict,
}


def attach_embedding(data: pa.Table, codes: Floats, info: EmbeddingInfo, state: bytes) -> pa.Table:
    """The table with these codes, in place of any it had. `state` is what made them, as ASCII."""
    data, width = without_embedding(data), codes.shape[1]
    lists = [
        pa.ListArray.from_arrays(
            np.arange(0, codes[rows].size + 1, width, dtype=np.int32), codes[rows].ravel()
        )
        for rows in chunks(len(codes), _CHUNK_VALUES // width)
    ]
    description = json.dumps({"version": FORMAT_VERSION, **asdict(info)}, sort_keys=True)
    metadata = {**(data.schema.metadata or {}), _INFO_KEY: description, _STATE_KEY: state}
    return data.append_column(EMBEDDING_COLUMN, pa.chunked_array(lists)).replace_schema_metadata(metadata)


def without_embedding(data: pa.Table) -> pa.Table:
    metadata = {
        key: value for key, value in (data.schema.metadata or {}).items() if not key.startswith(_INFO_KEY)
    }
    data = data.drop_columns([EMBEDDING_COLUMN] if EMBEDDING_COLUMN in data.column_names else [])
    return data.replace_schema_metadata(metadata or None)


def stored_info(data: pa.Table, name: str) -> EmbeddingInfo | None:
    """None unless the table has both the codes and their description."""
    description = (data.schema.metadata or {}).get(_INFO_KEY)
    if description is None or EMBEDDING_COLUMN not in data.column_names:
        return None
    try:
        stored = json.loads(description)
        if stored["version"] != FORMAT_VERSION:
            raise damaged(name, "another version of ssl wrote it")
        if all(isinstance(stored[key], kind) for key, kind in _FIELD_TYPES.items()):
            return EmbeddingInfo(**{key: stored[key] for key in _FIELD_TYPES})
    except (ValueError, KeyError, TypeError):
        pass
    raise damaged(name, "its description cannot be read")


def stored_codes(data: pa.Table, name: str) -> Floats:
    lists = number_lists(data[EMBEDDING_COLUMN])
    if lists is None or not lists.lengths.any() or np.ptp(lists.lengths) or np.isnan(lists.values).any():
        raise damaged(name, f"the column {EMBEDDING_COLUMN!r} no longer holds a whole code in every row")
    return lists.matrix(int(lists.lengths[0]))


def stored_state(data: pa.Table) -> bytes:
    return (data.schema.metadata or {}).get(_STATE_KEY, b"")


def damaged(name: str, fault: str) -> SslError:
    return SslError(f"The embedding in {name} cannot be used: {fault}. Run `ssl embed` again.")
