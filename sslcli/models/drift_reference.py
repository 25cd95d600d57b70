"""Summing up the learned rows for the drift tests, and how much a model relies on each column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import Floats, Ints
from sslcli.dataset.table import Table
from sslcli.features.values import read_columns
from sslcli.models.column_drift import ColumnReference
from sslcli.models.distilling import refitted
from sslcli.models.drift_features import COMPARED_ROWS, blanked, comparable_points, levels_of, taken
from sslcli.models.model import Model, Reference
from sslcli.models.row_drift import RowReference
from sslcli.models.student import Student
from sslcli.numerics.reduction import sample_rows

REFERENCE_ROWS = 20_000
MOST_BLANKINGS = 48  # a wider table's columns are blanked in groups
BLANKED_ROWS = 12_544  # in all copies together: 256 rows for the most blankings, and more for fewer
MOST_PROBES = 1024
FOLDS = 4


def fit_reference(model: Model, table: Table, seed: int) -> Reference:
    encoder, size = model.encoder, len(table.data)
    values = read_columns(taken(table, sample_rows(size, REFERENCE_ROWS, seed)), encoder.uses)
    some = taken(table, np.random.default_rng(seed).permutation(sample_rows(size, COMPARED_ROWS, seed)))
    return Reference(
        ColumnReference.fit(encoder.uses, values, levels_of(encoder)),
        RowReference.fit(comparable_points(encoder, some), seed),
        _beliefs_without(model, some),
    )


def _beliefs_without(model: Model, table: Table) -> Floats:
    """(heads, columns): the belief under which confidence matches accuracy, once that column is blank."""
    names = [use.name for use in model.encoder.uses]
    groups = np.array_split(np.arange(len(names)), min(len(names), MOST_BLANKINGS))
    probes = taken(table, slice(min(MOST_PROBES, BLANKED_ROWS // (len(groups) + 1))))
    copies = [blanked(probes, dict.fromkeys(names[at] for at in group)).data for group in groups]
    without = model.encoder.apply(replace(probes, data=pa.concat_tables(copies))).dense
    without = without.reshape(len(groups), len(probes.data), -1)
    whole, sizes = model.encoder.apply(table).dense, np.array([len(group) for group in groups])
    found = np.array([_matching_beliefs(head.student, whole, without) for head in model.heads])
    return np.repeat(found ** (1 / sizes), sizes, axis=1)


def _matching_beliefs(student: Student, whole: Floats, without: Floats) -> Floats:
    """`without` has the first rows of `whole`, once for each blanking.

    The whole rows' probabilities stand in for the truth. The student remembers the rows that it learned, even
    without a column, so each is put to a copy of the student that has not seen it.
    """
    truth, probes = student.apply(whole)[0], without.shape[1]

    def answers(fold: Ints) -> Floats:
        unseen = refitted(student, np.delete(whole, fold, axis=0), np.delete(truth, fold, axis=0))
        rows = without[:, fold].reshape(-1, whole.shape[1])
        return unseen.apply(rows)[0].reshape(len(without), len(fold), -1)

    if len(whole) < FOLDS:
        return np.ones(len(without))
    folds = np.array_split(np.arange(probes), -(-FOLDS * probes // len(whole)))
    return student.beliefs_in(np.concatenate([answers(fold) for fold in folds], axis=1), truth[:probes])
