"""From the experts' scores to each tag's probability: logistic regression on held-out scores, for all tags.

    logit[i, t] = offset[t] + sum_e weight[e, t] z[e, i, t] + sum_u cross[u, t] mean_e z[e, i, u]

for row i, tags t and u, and expert e's standardized scores z.
A weight is a common part, plus the expert's, plus the tag's, plus its own, each with a normal prior. So a tag
with two labels is weighed as the others are, and one with hundreds in its own way. The last term is how tags
go together: evidence for one speaks for or against another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from sslcli.arrays import Floats, Ints, Mask, chunks
from sslcli.confidence.adjustments import Adjustment
from sslcli.confidence.expert import Expert
from sslcli.confidence.inference import CHUNK_VALUES, Inference
from sslcli.numerics.elementwise import arcsinh
from sslcli.numerics.lbfgs import minimize
from sslcli.numerics.softmax import softmax
from sslcli.progress import step
from sslcli.resources import parallel_map
from sslcli.tags.task import TagTask, rates_of

# The priors' standard deviations. The weights of all experts add up to 1 before any label is seen.
COMMON_SPREAD, EXPERT_SPREAD, TAG_SPREAD, OWN_SPREAD = 0.7, 0.8, 0.3, 0.4
CROSS_SPREAD, OFFSET_SPREAD = 0.6, 2.0
LEADING_TAGS = 32  # the commonest tags, whose evidence bears on the others
KNEE = 5.0  # in standard deviations; scores beyond it grow as their logarithm
RARITY_POWER = 1.25  # a little over 1, so the scores of a rare tag move its log odds further
LEAST_DOUBT = 0.0005
CROSS_FITS = 5
# The prior of the highest probability is Beta(CEILING_PRIOR, 1). Probabilities bend toward it only near it.
CEILING_PRIOR, CEILING_POWER = 3, 8


@dataclass(frozen=True)
class Stack:
    scales: Floats  # experts by tags
    weights: Floats  # likewise
    leaders: Ints
    cross: Floats  # leaders by tags
    offsets: Floats

    def probabilities(self, scores: Sequence[Floats]) -> Floats:
        terms = _standardized(scores, self.scales)
        return np.clip(
            expit(self.logits(terms, _evidence(terms, self.leaders))), LEAST_DOUBT, 1 - LEAST_DOUBT
        )

    def logits(self, terms: Floats, evidence: Floats) -> Floats:
        return np.asarray(np.einsum("eit,et->it", terms, self.weights) + evidence @ self.cross + self.offsets)


def infer_tags(task: TagTask, experts: Sequence[Expert], adjustments: Sequence[Adjustment] = ()) -> Inference:
    """Weigh the experts on the held-out labels, then score every row. Probabilities are rows by tags."""
    truth, scales = task.held_out_tags, scales_for(task, experts)
    stack = fit_stack([expert.held_out for expert in experts], truth, scales)
    held_out, parts = np.empty(truth.shape, np.float32), task.folds.fold_of
    parts = parts if task.folds.count > 1 else np.arange(len(truth)) % CROSS_FITS

    def cross_fit(inside: Mask) -> None:
        fitted = fit_stack([expert.held_out[~inside] for expert in experts], truth[~inside], scales)
        held_out[inside] = fitted.probabilities([expert.held_out[inside] for expert in experts])

    parallel_map(cross_fit, [parts == part for part in np.unique(parts)])
    ceiling = ceiling_for(held_out, truth)
    held_out = _under(held_out, ceiling)
    probabilities = np.empty((task.size, task.given.class_count), np.float32)
    with step("Scoring the rows", task.size) as advance:

        def fill(rows: slice) -> None:
            probabilities[rows] = _under(
                stack.probabilities([expert.score(rows) for expert in experts]), ceiling
            )
            advance(rows.stop - rows.start)

        parallel_map(fill, chunks(task.size, min(2048, CHUNK_VALUES // task.given.class_count + 256)))
    for adjustment in adjustments:
        adjustment.apply(probabilities, np.arange(task.size))
        adjustment.apply(held_out, task.folds.rows)
    parts_of_weight = np.maximum(stack.weights @ task.given.shares, 0)
    parts_of_weight = (parts_of_weight / (parts_of_weight.sum() or 1)).astype(float).round(3).tolist()
    weights = dict(zip((expert.name for expert in experts), parts_of_weight, strict=True))
    return Inference(probabilities, held_out, details={"weights": weights} if len(weights) > 1 else {})


def ceiling_for(held_out: Floats, truth: Mask) -> float:
    """The posterior mean of the highest probability that the held-out labels bear out.

    Most marks are absences, which set the weights. The few high scores would be trusted as far, untested.
    """
    chances, is_there = held_out[held_out > 0.5].astype(np.float64), truth[held_out > 0.5]
    ceilings = np.linspace(0.6, 0.999, 80)
    capped = (_under(chances, each) for each in ceilings)
    logs = np.array([np.log(np.where(is_there, each, 1 - each)).sum() for each in capped])
    return float(softmax((logs + (CEILING_PRIOR - 1) * np.log(ceilings))[None])[0] @ ceilings)


def _under(probabilities: Floats, ceiling: float) -> Floats:
    """A smooth minimum, which keeps the order."""
    bend = probabilities**CEILING_POWER * (ceiling**-CEILING_POWER - 1)
    return np.asarray(probabilities / (1 + bend) ** (1 / CEILING_POWER))


def scales_for(task: TagTask, experts: Sequence[Expert]) -> Floats:
    """One size for each expert, shared among the tags by how much each varies.

    A tag's own size would blow up the scores of one that the expert knows nothing about.
    """
    spreads, rows = np.sqrt(task.given.shares * (1 - task.given.shares)), task.open_sample
    samples = (np.vstack([each.held_out, *([each.score(rows)] if len(rows) else [])]) for each in experts)
    sizes = np.sqrt([sample.var(axis=0).sum() / np.square(spreads).sum() for sample in samples])
    return np.outer(np.maximum(sizes, 1e-6), (2 * spreads) ** RARITY_POWER / 2).astype(np.float32)


def fit_stack(held_out: Sequence[Floats], truth: Mask, scales: Floats) -> Stack:
    """The most probable parameters. They are searched for in units of their priors' standard deviations."""
    terms, (experts, tags), counts = _standardized(held_out, scales), scales.shape, truth.sum(axis=0)
    rates, leaders = rates_of(counts, len(truth)), np.argsort(-counts, kind="stable")[:LEADING_TAGS]
    evidence = _evidence(terms, leaders)
    spreads = [
        np.full((1, 1), COMMON_SPREAD / experts),
        np.full((experts, 1), EXPERT_SPREAD / experts**0.5),
        np.full((1, tags), TAG_SPREAD / experts),
        np.full((experts, tags), OWN_SPREAD / experts**0.5),
        CROSS_SPREAD / len(leaders) ** 0.5 * (leaders[:, None] != np.arange(tags)),
        np.full(tags, OFFSET_SPREAD),
    ]
    ends, units = np.cumsum([each.size for each in spreads]), _flat(spreads)

    def stack_at(position: Floats) -> Stack:
        parts = np.split((position * units).astype(np.float32), ends[:-1])
        *weights, cross, offsets = (
            part.reshape(each.shape) for part, each in zip(parts, spreads, strict=True)
        )
        return Stack(
            scales, sum(weights, 1 / experts), leaders, cross, offsets + logit(rates, dtype=np.float32)
        )

    def objective(position: Floats) -> tuple[float, Floats]:
        logits = stack_at(position).logits(terms, evidence)
        chances = expit(logits)
        errors = chances - truth
        own = np.einsum("eit,it->et", terms, errors)
        slopes = [own.sum(), own.sum(axis=1), own.sum(axis=0), own, evidence.T @ errors, errors.sum(axis=0)]
        loss = np.sum(
            np.maximum(logits, 0) - truth * logits - np.log(np.maximum(chances, 1 - chances)), dtype=float
        )
        return float(loss + position @ position / 2), _flat(slopes) * units + position

    # The Hessian's diagonal, had every row the tags' plain rates.
    variances = rates * (1 - rates)
    own, common = (np.square(each).sum(axis=-2) * variances for each in (terms, terms.sum(axis=0)))
    crossed = np.outer(np.square(evidence).sum(axis=0), variances)
    diagonal = 1 + units**2 * _flat(
        [common.sum(), own.sum(axis=1), common, own, crossed, len(truth) * variances]
    )
    return stack_at(minimize(objective, np.zeros(len(units)), lambda slopes: slopes / diagonal, 1e-5))


def _standardized(scores: Sequence[Floats], scales: Floats) -> Floats:
    terms = np.stack(scores, dtype=np.float32)
    terms /= KNEE * scales[:, None]
    return KNEE * arcsinh(terms)


def _evidence(terms: Floats, leaders: Ints) -> Floats:
    return np.asarray(terms.mean(axis=0)[:, leaders])


def _flat(parts: Sequence[Floats]) -> Floats:
    return np.concatenate([np.ravel(part) for part in parts])
