"""For `--embed`: which pretrained model reads each column, and how later stages come to use the same."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sslcli.dataset.arrow import as_numpy
from sslcli.dataset.recipe import Stage
from sslcli.dataset.table import Table
from sslcli.embeddings.languages import model_for
from sslcli.embeddings.model_files import is_hub_name
from sslcli.embeddings.picture_model import DEFAULT as DEFAULT_PICTURE_MODEL
from sslcli.embeddings.picture_model import PICTURE_MODELS, PictureCoder
from sslcli.embeddings.sentence import SentenceCoder
from sslcli.embeddings.sentence_model import MOST_DEFAULT_TOKENS, SENTENCE_MODELS
from sslcli.errors import SslError
from sslcli.features.codes import CellCoder
from sslcli.features.spellings import plain, strings
from sslcli.features.use import ColumnUse
from sslcli.wording import listed
from sslcli.workspace.picture_coders import reads_pictures

AUTO, NONE = "auto", "none"


@dataclass
class Coders:
    by_column: dict[str, CellCoder] = field(default_factory=dict)
    pins: dict[str, str] = field(default_factory=dict)  # for the recipe: each column's model, or NONE
    is_usual: bool = True  # whether a later stage would choose the same by itself
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # picture columns with no model, and why

    @property
    def stage(self) -> Stage:
        """A CSV output gets a recipe for this only if the stage has a method."""
        return Stage("codes", None if self.is_usual else "pinned", dict(self.pins))

    def use(self, column: str, coder: CellCoder) -> None:
        self.by_column[column], self.pins[column] = coder, coder.model

    def leave_out(self, column: str, why: str) -> None:
        self.pins[column], self.left_out[column] = NONE, why
        self.notes.append(f"Left out the pictures of {listed([column])}: {why}")

    def go_without(self, columns: Sequence[str], why: str) -> None:
        self.pins |= dict.fromkeys(columns, NONE)
        self.notes.append(f"Read {listed(columns)} as words alone, with no sentence model: {why}")


def choose_coders(
    table: Table, uses: Sequence[ColumnUse], typed: str | None, earlier: Stage | None, rows: int
) -> Coders:
    """`typed` is the --embed of this command. Without it, an `earlier` stage's choice holds.

    `rows` are to be coded in all, of which the table may be a part.
    """
    inherited = table.recipe.columns.embed
    pins: Mapping[str, object] = earlier.settings if earlier and not typed else {}
    asked = typed or inherited or os.environ.get("SSLCLI_EMBED") or AUTO
    _refuse_folders(table, [] if typed else [*pins.values(), inherited or AUTO])
    coders = Coders(is_usual=not (pins and earlier and earlier.method))
    pictures = [use.name for use in uses if use.kind == "picture"]
    is_named, is_recipes = asked not in (AUTO, NONE), asked == inherited and not typed
    is_alone = len(pictures) == len(uses) and bool(typed)
    is_for_pictures = is_named and (is_alone or reads_pictures(asked, bool(pictures) and not is_recipes))
    for column in pictures:
        named = asked if is_for_pictures or asked == NONE else AUTO
        _choose_for_pictures(coders, column, pins.get(column), named, is_recipes)
    asked = AUTO if is_for_pictures else asked
    texts = {use.name: strings(plain(table.data[use.name])) for use in uses if use.kind == "text"}
    for column in [column for column in texts if column in pins]:
        del texts[column]
        _follow(coders, column, str(pins[column]), is_wanted=asked != NONE)
    if not texts or asked == NONE:
        return coders
    if asked == AUTO:
        _choose_for_texts(coders, texts, rows / max(1, table.data.num_rows))
        return coders
    if is_recipes and is_hub_name(asked):
        SENTENCE_MODELS.folder(asked)  # a recipe starts no download
    coders.is_usual = False
    for column, cells in texts.items():
        coders.use(column, SentenceCoder.of(model_for(cells, asked)))
    return coders


def _refuse_folders(table: Table, models: Sequence[object]) -> None:
    """Anyone may have written a recipe, so it opens no folder that the user has not named too."""
    own = Path(os.environ.get("SSLCLI_EMBED") or AUTO).expanduser().resolve()
    for model in map(str, models):
        if not (model in (AUTO, NONE) or is_hub_name(model) or os.path.realpath(model) == str(own)):
            raise SslError(
                f"An earlier stage read {table.name} with the model in {model[:200]!r}, and a recipe opens "
                "no folder. Name it again with --embed or SSLCLI_EMBED, or pass --embed none."
            )


def _choose_for_pictures(coders: Coders, column: str, pin: object, asked: str, is_recipes: bool) -> None:
    """There is no time limit, since a picture says nothing without its code."""
    if pin == NONE or (asked == NONE and not pin):
        coders.leave_out(column, "pictures need a model. Pass --embed auto.")
    elif pin:
        coders.use(column, PictureCoder.of(str(pin)))
    elif asked != AUTO:
        if is_recipes and is_hub_name(asked):
            PICTURE_MODELS.folder(asked)  # a recipe starts no download
        coders.use(column, PictureCoder.of(PICTURE_MODELS.fetch(asked)))
        coders.is_usual = False
    else:
        try:
            coders.use(column, PictureCoder.of(PICTURE_MODELS.fetch(DEFAULT_PICTURE_MODEL)))
        except SslError as error:
            coders.leave_out(column, str(error))
            coders.is_usual &= not PICTURE_MODELS.is_installed


def _follow(coders: Coders, column: str, model: str, is_wanted: bool) -> None:
    if model == NONE:
        if is_wanted:
            coders.go_without([column], "so did an earlier stage. To choose again, pass --embed auto.")
        return
    try:
        coders.use(column, SentenceCoder.of(model))
    except SslError as error:
        raise SslError(
            f"An earlier stage read {column!r} with a sentence model. {error}\n"
            "To go on with words alone, pass --embed none."
        ) from error


def _choose_for_texts(coders: Coders, texts: Mapping[str, pa.Array], scale: float) -> None:
    """`scale` is the number of rows to be coded for each one at hand."""
    if not SENTENCE_MODELS.is_installed:
        coders.notes.append(
            f"Read {listed(texts)} as words alone. A sentence model often labels text much better: "
            f"{SENTENCE_MODELS.install_hint}"
        )
        return
    # Counted and not timed, so that the result depends on neither the machine nor the cache.
    tokens = scale * sum(map(_token_count, texts.values()))
    for column, cells in texts.items():
        try:
            model = model_for(cells) if tokens <= max(MOST_DEFAULT_TOKENS.values()) else None
            name = model.partition("@")[0] if model else next(iter(MOST_DEFAULT_TOKENS))
            if model and tokens <= MOST_DEFAULT_TOKENS[name]:
                coders.use(column, SentenceCoder.of(model))
            else:
                coders.go_without(
                    [column], f"one would take over five minutes. To wait, pass --embed {name}."
                )
        except SslError as error:
            coders.go_without([column], str(error))
            coders.is_usual = False


def _token_count(cells: pa.Array) -> float:
    """About four bytes make a token, and each text has two marks."""
    return float(np.minimum(as_numpy(pc.binary_length(cells.unique())) / 4 + 2, 256).sum())
