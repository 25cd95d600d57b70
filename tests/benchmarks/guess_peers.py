"""The peers of guesses.py, for an environment that has snorkel and crowd-kit. It answers a JSON line each."""

import json
import logging
import sys
import time

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from snorkel.labeling.model import LabelModel


def snorkel(guesses, known, texts):
    """The label model and, for text, an end model on the rows that have a guess or a label.

    The labels also set the class balance. The label model needs three sources, so fewer are repeated.
    """
    count = max(guesses.max(), known.max()) + 1
    guesses = np.tile(guesses, 3) if guesses.shape[1] < 3 else guesses
    balance = np.bincount(known[known >= 0], minlength=count) + 1
    model = LabelModel(count, verbose=False)
    model.fit(guesses, class_balance=balance / balance.sum(), n_epochs=500, seed=123, progress_bar=False)
    classes = np.where(known >= 0, known, model.predict_proba(guesses).argmax(axis=1))
    if texts is None:
        return classes
    terms = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit_transform(texts)
    taught = (guesses >= 0).any(axis=1) | (known >= 0)
    return LogisticRegression(C=10, max_iter=300).fit(terms[taught], classes[taught]).predict(terms)


def crowd_kit(guesses, known, texts):
    """Dawid-Skene, with the labels as its true ones. Rows with no guess get the commonest class."""
    rows, sources = np.nonzero(guesses >= 0)
    answers = pd.DataFrame({"task": rows, "worker": sources, "label": guesses[rows, sources]})
    trusted = pd.Series(known)[(known >= 0) & (guesses >= 0).any(axis=1)]
    found = DawidSkene(n_iter=100).fit_predict(answers, trusted if len(trusted) else None)
    return found.reindex(range(len(guesses)), fill_value=found.mode()[0]).to_numpy(int)


logging.disable(logging.WARNING)
for line in sys.stdin:
    guesses, known, texts = json.loads(line)
    answer = {}
    for peer in (snorkel, crowd_kit):
        started = time.process_time()
        answer[peer.__name__] = (
            peer(np.array(guesses), np.array(known), texts).tolist(),
            time.process_time() - started,
        )
    print(json.dumps(answer), flush=True)
