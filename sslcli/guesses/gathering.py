"""Ways of gathering labels that would misjudge the guesses, were the labels taken as they are.

Rows that were picked for their features or guesses do no harm. Rows that were picked for their class do, and
so do rows that got a label only because their guess was wrong.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.confidence.random_sample import random_sample
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.given import Given

SURPRISE = 2.5  # standard errors
# Labels pass for corrections if even random guesses would have matched this many, and the guesses match at
# most the first part of that; or the second, on rows that are plainly the harder ones.
LEAST_BY_CHANCE = 4
HARDLY_ANY, FEW = 0.05, 0.7


@dataclass(frozen=True)
class Gathering:
    fair: Ints  # the labeled rows that may judge the guesses
    rates: Floats  # the log of each class's rate of being labeled, up to a constant
    are_corrections: bool = False  # whether the others are


def gathering_of(task: Task, votes: Votes, labeled: Floats, typical: Floats) -> Gathering:
    """The consensus's probabilities, which saw no label, are `labeled` and `typical` at those rows."""
    given, even = task.given, np.zeros(task.given.class_count)
    if np.count_nonzero(given.counts) < 2:
        return Gathering(given.rows[:0], even)  # they would teach that every row is of their class
    sample = random_sample(task)
    are_harder = _lead_in_confidence(given, labeled, typical) < -SURPRISE
    matches, by_chance = _matches(given, votes)
    chosen, drawn = ~sample.is_member, sample.is_member
    most = FEW if are_harder and not sample.length else HARDLY_ANY
    if (
        by_chance[chosen].sum() >= LEAST_BY_CHANCE
        and matches[chosen].sum() <= most * by_chance[chosen].sum()
        and matches[drawn].sum() >= by_chance[drawn].sum()
    ):
        return Gathering(given.rows[drawn], even, are_corrections=True)
    gaps = (labeled.mean(axis=0) - typical.mean(axis=0)) / (typical.std(axis=0) + 1e-3) * len(labeled) ** 0.5
    if sample.length or are_harder or np.abs(gaps).max() < SURPRISE + np.log(given.class_count) / 4:
        return Gathering(given.rows, even)
    # As in a case-control study, the rates shift the intercepts alone (Prentice and Pyke 1979).
    shares = typical.mean(axis=0) if given.known_shares is None else given.known_shares
    return Gathering(given.rows, np.log((given.counts + 0.5) / (len(given.rows) * shares + 0.5)))


def _lead_in_confidence(given: Given, labeled: Floats, typical: Floats) -> float:
    """In standard errors: how much surer the consensus is of the labeled rows than of their classes."""
    confidence = typical.max(axis=1)
    usual = confidence @ typical / np.maximum(typical.sum(axis=0), 1e-9)
    lead = labeled.max(axis=1) - usual[given.classes]
    return float(lead.mean() * len(lead) ** 0.5 / (max(confidence.std(), lead.std()) + 1e-3))


def _matches(given: Given, votes: Votes) -> tuple[Floats, Floats]:
    """For each label: whether it is its row's commonest guess, and the chance of that by luck."""
    tally = votes.take(given.rows).tally(given.class_count)
    is_commonest = (tally == tally.max(axis=1, keepdims=True)) & (tally > 0)
    guessed = is_commonest / np.maximum(is_commonest.sum(axis=1, keepdims=True), 1)
    return guessed[np.arange(len(guessed)), given.classes], guessed @ given.counts / len(given.rows)
