"""What the answers to an audit say of the classes' shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sslcli.arrays import UNLABELED, Ints, Mask
from sslcli.budget.answers.superseding import before_merging
from sslcli.budget.answers.tag_vocabulary import TagVocabulary
from sslcli.budget.pool import Pool, by_row
from sslcli.budget.pseudo_labeled import PseudoLabeled, is_audit, sample_behind
from sslcli.counting.estimate import Sample, Scores
from sslcli.dataset.stems import our_stems
from sslcli.dataset.table import Table

MOST_SCORES = 20_000_000  # rows times classes. Past that, a random part of the unaudited rows is scored


@dataclass(frozen=True)
class Audit:
    names: tuple[str, ...]  # the table's classes in their order, and then any further ones
    answers: Ints  # a class or UNLABELED for each row of the table
    sample: Sample  # the part of the audit that was drawn uniformly
    notes: tuple[str, ...] = ()
    members: Mask | None = None  # where `names` are tags, an answer is a set: one of these rows


def read_audit(pool: Pool, files: Sequence[Table], new_classes: Sequence[str] = ()) -> Audit:
    """Answers that contradict each other count as none."""
    # If the answers were merged first, the audit is about the pseudo-labels that they superseded.
    earlier = before_merging(pool.table, pool.stem) if pool.stem in our_stems(pool.table) else None
    pseudo = PseudoLabeled(pool, None if earlier and is_audit(pool, files, pool.find(files)) else earlier)
    vocabulary = pool.vocabulary([*pseudo.names, *new_classes])
    matches, notes = pool.read(files, vocabulary, new_classes)
    drawn = sample_behind(pool, pseudo, files, matches)
    answered = [found for found in matches if not vocabulary.is_marker(found.answer.text)]
    vocabulary.admit([found.answer for found in answered])
    answers = np.full(pool.table.data.num_rows, UNLABELED)
    for row, found in by_row(answered).items():
        said = {vocabulary.code_of(each.answer.text) for each in found}
        answers[row] = said.pop() if len(said) == 1 else UNLABELED

    names, rows = tuple(vocabulary.parts.names), np.unique(pseudo.rows)
    count, is_scored = len(names), (answers[rows] != UNLABELED) | np.isin(rows, drawn)
    is_scored |= (
        np.random.default_rng(pool.seed).random(len(is_scored)) * len(is_scored) * count < MOST_SCORES
    )
    used = np.isin(pseudo.rows, rows := rows[is_scored]) & (pseudo.codes != UNLABELED)
    guessed = np.array(list(map(vocabulary.parts.code_of, pseudo.names)))[pseudo.codes[used]]
    places, confidence = np.searchsorted(rows, pseudo.rows[used]), pseudo.confidence[used]
    scores = np.zeros((len(rows), count), np.float32)
    # Only what was given out is scored. Classes, unlike tags, share what is left.
    if not pseudo.has_tags:
        scores[places] = (1 - confidence[:, None]) / max(count - 1, 1)
    scores[places, guessed] = confidence
    rest = np.zeros(len(answers), bool)
    rest[pseudo.rows], rest[drawn] = True, False
    sample = Sample(drawn, answers[drawn], rest, Scores(rows, scores))
    members = vocabulary.members() if isinstance(vocabulary, TagVocabulary) else None
    return Audit(names, answers, sample, tuple(notes), members)
