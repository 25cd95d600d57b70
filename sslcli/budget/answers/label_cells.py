"""Writing classes into the label column, in its own type and notation."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.arrays import UNLABELED, Ints
from sslcli.dataset.cells import as_text, decoded, is_list, is_text
from sslcli.dataset.class_labels import with_more_names
from sslcli.dataset.columns import listing
from sslcli.dataset.labels.labels import class_key
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import Notation, label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError


def with_labels(table: Table, column: str, codes: Ints, names: Sequence[str]) -> Table:
    """Put each row's class into `column`. Rows whose code is UNLABELED keep their cell."""
    changed = codes != UNLABELED
    if not changed.any():
        return table
    field, cells = table.data.field(column), decoded(table.data[column])
    used, positions = np.unique(codes[changed], return_inverse=True)
    values, declared = _written(table, column, [names[code] for code in used])
    data = with_more_names(table.data, column, declared)
    if is_list(values.type):
        cells = cells.cast(values.type)
    elif values.type != cells.type:
        cells, data = as_text(cells), _without_pandas_type(data, column)
        field = pa.field(column, pa.string(), metadata=MIXED if cells.null_count < len(cells) else None)
    order = np.arange(len(cells))
    order[changed] = len(cells) + positions
    kind = pa.large_string() if is_text(cells.type) else cells.type
    filled = pa.concat_arrays([cells.cast(kind), values.cast(kind)]).take(order).cast(cells.type)
    if pa.types.is_dictionary(field.type):
        filled = _as_categories(filled, table.data[column].unify_dictionaries().chunk(0))
    position = data.column_names.index(column)
    return replace(table, data=data.set_column(position, field.with_type(filled.type), filled))


def _without_pandas_type(data: pa.Table, column: str) -> pa.Table:
    """pandas would fail on a column that is no longer of the type it noted."""
    if not (noted := data.schema.pandas_metadata):
        return data
    noted["columns"] = [each for each in noted["columns"] if each.get("field_name") != column]
    return data.replace_schema_metadata(data.schema.metadata | {b"pandas": json.dumps(noted).encode()})


def cells_for(table: Table, column: str, names: Sequence[str]) -> pa.Array:
    """The classes in the column's type; as text if they do not fit and the column may change its type."""
    return _written(table, column, names)[0]


def _written(table: Table, column: str, names: Sequence[str]) -> tuple[pa.Array, list[str]]:
    """The cells, and the classes that the table must declare to hold them."""
    texts, _, notation = label_texts(table, column)
    if notation.is_plain:
        return _plain_cells(table, column, names), []
    new = list(dict.fromkeys(notation.undeclared(names)))
    # A new class takes the next number, so that must not be in use, nor be meant as an answer.
    if new and any(name.lstrip("-").isdecimal() for name in [*new, *notation.undeclared(texts)]):
        raise SslError(
            f"{table.name}: column {column!r} declares the classes {listing(notation.declared)}, "
            f"numbered from 0, and cannot hold {new[0]!r}. Correct the answer."
        )
    return _cells_in(replace(notation, declared=(*notation.declared, *new)), table, column, names), new


def _cells_in(notation: Notation, table: Table, column: str, names: Sequence[str]) -> pa.Array:
    if (cells := notation.cells(names)) is None:
        misfit = next(name for name in names if notation.cells([name]) is None)
        raise _cannot_hold(table, column, misfit)
    return cells


def _cannot_hold(table: Table, column: str, name: str) -> SslError:
    kind = decoded(table.data[column].slice(0, 0)).type
    return SslError(
        f"{table.name}: column {column!r} is of type {kind}, and cannot hold {name!r}. "
        "Correct the answer, or save the column as text."
    )


def _plain_cells(table: Table, column: str, names: Sequence[str]) -> pa.Array:
    cells = table.data[column]
    kind, texts = decoded(cells.slice(0, 0)).type, pa.array(names, pa.string())
    if is_text(kind):
        return texts.cast(kind)
    misfits = [name for name in names if not _fits(name, kind)]
    if not misfits:
        return pa.array([class_key(name, True) for name in names], pa.string()).cast(kind)
    if table.dialect.format == "parquet" and as_text(cells).null_count < len(cells):
        raise _cannot_hold(table, column, misfits[0])
    return texts


def _fits(name: str, kind: pa.DataType) -> bool:
    """Whether the class would read back as itself: 01 is not the number 1."""
    try:
        stored = as_text(pa.array([class_key(name, True)]).cast(kind))[0].as_py()
    except pa.ArrowException:
        return False
    return stored is not None and class_key(stored, False) == class_key(name, False)


def _as_categories(cells: pa.Array, old: pa.DictionaryArray) -> pa.Array:
    """Keep the categories and their order, with new ones last."""
    kept = old.dictionary if old.dictionary.type == cells.type else cells.slice(0, 0)
    categories = pc.unique(pa.concat_arrays([kept, cells.drop_null()]))
    indices = pc.index_in(cells, categories)
    if len(categories) < 2 ** (old.type.index_type.bit_width - 1):
        indices = indices.cast(old.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, categories, ordered=old.type.ordered)
