"""For `label --sample`: the labeled rows and a sample of the others, from a table too large to load."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from sslcli.arrays import Floats, Ints, Mask
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.labels.markers import may_be_marker
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.embeddings.storage import without_embedding
from sslcli.errors import SslError
from sslcli.features.identifiers import COUNTER
from sslcli.features.kinds import infer_columns
from sslcli.graphs.storage import without_graph
from sslcli.labeling.prediction import Batches
from sslcli.options import ColumnOptions
from sslcli.progress import step
from sslcli.resources import require_memory
from sslcli.workspace.workspace import Workspace

BATCH_ROWS = 16_384
# Gives the sample random numbers of its own. Tables are often made or masked with
# default_rng(0).random(rows), and the same numbers would draw one class.
_STREAM = 0x55A3


def sampled_workspace(batches: Batches, columns: ColumnOptions, seed: int, size: int) -> Workspace:
    """Every row with a given label, and `size` of the others at random, in the table's order."""
    rest = batches(BATCH_ROWS)
    first = next(rest)
    start = Workspace(first, columns, seed)
    finder = _LabelFinder(start)
    sample = _sample(chain([first], rest), finder.labeled, size, seed)
    if finder.misjudged():
        sample = _sample(batches(BATCH_ROWS), finder.labeled, size, seed)
    workspace = Workspace(sample, columns, seed)
    if len(sample.data) < sample.origin.rows:
        # A row counter shows in consecutive rows, and looks like any number in a sample.
        with suppress(SslError):  # the first rows alone may have no usable column
            uses = infer_columns(start.table, start.options, start.reserved)
            counters = {use.name: use for use in uses if use.reason == COUNTER}
            workspace.own_uses = tuple(counters.get(use.name, use) for use in workspace.own_uses)
    return workspace


class _LabelFinder:
    """Which rows have a label. NA and the like count as none, unless their column has blanks too."""

    def __init__(self, workspace: Workspace) -> None:
        self._options, self._columns = workspace.options, workspace.label_columns
        self._recipe = workspace.table.recipe
        self._with_blanks = set(self._columns if "" in self._options.unlabeled else ())
        self._passed_over: set[str] = set()

    def labeled(self, table: Table) -> Mask:
        labeled = np.zeros(table.data.num_rows, bool)
        for column in self._columns:
            texts, positions, notation = label_texts(replace(table, recipe=self._recipe), column)
            keys = [class_key(text, self._options.case_sensitive) for text in texts]
            given = map(notation.name_of, self._options.unlabeled)
            markers = {"", *(class_key(marker, self._options.case_sensitive) for marker in given)}
            if notation.declared or markers.intersection(keys):
                self._with_blanks.add(column)
            doubtful = set() if column in self._with_blanks else set(filter(may_be_marker, keys))
            if doubtful:
                self._passed_over.add(column)
            labeled |= np.array([key not in markers and key not in doubtful for key in keys])[positions]
        return labeled

    def misjudged(self) -> bool:
        """Whether NA or the like was skipped in a column where it later proved to be a class."""
        return bool(self._passed_over & self._with_blanks)


def _sample(batches: Iterable[Table], labeled: Callable[[Table], Mask], size: int, seed: int) -> Table:
    """Each row draws a number, and the lowest win. Labeled rows get -1 and do not count toward `size`."""
    rng, cutoff = np.random.default_rng([seed, _STREAM]), 1.0
    parts: list[pa.Table] = []
    draws: list[Floats] = []
    places: list[Ints] = []

    def thin() -> None:
        nonlocal cutoff
        drawn = np.concatenate(draws)
        if len(others := drawn[drawn >= 0]) > size:
            cutoff = np.partition(others, size)[size]
        kept = drawn < cutoff
        parts[:], draws[:] = [pa.concat_tables(parts).filter(kept)], [drawn[kept]]
        places[:] = [np.concatenate(places)[kept]]

    with step("Drawing the sample"):
        for table in batches:
            drawn = np.where(labeled(table), -1, rng.random(table.data.num_rows))
            kept = drawn < cutoff
            parts.append(without_embedding(without_graph(table.data)).filter(kept))
            draws.append(drawn[kept])
            places.append(table.positions[kept])
            held = sum(part.get_total_buffer_size() for part in parts)
            require_memory(
                4 * held, f"Learning from {table.name}", "Lower --sample, or keep fewer given labels."
            )
            if sum(map(len, draws[1:])) > len(draws[0]):
                thin()
        thin()
    return replace(table, data=parts[0].combine_chunks(), origin=replace(table.origin, positions=places[0]))
