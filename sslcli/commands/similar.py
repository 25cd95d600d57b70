"""`similar`: the rows nearest to one row, to a text or to a picture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Ints, chunks
from sslcli.budget.answers.reader import Answer
from sslcli.budget.pool import Pool
from sslcli.dataset.ignored import still_ignored
from sslcli.dataset.recipe import KEY_COLUMN
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.embeddings.embedding import SentenceEmbedding
from sslcli.embeddings.storage import without_embedding
from sslcli.errors import SslError, UsageError
from sslcli.features.codes import is_blank
from sslcli.features.encoder import Encoder, encode
from sslcli.graphs.storage import without_graph
from sslcli.numerics.neighbors.distances import squared_norms
from sslcli.options import ColumnOptions
from sslcli.pictures.cells import Pictures, has_picture_name, picture_columns
from sslcli.pictures.decoding import fault_of
from sslcli.wording import counted, printable
from sslcli.workspace.description import CommandSummary, column_lines, note_lines
from sslcli.workspace.workspace import Workspace

DISTANCE_COLUMN = "ssl_distance"


@dataclass(frozen=True)
class Options:
    row: str | None = None  # an id or a row key
    query: str | None = None
    count: int = 10

    def __post_init__(self) -> None:
        if (self.row is None) == (self.query is None):
            raise UsageError("Say what the rows should be like: either --row KEY or --query TEXT.")
        if not (self.row or self.query or "").strip():
            raise UsageError(f"{'--query' if self.row is None else '--row'} is empty. Give it a value.")
        if not isinstance(self.count, int) or self.count < 1:
            raise UsageError(f"-n must be at least 1, not {self.count!r}.")


class Summary(CommandSummary):
    found: int
    query: str | None
    row: str | None  # its place in the file


def run(pool: Pool, options: Options) -> tuple[Result[Summary], Ints]:
    """Nearest first, between their key and their distance. Also returns their positions in the table.

    As in a batch, ignored columns are left out.
    """
    row, query, count, found = options.row, options.query, options.count, None
    if row is None:
        is_picture = has_picture_name(str(query)) and bool(picture_columns(pool.table))
        distances = (_from_picture if is_picture else _from_text)(pool, str(query))
    else:
        found, features = _find_row(pool, row.strip()), pool.features
        # The sparse features keep every word, which the dense ones reduce to a few components.
        points = features.dense if pool.coders or features.sparse is None else features.sparse
        distances = _distances(points, points[[found]])
        for is_unread in pool.unread.values():
            if is_unread[found]:
                raise SslError(f"--row: the picture of {pool.table.place(found)} cannot be read.")
            distances[is_unread] = np.inf
    # Rounded first, so that equal rows come in the table's order.
    distances = distances.astype(np.float64).round(4)
    order = np.argsort(distances, kind="stable")[: count + 1]
    rows = order[(order != found) & np.isfinite(distances[order])][:count]

    data = without_embedding(without_graph(pool.original.data))
    hidden = [name for name in pool.hidden_columns if name in pool.ignored]
    data = data.drop_columns(list({KEY_COLUMN, DISTANCE_COLUMN, *hidden}.intersection(data.column_names)))
    data = data.take(rows).add_column(0, KEY_COLUMN, pa.array(pool.finder.keys_of(rows), pa.string()))
    table = replace(pool.table, data=data.append_column(DISTANCE_COLUMN, pa.array(distances[rows])))
    columns = replace(pool.options, ignore=still_ignored(table, pool.options.ignore, ColumnOptions()))
    table = replace(table, recipe=replace(table.recipe, columns=columns))
    place = None if found is None else pool.table.place(found)
    summary: Summary = {
        "command": "similar",
        **pool.describe(),
        "found": len(rows),
        "query": query,
        "row": place,
    }
    return Result(table, summary), rows


def describe(summary: Summary) -> Iterator[str]:
    target = summary["row"] or repr(printable(summary["query"]))
    yield f"similar: the {counted(summary['found'], 'row')} nearest to {target}, of {summary['rows']:,}."
    if summary["row"]:
        yield from column_lines(summary)
    yield from note_lines(summary["notes"])


def _find_row(pool: Pool, key: str) -> int:
    table, id_column = pool.table, pool.id_column
    if rows := pool.finder.find([Answer(key, key, "", "--row")], table)[0]:
        return rows[0]
    for name in picture_columns(table):
        pictures = Pictures.of(table, name)
        for row in range(len(pictures)):
            if (picture := pictures[row]) and picture.name == key:
                return row
    if id_column:
        raise SslError(f"--row: no row of {table.name} has the {id_column} or {KEY_COLUMN} {key!r}.")
    raise SslError(
        f"--row: no row of {table.name} has the {KEY_COLUMN} {key!r}. "
        "Give a key that `ssl select` or `ssl similar` wrote, or name a column of ids with --id."
    )


def _from_picture(workspace: Workspace, path: str) -> Floats:
    """To the nearest of each row's pictures."""
    asked = Pictures(pa.array([path]), Path.cwd())
    coders = {
        name: coder for name, coder in workspace.coders.items() if name in picture_columns(workspace.table)
    }
    if not coders:
        raise SslError(f"--query: no picture model reads a column of {workspace.table.name}.")
    if (picture := asked[0]) and (fault := fault_of(picture)):
        raise SslError(f"--query: {printable(path, 200)} {fault}.")
    distances = []
    for name, coder in coders.items():
        codes = coder.codes(Pictures.of(workspace.table, name), workspace.table)
        distances.append(
            np.where(is_blank(codes), np.inf, _distances(codes, coder.codes(asked, workspace.table)))
        )
    return np.min(distances, axis=0)


def _from_text(workspace: Workspace, query: str) -> Floats:
    embedded = workspace.embedded
    texts = [use for use in workspace.own_uses if use.kind == "text"]
    if embedded and "text" in embedded.columns.values():
        embedding = embedded.embedding
        if isinstance(embedding, SentenceEmbedding):
            return _distances(embedded.codes, embedding.coder.apply(pa.array([query])))
        cells = {use.name: [query if use.kind == "text" else ""] for use in embedding.uses}
        asked = Table(pa.table(cells), "the query")
        _require_known_words(embedding.encoder, query, workspace)
        return _distances(embedded.codes, embedding.codes(asked))
    if not texts:
        raise SslError(f"--query: {workspace.table.name} has no column of free text. Name one with --text.")
    encoder, features = encode(workspace.table, texts, workspace.seed, workspace.coders)
    asked = Table(pa.table({use.name: [query] for use in texts}), "the query")
    if encoder.coded:
        return _distances(features.dense, encoder.apply(asked).dense)
    _require_known_words(encoder, query, workspace)
    return _distances(features.sparse, encoder.apply(asked).sparse)


def _require_known_words(encoder: Encoder, query: str, workspace: Workspace) -> None:
    if not any(text.sparse(pa.array([query], pa.large_string())).nnz for text in encoder.texts):
        raise SslError(
            f"--query: no part of {query[:60]!r} recurs in {workspace.table.name}. "
            "Try other words, or search by meaning after `ssl embed --method sentence`."
        )


def _distances(points: Floats | csr_array, target: Floats | csr_array) -> Floats:
    """`target` has one row."""
    if isinstance(points, np.ndarray):
        parts = [squared_norms(points[rows] - target) for rows in chunks(len(points), 8192)]
        return np.sqrt(np.concatenate(parts))
    points, vector = points.astype(np.float64), csr_array(target).toarray()[0].astype(np.float64)
    lengths = points.power(2).sum(axis=1)
    # A blank text is given unit length, since at the origin it would be near every other.
    return np.sqrt(np.maximum(np.maximum(lengths, lengths == 0) - 2 * (points @ vector) + vector @ vector, 0))
