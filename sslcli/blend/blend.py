"""`ssl label`: experts that rest on different assumptions, weighed by how well each predicts held-out labels.

Blending beats picking one, since a few held-out labels cannot tell the best from the second best.
"""

from sslcli.blend.experts import fit_experts
from sslcli.blend.explanation import explained
from sslcli.blend.fragments import with_fragments_joined
from sslcli.blend.graph_only import learn_on_graph
from sslcli.blend.pilot import promising_experts
from sslcli.confidence.copy_votes import copy_votes
from sslcli.confidence.far_groups import far_group_doubt
from sslcli.confidence.inference import Inference, infer
from sslcli.confidence.on_graph import with_convergence
from sslcli.confidence.task import Task
from sslcli.guesses.fusion import fuse
from sslcli.progress import step

# Applied in this order to the predictions, the held-out probabilities and the labeled-only baseline alike.
ADJUSTMENTS = (copy_votes, far_group_doubt)


def learn(task: Task) -> Inference:
    """`select`, `check` and `plan` get their probabilities here too."""
    return _from_labels(task) if task.outside is None else fuse(task, _from_labels)


def _from_labels(task: Task) -> Inference:
    if not task.has_features:
        return learn_on_graph(task)
    joined = with_fragments_joined(task)
    experts = fit_experts(joined, table=promising_experts(joined))
    with step("Weighing the methods"):
        adjustments = [find(task) for find in ADJUSTMENTS]
        inference = with_convergence(joined, infer(task, list(experts.values()), adjustments))
    if task.tested is not None:
        return inference  # a trial has no summary to explain itself in
    return explained(task, experts, adjustments, inference).noting(adjustments)
