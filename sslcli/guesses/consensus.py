"""What the guesses and the features agree on, learned by EM without any label (after Raykar et al. 2010)."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.guesses.dependence import Dependence
from sslcli.guesses.end_model import EndModel
from sslcli.guesses.label_model import is_rule, learned_evidence, prior_evidence, shares_in
from sslcli.numerics.softmax import softmax
from sslcli.workspace.outside import Outside

FEATURES = "features"
MOST_ROWS = 20_000
STEPS = 5  # of EM in a round, after which the sources' weights and the end model are fitted again
# More rounds with the features would let the belief drift from the guesses toward any clear clusters.
ROUNDS_ALONE, ROUNDS_WITH_FEATURES = 3, 4
# The most that the features add to the logit of a typical row's likeliest class, with two classes.
MOST_LEAD = 7.0
# Where rules name only some of the classes, a row that none fires on is so much likelier to be of the others.
SILENCE = 1.5
MOST_RECALL = 0.9  # of one such rule
SOFT_WEIGHT = 0.5  # beside guesses, since the end model learns much of what class names say


@dataclass(frozen=True)
class Consensus:
    """A row's logits are `offsets`, the `evidence` of its symbols, and its row of each term."""

    offsets: Floats  # for each class
    evidence: Floats  # symbols by classes
    terms: dict[str, Floats]  # rows by classes

    def at(self, votes: Votes, rows: Ints) -> Floats:
        """These rows' probabilities."""
        terms = sum(term[rows] for term in self.terms.values())
        return softmax(self.offsets + votes.cast[rows] @ self.evidence + terms)


def consensus_of(task: Task, outside: Outside) -> Consensus:
    count, votes = task.given.class_count, outside.votes
    soft = dict(zip((each.name for each in outside.soft), outside.soft_scores(count), strict=True))
    if votes is None or not votes.cast.nnz:
        return Consensus(np.zeros(count), np.zeros((len(votes.class_of) if votes else 0, count)), soft)
    soft = {name: SOFT_WEIGHT * (each - each.mean(axis=1, keepdims=True)) for name, each in soft.items()}
    rows = np.random.default_rng(task.seed).permutation(task.size)
    # Sparse guesses must not be lost in the sample.
    has_guess = np.diff(votes.cast.indptr)[rows] > 0
    rows = rows[np.where(has_guess, has_guess.cumsum(), (~has_guess).cumsum()) <= MOST_ROWS]
    fit = _Fit(votes.take(rows), sum((each[rows] for each in soft.values()), np.zeros((1, count))))
    # Rules of one class each seldom meet, so by themselves they have nothing to learn from.
    for _ in range(0 if is_rule(votes).all() else ROUNDS_ALONE):
        fit.round()
    if outside.stands_alone:
        return Consensus(fit.offsets + fit.silence, fit.evidence, soft)
    model = EndModel(task, rows, fit.is_informed)
    for _ in range(ROUNDS_WITH_FEATURES):
        scores = model.held_out(taught := fit.belief)
        fit.round(scores - (center := scores[fit.is_informed].mean(axis=0)))
    term = np.float32(fit.sharpness) * (model.everywhere(taught) - center.astype(np.float32))
    return Consensus(fit.offsets + fit.silence, fit.evidence, {**soft, FEATURES: term})


class _Fit:
    """EM's state on a sample of the rows. `known` is what other outside evidence adds to their logits."""

    def __init__(self, votes: Votes, known: Floats) -> None:
        count = known.shape[1]
        self._votes, self._known, self._dependence = votes, known, Dependence(votes, count)
        self._weights = self._dependence.first_weights()[votes.source_of, None]
        self.is_informed: Mask = (np.diff(votes.cast.indptr) > 0) | (len(known) > 1)
        self.evidence, self.offsets = prior_evidence(votes, count), np.zeros(count)
        is_named = np.isin(np.arange(count), votes.class_of)
        self._silence_tells = is_rule(votes).all() and not is_named.all()
        # What all the rules' silence adds to the logits. A rule's evidence takes its own part back.
        self.silence: Floats = np.zeros(count)
        if self._silence_tells:
            self.evidence, self.silence = self.evidence + SILENCE * (self.evidence > 0), -SILENCE * is_named
            self.is_informed[:] = True
        self.evidence *= self._weights
        self.sharpness = 2.0  # logits for each unit of the end model's scores
        self.belief = softmax(votes.cast @ self.evidence + self.silence + known)

    def round(self, scores: Floats | None = None) -> None:
        """`scores` are the end model's, held out and centered."""
        votes = self._votes
        for step in range(STEPS):
            if step == STEPS - 1:
                self._weights = self._dependence.weights(self.belief)[votes.source_of, None]
            evidence = learned_evidence(votes, self.belief)
            if self._silence_tells:
                fires = np.exp(evidence) * votes.totals[:, None] / len(self.belief)
                silent = np.log1p(-np.minimum(fires, MOST_RECALL))
                evidence, self.silence = evidence - silent, (self._weights * silent).sum(axis=0)
            self.evidence = self._weights * evidence
            if scores is None:
                # How often rules fire for a class shows their authors' effort, and not its share.
                by_choice = np.average(~is_rule(votes), weights=votes.totals)
                self.offsets = by_choice * np.log(shares_in(self.belief))
            else:
                self._calibrate(scores)
            from_features = self.offsets if scores is None else self.offsets + self.sharpness * scores
            self.belief = softmax(votes.cast @ self.evidence + self.silence + self._known + from_features)

    def _calibrate(self, scores: Floats) -> None:
        """Two steps of the logistic regression of the belief on the scores."""
        known = self._known[self.is_informed] if len(self._known) > 1 else 0
        scores, belief = scores[self.is_informed], self.belief[self.is_informed]
        most = (MOST_LEAD + 2 * np.log(scores.shape[1] - 1)) / max(scores.max(axis=1).mean(), 0.01)
        for _ in range(2):
            chances = softmax(self.offsets + known + self.sharpness * scores)
            means = np.vecdot(chances, scores)
            slope = np.vdot(belief, scores) - means.sum()
            curvature = np.vdot(chances, scores**2) - means @ means
            self.sharpness = float(np.clip(self.sharpness + slope / (curvature + 1), 0, most))
            chances = softmax(self.offsets + known + self.sharpness * scores)
            self.offsets = self.offsets + np.log(shares_in(belief) / shares_in(chances))
