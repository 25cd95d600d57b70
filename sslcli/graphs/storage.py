"""A graph stored in its table: list columns, and a description in the metadata."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sslcli.arrays import UNLABELED, Floats, Ints, chunks
from sslcli.dataset.arrow import as_arrow, as_numpy
from sslcli.dataset.attachments import FORMAT_VERSION, AttachmentInfo
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.graphs.graph import Graph
from sslcli.pictures.cells import picture_columns
from sslcli.pictures.decoding import content_digest
from sslcli.resources import parallel_map

NEIGHBORS_COLUMN = "ssl_neighbors"
WEIGHTS_COLUMN = "ssl_weights"
GRAPH_COLUMNS = (NEIGHBORS_COLUMN, WEIGHTS_COLUMN)
LINKS_COLUMN = "ssl_links"  # only in a blend: the part of each weight that is the user's link
LINKS_ALONE = "links"  # the method's name in a graph with no feature edges
PICTURES = "pictures"  # the setting that has a digest of each picture column's files


@dataclass(frozen=True)
class GraphInfo(AttachmentInfo):
    NOUN, VERB, COMMAND, DAMAGED = "graph", "built", "build-graph", "is damaged"
    KEY = b"sslcli.graph"

    columns: list[str]
    label_fingerprint: str | None = None  # of the labels, where the builder used them
    link_fingerprint: str | None = None  # of the user's links, where it holds them
    id_column: str | None = None  # what those links were keyed by

    @property
    def covered(self) -> list[str]:
        return [*self.columns, *([] if self.id_column is None else [self.id_column])]

    def misfit(self, table: Table) -> str | None:
        """A graph that was moved away from its pictures still serves."""
        if (fault := super().misfit(table)) or not isinstance(digests := self.settings.get(PICTURES), dict):
            return fault
        for name in picture_columns(table):
            if name in digests and content_digest(table, name) != digests[name]:
                return f"picture files of {name!r} have changed"
        return None

    @classmethod
    def check_version(cls, version: int, name: str) -> None:
        if version > FORMAT_VERSION:
            raise SslError(
                f"The graph in {name} has format {version}, and this ssl reads format {FORMAT_VERSION}. "
                "Upgrade sslcli, or run `ssl build-graph` again."
            )


def label_fingerprint(codes: Ints) -> str:
    """Of which rows are labeled and which share a class, however the classes are spelled."""
    rows = np.flatnonzero(codes != UNLABELED)
    _, first, inverse = np.unique(codes[rows], return_index=True, return_inverse=True)
    return hashlib.sha256(np.concatenate([rows, first[inverse]]).astype("<i8").tobytes()).hexdigest()


def attach_graph(data: pa.Table, graph: Graph, info: GraphInfo) -> pa.Table:
    """The table with this graph, in place of any it had."""
    data, matrix = without_graph(data), graph.weights
    starts = as_arrow(np.asarray(matrix.indptr, np.int32))
    lists = {
        NEIGHBORS_COLUMN: np.asarray(matrix.indices, np.int32),
        WEIGHTS_COLUMN: np.asarray(matrix.data, np.float32),
    }
    if graph.links is not None and info.columns:
        lists[LINKS_COLUMN] = graph.links[matrix.tocoo().coords]
    return info.attach(
        data, {column: pa.ListArray.from_arrays(starts, as_arrow(values)) for column, values in lists.items()}
    )


def without_graph(data: pa.Table) -> pa.Table:
    return GraphInfo.detach(data, (*GRAPH_COLUMNS, LINKS_COLUMN))


def stored_graph(data: pa.Table, name: str) -> Graph:
    """The table's graph, checked to be one. Whether it fits the features is for the fingerprint to say."""
    info = GraphInfo.read(data, name)
    is_blend = bool(info and info.link_fingerprint and info.columns)
    needed = (*GRAPH_COLUMNS, LINKS_COLUMN) if is_blend else GRAPH_COLUMNS
    missing = [column for column in needed if column not in data.column_names]
    if info is None and missing:
        raise SslError(
            f"There is no graph in {name}. Make one with `ssl build-graph TABLE -o graph.parquet`."
        )
    if info is None:
        raise GraphInfo.damaged(
            name, "its description is gone, as happens when another program saves the file"
        )
    if missing:
        raise GraphInfo.damaged(name, f"the column {missing[0]!r} is gone")
    if data.num_rows != info.rows:
        raise SslError(
            f"The graph in {name} was built on {info.rows:,} rows, and there are now {data.num_rows:,}. "
            "Run `ssl build-graph` again."
        )
    matrix = _matrix(data, WEIGHTS_COLUMN, name)
    if is_blend:
        return Graph(matrix, info.details, _matrix(data, LINKS_COLUMN, name))
    return Graph(matrix, info.details, matrix if info.link_fingerprint else None)


def _matrix(data: pa.Table, weights_column: str, name: str) -> csr_array:
    counts, targets = _lists(data, NEIGHBORS_COLUMN, name)
    weight_counts, weights = _lists(data, weights_column, name)
    if len(uneven := np.flatnonzero(counts != weight_counts)):
        raise GraphInfo.damaged(name, f"row {uneven[0] + 1:,} does not have one weight for each neighbor")
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    with np.errstate(over="ignore"):
        weights = weights.astype(np.float32, copy=False)
    for faults, fault in (
        ((targets < 0) | (targets >= len(counts)), "a neighbor outside the table"),
        (~((weights >= 0) & (weights < np.inf)), "a weight that is negative or not a finite number"),
        (targets == np.arange(len(counts), dtype=np.int32).repeat(counts), "a link to itself"),
    ):
        if faults.any():
            raise GraphInfo.damaged(
                name, f"row {np.searchsorted(starts, faults.argmax(), 'right'):,} has {fault}"
            )
    matrix = csr_array((weights, targets.astype(np.int32, copy=False), starts), shape=(len(counts),) * 2)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not _is_symmetric(matrix):
        row, other = (int(positions[0]) + 1 for positions in (matrix != matrix.T).nonzero())
        raise GraphInfo.damaged(
            name, f"rows {row:,} and {other:,} disagree about their link, as after re-sorting"
        )
    return matrix


def _lists(data: pa.Table, column: str, name: str) -> tuple[Ints, Any]:
    """The lengths of a column's lists, and a writable copy of their values."""
    kind = data.schema.field(column).type
    is_value = pa.types.is_integer if column == NEIGHBORS_COLUMN else pa.types.is_floating
    if not ((pa.types.is_list(kind) or pa.types.is_large_list(kind)) and is_value(kind.value_type)):
        raise GraphInfo.damaged(name, f"the column {column!r} holds {kind}")
    counts, values = [np.empty(0, np.int32)], [np.empty(0, np.int8)]
    for lists in data[column].chunks:
        flat = lists.flatten()
        if lists.null_count or flat.null_count:
            raise GraphInfo.damaged(name, f"the column {column!r} has gaps")
        counts.append(np.diff(as_numpy(lists.offsets)))
        values.append(as_numpy(flat))
    return np.concatenate(counts), np.concatenate(values)


def _is_symmetric(matrix: csr_array) -> bool:
    """Freivalds' test, x'Wy = y'Wx, exact in integers modulo 2^64 and far quicker than transposing."""
    x, y = np.random.default_rng(0).integers(1 << 32, size=(2, matrix.shape[0]), dtype=np.uint32)
    pairs = np.column_stack([x, y])

    def imbalance(rows: slice) -> int:
        starts = matrix.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        own = pairs[rows].astype(np.uint64).repeat(np.diff(starts), axis=0)
        other = pairs.take(matrix.indices[entries], axis=0)
        weights: Floats = matrix.data[entries]
        return int(((own[:, 0] * other[:, 1] - own[:, 1] * other[:, 0]) * weights.view(np.uint32)).sum())

    return sum(parallel_map(imbalance, chunks(matrix.shape[0], 8192))) % (1 << 64) == 0
