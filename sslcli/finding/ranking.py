"""A Gaussian process for "is of the sought class": every row's score, and the rows to ask about next."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.blend.blend import learn
from sslcli.confidence.task import Task
from sslcli.finding.similarity import similarity_of
from sslcli.given import most_confident
from sslcli.numerics.kernels import MOST_ANCHORS
from sslcli.resources import parallel_map

NOISE = 1.5  # the variance of a label about its row's score, where the scores' own is 1
SHARE = 0.03  # the score of a typical row, before any label is seen
# Without a label of another class, this many unlabeled rows count as doubtful ones, worth so many labels.
BACKGROUND_ROWS, BACKGROUND_WORTH = 500, 30
BACKGROUND_NOISE = 3.0
OPTIMISM = 0.2  # standard deviations that are added to a row's score
PESSIMISM = 0.15  # the part of a pick that is expected to be a miss when the next is chosen
LIKELY_ROWS, OTHER_ROWS = 1000, 500  # the shortlist
MOST_PICKS = 300  # further rows of a batch follow in the order of their scores


@dataclass(frozen=True)
class Ranking:
    scores: Floats  # for every row; a labeled one is scored without its own label
    anchors: Ints  # the rows that were fitted
    noise: Floats  # of each


def rank_rows(task: Task, sought: int) -> Ranking:
    """`sought` may be a code that no row has."""
    given, similarity = task.given, similarity_of(task)
    is_hit = given.codes == sought
    luck = np.random.default_rng(task.seed).random(len(given.rows))
    hits = min(int(is_hit.sum()), max(MOST_ANCHORS // 2, MOST_ANCHORS - int(np.sum(given.classes != sought))))
    room = np.array([MOST_ANCHORS - hits, hits])
    anchors = given.rows[most_confident(is_hit[given.rows].astype(int), luck, room)]
    noise = np.full(len(anchors), NOISE)
    if task.outside is not None and sought < given.class_count:
        # Guesses and class names know the class before any row has it.
        inference = learn(task)
        inference.probabilities[task.folds.rows] = inference.held_out
        return Ranking(inference.probabilities[:, sought] - SHARE, anchors, noise)
    if not len(anchors):
        return Ranking(np.zeros(task.size, np.float32), anchors, noise)
    if is_hit[anchors].all():
        background = np.random.default_rng(task.seed).permutation(task.open_sample)[:BACKGROUND_ROWS]
        doubt = np.full(len(background), len(background) / BACKGROUND_WORTH)
        anchors, noise = np.append(anchors, background), BACKGROUND_NOISE * np.append(noise / NOISE, doubt)
    targets = is_hit[anchors] - SHARE
    inverse = np.linalg.inv(similarity.among(anchors) + np.diag(noise))
    duals = inverse @ targets
    score = similarity.scorer(anchors, duals)
    scores = np.concatenate(parallel_map(score, chunks(task.size, 2048)))
    scores -= scores[similarity.reference].mean()
    scores[anchors] = targets - duals / inverse.diagonal()
    return Ranking(scores, anchors, noise)


def most_promising(task: Task, ranking: Ranking, is_open: Mask, count: int) -> Ints:
    """Up to `count` rows by an upper confidence bound, which each pick lowers at the rows like it.

    So a batch tries several kinds of row, and also some that are unlike every label.
    """
    candidates = np.random.default_rng(task.seed).permutation(np.flatnonzero(is_open))
    by_score = candidates[np.argsort(-ranking.scores[candidates], kind="stable")]
    others = candidates[~np.isin(candidates, by_score[:LIKELY_ROWS])][:OTHER_ROWS]
    rows = np.append(by_score[:LIKELY_ROWS], others)
    size, gram = len(rows), similarity_of(task).among(np.append(rows, ranking.anchors))
    factor = cholesky(gram[size:, size:] + np.diag(ranking.noise.astype(np.float32)), lower=True)
    # The covariance after the labels and picks is `gram - explained.T @ explained`, which is never formed.
    explained = solve_triangular(factor, gram[size:, :size], lower=True)
    means, variances = ranking.scores[rows].copy(), gram.diagonal()[:size] - np.square(explained).sum(axis=0)
    picks = np.empty(min(count, size, MOST_PICKS), np.intp)
    known, explained = len(explained), np.vstack([explained, np.zeros((len(picks), size), np.float32)])
    for turn in range(len(picks)):
        picks[turn] = pick = np.argmax(means + OPTIMISM * np.sqrt(np.maximum(variances, 0)))
        spread = np.sqrt(variances[pick] + NOISE)
        explained[known + turn] = update = (gram[pick, :size] - explained[:, pick] @ explained) / spread
        means -= PESSIMISM * (means[pick] + SHARE) / spread * update
        variances, means[pick] = variances - np.square(update), -np.inf
    return np.append(rows[picks], by_score[~np.isin(by_score, rows[picks])])[:count]
