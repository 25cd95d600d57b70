"""The supervised models that other methods wrap, behind one interface."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.features.matrices import Features
from sslcli.given import one_hot
from sslcli.learners.logistic import LinearModel, fit_logistic
from sslcli.neighbors.search import nearest_among

# Beyond this many pseudo-labeled rows, each model gains too little for its time.
MOST_PSEUDO_ROWS = {"logistic": 5000, "forest": 3000, "boosting": 2000, "svm": 1500, "knn": 5000}
VOTERS = 7


class Classifier(Protocol):
    def scores(self, points: Floats) -> Floats:
        """A column per class, higher for likelier."""


def points_for(name: str, features: Features) -> Floats:
    """The view of the features that the named model works on."""
    return features.columnwise if name in ("forest", "boosting") else features.dense


def balanced(classes: Ints, weights: Floats) -> Floats:
    """Rescale weights so that every class counts the same. Calibration puts the classes' shares back."""
    totals = np.bincount(classes, weights)
    return weights * weights.sum() / (np.count_nonzero(totals) * totals[classes])


def fit_classifier(
    name: str,
    points: Floats,
    classes: Ints,
    weights: Floats,
    class_count: int,
    seed: int,
    previous: Classifier | None = None,
) -> Classifier:
    """Fit the named model. `previous`, fitted on similar rows, may shorten the work."""
    if name == "logistic":
        start = previous if isinstance(previous, LinearModel) else None
        return fit_logistic(points, classes, weights, class_count, start)
    if name == "knn":
        return NeighborVote(points, one_hot(classes, class_count) * weights[:, None].astype(np.float32))
    return _Estimator(_unfitted(name, len(classes), seed).fit(points, classes, weights), class_count)


@dataclass(frozen=True)
class NeighborVote:
    points: Floats
    votes: Floats

    def scores(self, points: Floats) -> Floats:
        near = nearest_among(points, self.points, min(VOTERS, len(self.points)))
        closeness = (near.distances[:, :1] + 1e-6) ** 4 / (near.distances + 1e-6) ** 4
        votes = np.einsum("ik,ikc->ic", closeness, self.votes[near.indices])
        return votes / votes.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class _Estimator:
    fitted: Any
    class_count: int

    def scores(self, points: Floats) -> Floats:
        scores = np.zeros((len(points), self.class_count), np.float32)
        if hasattr(self.fitted, "predict_proba"):
            scores[:, self.fitted.classes_] = self.fitted.predict_proba(points)
            return scores
        margins = self.fitted.decision_function(points)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        scores[:] = margins.min(axis=1, keepdims=True)
        scores[:, self.fitted.classes_] = margins
        return scores


def _unfitted(name: str, rows: int, seed: int) -> Any:
    if name == "svm":
        from sklearn.svm import SVC

        return SVC(C=10)
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    if name == "forest":
        return RandomForestClassifier(60, random_state=seed)
    return HistGradientBoostingClassifier(
        learning_rate=0.25,
        max_iter=25,
        max_leaf_nodes=8,
        min_samples_leaf=int(np.clip(rows // 50, 1, 20)),
        l2_regularization=0.1,
        max_features=0.3,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    )
