"""The block of a column that a pretrained model reads: its codes' leading components, at length 1."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from sslcli.arrays import Floats, Mask, unit_rows
from sslcli.dataset.table import Table
from sslcli.features.bins import bin_counts, bin_edges
from sslcli.features.values import Values
from sslcli.numerics.reduction import Reduction, fit_reduction, sample_rows

CODE_DIMS = 160
_SAMPLE_ROWS = 10_000


class CellCoder(Protocol):
    """A pretrained model, as a frozen dataclass that a saved model can hold. It stores no weights."""

    @property
    def model(self) -> str:
        """OWNER/NAME@COMMIT, or a folder's full path."""

    @property
    def details(self) -> dict[str, Any]:
        """JSON values for the summary, with the model's name as "model"."""

    def codes(self, cells: Values, table: Table) -> Floats:
        """A float32 code of length 1 for each cell, or zeros where it is blank or cannot be read."""


@dataclass(frozen=True)
class CodeBlock:
    column: str
    coder: CellCoder
    reduction: Reduction
    edges: Floats  # of each component's quantile bins

    @property
    def dims(self) -> int:
        return int(self.reduction.components.shape[1])

    def dense(self, codes: Floats) -> Floats:
        dense = unit_rows(self.reduction.apply(codes))
        dense[is_blank(codes)] = 0
        return dense

    def counts(self, codes: Floats) -> csr_array:
        return bin_counts(np.where(is_blank(codes), np.nan, self.dense(codes).T), self.edges)


def is_blank(codes: Floats) -> Mask:
    return np.count_nonzero(codes, axis=1) == 0


def fit_codes(column: str, coder: CellCoder, codes: Floats, seed: int) -> CodeBlock:
    filled = np.flatnonzero(~is_blank(codes))
    sample = codes[filled[sample_rows(len(filled), _SAMPLE_ROWS, seed)]] if len(filled) else codes[:1]
    reduction = fit_reduction(sample, CODE_DIMS, seed)
    edges = bin_edges(np.sort(unit_rows(reduction.apply(sample[:: len(sample) // 1000 + 1])).T))
    return CodeBlock(column, coder, reduction, edges)
