"""Reading what people answered, from a batch in any format or from Label Studio's exports."""

import re
import sys
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path

from sslcli.budget import label_studio
from sslcli.budget.batch import KEY_COLUMN
from sslcli.budget.formulas import restored
from sslcli.errors import SslError
from sslcli.options import ReadOptions
from sslcli.tables.cells import as_text
from sslcli.tables.columns import columns_named, listing
from sslcli.tables.reading import read_table
from sslcli.tables.table import Table

_JSON_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")
_PEEKED_BYTES = 256


@dataclass(frozen=True)
class Answer:
    key: str  # the row's ssl_key, or ""
    id: str  # its --id, or ""
    text: str  # "" where the row was listed and left blank
    place: str  # for messages: the file, the line and the annotator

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
    return replace(table, data=table.data.rename_columns(list(map(restored, table.data.column_names))))


def answers_in(file: Table, label: str, id_column: str | None) -> list[Answer]:
    exported = label_studio.is_export(file)
    keys, ids = _cells(file, KEY_COLUMN), _cells(file, id_column) if id_column and not exported else None
    if keys is None and ids is None:
        raise SslError(
            f"{file.name} has no column {KEY_COLUMN!r}{f' or {id_column!r}' if id_column else ''}. "
            "Keep that column of the batch, or name a column that identifies the rows with --id."
        )
    blank = [""] * file.data.num_rows
    texts = _cells(file, label_studio.CHOICES) if exported else None
    texts = texts or _cells(file, label)
    typed, annotators = _cells(file, label_studio.NEW_CLASS), _cells(file, "annotator") or blank
    # A control that nobody used has no column.
    if exported and (texts or typed or not any(annotators)):
        pairs = zip(texts or blank, typed or blank, strict=True)
        said = [label_studio.classes_in(*pair) or [""] for pair in pairs]
    elif texts is not None:
        said = [[text] for text in texts]
    else:
        raise SslError(
            f"{file.name} has no column {label!r}; it has {listing(file.data.column_names)}. "
            "Name the label column with --label, or rename the column of answers."
        )
    answers = []
    for row, (key, id, names) in enumerate(zip(keys or blank, ids or blank, said, strict=True)):
        place = f"{file.name}, {file.place(row)}" + (f", by {annotators[row]}" if annotators[row] else "")
        if key or id or any(names):
            answers += [Answer(key.lower(), id, name.strip(), place) for name in names]
    return answers


def _cells(file: Table, name: str) -> list[str] | None:
    found = columns_named(file, name)
    if len(found) > 1:
        raise SslError(f"{file.name} has the columns {listing(found)}. Keep only one of them.")
    if not found:
        return None
    return [restored(cell.strip()) for cell in as_text(file.data[found[0]]).fill_null("").to_pylist()]
