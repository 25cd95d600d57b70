"""How each source's guesses depend on the true class, given a belief in each row's class.

A source that names several classes has a confusion matrix (Dawid and Skene 1979), and its silence says
nothing. One that only ever names one class has a precision instead: its choice of class tells nothing, and
that it speaks tells all.
"""

import numpy as np

from sslcli.arrays import Floats, Mask
from sslcli.dataset.votes import Votes

# The priors, and the guesses that each is worth: a source's accuracy, its confusions around that accuracy,
# and the log of the factor by which a one-class rule raises the odds of its class.
ACCURACY, ACCURACY_WORTH = 0.75, 6
CONFUSION_WORTH = 4
RULE_EVIDENCE, RULE_WORTH = 1.2, 20
MOST_RULE_EVIDENCE = 3.5
# Beliefs rest on the guesses that they judge. So a source's are worth only so many labels, and one more for
# each that another source has a guess beside, up to a limit.
LONE_WORTH, MOST_WORTH = 60, 400


def is_rule(votes: Votes) -> Mask:
    """For each symbol, whether it is its source's only one."""
    return np.bincount(votes.source_of)[votes.source_of] == 1


def names_class(votes: Votes, class_count: int) -> Mask:
    """Symbols by classes."""
    return votes.class_of[:, None] == np.arange(class_count)


def prior_evidence(votes: Votes, class_count: int) -> Floats:
    """Symbols by classes: what each adds to the log-odds of each class, before anything is learned."""
    usual = np.log(ACCURACY * (class_count - 1) / (1 - ACCURACY))
    return np.where(is_rule(votes), RULE_EVIDENCE, usual)[:, None] * names_class(votes, class_count)


def shares_in(belief: Floats) -> Floats:
    return (belief.sum(axis=0) + 1) / sum(belief.shape)


def learned_evidence(votes: Votes, belief: Floats) -> Floats:
    """The same, as the M step of EM gives it. `belief` is rows by classes."""
    count, shares, source_of = belief.shape[1], shares_in(belief), votes.source_of
    is_right, rules = names_class(votes, count), is_rule(votes)
    worth = np.minimum(LONE_WORTH + votes.accompanied, MOST_WORTH)
    discount = np.minimum(1, worth / np.maximum(votes.by_source @ votes.totals, 1))
    seen = (votes.cast.T @ belief) * discount[source_of, None]
    by_class = (votes.by_source @ seen)[source_of]

    hits = (votes.by_source @ (seen * is_right).sum(axis=1))[source_of]
    accuracy = ((hits + ACCURACY_WORTH * ACCURACY) / (by_class.sum(axis=1) + ACCURACY_WORTH))[:, None]
    usual = np.where(is_right, accuracy, (1 - accuracy) / (count - 1))
    evidence = np.log((seen + CONFUSION_WORTH * usual) / (by_class + CONFUSION_WORTH))
    evidence -= (evidence @ shares)[:, None]

    usual = shares * np.exp(RULE_EVIDENCE * is_right[rules])
    precision = seen[rules] + RULE_WORTH * usual / usual.sum(axis=1, keepdims=True)
    lift = np.log(precision / precision.sum(axis=1, keepdims=True) / shares)
    evidence[rules] = np.maximum(lift, lift.max(axis=1, keepdims=True) - MOST_RULE_EVIDENCE)
    return evidence
