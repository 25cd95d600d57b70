"""Self-training (Scudder 1965): fit, admit the confident rows with their hard labels, and fit again.

Confidence is calibrated anew each round. For that, each fold runs the same rounds without its labels, on a
sample of the rows, and an earlier stage is replayed there, since its pseudo-labels have seen them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sslcli.arrays import UNLABELED, Floats, Ints, Rows, chunks
from sslcli.confidence.expert import Expert, Scorer, gather
from sslcli.given import Given, one_hot
from sslcli.learners.admission import apportion, most_confident
from sslcli.learners.classifiers import MOST_PSEUDO_ROWS, Classifier, balanced, fit_classifier, points_for
from sslcli.learners.inference import Inference, calibration_for, infer
from sslcli.learners.task import Guesses, Task
from sslcli.progress import step
from sslcli.resources import parallel_map

NEVER = -1
# A round that admits less than this part of the unlabeled rows is the last: the model hardly moves.
LEAST_PROGRESS = 0.005


@dataclass(frozen=True)
class Rules:
    threshold: float
    quota: int | None
    weighted: bool


class Run:
    """Self-training from one set of labels. Only the rows of `pool` are scored and admitted."""

    def __init__(self, given: Given, pool: Ints, trainable: Ints, rules: Rules) -> None:
        self.given, self.rules = given, rules
        self.pool = pool[given.codes[pool] == UNLABELED]
        self.trainable = trainable
        self.classes = np.full(len(given.codes), UNLABELED)
        self.confidence = np.zeros(len(given.codes), np.float32)
        self.rounds = np.full(len(given.codes), NEVER)
        self.model: Classifier | None = None

    def waiting(self) -> Ints:
        return self.pool[self.rounds[self.pool] == NEVER]

    def fit(self, fit_model: Callable[[Ints, Ints, Floats, Classifier | None], Classifier]) -> None:
        pseudo = self.trainable[self.rounds[self.trainable] != NEVER]
        classes = np.concatenate([self.given.classes, self.classes[pseudo]])
        weights = np.ones(len(classes))
        if self.rules.weighted:
            weights[len(self.given.rows) :] = self.confidence[pseudo]
        self.model = fit_model(np.concatenate([self.given.rows, pseudo]), classes, weights, self.model)

    def admit(self, rows: Ints, guesses: Guesses, number: int) -> int:
        """Admit those of `rows` that pass, until a class has its share of the pool. Returns how many."""
        passing = np.flatnonzero(
            (guesses.confidence >= self.rules.threshold) & (guesses.classes != UNLABELED)
        )
        admitted = self.classes[self.classes != UNLABELED]
        room = self.class_sizes() - np.bincount(admitted, minlength=self.given.class_count)
        if self.rules.quota is not None and number > 0:
            # A run on a sample takes the same part of its pool as the whole table's run does.
            part = len(self.pool) / max(1, len(self.given.codes) - len(self.given.rows))
            room = np.minimum(room, apportion(max(1, round(self.rules.quota * part)), self.given.shares))
        chosen = passing[most_confident(guesses.classes[passing], guesses.confidence[passing], room)]
        self.classes[rows[chosen]] = guesses.classes[chosen]
        self.confidence[rows[chosen]] = guesses.confidence[chosen]
        self.rounds[rows[chosen]] = number
        return len(chosen)

    def class_sizes(self) -> Ints:
        """The most rows that each class may take: its share, plus two standard errors unless that is known."""
        shares = self.given.shares
        if self.given.known_shares is None:
            shares = shares + 2 * np.sqrt(shares * (1 - shares) / len(self.given.rows))
        return np.ceil(shares * len(self.pool)).astype(np.int64)


def learn(
    task: Task,
    *,
    threshold: float = 0.9,
    classifier: str = "logistic",
    rounds: int = 10,
    quota: int | None = None,
    weighted: bool = False,
) -> Inference:
    given, folds = task.given, task.folds
    points = points_for(classifier, task.features)
    sample = task.sample(MOST_PSEUDO_ROWS[classifier])
    rules = Rules(threshold, quota, weighted)
    main = Run(given, np.arange(task.size), sample, rules)
    runs = [main, *(Run(given.without(folds.rows[fold]), sample, sample, rules) for fold in folds.members())]
    held_rows = [folds.rows[fold] for fold in folds.members()]

    def fit_model(rows: Ints, classes: Ints, weights: Floats, previous: Classifier | None) -> Classifier:
        weights = balanced(classes, weights)
        return fit_classifier(
            classifier, points[rows], classes, weights, given.class_count, task.seed, previous
        )

    def expert(name: str, scorers: list[Scorer]) -> Expert:
        held_out = [score(rows) for score, rows in zip(scorers[1:], held_rows, strict=True)]
        return Expert(name, scorers[0], gather(held_out, folds, given.class_count))

    def refit() -> list[Scorer]:
        parallel_map(lambda run: run.fit(fit_model), runs)
        return [partial(_model_scores, run.model, points) for run in runs]

    experts, notes = [], []
    # Without a replay the folds must not see the earlier stage, and they understate this run's accuracy.
    if earlier := task.load_earlier():
        with step("Replaying the earlier stage"):
            starts = [earlier.guesses, *(earlier.replay(run.given) for run in runs[1:] if earlier.replay)]
        for run, start in zip(runs, starts, strict=False):
            run.admit(run.pool, Guesses(start.classes[run.pool], start.confidence[run.pool]), 0)
        if earlier.replay:
            experts.append(
                expert("earlier stage", [partial(_guess_scores, s, given.class_count) for s in starts])
            )
        else:
            notes.append("The earlier stage could not be replayed, so confidence was calibrated without it.")
        notes.append(
            f"Started from {np.count_nonzero(main.rounds == 0):,} of the earlier stage's pseudo-labels."
        )

    admitted: list[int] = []
    stop = f"it reached --rounds {rounds}"
    with step("Self-training", rounds) as advance:
        scorers = refit()
        for number in range(1, rounds + 1):
            calibration = calibration_for(task, [expert(classifier, scorers)])
            admit = partial(admit_round, lambda scores: calibration.probabilities([scores]), number)  # noqa: B023
            admitted.append(parallel_map(admit, zip(runs, scorers, strict=True))[0])
            if not admitted[-1]:
                stop = f"round {number} admitted no rows at --threshold {threshold:g}"
                break
            scorers = refit()
            advance(1)
            if quota is None and admitted[-1] < LEAST_PROGRESS * len(main.pool):
                stop = f"round {number} admitted only {admitted[-1]:,}"
                break

    inference = infer(task, [*experts, expert(classifier, scorers)])
    below = int(np.count_nonzero(inference.probabilities.max(axis=1)[main.pool] < threshold))
    notes.append(f"Admitted {sum(admitted):,} rows to training, and stopped because {stop}.")
    if below:
        notes.append(
            f"{below:,} rows are below --threshold {threshold:g} and still got a label; "
            f"--min-confidence {threshold:g} withholds them."
        )
    inference = replace(inference, rounds=main.rounds)
    return inference.adding(*notes, admitted=admitted, below_threshold=below, stopped=stop)


def admit_round(calibrate: Callable[[Floats], Floats], number: int, scored_run: tuple[Run, Scorer]) -> int:
    run, score = scored_run
    rows = run.waiting()
    classes, confidence = np.empty(len(rows), np.int64), np.empty(len(rows), np.float32)
    for part in chunks(len(rows), 8192):
        probabilities = calibrate(score(rows[part]))
        classes[part], confidence[part] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return run.admit(rows, Guesses(classes, confidence), number)


def _model_scores(model: Classifier, points: Floats, rows: Rows) -> Floats:
    return model.scores(points[rows])


def _guess_scores(guesses: Guesses, class_count: int, rows: Rows) -> Floats:
    """The log odds of each guess against any one other class."""
    classes, confidence = guesses.classes[rows], np.clip(guesses.confidence[rows], 1 / class_count, 0.999)
    odds = np.log(confidence * (class_count - 1) / (1 - confidence)) * (classes != UNLABELED)
    return one_hot(classes, class_count) * odds[:, None].astype(np.float32)
