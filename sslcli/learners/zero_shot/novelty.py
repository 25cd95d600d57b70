"""The chance that a row is of none of the classes that have labels."""

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.shares import reestimated, toward_shares
from sslcli.confidence.softmax import softmax
from sslcli.confidence.weighing import SLIPS
from sslcli.given import Given
from sslcli.learners.logistic import fit_logistic
from sslcli.learners.zero_shot.lesson import Lesson
from sslcli.learners.zero_shot.study import Study


def novelty_of(study: Study, known_shares: Floats | None) -> Floats:
    """A logistic model learns from the rehearsals how rows of a hidden class differ from the others."""
    lesson, unseen = study.lesson, study.candidates
    assert lesson is not None
    share = len(unseen) / len(study.vectors) if known_shares is None else known_shares[unseen].sum()
    prior = Given(np.zeros(0, np.int64), 2, np.array([1 - share, share]))
    logits = np.tile(np.log(prior.shares), (len(study.open_rows), 1)).astype(np.float32)
    familiar = np.vstack(
        [_signs(study, each.lesson, each.hidden, each.familiar) for each in study.rehearsals]
    )
    if len(familiar):
        strange = np.vstack([_signs(study, each.lesson, each.hidden, each.pool) for each in study.rehearsals])
        signs, is_strange = np.vstack([familiar, strange]), np.repeat([0, 1], [len(familiar), len(strange)])
        center, spread = signs.mean(axis=0), signs.std(axis=0) + 1e-6
        weights = min(len(familiar), len(study.seen.rows)) / np.bincount(is_strange)[is_strange]
        model = fit_logistic((signs - center) / spread, is_strange, weights, 2, inverse_penalty=0.3)
        signs = study.for_open_rows(lambda rows: _signs(study, lesson, unseen, rows))
        logits += study.pool.smoothed(model.scores((signs - center) / spread))
        logits += (reestimated if known_shares is None else toward_shares)(logits, prior)
    return np.clip(softmax(logits)[:, 1], SLIPS, 1 - SLIPS)


def _signs(study: Study, lesson: Lesson, strangers: Ints, rows: Ints) -> Floats:
    signs = lesson.familiarity(study.points[rows])
    if study.likeness is None:
        return signs
    likeness = study.likeness[rows]
    return np.column_stack(
        [signs, likeness[:, lesson.classes].max(axis=1) - likeness[:, strangers].max(axis=1)]
    )
