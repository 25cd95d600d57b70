"""`propagate --method auto`: Poisson learning and interpolation on the graph, weighed by held-out labels.

Rows in a part of the graph that holds no label fall back on their distance to the labeled rows.
"""

from dataclasses import replace

from sslcli.confidence.expert import Expert, tempered
from sslcli.learners.green import heat_of, interpolation_expert, poisson_expert
from sslcli.learners.inference import Inference, infer
from sslcli.learners.on_graph import graph_experts, infer_on_graph, unreached_note
from sslcli.learners.supervised import distance_expert
from sslcli.learners.task import Task


def learn(task: Task) -> Inference:
    experts = [tempered(expert, task.typical_rows) for expert in graph_experts(task, _experts)]
    inference = infer_on_graph(task, experts)
    unreached = ~task.laplacian_for(task.given).reached_from(task.given.rows)
    if not unreached.any():
        return inference
    if not task.has_features():
        inference.probabilities[unreached] = task.given.shares
        return replace(inference, unreached=unreached).adding(unreached_note(unreached, "were left blank"))
    # No held-out label vouches for a group that has none, so half of the belief goes back to the shares.
    fallback = infer(task, [distance_expert(task)]).probabilities[unreached]
    inference.probabilities[unreached] = (fallback + task.given.shares) / 2
    return replace(inference, unreached=unreached, has_fallback=True).adding(
        unreached_note(unreached, "took the class of the nearest labels, with the source 'fallback'")
    )


def _experts(task: Task) -> list[Expert]:
    heat = heat_of(task, task.laplacian)
    interpolation = interpolation_expert("interpolation", task, task.laplacian, heat)
    return [interpolation] if heat is None else [poisson_expert(task, heat), interpolation]
