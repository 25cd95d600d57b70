"""Ways of gathering labels that would misjudge the guesses, were the labels taken as they are.

Rows that were picked for their features or guesses do no harm. Rows that were picked for their class do, and
so do rows that got a label only because their guess was wrong, or only because it was right.
"""

from dataclasses import dataclass

import numpy as np

from sslcli.arrays import Floats, Ints, Mask
from sslcli.confidence.accuracy import LEAST_SAMPLE
from sslcli.confidence.random_sample import RandomSample, random_sample
from sslcli.confidence.task import Task
from sslcli.dataset.votes import Votes
from sslcli.given import Given
from sslcli.guesses.consensus import FEATURES, Consensus
from sslcli.guesses.label_model import is_rule
from sslcli.numerics.softmax import softmax

SURPRISE = 2.5  # standard errors
# Labels may be corrections if the guesses match at most the first part of what luck would; or the second, on
# rows that are plainly the harder ones.
HARDLY_ANY, FEW = 0.05, 0.7
# That is enough where luck would have matched this many. Else it takes so many labels, on unusual rows.
LEAST_BY_CHANCE, LEAST_GUESSED = 4, 8
# Features that foretell a source better than this (Cohen's kappa) repeat its mistakes too.
MOST_FORETOLD = 0.75
LEAST_SUPPORT = 4  # standard errors, on as many rows as have a label
LEAST_ECHOED = 30  # a source that is right nine times in ten matches so many labels once in 24 tries


@dataclass(frozen=True)
class Gathering:
    fair: Ints  # the labeled rows that may judge the guesses
    rates: Floats  # the log of each class's rate of being labeled, up to a constant
    bias: str | None = None  # why the labels are no test of the result


def gathering_of(task: Task, votes: Votes, consensus: Consensus, typical: Floats) -> Gathering:
    """`typical` has the probabilities of the consensus, which saw no label, at the typical rows."""
    given, even = task.given, np.zeros(task.given.class_count)
    if np.count_nonzero(given.counts) < 2:
        return Gathering(given.rows[:0], even)  # they would teach that every row is of their class
    sample, labeled = random_sample(task), consensus.at(votes, given.rows)
    are_harder = _lead_in_confidence(given, labeled, typical) < -SURPRISE
    is_untested, bias = np.count_nonzero(sample.is_member) < LEAST_SAMPLE, None
    if _are_corrections(task, votes, consensus, sample, are_harder):
        bias = "the labels contradict the guesses as corrections of them would" if is_untested else None
        return Gathering(given.rows[sample.is_member], even, bias)
    if is_untested and (name := _echoed_source(given, votes)):
        bias = f"{name!r} matches every label, as if it had seen them or they only confirmed it"
    gaps = (labeled.mean(axis=0) - typical.mean(axis=0)) / (typical.std(axis=0) + 1e-3) * len(labeled) ** 0.5
    if sample.length or are_harder or np.abs(gaps).max() < SURPRISE + np.log(given.class_count) / 4:
        return Gathering(given.rows, even, bias)
    # As in a case-control study, the rates shift the intercepts alone (Prentice and Pyke 1979).
    shares = typical.mean(axis=0) if given.known_shares is None else given.known_shares
    return Gathering(given.rows, np.log((given.counts + 0.5) / (len(given.rows) * shares + 0.5)), bias)


def _are_corrections(
    task: Task, votes: Votes, consensus: Consensus, sample: RandomSample, are_harder: bool
) -> bool:
    """Whether the labels outside the random sample are. A bad source matches few labels too, on any rows."""
    given, chosen, drawn = task.given, ~sample.is_member, sample.is_member
    guessed = _commonest(votes, given.rows, given.class_count)
    matches, by_chance = (
        guessed[np.arange(len(guessed)), given.classes],
        guessed @ given.counts / len(guessed),
    )
    most = FEW if are_harder and not sample.length else HARDLY_ANY
    if (
        matches[chosen].sum() > most * by_chance[chosen].sum()
        or matches[drawn].sum() < by_chance[drawn].sum()
    ):
        return False
    rows = given.rows[chosen & guessed.any(axis=1)]
    if len(rows) < LEAST_GUESSED:
        return bool(by_chance[chosen].sum() >= LEAST_BY_CHANCE)
    are_usual, are_unusual = _beside_other_rows(task, votes, consensus, rows)
    return are_harder or are_unusual or (by_chance[chosen].sum() >= LEAST_BY_CHANCE and not are_usual)


def _beside_other_rows(task: Task, votes: Votes, consensus: Consensus, rows: Ints) -> tuple[bool, bool]:
    """Whether these rows are plainly like the others that have a guess, and whether plainly unlike them.

    A mistake either goes against the features or follows them. So the features support wrong guesses less
    than others, or those lie in a part of the table of their own.
    """
    others = task.typical_rows[np.diff(votes.cast.indptr)[task.typical_rows] > 0]
    if FEATURES not in consensus.terms or not task.has_features or len(others) < len(rows):
        return False, False
    both = np.concatenate([rows, others])
    is_other: Mask = np.arange(len(both)) >= len(rows)
    guessed = _commonest(votes, both, task.given.class_count)
    foretold = softmax(consensus.offsets + consensus.terms[FEATURES][both])
    support = np.vecdot(guessed, foretold - foretold[is_other].mean(axis=0))
    support /= (support[is_other].std() + 1e-3) / len(rows) ** 0.5
    own, usual = support[~is_other].mean(), support[is_other].mean()
    if (
        own < usual - SURPRISE
        or _apartness(task.features.dense[rows], task.features.dense[others]) > SURPRISE
    ):
        return False, True
    likeliest = foretold[is_other].argmax(axis=1)
    luck = guessed[is_other].mean(axis=0)[likeliest].mean()
    shows_mistakes = guessed[is_other, likeliest].mean() - luck < MOST_FORETOLD * (1 - luck)
    is_supported = usual > LEAST_SUPPORT and own > max(usual - 2, SURPRISE)
    return bool(is_supported and shows_mistakes and not is_rule(votes).all()), False


def _apartness(points: Floats, others: Floats) -> float:
    """In standard errors: the squared distance between the means, beyond that of a random sample."""
    center = others.mean(axis=0)
    covariance = (others - center).T @ (others - center) / len(others)
    excess = len(points) * np.square(points.mean(axis=0) - center).sum() - np.trace(covariance)
    return float(excess / (2**0.5 * np.linalg.norm(covariance) + 1e-9))


def _echoed_source(given: Given, votes: Votes) -> str | None:
    """A source that has the label's own class on every labeled row."""
    rows, symbols = votes.cast[given.rows].nonzero()
    matches = np.bincount(
        votes.source_of[symbols[votes.class_of[symbols] == given.classes[rows]]], minlength=1
    )
    return votes.names[matches.argmax()] if matches.max() == len(given.rows) >= LEAST_ECHOED else None


def _lead_in_confidence(given: Given, labeled: Floats, typical: Floats) -> float:
    """In standard errors: how much surer the consensus is of the labeled rows than of their classes."""
    confidence = typical.max(axis=1)
    usual = confidence @ typical / np.maximum(typical.sum(axis=0), 1e-9)
    lead = labeled.max(axis=1) - usual[given.classes]
    return float(lead.mean() * len(lead) ** 0.5 / (max(confidence.std(), lead.std()) + 1e-3))


def _commonest(votes: Votes, rows: Ints, class_count: int) -> Floats:
    """Rows by classes: each row's commonest guess, shared among ties."""
    tally = votes.take(rows).tally(class_count)
    is_commonest = (tally == tally.max(axis=1, keepdims=True)) & (tally > 0)
    return is_commonest / np.maximum(is_commonest.sum(axis=1, keepdims=True), 1)
