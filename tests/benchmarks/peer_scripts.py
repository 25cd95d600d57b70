"""What a user would write without `ssl`: `python peer_scripts.py NAME IN OUT`. Labels are whole numbers.

Each script imports only what it needs, since imports count in a whole-process time.
"""

import sys

import numpy as np
import pandas as pd


def spreading(points, labels):
    from sklearn.semi_supervised import LabelSpreading

    return (
        LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=100)
        .fit(points, labels)
        .transduction_
    )


def self_training(points, labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.semi_supervised import SelfTrainingClassifier

    return SelfTrainingClassifier(LogisticRegression(), threshold=0.9).fit(points, labels).predict(points)


def both(points, labels):
    self_training(points, labels)
    return spreading(points, labels)


def graphlearning(points, labels, neighbors=None):
    import graphlearning as gl

    graph, rows = gl.weightmatrix.knn(points, 10, knn_data=neighbors), np.flatnonzero(labels >= 0)
    return gl.ssl.poisson(graph).fit_predict(rows, labels[rows])


def pynndescent(points, labels):
    from pynndescent import NNDescent

    return graphlearning(points, labels, NNDescent(points, n_neighbors=11).neighbor_graph)


def encoded(table):
    """Pixels go to [0, 1], numbers and one-hot categories are standardized, and text is TF-IDF and SVD."""
    if "text" in table:
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        terms = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(table["text"])
        return 10 * normalize(TruncatedSVD(128).fit_transform(terms))
    points = np.nan_to_num(pd.get_dummies(table).to_numpy(np.float32))
    if table.columns[0].startswith("pixel"):
        return points / points.max()
    return (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-9)


if __name__ == "__main__":
    name, source, result = sys.argv[1:]
    is_text = source.endswith(".csv")
    table = pd.read_csv(source) if is_text else pd.read_parquet(source)
    guesses = globals()[name](encoded(table.drop(columns="label")), table["label"].fillna(-1).to_numpy(int))
    table = table.assign(label_pseudo=guesses)
    table.to_csv(result, index=False) if is_text else table.to_parquet(result)
