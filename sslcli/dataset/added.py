"""The columns that a labeling command adds, and reading them back in a later stage."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.arrow import as_arrow, as_numpy
from sslcli.dataset.cells import distinct_cells, is_number, is_text, whole
from sslcli.dataset.class_labels import with_names_of
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.labels.reading import read_labels
from sslcli.dataset.mixed import MIXED
from sslcli.dataset.notation import label_texts
from sslcli.dataset.stems import check_stem, our_stems, stem_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError
from sslcli.options import ColumnOptions, LabelingOptions

AUDITED = "audited"  # the source of an audit's answer
_PROBABILITY_UNITS = 1_000_000


@dataclass(frozen=True)
class PseudoLabels:
    codes: Ints  # UNLABELED where withheld
    confidence: Floats
    source: Ints  # positions in `source_names`
    source_names: tuple[str, ...]
    probabilities: Floats | None = None  # rows x classes
    rounds: Ints | None = None  # -1 where blank

    @property
    def is_given(self) -> Mask:
        return np.array([name == "given" for name in self.source_names], bool)[self.source]


def decide(
    probabilities: Floats, given: Ints, method: str, blank: tuple[str, Mask | None], options: LabelingOptions
) -> PseudoLabels:
    """Each row's likeliest class, unless it is given, too doubtful, or `blank` for the reason named there.

    `probabilities` gets the given labels too. These may be of further classes than it has columns.
    """
    codes, everyone = probabilities.argmax(axis=1), np.arange(len(given))
    # Compared as written, so that no row shows 0.9 and is withheld as below 0.9.
    confidence = probabilities[everyone, codes].astype(np.float64).round(4)
    names, source = ("given", method, blank[0], "low-confidence"), np.ones(len(codes), np.int8)
    for reason, rows in (("low-confidence", confidence < options.min_confidence), blank):
        if rows is not None:
            codes[rows], source[rows] = UNLABELED, names.index(reason)
    is_given = given != UNLABELED
    codes[is_given], confidence[is_given], source[is_given] = given[is_given], 1, 0
    if not options.probabilities:
        return PseudoLabels(codes, confidence, source, names)
    known = everyone[is_given & (given < probabilities.shape[1])]
    probabilities[known] = 0
    probabilities[known, given[known]] = 1
    return PseudoLabels(codes, confidence, source, names, probabilities)


def require_answers_merged(table: Table, labels: Labels, stem: str) -> None:
    """Refuse to replace the stem's columns while they alone hold an audit's answers."""
    if stem not in our_stems(table):
        return
    sources, source = distinct_cells(table.data[f"{stem}_source"])
    is_audited = np.array([name.strip() == AUDITED for name in sources], bool)[source]
    if (is_audited & (labels.codes == UNLABELED)).any():
        raise SslError(
            f"{table.name} has audited answers in {stem + '_pseudo'!r}, which this would replace. "
            "Make them labels first, with `ssl merge TABLE AUDIT -o TABLE`, or by copying that column to "
            f"{labels.column!r} where the source is {AUDITED!r}. Or keep them with --prefix NAME."
        )


def with_pseudo_labels(table: Table, labels: Labels, stem: str, pseudo: PseudoLabels) -> Table:
    """Append the stem's columns, in place of all that an earlier stage wrote under it."""
    check_stem(table, stem)
    classes = as_arrow(pseudo.codes, mask=pseudo.codes == UNLABELED)
    values = labels.values.cast(pa.large_string()) if is_text(labels.values.type) else labels.values
    guesses = values.take(classes).cast(labels.values.type)
    added = {
        "pseudo": guesses,
        "confidence": as_arrow(np.round(pseudo.confidence.astype(np.float64), 4)),
        "source": as_arrow(pseudo.source_names, pa.string()).take(as_arrow(pseudo.source)),
    }
    if pseudo.probabilities is not None:
        shares = _rounded_to_one(pseudo.probabilities)
        added |= {f"p_{name}": as_arrow(shares[:, code]) for code, name in enumerate(labels.names)}
    if pseudo.rounds is not None:
        added["round"] = as_arrow(pseudo.rounds.astype(np.int32), mask=pseudo.rounds < 0)
    kept = table.data.drop_columns(stem_columns(table, stem))
    fields = [pa.field(f"{stem}_{ending}", cells.type) for ending, cells in added.items()]
    if labels.is_mixed:
        fields[0] = fields[0].with_metadata(MIXED)
    schema = pa.schema([*kept.schema, *fields], kept.schema.metadata)
    data = pa.Table.from_arrays([*kept.columns, *added.values()], schema=schema)
    is_numbered = labels.notation.declared and guesses.type == labels.notation.kind
    return replace(table, data=with_names_of(data, f"{stem}_pseudo", labels.column if is_numbered else None))


def _rounded_to_one(probabilities: Floats) -> Floats:
    """Round to six decimals, and let the likeliest class take up the difference from 1."""
    units = probabilities.astype(np.float64, order="F")
    units *= _PROBABILITY_UNITS / np.maximum(units.sum(axis=1, keepdims=True), 1e-30)
    np.floor(units + 1e-6, out=units)
    units[np.arange(len(units)), probabilities.argmax(axis=1)] += _PROBABILITY_UNITS - units.sum(axis=1)
    units /= _PROBABILITY_UNITS
    return units


def read_pseudo_labels(table: Table, labels: Labels, stem: str) -> PseudoLabels | None:
    """An earlier stage's result, if there is one. A class that is no longer among the labels is withheld."""
    if stem not in our_stems(table):
        return None
    guesses, positions, _ = label_texts(table, f"{stem}_pseudo")
    codes = np.array(labels.codes_of(guesses), np.int32)[positions]
    sources, source = distinct_cells(table.data[f"{stem}_source"])
    confidence = _numbers(table, f"{stem}_confidence", blank=0, most=1)
    columns, shares = stem_columns(table, stem), [f"{stem}_p_{name}" for name in labels.names]
    probabilities = rounds = None
    # Probabilities over other classes than today's would not sum to 1.
    if shares and set(shares) == {name for name in columns if name.startswith(f"{stem}_p_")}:
        probabilities = np.column_stack([_numbers(table, name, blank=0, most=1) for name in shares])
    if f"{stem}_round" in columns:
        rounds = _numbers(table, f"{stem}_round", blank=-1, most=2**31 - 1).astype(np.int32)
    return PseudoLabels(codes, confidence, source, tuple(map(str.strip, sources)), probabilities, rounds)


def read_output(table: Table, stem: str, case_sensitive: bool) -> tuple[Labels, PseudoLabels]:
    """A stem's columns in their own classes: `zero-shot` and `transfer` name some that no label has."""
    as_written = ColumnOptions(unlabeled=("",), case_sensitive=case_sensitive)
    guesses = read_labels(table, f"{stem}_pseudo", as_written)
    pseudo = read_pseudo_labels(table, guesses, stem)
    assert pseudo is not None
    return guesses, pseudo


def read_probability(table: Table, column: str) -> Floats:
    return _numbers(table, column, blank=0, most=1)


def _numbers(table: Table, column: str, blank: float, most: float) -> Floats:
    cells = table.data[column]
    if is_number(cells.type):
        numbers = as_numpy(whole(cells).cast(pa.float64(), safe=False))
    else:
        texts, positions = distinct_cells(cells)
        numbers = np.array(list(map(_number, texts)))[positions]
    if (wrong := (numbers < 0) | (numbers > most)).any():
        row = int(wrong.argmax())
        raise SslError(
            f"{table.name}, {table.place(row)}, column {column!r}: {cells[row].as_py()!r} is not a number "
            f"from 0 to {most:,}. Correct it, or remove the columns that ssl added."
        )
    return np.where(np.isnan(numbers), blank, numbers)


def _number(text: str) -> float:
    """NaN for a gap, and infinity for what is no number."""
    text = text.strip().replace(",", ".")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return np.nan if text in ("", "NA") else np.inf
