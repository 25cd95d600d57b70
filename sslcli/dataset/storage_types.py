"""Walking nested Arrow types, and undoing view types, whose rows Arrow cannot filter or pick."""

from collections.abc import Callable, Iterator

import pyarrow as pa


def with_leaves(kind: pa.DataType, leaf: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with `leaf` applied to every type in it that is not nested. List views become lists."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(with_leaves(field.type, leaf))

    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field), kind.keys_sorted)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_list_view(kind):
        return pa.list_(inner(kind.value_field))
    if pa.types.is_large_list(kind) or pa.types.is_large_list_view(kind):
        return pa.large_list(inner(kind.value_field))
    return leaf(kind)


def timestamp_leaves(cells: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(cells.type):
        yield cells
    elif pa.types.is_nested(cells.type):
        for child in cells.flatten() if pa.types.is_struct(cells.type) else [cells.values]:
            yield from timestamp_leaves(child)


def viewless_type(kind: pa.DataType) -> pa.DataType:
    return with_leaves(kind, _viewless_leaf)


def _viewless_leaf(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _viewless_leaf(kind.value_type), kind.ordered)
    if isinstance(kind, pa.JsonType):
        return pa.json_(_viewless_leaf(kind.storage_type))
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def without_views(data: pa.Table) -> pa.Table:
    for position, field in enumerate(data.schema):
        if (kind := viewless_type(field.type)) != field.type:
            cells = data[position]
            # Arrow's cast of a list view empties the last list, and it has none between JSON types.
            is_castable = not any(name in str(field.type) for name in ("list_view<", "arrow.json"))
            cells = cells.cast(kind) if is_castable else pa.array(cells.to_pylist(), kind)
            data = data.set_column(position, field.with_type(kind), cells)
    return data
