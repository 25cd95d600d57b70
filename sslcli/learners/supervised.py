"""The labeled-only baseline: kernel ridge in each view of the features, and logistic regression."""

from collections.abc import Callable

import numpy as np

from sslcli.confidence.expert import Expert, Scorer, centered, cross_validated
from sslcli.given import Given
from sslcli.learners.classifiers import training_rows
from sslcli.learners.inference import Inference, infer
from sslcli.learners.logistic import fit_logistic
from sslcli.learners.relevance import relevance_expert
from sslcli.learners.ridge import laplace_kernel, linear_kernel, ridge_expert
from sslcli.learners.task import Task

# Fewer labels than this cannot tell which columns matter.
LEAST_FOR_RELEVANCE = 15
# Ridge on one-hot labels blurs the borders among many classes. With few labels, this adds only noise.
LEAST_FOR_LOGISTIC = 150
INVERSE_PENALTY = 50.0


def learn(task: Task) -> Inference:
    return infer(task, [make(task) for make in labeled_only_experts(task)])


def labeled_only_experts(task: Task) -> list[Callable[[Task], Expert]]:
    makers: list[Callable[[Task], Expert]] = [distance_expert]
    if task.features.kinds.get("text"):
        makers.append(wording_expert)
    if len(task.given.rows) >= LEAST_FOR_RELEVANCE and task.features.kinds.get("text", 0) < 0.99:
        makers.append(relevance_expert)
    if len(task.given.rows) >= LEAST_FOR_LOGISTIC:
        makers.append(logistic_expert)
    return makers


def distance_expert(task: Task) -> Expert:
    return ridge_expert("distance", task, laplace_kernel(task.features.dense), 0.01, 0.6)


def wording_expert(task: Task) -> Expert:
    """Linear ridge on every word, pair and character n-gram, of which the dense view keeps only a digest."""
    terms = task.features.sparse
    assert terms is not None
    return ridge_expert("wording", task, linear_kernel(terms), 0.3, 0.4)


def logistic_expert(task: Task) -> Expert:
    points = task.features.dense

    def fit(given: Given) -> Scorer:
        rows = training_rows(given, task.seed)
        examples = points[rows], given.codes[rows], np.ones(len(rows))
        model = fit_logistic(*examples, given.class_count, inverse_penalty=INVERSE_PENALTY, tolerance=0.01)
        return centered(lambda rows: model.scores(points[rows]), task.typical_rows)

    return cross_validated("logistic", fit, task.given, task.folds)
