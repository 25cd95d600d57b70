"""What the labels so far have bought, and what more should.

A few held-out labels cannot tell two similar fits apart, so fits on fewer labels are graded on the unlabeled
rows, by the probabilities of the fit on all of them.
"""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np

from sslcli.arrays import Floats, Ints
from sslcli.blend.blend import learn
from sslcli.confidence.accuracy import NoEstimate
from sslcli.confidence.claims import run_method
from sslcli.confidence.task import Task
from sslcli.numerics.reduction import sample_rows
from sslcli.progress import step

SCORED_ROWS = 4000  # by each fit to fewer labels
DIVISORS = (8, 4, 2)
DRAWS = 3
PLENTY_OF_LABELS = 200  # from here on, one subset of them is much like another
# The next doubling buys this part of what the last one did, and this part of the errors while labels are few.
REPEATED_GAIN = 0.4
FRESH_GAIN = 0.1
FEW_PER_CLASS = 20
MOST_MENDED = 0.45  # of the errors, by one doubling
SLOWING = 0.9  # from that doubling to the next


@dataclass(frozen=True)
class Forecast:
    labels: int
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Outlook:
    curve: dict[int, float]  # accuracy from fewer labels than there are
    now: Forecast
    later: list[Forecast]  # at twice and four times the labels, as far as the table has the rows
    confidence: Floats  # of the unlabeled rows, now


def outlook(task: Task) -> Outlook | NoEstimate:
    claims = run_method(learn, task)
    if isinstance(estimate := claims.accuracy, NoEstimate):
        return estimate
    task, inference, rng = claims.task, claims.inference, np.random.default_rng(task.seed)
    given, open_rows = task.given, np.flatnonzero(task.is_open)
    count, confidence = len(given.rows), inference.probabilities.max(axis=1)[open_rows]
    sizes = sorted({max(count // divisor, given.class_count) for divisor in DIVISORS})
    orders = [
        _each_class_first(given.rows, given.classes, rng)
        for _ in range(DRAWS if count < PLENTY_OF_LABELS else 1)
    ]
    scored = open_rows[sample_rows(len(open_rows), SCORED_ROWS, task.seed)]
    chances = inference.probabilities[scored]
    with step("Fitting on fewer labels", len(sizes) * len(orders)) as advance:

        def loss(hidden: Ints) -> float:
            guesses = learn(task.trial(given.without(hidden), scored)).probabilities[scored].argmax(axis=1)
            advance(1)
            return float(np.mean(chances.max(axis=1) - chances[np.arange(len(scored)), guesses]))

        losses = {size: float(np.mean([loss(order[size:]) for order in orders])) for size in sizes}

    accuracy, now = estimate.accuracy, Forecast(count, estimate.accuracy, estimate.low, estimate.high)
    fresh = FRESH_GAIN * (1 - accuracy) * min(1, sqrt(FEW_PER_CLASS * given.class_count / count))
    errors = max(1 - accuracy, 1e-9)
    mended = min((REPEATED_GAIN * losses[sizes[-1]] + fresh) / errors, MOST_MENDED)
    left = {2: 1 - mended, 4: (1 - mended) * (1 - SLOWING * mended)}
    later = [_grown(now, factor, (1 - accuracy) * (1 - part)) for factor, part in left.items()]
    curve = {size: max(accuracy - lost, 0) for size, lost in losses.items()}
    return Outlook(curve, now, [each for each in later if each.labels < task.size], confidence)


def _grown(now: Forecast, factor: int, gain: float) -> Forecast:
    """The range joins the doubt about today's accuracy with a doubt as large as the gain itself."""
    accuracy = now.accuracy + gain
    low = accuracy - hypot(now.accuracy - now.low, gain)
    high = accuracy + hypot(now.high - now.accuracy, gain)
    return Forecast(factor * now.labels, accuracy, max(low, 0), min(high, 1))


def _each_class_first(rows: Ints, classes: Ints, rng: np.random.Generator) -> Ints:
    """`rows` in a random order that starts with one of each class."""
    order = rng.permutation(len(rows))
    firsts = np.unique(classes[order], return_index=True)[1]
    return rows[np.concatenate([order[firsts], np.delete(order, firsts)])]
