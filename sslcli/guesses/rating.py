"""How good each source is, and what the fusion adds to the best of them."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from sslcli.arrays import Floats
from sslcli.confidence.accuracy import Estimate
from sslcli.confidence.claims import Claims
from sslcli.confidence.random_sample import random_sample
from sslcli.dataset.votes import Votes
from sslcli.guesses.fusion import Fused
from sslcli.wording import aligned, counted, printable

MOST_SHOWN = 10
WORTH_IN_LABELS = 20  # of the fusion's own view of a source, beside labels that are a random sample


class Rating(TypedDict):
    name: str
    coverage: float  # the share of the rows that it has a guess for
    accuracy: float | None  # on those; None where there is nothing to judge it by
    tested: int  # of its guesses, those on rows with a given label
    right: int


class Gain(TypedDict):
    """On the held-out labels. Where the source has no opinion, it counts as naming their commonest class."""

    source: str
    held_out: int
    source_accuracy: float
    accuracy: float
    is_sure: bool


def ratings(claims: Claims, votes: Votes) -> list[Rating]:
    given, inference = claims.task.given, claims.inference
    assert isinstance(inference, Fused)
    belief = inference.unchecked(votes)
    belief[given.rows] = given.one_hot()
    expected, cast = _hits(votes, belief), votes.by_source @ votes.totals
    labeled = votes.take(given.rows)
    right, tested = _hits(labeled, given.one_hot()), votes.by_source @ labeled.totals
    # Random labels test a source directly, and count the mistakes that it shares with the others.
    is_random = random_sample(claims.task).is_member
    is_random |= isinstance(claims.accuracy, Estimate) and claims.accuracy.basis == "random labels"
    drawn = votes.take(given.rows[is_random])
    accuracy = _hits(drawn, given.one_hot()[is_random]) + WORTH_IN_LABELS * expected / np.maximum(cast, 1)
    accuracy /= votes.by_source @ drawn.totals + WORTH_IN_LABELS
    # A source that no label and no other source meets would only be agreeing with itself.
    is_judged = votes.accompanied + votes.by_source @ votes.take(inference.fair).totals > 0
    return [
        {
            "name": name,
            "coverage": round(float(cast[at]) / len(belief), 4),
            "accuracy": round(float(accuracy[at]), 4) if is_judged[at] else None,
            "tested": round(tested[at]),
            "right": round(right[at]),
        }
        for at, name in enumerate(votes.names)
    ]


def gain_over_best(claims: Claims, votes: Votes) -> Gain | None:
    """The best source is picked on these same labels, which flatters it if anything."""
    task, truth = claims.task, claims.task.held_out_classes
    assert isinstance(claims.inference, Fused)
    if claims.inference.bias or not np.isin(task.folds.rows, claims.inference.fair).all() or not len(truth):
        return None
    named = np.full((len(truth), len(votes.names)), np.bincount(truth).argmax())
    rows, symbols = votes.cast[task.folds.rows].nonzero()
    named[rows, votes.source_of[symbols]] = votes.class_of[symbols]
    best = int((named == truth[:, None]).sum(axis=0).argmax())
    was_right, is_right = named[:, best] == truth, claims.inference.held_out.argmax(axis=1) == truth
    won, lost = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    return {
        "source": votes.names[best],
        "held_out": len(truth),
        "source_accuracy": round(float(was_right.mean()), 4),
        "accuracy": round(float(is_right.mean()), 4),
        "is_sure": abs(won - lost) > 2 * (won + lost) ** 0.5,  # McNemar's test
    }


def rating_lines(rated: list[Rating], gain: Gain | None) -> Iterator[str]:
    widest = sorted(rated, key=lambda each: -each["coverage"])[:MOST_SHOWN]
    rows = [
        (
            each["name"],
            f"{each['coverage']:.0%}" if not 0 < each["coverage"] < 0.005 else "<1%",
            "-" if each["accuracy"] is None else f"{each['accuracy']:.0%}",
            f"{each['right']:,} of {each['tested']:,}" if each["tested"] else "-",
        )
        for each in widest
    ]
    yield from aligned([("guess", "coverage", "accuracy", "labels matched"), *rows])
    if len(rated) > MOST_SHOWN:
        yield f"  and {len(rated) - MOST_SHOWN:,} with less coverage; --summary FILE lists them all"
    if not any(each["tested"] for each in rated) and any(each["accuracy"] for each in rated):
        yield "No label tests these accuracies: they rest on agreement, and miss mistakes that guesses share."
    if gain:
        points = round(100 * (gain["accuracy"] - gain["source_accuracy"]))
        effect = f"{'added' if points > 0 else 'cost'} {counted(abs(points), 'point')}"
        effect += "" if gain["is_sure"] else ", too few to be sure of on these labels"
        has_gaps = any(each["name"] == gain["source"] and each["coverage"] < 1 for each in rated)
        filled = " (with the commonest class in its gaps)" * has_gaps
        yield (
            f"On the held-out labels, the best guess, {printable(gain['source'])!r}{filled}, scores "
            f"{gain['source_accuracy']:.0%}: ssl {effect if points else 'scores the same'}."
        )


def _hits(votes: Votes, belief: Floats) -> Floats:
    """For each source, how many of its guesses are right by `belief`."""
    return votes.by_source @ (votes.cast.T @ belief)[np.arange(len(votes.class_of)), votes.class_of]
