"""One set of classes for the label columns of two tables."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints
from sslcli.dataset.cells import as_text
from sslcli.dataset.labels.labels import Labels, class_key


def matching_classes(ours: Labels, theirs: Labels, case_sensitive: bool) -> Ints:
    """Our code for each of their classes, or UNLABELED."""
    # One table may have only the numbers of the classes that the other names.
    named = (ours if ours.notation.declared else theirs).notation.name_of
    code_of = {class_key(named(name), case_sensitive): code for code, name in enumerate(ours.names)}
    keys = [class_key(named(name), case_sensitive) for name in theirs.names]
    return np.array([code_of.get(key, UNLABELED) for key in keys], np.int32)


def with_classes_of(ours: Labels, theirs: Labels, matches: Ints) -> tuple[Labels, Ints]:
    """Our labels with their unmatched classes added, and the code that each of their classes then has."""
    new, codes = np.flatnonzero(matches == UNLABELED), matches.copy()
    codes[new] = len(ours.names) + np.arange(len(new))
    names = (*ours.names, *(theirs.names[at] for at in new))
    if theirs.notation.declared and ours.notation.is_plain and ours.values.type == theirs.values.type:
        ours = replace(ours, notation=theirs.notation)
    if theirs.notation.tags and not ours.notation.tags:
        ours = replace(ours, notation=theirs.notation)
    return replace(ours, names=names, values=_values(ours, theirs.values.take(new), names)), codes


def _values(ours: Labels, added: pa.Array, names: tuple[str, ...]) -> pa.Array:
    """The classes in the label column's type, if that can spell them all; else as text."""
    if (cells := ours.notation.cells(names)) is not None:
        return cells
    kind = added.type if pa.types.is_null(ours.values.type) else ours.values.type
    try:
        values = pa.concat_arrays([ours.values.cast(kind), added.cast(kind)])
    except pa.ArrowException:
        return pa.array(names)
    spelled = as_text(pa.chunked_array([values])).to_pylist()
    is_faithful = all(class_key(a, False) == class_key(b, False) for a, b in zip(spelled, names, strict=True))
    return values if is_faithful else pa.array(names)
