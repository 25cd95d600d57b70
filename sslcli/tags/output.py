"""Inferred tags as columns of the table, and reading those back."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.added import PseudoLabels, decide, read_output, read_probability, with_pseudo_labels
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import is_text
from sslcli.dataset.labels.labels import Labels, class_key, codes_among
from sslcli.dataset.notation import Notation
from sslcli.dataset.stems import stem_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import LabelingOptions
from sslcli.tags.tagger import Tagger, distinct_sets


@dataclass(frozen=True)
class Tagged:
    """Arrays have an entry, or a row of one for each tag, for each row of the table."""

    names: tuple[str, ...]
    marks: Mask  # the given or inferred tags; none where withheld
    probabilities: Floats
    pseudo: PseudoLabels  # its codes tell only whether a row is withheld


def decide_tags(
    labels: Labels,
    names: tuple[str, ...],
    probabilities: Floats,
    tagger: Tagger,
    method: str,
    blank: tuple[str, Mask | None],
    options: LabelingOptions,
    familiar: Floats | float = 1.0,
) -> Tagged:
    """As `decide`. The given labels take the place of their rows' `probabilities`.

    `familiar` is the chance that a row is of a kind that was learned from; if not, it may have any tags.
    """
    marks, confidence = tagger.decided(probabilities)
    confidence *= familiar
    pseudo = decide(confidence[:, None], labels.codes, method, blank, replace(options, probabilities=False))
    rows = np.flatnonzero(labels.codes != UNLABELED)
    marks[pseudo.codes == UNLABELED] = False
    probabilities[rows] = marks[rows] = marks_of(labels, names)[labels.codes[rows]]
    return Tagged(names, marks, probabilities, pseudo)


def marks_of(labels: Labels, names: tuple[str, ...]) -> Mask:
    """The labels' sets by these tags, which may be more or fewer than their own."""
    assert labels.tags
    assert labels.notation.tags
    places = codes_among(names, labels.tags.names, labels.notation.tags.case_sensitive)
    return np.pad(labels.tags.members, ((0, 0), (0, 1)))[:, places]


def set_names(marks: Mask, names: tuple[str, ...], notation: Notation) -> tuple[list[str], Ints]:
    """The different sets among the rows, and which one each row has."""
    assert notation.tags
    sets, codes = distinct_sets(marks)
    return notation.tags.join_each(sets, names), codes


def with_tags(table: Table, labels: Labels, stem: str, tagged: Tagged) -> Table:
    """Append the stem's columns, with a probability for every tag."""
    notation, pseudo = labels.notation, tagged.pseudo
    assert notation.tags
    # A withheld row is null here, so an empty list can only mean no tag.
    notation = replace(notation, tags=replace(notation.tags, has_empty_lists=True))
    inferred = np.flatnonzero((labels.codes == UNLABELED) & (pseudo.codes != UNLABELED))
    texts, numbers = set_names(tagged.marks[inferred], tagged.names, notation)
    codes, texts = labels.codes.copy(), [*labels.names, *texts]
    codes[inferred] = len(labels.names) + numbers
    is_joined = is_text(notation.kind) and not notation.has_lists
    values = as_arrow(texts, notation.kind) if is_joined else notation.cells(texts)
    written = replace(labels, values=as_arrow(texts, pa.string()) if values is None else values)
    table = with_pseudo_labels(table, written, stem, replace(pseudo, codes=codes))
    chances = tagged.probabilities.astype(np.float64, order="F").round(4)
    fields = [pa.field(f"{stem}_p_{name}", pa.float64()) for name in tagged.names]
    schema = pa.schema([*table.data.schema, *fields], table.data.schema.metadata)
    return replace(
        table, data=pa.Table.from_arrays([*table.data.columns, *map(as_arrow, chances.T)], schema=schema)
    )


def read_tagged(table: Table, stem: str, case_sensitive: bool) -> Tagged:
    """An earlier stage's result, for the tags that have a column of probabilities or a row."""
    sets, pseudo = read_output(table, stem, case_sensitive)
    assert sets.tags
    start = f"{stem}_p_"
    columns = {name.removeprefix(start): name for name in stem_columns(table, stem) if name.startswith(start)}
    known = {class_key(name, case_sensitive) for name in columns}
    names = (*columns, *(name for name in sets.tags.names if class_key(name, case_sensitive) not in known))
    marks = np.pad(marks_of(sets, names), ((0, 1), (0, 0)))[sets.codes]
    if (lacking := marks[pseudo.confidence < 1, len(columns) :].any(axis=0)).any():
        raise SslError(
            f"{table.name} has no column {start + names[len(columns) + int(lacking.argmax())]!r}, which "
            "holds that tag's probability. Put it back, or label the table again."
        )
    probabilities = marks.astype(np.float32)
    for at, column in enumerate(columns.values()):
        probabilities[:, at] = read_probability(table, column)
    return Tagged(names, marks, probabilities, replace(pseudo, codes=sets.codes))
