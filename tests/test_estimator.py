import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sslcli
from tests.support import SAMPLE_DATA, blobs, hide

POINTS, TRUTH = blobs(rows=200, columns=4, gap=7, classes=3)
CODES = hide(TRUTH, 4)
NAMES = np.array(["a", "b", "c"], object)


@parametrize_with_checks([sslcli.Classifier()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "y",
    [
        np.where(CODES < 0, np.nan, CODES),
        np.where(CODES < 0, None, NAMES[CODES]),
        [NAMES[code] if code >= 0 else -1 for code in CODES],
        pd.Series(NAMES[CODES], dtype="category").where(CODES >= 0),
        np.array([NAMES[code] if code >= 0 else ("", -1)[row % 2] for row, code in enumerate(CODES)]),
    ],
    ids=["nan", "none", "minus one", "series", "as text"],
)
def test_it_gives_what_label_gives_however_gaps_are_marked(y):
    frame = pd.DataFrame(POINTS).add_prefix("x").assign(label=CODES)
    labeled, fitted = sslcli.label(frame, unlabeled=-1), sslcli.Classifier().fit(POINTS, y)
    assert np.array_equal(fitted.transduction_, fitted.classes_[labeled["label_pseudo"]])
    assert fitted.label_distributions_.max(axis=1) == pytest.approx(labeled["label_confidence"], abs=1e-3)
    assert fitted.accuracy_ == sslcli.summary(labeled)["labels"][0]["accuracy"]


def test_it_labels_new_sparse_rows():
    fitted = sslcli.Classifier(class_shares={0: 0.34}).fit(csr_array(POINTS[:150]), hide(TRUTH[:150], 4))
    assert fitted.score(csr_array(POINTS[150:]), TRUTH[150:]) > 0.95


def test_it_takes_texts_in_a_frame_or_from_a_vectorizer():
    tickets = pd.read_csv(SAMPLE_DATA / "tickets.csv")
    truth = pd.read_csv(SAMPLE_DATA / "tickets_truth.csv")["label"]
    words = make_pipeline(TfidfVectorizer(ngram_range=(1, 3)), sslcli.Classifier())
    assert words.fit(tickets["text"], tickets["label"]).score(tickets["text"], truth) > 0.7
    assert words[-1].n_features_in_ > 1024
    assert sslcli.Classifier().fit(tickets[["text"]], tickets["label"]).score(tickets[["text"]], truth) > 0.7
