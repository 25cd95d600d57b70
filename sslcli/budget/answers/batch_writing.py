"""Writing a batch in the format of the place where it will be labeled."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from sslcli.budget.answers import label_studio
from sslcli.budget.answers.batch import Batch, defused
from sslcli.dataset.cells import as_text, is_number
from sslcli.dataset.table import DELIMITED, Table
from sslcli.errors import SslError, UsageError, nearest_hint
from sslcli.formats.atomic import check_writable, write_pieces
from sslcli.formats.catalog import FORMATS
from sslcli.formats.writing import output_format, redirected_output, write_table
from sslcli.pictures.cells import stages_for_move

LABEL_STUDIO = "label-studio"


def batch_format(table: Table, output: Path | None, format: str | None) -> str:
    """As for any table, but a file named .json is for Label Studio."""
    known = (*FORMATS, LABEL_STUDIO)
    if format is not None and format.removesuffix(".gz") not in known:
        raise UsageError(f"--format takes {', '.join(known)}; got {format!r}.{nearest_hint(format, known)}")
    named = output or redirected_output()
    if format == LABEL_STUDIO and output is not None and output.suffix.lower() not in ("", ".json"):
        raise UsageError(f"Label Studio imports tasks only from a .json file. Rename {output}.")
    if format == LABEL_STUDIO or (format is None and named and named.suffix.lower() == ".json"):
        return LABEL_STUDIO
    return output_format(table, output, format)


def configuration_path(output: Path | None, format: str, given: Path | None) -> Path | None:
    """Where Label Studio's configuration goes: the given file, else beside the tasks."""
    if format != LABEL_STUDIO:
        if given:
            raise UsageError("--config is for Label Studio. Pass --format label-studio, or -o FILE.json.")
        return None
    tasks = output or redirected_output()
    path = given or (tasks.with_suffix(".xml") if tasks and tasks.suffix.lower() == ".json" else None)
    if path is None:
        return None
    check_writable(path)
    if path == output or (path.is_file() and path.read_bytes().lstrip()[:5] not in (b"", b"<View")):
        raise SslError(f"{path} is no Label Studio configuration, and would be lost. Pass --config FILE.")
    return path


def write_batch(
    batch: Batch[object], output: Path | None, format: str, configuration: Path | None = None
) -> None:
    if format == LABEL_STUDIO:
        if configuration:
            write_pieces(
                [label_studio.configuration_xml(batch.classes, batch.table.recipe.columns.tags)],
                configuration,
            )
        write_pieces([label_studio.tasks_json(batch)], output)
    elif format == "xlsx":
        from sslcli.budget.answers.workbook import workbook_bytes

        recipe = replace(batch.table.recipe, stages=stages_for_move(batch.table, output))
        write_pieces([workbook_bytes(replace(batch, table=replace(batch.table, recipe=recipe)))], output)
    elif format.removesuffix(".gz") in DELIMITED:
        write_table(_without_formulas(batch.table), output, format)
    else:
        write_table(batch.table, output, format)


def _without_formulas(table: Table) -> Table:
    data, headers = table.data, table.dialect.headers
    for position, field in enumerate(data.schema):
        if not is_number(field.type):
            cells = [cell and defused(cell) for cell in as_text(data[position]).to_pylist()]
            data = data.set_column(position, field.name, pa.array(cells, pa.string()))
    headers = {name: defused(headers.get(name, name)) for name in data.column_names}
    return replace(table, data=data, dialect=replace(table.dialect, headers=headers))
