"""`ssl label`: experts that bet on different assumptions, weighed by how well each predicts held-out labels."""

from collections.abc import Callable
from dataclasses import replace

from sslcli.confidence.expert import Expert
from sslcli.graphs import knn
from sslcli.graphs.building import build_graph
from sslcli.learners.em import gaussian_expert, multinomial_expert
from sslcli.learners.green import heat_of, interpolation_expert, poisson_expert
from sslcli.learners.inference import Inference, infer
from sslcli.learners.on_graph import graph_experts, with_convergence
from sslcli.learners.ridge import laplace_kernel, ridge_expert
from sslcli.learners.supervised import labeled_only_experts
from sslcli.learners.task import Task
from sslcli.learners.views import principal_view, smoothed_view, whitened_view
from sslcli.progress import step
from sslcli.propagation.laplacian import Laplacian
from sslcli.resources import parallel_map

SECOND_GRAPH_ROWS = 20_000
MOST_COUNTS_PER_ROW = 200


def learn(task: Task) -> Inference:
    return with_convergence(task, infer(task, all_experts(task)))


def all_experts(task: Task) -> list[Expert]:
    return [make(task) for make in labeled_only_experts(task)] + graph_experts(task, _on_graph)


def _on_graph(task: Task) -> list[Expert]:
    points, laplacian = task.features.dense, task.laplacian
    heat = heat_of(task, laplacian)
    start = heat.poisson if heat else None
    whitened = whitened_view(points, laplacian.weights, task.seed)
    second = Laplacian(build_graph(whitened, knn.build, {}, seed=task.seed).weights)
    experts = [
        poisson_expert(task, heat),
        interpolation_expert("interpolation", task, laplacian, heat),
        interpolation_expert("second graph", task, second, heat_of(task, second)),
        ridge_expert("smoothed", task, laplace_kernel(smoothed_view(points, laplacian.weights, 6)), 0.1),
        ridge_expert("whitened", task, laplace_kernel(whitened), 0.01),
        gaussian_expert("blobs", task, principal_view(task, max(30, task.given.class_count)), steps=12),
        gaussian_expert("seeded blobs", task, points, shrinkage=0.01, steps=4, start=start),
    ]
    if task.features.counts.nnz < MOST_COUNTS_PER_ROW * task.size:
        experts.append(multinomial_expert("topics", task, steps=10 if task.given.class_count < 20 else 3))
    return experts
