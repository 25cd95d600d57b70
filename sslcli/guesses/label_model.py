"""How each source's guesses depend on the true class (Dawid and Skene 1979), learned without labels."""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats
from sslcli.confidence.task import Task
from sslcli.numerics.softmax import softmax

ROUNDS = 30


@dataclass(frozen=True)
class Consensus:
    """A row's log-probabilities are `offsets`, the `evidence` of its symbols, and its row of each term."""

    offsets: Floats  # for each class
    evidence: Floats  # symbols by classes
    terms: dict[str, Floats]  # rows by classes


def consensus_of(task: Task) -> Consensus:
    outside, count = task.outside, task.given.class_count
    assert outside is not None
    terms = dict(zip((each.name for each in outside.soft), outside.soft_scores(count), strict=True))
    if (votes := outside.votes) is None:
        return Consensus(np.zeros(count), np.zeros((0, count)), terms)
    is_right = votes.class_of[:, None] == np.arange(count)
    is_alone = np.bincount(votes.source_of)[votes.source_of] == 1
    belief = softmax(np.log(votes.tally(count) + 0.01))
    for _ in range(ROUNDS):
        counts = votes.cast.T @ belief + 0.5 + is_right
        evidence = np.log(counts / (votes.by_source @ counts)[votes.source_of])
        evidence[is_alone] = 1.5 * is_right[is_alone]
        offsets = np.log(belief.mean(axis=0) + 1e-3) * (1 - is_alone.mean())
        belief = softmax(votes.cast @ evidence + offsets + sum(terms.values()))
    return Consensus(offsets, evidence, terms)
