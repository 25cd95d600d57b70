"""A folder of pictures gets a table beside it, which holds the answers of `annotate`."""

from contextlib import suppress
from pathlib import Path

from sslcli.dataset.cells import as_text
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.formats.reading import read_table
from sslcli.formats.writing import write_table


def table_for_folder(folder: Path) -> Path:
    """Answers need a file, so the folder is listed in a new one, or goes on with the one that it has."""
    table = read_table(folder)
    if table.dialect.format == "parquet":
        raise UsageError("annotate writes into TABLE, so name a file. For a folder, use `ssl select`.")
    if not (path := _beside(folder)).exists():
        write_table(table, path)
    elif _labels_in(read_table(path)).keys() != _labels_in(table).keys():
        raise SslError(
            f"The answers for {folder} would go into {path}, which exists and lists other pictures. "
            "To go on with that table, name it in place of the folder."
        )
    return path


def refuse_if_answered(table: Table, folder: Path) -> None:
    """Going on with the folder would pass over the answers that were given for it."""
    if table.dialect.format == "parquet" or not (path := _beside(folder)).is_file():
        return
    own, listed = _labels_in(table), {}
    with suppress(SslError):
        listed = _labels_in(read_table(path))
    if any(label and own.get(picture) == "" for picture, label in listed.items()):
        raise SslError(
            f"{path} has labels for pictures that have none in {folder}. "
            "Name that table in place of the folder, or move it away to do without them."
        )


def _beside(folder: Path) -> Path:
    named = folder if folder.name not in ("", "..") else folder.resolve()
    return named.with_name(f"{named.name}.csv")


def _labels_in(table: Table) -> dict[str, str]:
    pictures, labels = (
        as_text(table.data[name]).fill_null("").to_pylist()
        if name in table.data.column_names
        else [""] * table.data.num_rows
        for name in ("image", "label")
    )
    return dict(zip(pictures, labels, strict=True))
