"""Self-training for tags: logistic regression that learns from the rows of which every tag is sure.

Admitting single tags would flood a rare one with the rows that surely lack it. Each fold runs the same rounds
without its labels, so that the confidence is calibrated anew in each.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sslcli.arrays import UNLABELED, Floats, Ints, Scorer
from sslcli.blend.labeled_only import wording_expert
from sslcli.confidence.expert import centered
from sslcli.confidence.inference import Inference
from sslcli.confidence.task import Task
from sslcli.given import Given
from sslcli.methods.admission import MOST_MASS, NEVER
from sslcli.methods.classifiers import MOST_PSEUDO_ROWS
from sslcli.methods.per_fold import expert_of_folds, fold_labels
from sslcli.methods.self_train.self_training import LEAST_PROGRESS
from sslcli.numerics.linear import LinearFitter
from sslcli.numerics.logistic import CURVATURE, INVERSE_PENALTY
from sslcli.progress import step
from sslcli.tags.stacking import fit_stack, infer_tags, scales_for
from sslcli.tags.task import TagTask


def learn(
    task: TagTask,
    *,
    earlier: Callable[[TagTask], Inference] | None = None,
    threshold: float = 0.9,
    rounds: int = 10,
    quota: int | None = None,
    weighted: bool = False,
) -> Inference:
    """The `earlier` stage is run again for each fold, and teaches the first round."""
    labels, sample = fold_labels(task), task.sample(MOST_PSEUDO_ROWS["logistic"])
    pools = [sample[given.codes[sample] == UNLABELED] for given in labels]
    scorers = [_fitted(task, given) for given in labels]
    experts = [expert_of_folds(task, scorers).named("labels only")]
    experts += [wording_expert(task).named("wording")] if task.features.sparse is not None else []
    taught = [earlier(task.with_labels(given)).probabilities for given in labels] if earlier else []
    if taught:
        odds = [centered(logit(each.clip(1e-3, 1 - 1e-3)).__getitem__, task.typical_rows) for each in taught]
        experts.append(expert_of_folds(task, odds).named("earlier stage"))
    first_round, admitted, stop = np.full(task.size, NEVER), [0], f"it reached --rounds {rounds}"
    with step("Self-training", rounds) as advance:
        for number in range(1, rounds + 1):
            if taught and number == 1:
                beliefs = [each[pool] for each, pool in zip(taught, pools, strict=True)]
            else:
                latest = expert_of_folds(task, scorers)
                stack = fit_stack([latest.held_out], task.held_out_tags, scales_for(task, [latest]))
                beliefs = [
                    stack.probabilities([score(pool)]) for score, pool in zip(scorers, pools, strict=True)
                ]
            picks = [_surest(each, threshold, quota and quota * number) for each in beliefs]
            rows = pools[0][picks[0]]
            new = rows[first_round[rows] == NEVER]
            first_round[new], admitted = number, [*admitted, len(rows)]
            if not len(new):
                stop = f"round {number} admitted no rows at --threshold {threshold:g}"
                break
            scorers = [
                _fitted(task, given, pool[pick], belief[pick], weighted)
                for given, pool, belief, pick in zip(labels, pools, beliefs, picks, strict=True)
            ]
            advance(1)
            if len(new) < LEAST_PROGRESS * len(rows) and quota is None:
                stop = f"round {number} admitted only {len(new):,}"
                break
    inference = infer_tags(task, [expert_of_folds(task, scorers).named("self-trained"), *experts])
    note = f"Admitted {np.sum(first_round > 0):,} rows to training, and stopped because {stop}."
    return replace(inference, rounds=first_round).adding(note, admitted=admitted[1:], stopped=stop)


def _surest(beliefs: Floats, threshold: float, most: int | None) -> Ints:
    sureness = np.maximum(beliefs, 1 - beliefs).min(axis=1)
    order = np.argsort(-sureness, kind="stable")[:most]
    return order[sureness[order] >= threshold]


def _fitted(
    task: Task, given: Given, rows: Ints | None = None, beliefs: Floats | None = None, weighted: bool = False
) -> Scorer:
    """From the given labels, and from the likelier side of the `beliefs` about further `rows`."""
    points, examples, targets, weights = (
        task.features.dense,
        given.rows,
        given.one_hot(),
        np.ones(len(given.rows)),
    )
    if rows is not None and beliefs is not None and len(rows):
        own = np.maximum(beliefs, 1 - beliefs).prod(axis=1) if weighted else np.ones(len(rows))
        weights = np.append(weights, own * min(1, MOST_MASS * len(examples) / own.sum()))
        examples, targets = np.append(examples, rows), np.vstack([targets, beliefs > 0.5])
    shares = (weights / weights.sum()).astype(np.float32)[:, None]

    def cross_entropy(scores: Floats) -> tuple[float, Floats]:
        return float(np.sum(shares * (np.logaddexp(0, scores) - targets * scores))), shares * (
            expit(scores) - targets
        )

    fitter = LinearFitter(
        points[examples], given.class_count, 1 / (INVERSE_PENALTY * weights.sum()), CURVATURE / 2
    )
    model = fitter.fit(cross_entropy)
    return centered(lambda some: model.scores(points[some]), task.typical_rows)
