"""Reading what people answered, from a batch in any format or from Label Studio's exports."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path

from sslcli.budget.answers import label_studio
from sslcli.budget.answers.batch import CHECK_ENDINGS, restored
from sslcli.budget.answers.respelling import is_respelled_on_saving
from sslcli.dataset.cells import as_text, is_text
from sslcli.dataset.columns import columns_named, fold, listing
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import Notation
from sslcli.dataset.recipe import KEY_COLUMN
from sslcli.dataset.table import DELIMITED, Table
from sslcli.errors import SslError
from sslcli.formats.reading import read_table
from sslcli.formats.studio_exports import CHOICES, NEW_CLASS
from sslcli.options import ReadOptions

_JSON_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")
_PEEKED_BYTES = 256


@dataclass(frozen=True)
class Answer:
    key: str  # the row's ssl_key, or ""
    id: str  # its --id, or ""
    text: str  # "" where the row was listed and left blank
    place: str  # for messages: the file, the line and the annotator
    prefilled: str = ""  # in a list from `check`, the label that the row came with
    person: str = ""  # the file, with the annotator if it names one
    was_opened: bool = False  # in Label Studio: submitted or skipped, and not just waiting

    @property
    def row_name(self) -> str:
        return self.id or self.key


def read_answer_file(source: str | Path, encoding: str | None = None) -> Table:
    """The file as a table, with a row for each answer."""
    if str(source) == "-":
        stream = sys.stdin.buffer
        if isinstance(stream, BufferedReader) and _JSON_ARRAY.match(stream.peek(_PEEKED_BYTES)):
            return label_studio.read_export(stream.read(), "standard input")
    elif Path(source).is_file():
        with Path(source).open("rb") as file:
            if _JSON_ARRAY.match(head := file.read(_PEEKED_BYTES)):
                return label_studio.read_export(head + file.read(), str(source))
    try:
        table = read_table(source, ReadOptions(encoding=encoding))
    except SslError as error:
        # --encoding describes TABLE, and a spreadsheet may well have saved the answers in another.
        raise type(error)(str(error).replace("--encoding", "--answers-encoding")) from None
    if table.origin.unit == "task":
        # Read as a table, tasks on which annotators disagree would pass for blank.
        raise SslError(f"Give the Label Studio export {table.name} as a plain .json file, or as -.")
    return replace(table, data=table.data.rename_columns(list(map(restored, table.data.column_names))))


def answers_in(
    file: Table,
    label: str,
    id_column: str | None,
    own_columns: Sequence[str] = (),
    notation: Notation | None = None,
) -> list[Answer]:
    """`own_columns` are the table's, which a batch only repeats."""
    exported = label_studio.is_export(file)
    keys, ids = _cells(file, KEY_COLUMN), _cells(file, id_column) if id_column and not exported else None
    if keys is None and ids is None:
        raise SslError(
            f"{file.name} has no column {KEY_COLUMN!r}{f' or {id_column!r}' if id_column else ''}. "
            "Keep that column of the batch, or name a column that identifies the rows with --id."
        )
    blank = [""] * file.data.num_rows
    texts = _cells(file, CHOICES) if exported else None
    texts = texts or _cells(file, label)
    typed, annotators = _cells(file, NEW_CLASS), _cells(file, "annotator") or blank
    # A control that nobody used has no column.
    if exported and (texts or typed or not any(annotators)):
        pairs = zip(texts or blank, typed or blank, strict=True)
        if notation and notation.tags:
            said = [[label_studio.tags_in(*pair, notation)] for pair in pairs]
        else:
            said = [label_studio.classes_in(*pair) or [""] for pair in pairs]
    elif texts is not None:
        said = [[text] for text in texts]
    else:
        raise SslError(
            f"{file.name} has no column {label!r}; it has {listing(file.data.column_names)}. "
            "Name the label column with --label, or rename the column of answers."
        )
    answers, prefilled = [], _prefilled(file, label, own_columns) or blank
    skips = (_cells(file, label_studio.SKIP) if exported else None) or blank
    for row, (key, id, names) in enumerate(zip(keys or blank, ids or blank, said, strict=True)):
        by = annotators[row]
        place = f"{file.name}, {file.place(row)}" + (f", by {by}" if by else "")
        person = f"annotator {by} of {file.name}" if by and exported else file.name
        if key or id or any(names):
            about = (place, prefilled[row], person, bool(by or skips[row]))
            answers += [Answer(key.lower(), id, name.strip(), *about) for name in names]
    return answers


def _prefilled(file: Table, label: str, own_columns: Sequence[str]) -> list[str] | None:
    """The labels that `check` listed, if the file is such a list, whatever its --prefix."""
    own = set(map(fold, own_columns))
    names = [name for name in map(fold, file.data.column_names) if name not in own]
    for stem in dict.fromkeys(name.rpartition("_")[0] for name in reversed(names)):
        present = [ending for ending in CHECK_ENDINGS if f"{stem}_{ending}" in names]
        if "given" in present and (len(present) > 1 or stem == fold(label)):
            return _cells(file, f"{stem}_given")
        if {"doubt", "issue"} <= set(present):
            raise SslError(
                f"{file.name} is a list from `ssl check` without its column {stem + '_given'!r}, which tells "
                f"the corrected rows from the others. Put it back, or keep only the corrected rows, "
                f"with {KEY_COLUMN!r} and {label!r}."
            )
    return None


def kept_as_typed(file: Table, label: str, answers: Sequence[Answer]) -> bool:
    """Whether the file shows that no spreadsheet took its answers for numbers or dates."""
    if label_studio.is_export(file):
        return True
    if file.dialect.format in DELIMITED:
        return any(
            is_respelled_on_saving(answer.text) for answer in answers if answer.text != answer.prefilled
        )
    field = file.data.field(columns_named(file, label)[0])
    return is_text(field.type) and field.metadata != MIXED


def _cells(file: Table, name: str) -> list[str] | None:
    found = columns_named(file, name)
    if len(found) > 1:
        raise SslError(f"{file.name} has the columns {listing(found)}. Keep only one of them.")
    if not found:
        return None
    file.require_values(found[0])
    return [restored(cell.strip()) for cell in as_text(file.data[found[0]]).fill_null("").to_pylist()]
