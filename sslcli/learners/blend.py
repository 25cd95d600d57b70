"""`ssl label`: experts that bet on different assumptions, weighed by how well each predicts held-out labels.

Blending beats picking one, since a few held-out labels cannot tell the best from the second best.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sslcli.confidence.calibration import cross_fitted
from sslcli.confidence.expert import Expert, tempered
from sslcli.graphs import knn
from sslcli.graphs.building import build_graph
from sslcli.learners import graph_blend
from sslcli.learners.em import MOST_COUNTS_PER_ROW, gaussian_expert, is_counted, multinomial_expert
from sslcli.learners.far_groups import with_far_groups
from sslcli.learners.green import heat_of, interpolation_expert, poisson_expert
from sslcli.learners.inference import Inference, calibration_for
from sslcli.learners.linked import linked_experts
from sslcli.learners.on_graph import graph_experts, infer_on_graph
from sslcli.learners.ridge import laplace_kernel, ridge_expert
from sslcli.learners.supervised import labeled_only_experts
from sslcli.learners.task import Task
from sslcli.learners.views import principal_view, smoothed_view, whitened_view
from sslcli.progress import step
from sslcli.propagation.laplacian import Laplacian
from sslcli.resources import parallel_map

Maker = Callable[[], Expert]

# A second search and solve gain a few tenths of a point, which is worth their time only on a small table.
SECOND_GRAPH_ROWS = 20_000
# An unbroken chain has a ratio of 4 between its first two rates.
CLEAR_GAP = 8.0
PLAIN_CLUSTERS_TRUST = 30.0
# With one label a class nothing can be tested, and these make the most of so few.
UNTESTED_FAVOR = dict.fromkeys(("poisson", "interpolation", "whitened graph", "topics"), 8.0)
# Such tables fall into clusters, but seldom decide an outcome as pixels decide a digit.
RECORD_TRUST = 0.6
RECORD_FAVOR = {"distance": 5.0}
RECORD_DOUBT = 5.0  # in labels
# What each expert bets on, for the summary.
BETS = {
    "labeled rows alone": ("distance", "wording", "relevance", "logistic"),
    "one cluster or topic for each class": ("blobs", "seeded blobs", "topics"),
}
GRAPH_BET = "the graph of similar rows"


def learn(task: Task) -> Inference:
    if not task.has_features():
        return graph_blend.learn(task)
    experts = all_experts(task)
    with step("Weighing the methods"):
        inference = infer_on_graph(task, experts)
    if _is_records(task.features.kinds):
        # Few labels cannot show that any part of such a table is free of chance.
        doubt = RECORD_DOUBT / (RECORD_DOUBT + len(task.given.rows))
        # Nor are its classes likely to be even, so the counts are not pulled that way.
        counts = task.given.counts + 0.5
        shares = counts / counts.sum() if task.given.known_shares is None else task.given.known_shares
        for probabilities in (inference.probabilities, inference.held_out):
            probabilities += (doubt * (shares - probabilities)).astype(np.float32)
    return with_far_groups(task, _explained(task, experts, inference))


def all_experts(task: Task) -> list[Expert]:
    features = task.features
    makers: list[Maker] = [partial(make, task) for make in labeled_only_experts(task)]
    blobs = principal_view(task, max(30, task.given.class_count))
    makers.append(partial(gaussian_expert, "blobs", task, blobs, steps=12))
    if features.counts_per_row <= MOST_COUNTS_PER_ROW or features.kinds.get("text"):
        # With many classes, topics drift from their labels after a few steps.
        steps, trust = 10 if task.given.class_count < 20 else 3, 3.0 if is_counted(features) else 0.4
        makers.append(partial(multinomial_expert, "topics", task, steps=steps, trust=trust))
    on_graph = graph_experts(task, _on_graph if task.links is None else linked_experts)
    experts = [tempered(expert, task.typical_rows) for expert in (*_made(makers), *on_graph)]
    if not len(task.folds.rows):
        experts = _favoring(experts, UNTESTED_FAVOR)
    if _is_records(features.kinds):
        experts = _with_total_trust(_favoring(experts, RECORD_FAVOR), RECORD_TRUST)
    return experts


def _favoring(experts: Sequence[Expert], factors: Mapping[str, float]) -> list[Expert]:
    return [replace(expert, trust=expert.trust * factors.get(expert.name, 1)) for expert in experts]


def _is_records(kinds: dict[str, float]) -> bool:
    """Amounts beside categories, as in a table of customers."""
    return min(kinds.get("number", 0), kinds.get("category", 0)) > 0.15 and "text" not in kinds


def _with_total_trust(experts: Sequence[Expert], total: float) -> list[Expert]:
    factor = total / sum(expert.trust for expert in experts)
    return [replace(expert, trust=factor * expert.trust) for expert in experts]


def _on_graph(task: Task) -> list[Expert]:
    points, laplacian = task.features.dense, task.laplacian
    heat = heat_of(task, laplacian)
    with step("Smoothing along the graph"):
        smoothed = smoothed_view(laplacian, task.features)
        whitened = whitened_view(points, laplacian.weights, task.seed)
    start = heat.poisson if heat else None
    makers: list[Maker] = [
        partial(gaussian_expert, "seeded blobs", task, points, shrinkage=0.01, steps=4, start=start),
        partial(ridge_expert, "smoothed", task, laplace_kernel(smoothed), 0.1),
        partial(ridge_expert, "whitened", task, laplace_kernel(whitened), 0.01, 0.6),
    ]
    experts = [interpolation_expert("interpolation", task, laplacian, heat, 0.6)]
    if heat:
        experts.append(poisson_expert(task, heat))
    if _clusters_are_classes(task, laplacian, experts[0]):
        experts = [replace(expert, trust=PLAIN_CLUSTERS_TRUST) for expert in experts]
    if task.size <= SECOND_GRAPH_ROWS:
        second = Laplacian(build_graph(whitened, knn.build, {}, seed=task.seed).weights)
        experts.append(interpolation_expert("whitened graph", task, second, heat_of(task, second)))
    return experts + _made(makers)


def _clusters_are_classes(task: Task, laplacian: Laplacian, interpolation: Expert) -> bool:
    """The graph falls into just as many parts as there are classes, and no held-out label objects."""
    classes = task.given.class_count
    rates = np.concatenate([np.zeros(laplacian.components.max() + 1), laplacian.slowest_rates])
    has_gap = len(rates) > classes and rates[classes] > CLEAR_GAP * rates[classes - 1]
    return bool(
        has_gap and (interpolation.held_out.argmax(axis=1) == task.given.codes[task.folds.rows]).all()
    )


def _made(makers: Sequence[Maker]) -> list[Expert]:
    with step("Fitting the methods", len(makers)) as advance:

        def make(maker: Maker) -> Expert:
            expert = maker()
            advance(1)
            return expert

        return parallel_map(make, makers)


def _explained(task: Task, experts: Sequence[Expert], inference: Inference) -> Inference:
    """Add what the blend relied on, and what the unlabeled rows added."""
    bet_of = {name: bet for bet, names in BETS.items() for name in names}
    relied: dict[str, float] = {}
    for name, weight in inference.details["weights"].items():
        bet = bet_of.get(name, GRAPH_BET if task.links is None else "the links")
        relied[bet] = round(relied.get(bet, 0) + weight, 3)
    parts = [f"{bet} ({part:.0%})" for bet, part in sorted(relied.items(), key=lambda each: -each[1])]
    inference = inference.adding(f"Relied on {', '.join(parts[:-1])} and {parts[-1]}.", relied_on=relied)
    truth = task.given.codes[task.folds.rows]
    if not len(truth):
        return inference
    alone = [expert for expert in experts if expert.name in BETS["labeled rows alone"]]
    alone = _with_total_trust(alone, sum(expert.trust for expert in experts))
    held_out = cross_fitted(calibration_for(task, alone), alone, task.given, task.folds)
    was_right, is_right = held_out.argmax(axis=1) == truth, inference.held_out.argmax(axis=1) == truth
    won, lost = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    gain = (won - lost) / len(truth)
    # McNemar's test: only the labels on which the two differ are evidence.
    doubt = "" if abs(won - lost) > 2 * np.sqrt(won + lost) else ", too few to be sure of on these labels"
    points = round(100 * abs(gain))
    effect = f"{'added' if gain > 0 else 'cost'} {points} point{'s' * (points > 1)}{doubt}"
    effect = effect if points else "changed nothing"
    return inference.adding(
        f"The labeled rows alone score {was_right.mean():.0%}: the unlabeled rows {effect}.",
        labeled_only=round(float(was_right.mean()), 4),
        gain=round(gain, 4),
    )
