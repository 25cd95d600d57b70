"""The part of a saved model that reads the --guess columns, where new rows have them."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.dataset.columns import columns_named
from sslcli.dataset.labels.labels import Labels
from sslcli.dataset.table import Table
from sslcli.dataset.votes import GuessColumn
from sslcli.features.matrices import Features
from sslcli.features.use import ColumnUse
from sslcli.models.student import Student
from sslcli.numerics.softmax import softmax
from sslcli.options import ColumnOptions

KNOTS = 33


@dataclass(frozen=True)
class NoFeatures:
    """The encoder of a table that had guesses alone."""

    uses: tuple[ColumnUse, ...] = ()

    def apply(self, table: Table) -> Features:
        return Features.from_array(np.zeros((table.data.num_rows, 1)))


@dataclass(frozen=True)
class Guessing:
    """Logits are the log of `student`'s probabilities, plus the evidence of each column's cell."""

    student: Student  # of what the features add to the guesses
    columns: tuple[str, ...]
    source_of: Ints  # for each symbol, as in `Votes`
    class_of: Ints
    evidence: Floats  # symbols by classes
    knots: Floats  # confidences, and below them what they became once the labels were checked

    def present(self, table: Table) -> dict[int, str]:
        """The table's column for each source that it has."""
        return {at: found[0] for at, name in enumerate(self.columns) if (found := columns_named(table, name))}

    def apply(
        self, table: Table, labels: Labels, options: ColumnOptions, points: Floats, belief: Floats
    ) -> tuple[Floats, Mask]:
        """Each row's probabilities, and whether it has a guess. `belief` is that in its features."""
        logits = np.log(self.student.apply(points, belief)[0])
        has_guess = np.zeros(len(points), bool)
        for source, name in self.present(table).items():
            column, symbols = GuessColumn.read(table, name, labels, options), self.source_of == source
            codes = np.array(labels.codes_of(column.texts))[column.positions]
            # The last row is for no opinion, as is that of a class which the source never named.
            evidence = np.zeros((len(labels.names) + 1, len(labels.names)))
            evidence[self.class_of[symbols]] = self.evidence[symbols]
            logits += evidence[codes]
            has_guess |= (codes != UNLABELED) & np.isin(codes, self.class_of[symbols])
        probabilities = softmax(logits)
        raw, chance = probabilities.max(axis=1), 1 / len(labels.names)
        kept = (np.interp(raw, *self.knots) - chance) / np.maximum(raw - chance, 1e-9)
        return chance + (probabilities - chance) * kept.clip(1e-3, 1)[:, None], has_guess


def confidence_knots(raw: Floats, final: Floats) -> Floats:
    """The rising curve from the first probabilities' confidence to the second's, quantile by quantile."""
    curve = np.array([np.quantile(each.max(axis=1), np.linspace(0, 1, KNOTS)) for each in (raw, final)])
    return np.hstack([np.full((2, 1), 1 / raw.shape[1]), curve])
