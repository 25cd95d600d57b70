"""From a table's columns to Features: fit blocks, weigh them against each other, and join them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack

from sslcli.arrays import Floats, Ints, Mask
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.features.blanks import StandIn, blank_cells, fit_stand_in
from sslcli.features.codes import CellCoder, CodeBlock, fit_codes, is_blank
from sslcli.features.matrices import Features
from sslcli.features.ordering import variance_ranks
from sslcli.features.tabular import TabularBlock, TabularRows, fit_tabular
from sslcli.features.use import ColumnUse, folded
from sslcli.features.values import Values, read_columns
from sslcli.features.words.tfidf import TextBlock, fit_text
from sslcli.numerics.reduction import sample_rows

MAX_DIMS = 256
TEXT_DIMS = 128
RICH_WEIGHT = 2.0  # the variance of a long text or an embedding, over that of all plain columns
CODE_SHARE = 0.75  # of the variance of a text that has both words and codes
SAMPLE_ROWS = 20_000
_MAX_COLUMNWISE_CELLS = 150_000_000


@dataclass(frozen=True)
class Encoder:
    uses: tuple[ColumnUse, ...]  # the used columns, by folded name
    tabular: tuple[TabularBlock, ...]  # the plain columns, if any, then each vector column
    texts: tuple[TextBlock, ...]
    weights: Floats  # a factor for each block: tabular ones, texts, codes
    mean: Floats  # of the blocks side by side, before weighing
    order: Ints  # which of those features make up `dense`
    kinds: dict[str, float]
    has_columnwise: bool  # whether that view differs from `dense` and is small enough to build
    stand_ins: tuple[tuple[ColumnUse, StandIn], ...] = ()  # each adds its mark to the end of `dense`
    coded: tuple[CodeBlock, ...] = ()  # of pictures, and of texts beside their words

    def apply(self, table: Table) -> Features:
        values = read_columns(table, self.uses)
        applied = [TabularRows(block, values, table.data.num_rows) for block in self.tabular]
        parts = [rows.dense() for rows in applied] + [text.dense(values[text.column]) for text in self.texts]
        codes = {block.column: block.coder.codes(values[block.column], table) for block in self.coded}
        parts += [block.dense(codes[block.column]) for block in self.coded]
        return _features(self, values, codes, applied, _joined(self, parts))


def unread_by(encoder: object, table: Table) -> dict[str, Mask]:
    """As `Features.unread`, without the other columns' work. Beside an embedding, pictures are its `rest`."""
    if not isinstance(encoder := getattr(encoder, "rest", encoder), Encoder):
        return {}
    if not (uses := tuple(use for use in encoder.uses if use.kind == "picture")):
        return {}
    values, coders = read_columns(table, uses), {each.column: each.coder for each in encoder.coded}
    return _unread(encoder, values, {name: coders[name].codes(each, table) for name, each in values.items()})


def encode(
    table: Table,
    uses: Sequence[ColumnUse],
    seed: int,
    coders: Mapping[str, CellCoder] | None = None,
    *,
    fills: bool = True,
) -> tuple[Encoder, Features]:
    """Fit an encoder and apply it to the table. Without `fills`, gaps, blanks and ties are as in format 1.

    `coders` has the pretrained model of each column that has one. Pictures without one are left out.
    """
    by_name, coders = sorted(uses, key=lambda use: (folded(use.name), use.name)), coders or {}
    used = tuple(use for use in by_name if use.kind not in ("unused", "picture") or use.name in coders)
    row_count = table.data.num_rows
    if not used and row_count and (pictures := [use.name for use in uses if use.kind == "picture"]):
        raise SslError(
            f"{table.name} has only the pictures of {pictures[0]!r}, which this step does not take. "
            "`ssl label` and `ssl select` read them directly."
        )
    if not used or not row_count:
        raise SslError(f"{table.name} has no {'feature columns' if row_count else 'rows'} to learn from.")
    values = read_columns(table, used)
    groups = [tuple(use for use in used if use.kind not in ("text", "vector", "picture"))]
    groups += [(use,) for use in used if use.kind == "vector"]
    tabular = tuple(fit_tabular(group, values, row_count, seed, fills) for group in groups if group)
    applied = [TabularRows(block, values, row_count) for block in tabular]
    parts, texts = [rows.dense() for rows in applied], []
    text_names = [use.name for use in used if use.kind == "text"]
    for name in text_names:
        block, dense = fit_text(
            name, values[name], min(TEXT_DIMS, max(32, MAX_DIMS // len(text_names))), seed
        )
        texts.append(block)
        parts.append(block.dense(values[name]) if dense is None else dense)
    codes = {use.name: coders[use.name].codes(values[use.name], table) for use in used if use.name in coders}
    coded = tuple(fit_codes(name, coders[name], each, seed) for name, each in codes.items())
    parts += [block.dense(codes[block.column]) for block in coded]
    encoder = _balance(used, tabular, tuple(texts), coded, parts, seed, fills)
    dense = _joined(encoder, parts)
    if fills and len(parts) > 1:
        encoder = replace(encoder, stand_ins=_fit_stand_ins(encoder, values, codes, dense, seed))
    return encoder, _features(encoder, values, codes, applied, dense)


def _fit_stand_ins(
    encoder: Encoder, values: Mapping[str, Values], codes: Mapping[str, Floats], dense: Floats, seed: int
) -> tuple[tuple[ColumnUse, StandIn], ...]:
    owners = _owners(encoder)
    rows, block_of = sample_rows(len(dense), SAMPLE_ROWS, seed), _block_of(encoder)[encoder.order]
    sample, found = dense[rows], []
    for use in filter(None, dict.fromkeys(owners)):
        blocks = [at for at, owner in enumerate(owners) if owner is use]
        blanks = _blanks(use, values, codes)[rows]
        if stand_in := fit_stand_in(sample, blanks, np.isin(block_of, blocks), seed + blocks[0]):
            stand_in.apply(sample, blanks)  # the next one reads what this one wrote
            found.append((use, stand_in))
    return tuple(found)


def _owners(encoder: Encoder) -> list[ColumnUse | None]:
    """The column of each block, and None for the block of plain columns."""
    rich = [use for kind in ("vector", "text") for use in encoder.uses if use.kind == kind]
    rich += [use for block in encoder.coded for use in encoder.uses if use.name == block.column]
    return [*[None] * (len(encoder.weights) - len(rich)), *rich]


def _blanks(use: ColumnUse, values: Mapping[str, Values], codes: Mapping[str, Floats]) -> Mask:
    return is_blank(codes[use.name]) if use.name in codes else blank_cells(values[use.name])


def _balance(
    uses: tuple[ColumnUse, ...],
    tabular: tuple[TabularBlock, ...],
    texts: tuple[TextBlock, ...],
    coded: tuple[CodeBlock, ...],
    parts: list[Floats],
    seed: int,
    settles_ties: bool,
) -> Encoder:
    row_count = len(parts[0])
    rows = sample_rows(row_count, SAMPLE_ROWS, seed)
    variances = [part[rows].var(axis=0, dtype=np.float64) for part in parts]
    totals = np.array([variance.sum() for variance in variances])
    weights = np.sqrt(
        _target_variances(tabular, texts, coded, totals) / np.where(totals > 1e-12, totals, np.inf)
    )
    block_of = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    weighed = np.concatenate(variances) * weights[block_of] ** 2
    is_reduced = any(block.reduction is not None for block in tabular)
    order = np.arange(len(weighed))
    if is_reduced or texts or coded or len(order) > MAX_DIMS:
        order = np.argsort(variance_ranks(weighed) if settles_ties else -weighed, kind="stable")[:MAX_DIMS]
    total = weighed[order].sum()
    shares = np.bincount(block_of[order], weighed[order], len(parts)) / (total or 1)
    kinds: dict[str, float] = {}
    worded = [text.column for text in texts]
    # To every method, a picture is a vector.
    rich = [
        {"text" if name in worded else "vector": 1.0} for name in worded + [each.column for each in coded]
    ]
    for share, within in zip(shares, [block.kinds for block in tabular] + rich, strict=True):
        for kind, variance in within.items():
            kinds[kind] = kinds.get(kind, 0.0) + float(share * variance / (sum(within.values()) or 1))
    width = sum(block.width for block in tabular)
    is_cut = len(order) < len(weighed) and bool(tabular or not coded)
    return Encoder(
        uses,
        tabular,
        texts,
        (weights / np.sqrt(total) if total else np.ones(len(parts))).astype(np.float32),
        np.concatenate([part.mean(axis=0, dtype=np.float64) for part in parts]).astype(np.float32),
        order,
        kinds,
        (is_reduced or is_cut) and width * row_count <= _MAX_COLUMNWISE_CELLS,
        coded=coded,
    )


def _target_variances(
    tabular: tuple[TabularBlock, ...],
    texts: tuple[TextBlock, ...],
    coded: tuple[CodeBlock, ...],
    totals: Floats,
) -> Floats:
    """A plain column counts about 1. Sentences and embeddings outweigh all of those together."""
    has_plain = bool(tabular) and "vector" not in tabular[0].kinds
    full = max(4.0, RICH_WEIGHT * totals[0]) if has_plain else 4.0
    # A name or a short list counts as one column or a few.
    sizes = [block.width / 4 for block in tabular] + [text.mean_words for text in texts]
    targets = full ** np.clip((np.array(sizes + [np.inf] * len(coded)) - 2) / 6, 0, 1)
    worded = {text.column: at for at, text in enumerate(texts, len(tabular))}
    for at, each in enumerate(coded, len(sizes)):
        if (words := worded.get(each.column)) is not None:
            targets[[at, words]] = CODE_SHARE * targets[words], (1 - CODE_SHARE) * targets[words]
    for at, block in enumerate(tabular):
        targets[at] = max(targets[at], min(totals[at], 8.0)) if "vector" in block.kinds else totals[at]
    return targets


def _block_of(encoder: Encoder) -> Ints:
    widths = [block.dims for block in encoder.tabular] + [len(text.shift) for text in encoder.texts]
    widths += [block.dims for block in encoder.coded]
    return np.repeat(np.arange(len(widths)), widths)


def _joined(encoder: Encoder, parts: list[Floats]) -> Floats:
    matrix = parts[0] if len(parts) == 1 else np.hstack(parts)
    matrix -= encoder.mean
    matrix *= encoder.weights[_block_of(encoder)]
    is_in_order = np.array_equal(encoder.order, np.arange(matrix.shape[1]))
    return matrix if is_in_order else matrix.take(encoder.order, axis=1)


def _features(
    encoder: Encoder,
    values: Mapping[str, Values],
    codes: Mapping[str, Floats],
    applied: list[TabularRows],
    dense: Floats,
) -> Features:
    origins = [block.origin() for block in encoder.tabular]
    origins += [np.zeros_like(text.shift, np.float32) for text in encoder.texts]
    origins += [block.reduction.apply(0 * block.reduction.mean[None])[0] for block in encoder.coded]
    origin = _joined(encoder, [origin[None] for origin in origins])[0]
    owners, block_of = _owners(encoder), _block_of(encoder)[encoder.order]
    if marks := [each.apply(dense, _blanks(use, values, codes)) for use, each in encoder.stand_ins]:
        dense, origin = np.column_stack([dense, *marks]), np.pad(origin, (0, len(marks)))
        block_of = np.append(block_of, [owners.index(use) for use, _ in encoder.stand_ins])
    is_rich = block_of >= len(applied)
    is_text = np.array([use is not None and use.kind == "text" for use in owners])[block_of]
    texts = [(text, values[text.column]) for text in encoder.texts]
    pictures = [block for block in encoder.coded if all(block.column != text.column for text, _ in texts)]

    def counts() -> csr_array:
        blocks = [rows.counts() for rows in applied] + [text.counts(cells) for text, cells in texts]
        return hstack(blocks + [block.counts(codes[block.column]) for block in pictures], "csr")

    def sparse() -> csr_array | None:
        if not texts:
            return None
        weights = np.maximum(encoder.weights[len(applied) :][: len(texts)], 1e-6)
        blocks = [text.sparse(cells) for text, cells in texts]
        for block, weight in zip(blocks, weights / np.linalg.norm(weights), strict=True):
            block.data *= weight
        others = csr_array(dense[:, ~is_text] / np.float32(max(encoder.kinds["text"], 0.01) ** 0.5))
        return hstack([*blocks, others], "csr")

    def columnwise() -> Floats:
        blocks = [rows.columnwise() for rows in applied]
        for block, weight in zip(blocks, encoder.weights, strict=False):
            block *= weight
        return np.hstack([*blocks, dense[:, is_rich]]) if is_rich.any() or len(blocks) > 1 else blocks[0]

    per_row = sum(block.scaling.counts_per_row + len(block.levels) for block in encoder.tabular)
    per_row += sum(len(block.reduction.mean) for block in pictures)
    unread = _unread(encoder, values, codes)
    count_rows = applied[0].counts_of if len(applied) == 1 and not texts and not pictures else None
    features = Features(
        dense,
        origin,
        encoder.kinds,
        counts,
        sparse,
        counts_per_row=per_row,
        unread=unread,
        count_rows=count_rows,
    )
    if not encoder.has_columnwise:
        return features
    width = sum(block.width for block in encoder.tabular) + int(is_rich.sum())
    return replace(features, make_columnwise=columnwise, columnwise_width=width)


def _unread(encoder: Encoder, values: Mapping[str, Values], codes: Mapping[str, Floats]) -> dict[str, Mask]:
    """A blank cell is no fault, unless it leaves the row with nothing to go by."""
    blanks = {use.name: is_blank(codes[use.name]) for use in encoder.uses if use.kind == "picture"}
    is_bare = np.all(list(blanks.values()), axis=0) & (len(blanks) == len(encoder.uses))
    for name, rows in blanks.items():
        rows[rows] = [values[name][row] is not None for row in np.flatnonzero(rows)]
    return {name: rows | is_bare for name, rows in blanks.items()}
