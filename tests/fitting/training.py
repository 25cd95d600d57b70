"""Fits the weigher's parameters to the true classes of the examples' unlabeled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from sslcli.arrays import UNLABELED, Floats, Ints, Mask
from sslcli.blend.experts import EXPERTS, Family
from sslcli.confidence.calibration import LEAST_DOUBT
from sslcli.confidence.expert import Kind
from sslcli.confidence.weigher.candidate import Backend
from sslcli.confidence.weigher.evidence import (
    TEST_STATISTICS,
    Evidence,
    Scores,
    compressed,
    scales_of,
    stacked,
)
from sslcli.confidence.weigher.network import Weigher
from tests.fitting.examples import Example

KINDS = tuple(kind.value for kind in Kind if kind is not Kind.OTHER)
ROWS = 320  # unlabeled rows of each task
BATCH, BATCH_VALUES = 48, 40_000  # in tasks, and in tasks times classes times held-out rows
# With far more tasks than real tables, a longer or freer fit learns the tables by heart.
EPOCHS, RATE, DECAY, DROPOUT, STATISTICS_NOISE = 7, 4e-3, 0.2, 0.1, 0.15
WAY_WEIGHTS = {"random": 1, "by class": 0.7, "select": 0.7, "margin": 1.5, "lopsided": 0.55, "obvious": 0.35}
DOUBLING_LABELS = 400  # double a task's weight, as little loss is left to gain there and it is all avoidable
# Beside the log loss: smooth forms of accuracy, of macro-F1, and of errors among the rows given 0.9.
ACCURACY_WEIGHT, F1_WEIGHT, FALSE_CLAIM_WEIGHT = 0.5, 0.25, 0.5
FADING_LABELS = 150  # halve the first two, since with many labels the probabilities should be exact
KNOWN_SHARES, OUTSIDE_EXPERT = 0.08, 0.04  # the parts of the tasks that get these

OTHER_METHODS = (["propagation"], ["self-trained", "labels only"])
GRAPH_ONLY = ["poisson", "interpolation"]
LABELED_ONLY = [entry.name for entry in EXPERTS if entry.family is Family.LABELED]
FOR_RECORDS = ["trees", "split", "columns", "ranks", "factors", "steps", "rank distance"]


@dataclass(frozen=True)
class Item:
    family: str
    weight: float
    names: np.ndarray
    evidence: Evidence
    truth: Ints


def item_of(example: Example, rng: Generator) -> Item:
    classes, names, kinds = len(example.counts), example.names, example.kinds
    rows = np.resize(rng.permutation(len(example.truth)), max(ROWS, 8 * classes))
    scores = np.hstack([example.typical[:, rows], example.held_out], dtype=np.float32)
    if rng.random() < OUTSIDE_EXPERT:
        outside = _outside_scores(np.append(example.truth[rows], example.held_out_classes), classes, rng)
        scores, names, kinds = np.vstack([scores, outside[None]]), [*names, "outside"], [*kinds, Kind.OTHER]
    known = example.shares * np.exp(0.05 * rng.normal(size=classes))
    scores = compressed(scores, scales_of(scores[:, : len(rows)], scores[:, len(rows) :])[:, None, None])
    described = Scores(
        scores[:, : len(rows)],
        example.counts,
        known / known.sum() if rng.random() < KNOWN_SHARES else None,
        np.array(kinds)[:, None] == np.array(KINDS),
    )
    evidence = described.evidence(
        described.tested(scores[:, len(rows) :], example.held_out_classes), np.ones(len(names))
    )
    halved = {name: getattr(evidence, name).astype(np.float16) for name in ("typical", "held_out")}
    return Item(
        example.family,
        WAY_WEIGHTS[example.way] * (1 + example.counts.sum() / DOUBLING_LABELS),
        np.array(names),
        evidence._replace(**halved),
        example.truth[rows],
    )


def _outside_scores(truth: Ints, classes: int, rng: Generator) -> Floats:
    """An expert that owes nothing to the labels, such as another model's guesses. It may be useless."""
    signal = rng.choice([0, 1, 1, 1]) * rng.uniform(0.3, 3.5) * (truth[:, None] == np.arange(classes))
    scores = signal + rng.normal(size=signal.shape) + rng.uniform(0, 0.6) * rng.normal(size=classes)
    return (np.eye(classes)[scores.argmax(axis=1)] if rng.random() < 0.5 else scores).astype(np.float32)


def _some_experts(names: np.ndarray, rng: Generator) -> tuple[Mask, Mask]:
    """Which experts take part, as in one command or another, and whose kinds are known."""
    blend = ~np.isin(names, [name for method in OTHER_METHODS for name in method])
    luck, has_kind = rng.random(), np.ones(len(names), bool)
    if not blend.all() and rng.random() < 0.6:
        chosen = np.isin(names, OTHER_METHODS[rng.random() > 0.4])
    elif luck < 0.08:
        chosen = np.isin(names, GRAPH_ONLY if luck < 0.05 else LABELED_ONLY)
    elif luck < 0.14:
        chosen = np.isin(np.arange(len(names)), rng.choice(np.flatnonzero(blend), rng.choice([1, 1, 2, 3])))
        has_kind &= rng.random() < 0.3
    elif luck < 0.19:
        chosen = blend & ~np.isin(names, FOR_RECORDS)
    else:
        chosen = blend & (rng.random(len(names)) < (rng.uniform(0.4, 1) if luck < 0.4 else 1))
        has_kind = rng.random(len(names)) < (0.7 if rng.random() < 0.1 else 1)
    return chosen if chosen.any() else blend, has_kind


def _varied(item: Item, rng: Generator) -> Evidence:
    chosen, has_kind = _some_experts(item.names, rng)
    statistics = item.evidence.statistics.copy()
    shapes = statistics[:, TEST_STATISTICS:]
    shapes += STATISTICS_NOISE * (rng.normal(size=shapes.shape[1]) + 0.3 * rng.normal(size=shapes.shape))
    return item.evidence._replace(
        prior_weights=chosen, kinds=item.evidence.kinds * has_kind[:, None], statistics=statistics
    )


def _batches(items: Sequence[Item], rng: Generator) -> Iterator[list[Item]]:
    """Of one number of classes, and about one number of held-out rows, so that little is padding."""
    batch: list[Item] = []
    for item in sorted(
        items,
        key=lambda each: (len(each.evidence.counts), np.log1p(each.evidence.truth.size) + 0.4 * rng.normal()),
    ):
        is_full = len(batch) >= BATCH or len(batch) * item.evidence.truth.size > BATCH_VALUES
        if batch and (is_full or len(item.evidence.counts) != len(batch[0].evidence.counts)):
            yield batch
            batch = []
        batch.append(item)
    yield batch


def losses(weigher: Weigher, evidence: Evidence, truth: Tensor) -> Tensor:
    """For each task. A row of a class that no label names counts as an even part of every class."""
    candidate, floors = weigher(evidence)
    classes = floors.shape[1]
    chances = candidate.typical.chances * (1 - floors.sum(1))[:, None, None] + floors[..., None]
    chances = chances * (1 - LEAST_DOUBT) + LEAST_DOUBT / classes
    target = (truth[:, None] == torch.arange(classes)[:, None]) + (truth[:, None] == UNLABELED) / classes
    picks = torch.softmax(4 * chances.log(), 1)
    hits, (confidence, picked) = (picks * target).sum(2), chances.max(1)
    is_sure, is_wrong = torch.sigmoid(40 * (confidence - 0.88)), 1 - target.gather(1, picked[:, None])[:, 0]
    fading = FADING_LABELS / (FADING_LABELS + evidence.counts.sum(1))
    return (
        -(target * chances.log()).sum(1).mean(1)
        - fading * ACCURACY_WEIGHT * hits.sum(1) / truth.shape[1]
        - fading * F1_WEIGHT * (2 * hits / (picks.sum(2) + target.sum(2) + 1)).mean(1)
        + FALSE_CLAIM_WEIGHT * ((is_sure * (is_wrong - 0.12)).mean(1).relu() + 1e-3).sqrt()
    )


def fit(items: Sequence[Item], seed: int = 0) -> dict[str, Floats]:
    rng, parameters = np.random.default_rng(seed), {}
    torch.manual_seed(seed)

    def parameter(name: str, shape: tuple[int, ...]) -> Tensor:
        """Made on first use. Outputs start at 0, where the weigher is plain stacking under a fixed prior."""
        if name not in parameters:
            size = (
                0
                if len(shape) == 1 or name.startswith("output/")
                else 0.3
                if "update/second" in name
                else 0.6
            )
            parameters[name] = (torch.randn(shape) * size / shape[0] ** 0.5).requires_grad_()
        return parameters[name]

    weigher = Weigher(
        parameter, KINDS, Backend(torch, Tensor.detach), partial(torch.nn.functional.dropout, p=DROPOUT)
    )

    def loss(batch: list[Item]) -> Tensor:
        evidence = Evidence(*map(torch.from_numpy, stacked([_varied(item, rng) for item in batch])))
        each = losses(weigher, evidence, torch.from_numpy(np.stack([item.truth for item in batch])))
        return each @ torch.tensor([float(item.weight) for item in batch]) / BATCH

    loss([items[0]])
    optimizer = torch.optim.AdamW(parameters.values(), betas=(0.9, 0.98), weight_decay=DECAY, fused=True)
    seen = pending = 0
    for _ in range(EPOCHS):
        batches = list(_batches(items, rng))
        for place in rng.permutation(len(batches)):
            loss(batches[place]).backward()
            seen, pending = seen + len(batches[place]), pending + len(batches[place])
            if pending >= BATCH:
                progress = seen / (EPOCHS * len(items))
                optimizer.param_groups[0]["lr"] = RATE * min(progress / 0.04, 1.02 - progress)
                torch.nn.utils.clip_grad_norm_(parameters.values(), 0.5, error_if_nonfinite=True)
                optimizer.step()
                optimizer.zero_grad()
                pending = 0
    return {name: values.detach().numpy() for name, values in parameters.items()}


def save(parameters: dict[str, Floats], path: Path) -> None:
    """As one array, since each member of the file takes time to open."""
    values = np.concatenate([each.ravel() for each in parameters.values()])
    ends = np.cumsum([each.size for each in parameters.values()])
    np.savez(path, values=values, ends=ends, names=list(parameters), kinds=KINDS)
