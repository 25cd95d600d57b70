"""Columns that look like somebody's guess at the label, and were not named in --guess."""

import re
import shlex
from dataclasses import replace

import numpy as np

from sslcli.arrays import UNLABELED, Ints
from sslcli.dataset.arrow import as_arrow
from sslcli.dataset.cells import distinct_cells, is_number
from sslcli.dataset.columns import listing
from sslcli.dataset.guess_columns import guess_columns, guessed_codes, is_no_opinion
from sslcli.dataset.labels.classes import with_named_classes
from sslcli.dataset.labels.labels import Labels
from sslcli.workspace.workspace import Workspace

PROBED_ROWS = 1000
LEAST_MATCHING = 0.9  # of the filled cells
LEAST_KAPPA = 0.2
# Many features hold such values too, so then the column's name must speak as well.
_ORDINARY = re.compile(r"yes|no|true|false|.|[-+.,\d]+|low|medium|high|none|other", re.IGNORECASE)
_TELLING = re.compile(r"guess|pred|label|llm|gpt|model|rule|annot|rater|worker|vote|\blf_", re.IGNORECASE)


def guess_hint(workspace: Workspace, labels: Labels) -> list[str]:
    """A note, if some columns hold the label's own classes and agree with the labels more than by chance."""
    labels = with_named_classes(labels, workspace.options)
    taken = {*guess_columns(workspace.table, workspace.options), *workspace.ignored}
    names = [
        use.name
        for use in workspace.own_uses
        if use.name not in taken and (use.kind != "vector" and use.reason != "not in --features")
    ]
    labeled, size = np.flatnonzero(labels.codes != UNLABELED), len(labels.codes)
    rows = np.union1d(labeled[:PROBED_ROWS], np.arange(0, size, size // PROBED_ROWS + 1))
    probe, data = replace(labels, codes=labels.codes[rows]), workspace.table.data
    if all(map(_ORDINARY.fullmatch, labels.names)):
        names = list(filter(_TELLING.search, names))
    else:
        names = [name for name in names if not is_number(data[name].type)]
    found = [name for name in names if _is_guess(*distinct_cells(data[name].take(as_arrow(rows))), probe)]
    if not found:
        return []
    typed = shlex.quote(",".join(found)) if len(found) <= 3 else "COL"
    are, guesses = ("holds", "it is a guess") if len(found) == 1 else ("hold", "they are guesses")
    return [
        f"{listing(found, 3)} {are} the same classes as {labels.column!r}. If {guesses} at the label, "
        f"by a rule, a model or a person, pass --guess {typed}."
    ]


def _is_guess(texts: list[str], positions: Ints, labels: Labels) -> bool:
    if len(texts) > 2 * len(labels.names) + 20:
        return False
    codes = np.array(guessed_codes(labels, texts, case_sensitive=False))[positions]
    filled = (codes != UNLABELED) | ~np.array(list(map(is_no_opinion, texts)))[positions]
    if np.count_nonzero(codes != UNLABELED) <= LEAST_MATCHING * filled.sum():
        return False
    both = (codes != UNLABELED) & (labels.codes != UNLABELED)
    given = labels.codes[labels.codes != UNLABELED]
    if not both.any():
        return True
    chance = (np.bincount(given, minlength=len(labels.names)) / len(given))[codes[both]].mean()
    return bool(np.mean(codes[both] == labels.codes[both]) - chance > LEAST_KAPPA * (1 - chance))
