"""The peers of `select` and `check`, as a process that can run in an environment of their own.

Each request is a line of JSON on standard input, and so is its answer on standard output.
"""

import json
import sys
from contextlib import redirect_stdout
from functools import lru_cache

import numpy as np
import pandas as pd
from peer_scripts import encoded
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors


@lru_cache(1)
def points_of(path, rows):
    return encoded(pd.read_parquet(path).head(rows).drop(columns="label"))


def logistic(points, truth, rows):
    if len(set(truth[rows])) == 1:
        return np.eye(truth.max() + 1)[np.full(len(truth), truth[rows[0]])]
    model, chances = (
        LogisticRegression(max_iter=200).fit(points[rows], truth[rows]),
        np.zeros((len(truth), truth.max() + 1)),
    )
    chances[:, model.classes_] = model.predict_proba(points)
    return chances


def margin(points, truth, totals, order):
    """A random first batch that holds every class, and then the smallest margins."""
    rows = np.array(order[: totals[0]])
    for total in totals[1:]:
        gaps = np.diff(np.sort(logistic(points, truth, rows))[:, -2:]).ravel()
        gaps[rows] = np.inf
        rows = np.concatenate([rows, np.argsort(gaps, kind="stable")[: total - len(rows)]])
    return rows.tolist(), logistic(points, truth, rows).argmax(axis=1).tolist()


def typiclust(points, truth, totals, order):
    from skactiveml.pool import TypiClust

    rows, strategy = np.empty(0, int), TypiClust(random_state=order[0], cluster_algo_dict={"random_state": 0})
    for total in totals:
        known = np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)
        rows = np.union1d(rows, strategy.query(points, known, batch_size=total - len(rows)))
    return rows.tolist(), logistic(points, truth, rows).argmax(axis=1).tolist()


def graphlearning(points, truth, totals, order):
    """Laplace learning with uncertainty sampling, from a random first batch that holds every class."""
    import graphlearning as gl

    distances, neighbors = NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points)
    graph = gl.weightmatrix.knn(points, 10, knn_data=(neighbors, np.maximum(distances, 1e-6)))
    rows = np.array(order[: totals[0]])
    learner = gl.active_learning.active_learner(
        gl.ssl.laplace(graph), gl.active_learning.unc_sampling, rows, truth[rows]
    )
    for total in totals[1:]:
        batch = learner.select_queries(total - len(learner.labeled_ind))
        learner.update(batch, truth[batch])
    return learner.labeled_ind.tolist(), learner.u.argmax(axis=1).tolist()


def cleanlab(points, labels, rows):
    """For each of `rows`, a score that is higher for a label that is likelier wrong."""
    from cleanlab.rank import get_label_quality_scores

    model = LogisticRegression(max_iter=200)
    chances = cross_val_predict(model, points[rows], labels[rows], cv=5, method="predict_proba")
    return (-get_label_quality_scores(labels[rows], chances)).tolist()


if __name__ == "__main__":
    for line in sys.stdin:
        name, path, classes, *more = json.loads(line)
        with redirect_stdout(sys.stderr):
            answer = globals()[name](points_of(path, len(classes)), np.array(classes), *more)
        print(json.dumps(answer), flush=True)
