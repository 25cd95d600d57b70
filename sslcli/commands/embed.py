"""`embed`: add a code for each row, learned from the table or from another one."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, cast

import pyarrow as pa

from sslcli.arrays import Floats
from sslcli.dataset.fingerprint import fingerprint
from sslcli.dataset.recipe import Stage
from sslcli.dataset.result import Result
from sslcli.dataset.table import Table
from sslcli.embeddings import storage
from sslcli.embeddings.embedding import LearnedEmbedding, joined_texts
from sslcli.embeddings.languages import model_for
from sslcli.embeddings.model_files import is_hub_name
from sslcli.embeddings.pictures import find_image
from sslcli.embeddings.storage import EmbeddingInfo
from sslcli.errors import SslError, UsageError
from sslcli.features.use import ColumnUse
from sslcli.formats.atomic import write_pieces
from sslcli.graphs.storage import GraphInfo, without_graph
from sslcli.registry import Method
from sslcli.registry.embeddings import SENTENCE
from sslcli.wording import counted, listed, printable
from sslcli.workspace.codes import columns_for, learn, state_of
from sslcli.workspace.description import ColumnSummary, CommandSummary, grouped_columns, note_lines
from sslcli.workspace.workspace import Workspace, require_shared_columns, stage_of

_FIGURES = ("model", "kept_variance", "active_units", "reconstruction_error", "epochs")


@dataclass(frozen=True)
class Options:
    method: Method
    settings: Mapping[str, Any]
    source: Table | None = None  # to learn from, in place of the table
    picture: Path | None = None  # where to draw what each unit learned
    image_width: int | None = None

    def __post_init__(self) -> None:
        self.method.check(self.settings)
        if self.method == SENTENCE and (self.source or self.picture):
            flag = "--source" if self.source else "--picture"
            raise UsageError(f"sentence uses a pretrained model and learns nothing, so it takes no {flag}.")
        if self.image_width and not self.picture:
            raise UsageError("--image-width describes the images of --picture. Name a file for that too.")


class EmbeddingSummary(TypedDict):
    """It also holds the method's own details, such as `kept_variance`."""

    method: str
    dim: int
    source: str | None
    reused: bool
    notes: list[str]


class Summary(CommandSummary):
    embedding: EmbeddingSummary


def run(workspace: Workspace, options: Options, previous: Table | None = None) -> Result[Summary]:
    """The codes in `previous` are reused if they were made in the same way from the same cells."""
    table, method, settings, source = workspace.table, options.method, options.settings, options.source
    uses = columns_for(table, workspace.own_uses, method)
    image = find_image(workspace.own_uses, options.image_width) if options.picture else None
    if source:
        require_shared_columns(source, table, uses)
    if method == SENTENCE:
        settings = {**settings, "model": model_for(joined_texts(table, uses), settings.get("model"))}
    stage = _stage(method, settings, workspace.seed, source is not None)
    info = _wanted(workspace, stage, uses, source)

    # A model in a folder may have changed since, and no fingerprint would show it.
    found = reused = None if image or "folder" in stage.settings else _reusable(previous, info)
    if found is None:
        embedding, codes = learn(table, uses, method, settings, workspace.seed, source)
        found = codes, embedding.coder.details, state_of(embedding, source is not None)
        if image and isinstance(embedding, LearnedEmbedding):
            write_pieces([image.png(embedding.coder.units(), embedding.encoder)], options.picture)
    codes, details, state = found
    data, notes = _without_outdated_graph(table)
    data = storage.attach_embedding(data, codes, replace(info, details=details), state)
    described = {
        "method": method.name,
        "dim": codes.shape[1],
        "source": source.name if source else None,
        "reused": bool(reused),
        **details,
        "notes": [*details.get("notes", ()), *notes, *(source.notes if source else ())],
    }
    columns: list[ColumnSummary] = [
        {"name": use.name, "kind": use.kind, "reason": use.reason, "embedded": use.name in info.columns}
        for use in workspace.own_uses
    ]
    return Result(
        workspace.after(stage, replace(table, data=data)),
        {
            "command": "embed",
            **workspace.describe(),
            "columns": columns,
            "embedding": cast(EmbeddingSummary, described),
        },
    )


def describe(summary: Summary) -> Iterator[str]:
    made = summary["embedding"]
    source = f", learned from {printable(made['source'], 200)}" if made["source"] else ""
    yield (
        f"embed: {'reused' if made['reused'] else 'made'} {made['method']} codes of "
        f"{counted(made['dim'], 'number')} for {counted(summary['rows'], 'row')}{source}."
    )
    if figures := [f"{name.replace('_', ' ')} {made.get(name)}" for name in _FIGURES if name in made]:
        line = printable(", ".join(figures), 300)
        yield f"{line[0].upper()}{line[1:]}."
    yield from note_lines(made["notes"])
    kept = [each["name"] for each in summary["columns"] if each["kind"] != "unused" and not each["embedded"]]
    yield from grouped_columns(each for each in summary["columns"] if each["name"] not in kept)
    if kept:
        yield f"Not embedded, and used beside the codes: {listed(kept)}."
    yield from note_lines(summary["notes"])


def _stage(method: Method, settings: Mapping[str, Any], seed: int, has_source: bool) -> Stage:
    """Names even the default method, so that a CSV output records that its columns were embedded."""
    recorded = stage_of(method, settings, seed).settings
    recorded.pop("device", None)
    if "model" in recorded and not is_hub_name(recorded["model"]):
        del recorded["model"]
        recorded["folder"] = True
    return Stage("embed", method.name, recorded | ({"source": True} if has_source else {}))


def _wanted(
    workspace: Workspace, stage: Stage, uses: tuple[ColumnUse, ...], source: Table | None
) -> EmbeddingInfo:
    table, columns = workspace.table, {use.name: str(use.kind) for use in uses}
    made_with = {**stage.settings, "seed": workspace.seed, "decimal": table.decimal}
    if source:
        made_with["source"] = [fingerprint(source.data, source.data.column_names), source.decimal]
    digest = fingerprint(table.data, columns)
    return EmbeddingInfo(str(stage.method), made_with, columns, digest, table.data.num_rows, {})


def _reusable(previous: Table | None, wanted: EmbeddingInfo) -> tuple[Floats, dict[str, Any], bytes] | None:
    # A damaged file is about to be replaced anyway.
    with suppress(SslError):
        if previous and (info := wanted.found_in(previous)):
            codes = storage.stored_codes(previous.data, previous.name)
            return codes, info.details, storage.stored_state(previous.data)
    return None


def _without_outdated_graph(table: Table) -> tuple[pa.Table, list[str]]:
    """The user's own links stay. A graph of features goes, and the recipe has it built again on the codes."""
    graph = GraphInfo.read(table.data, table.name)
    if graph is None or graph.link_fingerprint:
        return table.data, []
    return without_graph(table.data), ["Dropped the earlier graph. Later stages build it again on the codes."]
