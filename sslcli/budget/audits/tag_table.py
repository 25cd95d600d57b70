"""The table of tags that `certify` writes: each row keeps those of its tags that the audit vouches for."""

import numpy as np

from sslcli.arrays import UNLABELED, Mask
from sslcli.budget.answers.label_cells import with_labels
from sslcli.budget.audits.reading import Answered
from sslcli.dataset.table import Table
from sslcli.tags.output import read_tagged, set_names


def with_kept_tags(table: Table, answered: Answered, kept: Mask, is_open: Mask) -> tuple[Table, Mask]:
    """The table, and the open rows that have no tag left. `kept` is about the audit's entries."""
    pool, pseudo = answered.pool, answered.audit.pseudo
    tagged = read_tagged(pseudo.table, pool.stem, pool.options.case_sensitive)
    marks = np.zeros_like(tagged.marks)
    marks[pseudo.rows[kept], pseudo.codes[kept]] = True
    is_left = marks.any(axis=1)
    rows = np.flatnonzero(is_open & is_left & (marks != tagged.marks).any(axis=1))
    names, sets = set_names(marks[rows], tagged.names, pool.column_labels.notation)
    # The confidence was about the larger set. Taking tags as independent errs low for the smaller one.
    chances = tagged.probabilities[rows]
    levels, level = np.unique(
        np.where(marks[rows], chances, 1 - chances).prod(axis=1).round(4), return_inverse=True
    )
    for ending, cells, texts in (
        ("pseudo", sets, names),
        ("confidence", level, [f"{each:.4f}" for each in levels]),
    ):
        codes = np.full(len(marks), UNLABELED)
        codes[rows] = cells
        table = with_labels(table, f"{pool.stem}_{ending}", codes, texts)
    return table, is_open & ~is_left & (tagged.pseudo.codes != UNLABELED)
