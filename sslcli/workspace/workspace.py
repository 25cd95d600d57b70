"""A table with its options settled. Labels, features and graph are each worked out once, on first use."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sslcli.arrays import Mask
from sslcli.dataset.attachments import AttachmentInfo
from sslcli.dataset.columns import columns_named, find_column, fold, listing, match_columns
from sslcli.dataset.guess_columns import guess_columns, still_there
from sslcli.dataset.ignored import ignored_columns, still_ignored
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.locating import label_columns
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.recipe import Stage
from sslcli.dataset.stems import our_columns
from sslcli.dataset.table import Table
from sslcli.embeddings.storage import EMBEDDING_COLUMN, EmbeddingInfo
from sslcli.errors import SslError
from sslcli.features.encoder import Encoder, encode, unread_by
from sslcli.features.kinds import infer_columns
from sslcli.features.matrices import Features
from sslcli.features.use import ColumnUse, folded
from sslcli.options import ColumnOptions
from sslcli.pictures.cells import picture_columns
from sslcli.progress import step
from sslcli.registry import Method, find_method
from sslcli.workspace.description import TableSummary

if TYPE_CHECKING:
    from sslcli.embeddings.embedding import EmbeddedEncoder
    from sslcli.features.codes import CellCoder
    from sslcli.workspace.coders import Coders
    from sslcli.workspace.codes import Embedded


def override(earlier: ColumnOptions, later: ColumnOptions) -> ColumnOptions:
    """The options of `later` that are set, and the rest from `earlier`. Ignored columns add up."""
    changes = {field.name: value for field in fields(later) if (value := getattr(later, field.name))}
    if later.label and later.label != earlier.label and not later.prefix:
        changes["prefix"] = ()
    changes["ignore"] = tuple(dict.fromkeys(earlier.ignore + later.ignore))
    return replace(earlier, **changes)


def settle(table: Table, typed: ColumnOptions, graph_file: Table | None = None) -> ColumnOptions:
    """The options in force: those typed now, over the table's recipe, over the graph's."""
    inherited = table.recipe.columns
    if graph_file is not None:
        inherited = override(graph_file.recipe.columns, inherited)
    ignore, guess = still_ignored(table, inherited.ignore, typed), still_there(table, inherited.guess)
    # Guesses are at one label column, and say nothing of another.
    guessed = inherited.label or columns_named(table, "label")
    if guessed and typed.label and set(map(fold, typed.label)) != set(map(fold, guessed)):
        guess = ()
    return override(replace(inherited, ignore=ignore, guess=guess), typed)


class Workspace:
    source_rows = 0  # of another table, which get the same features

    def __init__(
        self,
        table: Table,
        options: ColumnOptions,
        seed: int = 0,
        *,
        needs_label: bool = True,
        graph_file: Table | None = None,
    ) -> None:
        recipe = table.recipe
        if graph_file is not None:
            taken = {
                "build-graph",
                "codes",
                *(() if EMBEDDING_COLUMN in table.data.column_names else ["embed"]),
            }
            built = tuple(stage for stage in graph_file.recipe.stages if stage.command in taken)
            columns = override(graph_file.recipe.columns, recipe.columns)
            decimal = recipe.decimal or graph_file.recipe.decimal
            recipe = replace(recipe, columns=columns, stages=recipe.stages + built, decimal=decimal)
        self.options = settle(table, options, graph_file)
        gone = [name for name in table.recipe.columns.ignore if not ignored_columns(table, [name])]
        note = (
            f"The recipe ignores {listing(gone)}, which the table lacks. If renamed, --ignore the new name."
        )
        notes = (*table.notes, note) if gone else table.notes
        self.table = replace(table, recipe=replace(recipe, columns=self.options), notes=notes)
        self.seed = seed
        self.typed_embed = options.embed
        self.graph_file = graph_file
        self.label_columns = label_columns(self.table, self.options, required=needs_label)
        self.id_column = find_column(self.table, self.options.id, "--id") if self.options.id else None
        if self.id_column in self.label_columns:
            raise SslError(f"{self.id_column!r} cannot be both the label and --id. Name another column.")
        # An earlier stage's label column stays a label, whichever column this stage fills.
        earlier = {name.strip().casefold() for name in recipe.columns.label}
        self._earlier_labels = [
            name for name in table.data.column_names if name.strip().casefold() in earlier
        ]

    @cached_property
    def labels(self) -> list[Labels]:
        return [read_labels(self.table, column, self.options) for column in self.label_columns]

    @cached_property
    def reserved(self) -> set[str]:
        """The columns that are never features."""
        key = [self.id_column] if self.id_column else []
        return {*self.label_columns, *self._earlier_labels, *key, *our_columns(self.table)}

    @cached_property
    def ignored(self) -> list[str]:
        """The columns that are no features, and that nobody is shown unasked."""
        return match_columns(self.table, self.options.ignore, "--ignore")

    @cached_property
    def own_uses(self) -> tuple[ColumnUse, ...]:
        """How the columns are read, whether or not an embedding stands in for them."""
        codes = [labels.codes for labels in self.labels]
        with step("Reading columns"):
            return infer_columns(self.table, self.options, self.reserved, codes)

    @cached_property
    def uses(self) -> tuple[ColumnUse, ...]:
        embedded = self.embedded.columns if self.embedded else {}
        return tuple(
            replace(use, reason=f"through {EMBEDDING_COLUMN}") if use.name in embedded else use
            for use in self.own_uses
        )

    @cached_property
    def coding(self) -> "Coders | None":
        """What --embed comes to. None if no column is of a kind that a pretrained model reads."""
        embedded = self.embedded.columns if self.embedded else {}
        uses = [use for use in self.own_uses if use.kind in ("text", "picture") and use.name not in embedded]
        if not uses:
            return None
        from sslcli.workspace.coders import choose_coders

        rows = max(self.table.origin.rows, self.table.data.num_rows) + self.source_rows
        coding = choose_coders(self.table, uses, self.typed_embed, self.last_stage("codes"), rows)
        if coding.left_out and coding.left_out.keys() >= set(self.feature_columns):
            column, why = next(iter(coding.left_out.items()))
            raise SslError(f"{self.table.name} has only the pictures of {column!r} to go by: {why}")
        return coding

    @property
    def coders(self) -> "Mapping[str, CellCoder]":
        return self.coding.by_column if self.coding else {}

    @cached_property
    def unread(self) -> dict[str, Mask]:
        """For each column of pictures, the table's rows whose picture could not be read."""
        # A stored graph may have spared the work on the columns.
        if "own_uses" not in vars(self) and not picture_columns(self.table):
            return {}
        if not any(use.kind == "picture" and use.name in self.coders for use in self.own_uses):
            return {}
        return unread_by(self.encoder, self.table) if self.embedded else self.features.unread

    @property
    def feature_columns(self) -> list[str]:
        return [use.name for use in self.own_uses if use.kind != "unused"]

    @cached_property
    def embedded(self) -> "Embedded | None":
        """The codes of an earlier `embed`: in the table, else beside --graph, else from the recipe."""
        if EMBEDDING_COLUMN not in self.table.data.column_names and self.last_stage("embed") is None:
            return None
        from sslcli.workspace.codes import Embedded

        table = self.table
        for holder in filter(None, (table, self.graph_file)):
            if info := EmbeddingInfo.read(holder.data, holder.name):
                self.require_fit(info, holder)
                return Embedded.stored(table, self.own_uses, self.seed, lambda: self.coders, holder, info)
        if stage := self.last_stage("embed"):
            return Embedded.learned_again(table, self.own_uses, self.seed, lambda: self.coders, stage)
        raise SslError(
            f"{table.name} has the column {EMBEDDING_COLUMN!r} without its description, as when "
            "another program saves the file. Run `ssl embed` again, or rename the column to use it as it is."
        )

    def require_fit(self, info: AttachmentInfo, holder: Table) -> None:
        """Refuse the graph or embedding in `holder` unless it was made from this table's features."""
        what, again = f"The {info.NOUN} in {holder.name}", f"Run `ssl {info.COMMAND}` again"
        barred = self._barred_columns()
        for column in info.columns:
            if column in barred:
                raise SslError(
                    f"{what} was {info.VERB} from the column {column!r}, which is now {barred[column]}. "
                    f"{again} with the same --label and column options."
                )
        for table in [self.table] if holder is self.table else [self.table, holder]:
            if fault := info.misfit(table):
                raise SslError(f"{what} no longer fits {table.name}: {fault}. {again}.")

    def _barred_columns(self) -> dict[str | None, str]:
        """The columns that the options keep from being features, and why."""
        names, features = self.table.data.column_names, self.options.features
        wanted = match_columns(self.table, features, "--features") if features else names
        return {
            **dict.fromkeys(set(names).difference(wanted), "left out by --features"),
            **dict.fromkeys(self.ignored, "ignored"),
            **dict.fromkeys(guess_columns(self.table, self.options), "a --guess"),
            self.id_column: "the --id",
            **dict.fromkeys(self.label_columns, "the label"),
        }

    @property
    def features(self) -> Features:
        return self.embedded.features if self.embedded else self._encoded[1]

    @property
    def encoder(self) -> "Encoder | EmbeddedEncoder":
        """What turns raw rows into such features."""
        return self.embedded.encoder if self.embedded else self._encoded[0]

    @cached_property
    def _encoded(self) -> tuple[Encoder, Features]:
        uses, coders = self.uses, self.coders
        with step("Encoding features"):
            return encode(self.table, uses, self.seed, coders)

    def last_stage(self, command: str) -> Stage | None:
        return next((stage for stage in reversed(self.table.recipe.stages) if stage.command == command), None)

    def after(self, stage: Stage, table: Table) -> Table:
        """`table` with this stage in its recipe, in place of an earlier run of the same command."""
        added, replaced = [stage], {stage.command}
        coding = vars(self).get("coding")
        if coding or self.typed_embed:
            replaced.add("codes")
        if coding and coding.pins:
            added.insert(0, coding.stage)
        stages = (*(s for s in self.table.recipe.stages if s.command not in replaced), *added)
        return replace(table, recipe=replace(self.table.recipe, stages=stages))

    def describe(self) -> TableSummary:
        """The summary's account of the table. Columns are listed only if they were needed."""
        uses = self.uses if "embedded" in vars(self) and "own_uses" in vars(self) else ()
        coding = vars(self).get("coding")
        for name, coder in coding.by_column.items() if coding else ():
            remark = f"with the codes of {coder.details['model']}"
            uses = tuple(
                replace(use, reason="; ".join(filter(None, (use.reason, remark))))
                if use.name == name
                else use
                for use in uses
            )
        return {
            "table": self.table.name,
            "rows": self.table.data.num_rows,
            "columns": [{"name": use.name, "kind": use.kind, "reason": use.reason} for use in uses],
            "notes": [*self.table.notes, *self.coding_notes()],
        }

    def coding_notes(self) -> list[str]:
        if (coding := vars(self).get("coding")) is None:
            return []
        from sslcli.workspace.picture_coders import unread_note

        unread = self.unread if "_encoded" in vars(self) or "unread" in vars(self) else {}
        return [*coding.notes, *(unread_note(self.table, *each) for each in unread.items() if each[1].any())]


def stage_of(method: Method, settings: Mapping[str, Any], seed: int) -> Stage:
    """The recipe's record of a run: only what departs from the defaults."""
    defaults = {option.name: option.default for option in method.options} | {"seed": 0}
    changed = {name: value for name, value in {**settings, "seed": seed}.items() if value != defaults[name]}
    return Stage(
        method.command, None if method == find_method(method.command, None) else method.name, changed
    )


def require_shared_columns(source: Table, table: Table, uses: tuple[ColumnUse, ...]) -> None:
    """Refuse a --source that lacks one of these columns of the table."""
    names = set(map(folded, source.data.column_names))
    if missing := [use.name for use in uses if folded(use.name) not in names]:
        raise SslError(
            f"--source: {source.name} lacks {listing(missing, 4)} of {table.name}. "
            "Give both tables the same columns, or leave these out with --ignore."
        )
