"""The table that `certify` writes: answers where there are any, and what the audit vouches for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.label_cells import cells_for, with_labels
from sslcli.budget.answers.superseding import as_given, blanked
from sslcli.budget.audits.reading import Answered
from sslcli.budget.audits.tag_table import with_kept_tags
from sslcli.budget.pseudo_labeled import UNCERTIFIED
from sslcli.dataset.added import AUDITED
from sslcli.dataset.notation import label_texts
from sslcli.dataset.table import Table
from sslcli.errors import SslError

MARKED = "marked"  # the source of a row that a recall needs, and that is still to be read


def certified_table(answered: Answered, chosen: Mask) -> tuple[Table, Mask]:
    """The table, and which of the audit's rows it withholds. `chosen` ones are kept, or marked."""
    pool, pseudo, names = answered.pool, answered.audit.pseudo, answered.vocabulary.names
    table, stem = pool.original, pool.stem
    if pseudo.has_tags:
        table = replace(table, recipe=replace(table.recipe, columns=pool.options))

    def spread(values: Ints | Mask, others: int) -> Ints:
        whole = np.full(table.data.num_rows, others)
        whole[pseudo.rows] = values
        return whole

    # Rows whose answers were merged are given by now, and stay so.
    is_open = ~pseudo.is_given & (
        pool.column_labels.codes == UNLABELED if pseudo.table is not pool.table else True
    )
    answers, guesses = spread(answered.answers, UNLABELED), spread(answered.guesses, UNLABELED)
    answers[~is_open] = UNLABELED
    is_open &= answers == UNLABELED
    written, marked = np.unique(answers[answers != UNLABELED]).tolist(), np.zeros(len(answers), bool)
    if answered.promise.recall:
        # No audit speaks for rows that it could not have drawn, so they are marked too.
        is_chosen = spread(chosen, 1) == 1
        marked = is_open & is_chosen
        withheld = is_open & ~is_chosen & (guesses == answered.sought)
        written.append(answered.sought)
    elif pseudo.has_tags:
        table, withheld = with_kept_tags(table, answered, chosen, is_open)
    else:
        withheld = is_open & (guesses != UNLABELED) & (spread(chosen, 0) == 0)

    table = _able_to_hold(table, f"{stem}_pseudo", [names[code] for code in written])
    table = as_given(table, stem, answers, answered.vocabulary, AUDITED)
    if marked.any():
        chances = np.zeros(len(marked))
        chances[pseudo.rows] = answered.scores
        levels, level = np.unique(chances.round(4), return_inverse=True)
        table = with_labels(table, f"{stem}_pseudo", np.where(marked, answered.sought, UNLABELED), names)
        texts = [f"{each:g}" for each in levels]
        table = with_labels(table, f"{stem}_confidence", np.where(marked, level, UNLABELED), texts)
    sources = np.select([withheld, marked], [0, 1], UNLABELED)
    table = with_labels(table, f"{stem}_source", sources, [UNCERTIFIED, MARKED])
    lost = (
        is_open[pseudo.rows] & ~chosen & (pseudo.codes != UNLABELED)
        if pseudo.has_tags
        else withheld[pseudo.rows]
    )
    return blanked(table, f"{stem}_pseudo", withheld), lost


def _able_to_hold(table: Table, column: str, names: list[str]) -> Table:
    """An answer such as "other" turns a column of numbers into text."""
    try:
        cells_for(table, column, names)
    except SslError:
        texts, positions, _ = label_texts(table, column)
        cells = pa.array([text or None for text in texts], pa.string()).take(positions)
        data = table.data.set_column(table.data.column_names.index(column), column, cells)
        return replace(table, data=data.replace_schema_metadata(None))
    return table
