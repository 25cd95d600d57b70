"""The table of experts: which there are, when each applies, and how it is fitted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from sslcli.blend import (
    generative,
    green,
    labeled_only,
    linked,
    names,
    neighborhoods,
    ranks,
    relevance,
    stumps,
    trees,
)
from sslcli.confidence.expert import Expert, Kind
from sslcli.confidence.on_graph import graph_experts
from sslcli.confidence.task import Task
from sslcli.progress import step
from sslcli.resources import parallel_map
from sslcli.workspace.inputs import MANY_ROWS


class Family(Enum):
    """The assumption that an expert rests on, in the summary's words."""

    LABELED = "labeled rows alone"
    MIXTURE = "one cluster or topic for each class"
    GRAPH = "the graph of similar rows"
    LINKS = "the links"


@dataclass(frozen=True)
class Entry:
    name: str  # shown in the summary; no rule depends on it
    family: Family
    kind: Kind
    fit: Callable[[Task], Expert]
    applies: Callable[[Task], bool] = lambda task: True
    seeded_by_graph: bool = False  # whether an expert of another family reads the graph too

    @property
    def reads_graph(self) -> bool:
        return self.seeded_by_graph or self.family in (Family.GRAPH, Family.LINKS)


def _has_text(task: Task) -> bool:
    return bool(task.features.kinds.get("text"))


def _has_close_names(task: Task) -> bool:
    return names.close_names(task) is not None


def _can_rank_columns(task: Task) -> bool:
    """Fewer labels cannot tell which columns matter, and the features of text are no columns."""
    return len(task.given.rows) >= 15 and task.features.kinds.get("text", 0) < 0.99


def _has_columns(task: Task) -> bool:
    """Thresholds suit neither text nor embeddings, and take too long on a very large or wide table."""
    features = task.features
    is_plain = features.kinds.get("text", 0) + features.kinds.get("vector", 0) < 0.9
    is_quick = task.size <= 100_000 and features.columnwise_width <= 2048
    return is_plain and is_quick and len(ranks.splits_of(task).columns) > 0


def _has_many_labels(task: Task) -> bool:
    """Logistic regression sharpens the borders among many classes. With few labels it adds only noise."""
    return len(task.given.rows) >= 150


def _has_few_counts(task: Task) -> bool:
    return task.features.counts_per_row <= generative.MOST_COUNTS_PER_ROW


def _has_topics(task: Task) -> bool:
    return _has_few_counts(task) or _has_text(task)


def _has_no_links(task: Task) -> bool:
    return task.links is None


def _has_heat(task: Task) -> bool:
    return green.task_heat(task) is not None


def _is_small(task: Task) -> bool:
    """A second graph gains a few tenths of a point, which is worth its time only on a small table."""
    return task.size <= 20_000


def _can_label_by_names(task: Task) -> bool:
    return _is_small(task) and _has_close_names(task)


# The family GRAPH serves tables without links, and LINKS those with them.
EXPERTS = (
    Entry("distance", Family.LABELED, Kind.KERNEL, labeled_only.distance_expert),
    Entry("wording", Family.LABELED, Kind.LINEAR, labeled_only.wording_expert, _has_text),
    Entry("names", Family.LABELED, Kind.OTHER, names.names_expert, _has_close_names),
    Entry("relevance", Family.LABELED, Kind.RELEVANCE, relevance.relevance_expert, _can_rank_columns),
    Entry("logistic", Family.LABELED, Kind.LINEAR, labeled_only.logistic_expert, _has_many_labels),
    Entry("trees", Family.LABELED, Kind.TREES, trees.trees_expert, _has_columns),
    Entry("split", Family.LABELED, Kind.STUMPS, stumps.split_expert, _has_columns),
    Entry("columns", Family.LABELED, Kind.STUMPS, stumps.columns_expert, _has_columns),
    Entry("ranks", Family.LABELED, Kind.LINEAR, ranks.ranks_expert, _has_columns),
    Entry("steps", Family.LABELED, Kind.LINEAR, ranks.steps_expert, _has_columns),
    Entry("rank distance", Family.LABELED, Kind.KERNEL, ranks.rank_distance_expert, _has_columns),
    Entry("factors", Family.MIXTURE, Kind.FACTORS, ranks.factors_expert, _has_columns),
    Entry("blobs", Family.MIXTURE, Kind.GAUSSIAN, generative.blobs_expert),
    Entry("topics", Family.MIXTURE, Kind.TOPICS, generative.topics_expert, _has_topics),
    Entry("interpolation", Family.GRAPH, Kind.INTERPOLATION, green.graph_expert),
    Entry("poisson", Family.GRAPH, Kind.HEAT, green.poisson_expert, _has_heat),
    Entry("whitened graph", Family.GRAPH, Kind.INTERPOLATION, neighborhoods.whitened_graph_expert, _is_small),
    Entry("seeded blobs", Family.MIXTURE, Kind.GAUSSIAN, generative.seeded_blobs_expert, _has_no_links, True),
    Entry("smoothed", Family.GRAPH, Kind.NEIGHBORHOODS, neighborhoods.smoothed_expert),
    Entry("whitened", Family.GRAPH, Kind.NEIGHBORHOODS, neighborhoods.whitened_expert),
    Entry("named rows", Family.GRAPH, Kind.OTHER, names.named_rows_expert, _can_label_by_names),
    Entry("interpolation", Family.LINKS, Kind.INTERPOLATION, green.graph_expert),
    Entry("diffused", Family.LINKS, Kind.DIFFUSION, linked.diffused_expert),
    Entry("linked rows", Family.LINKS, Kind.DIFFUSION, linked.linked_rows_expert),
    Entry("linked topics", Family.LINKS, Kind.DIFFUSION, linked.linked_topics_expert, _has_few_counts),
    Entry("linked means", Family.LINKS, Kind.DIFFUSION, linked.linked_means_expert, _has_few_counts),
    Entry("poisson", Family.LINKS, Kind.HEAT, green.poisson_expert, _has_heat),
)


def fit_experts(
    task: Task, families: Iterable[Family] = Family, table: Iterable[Entry] = EXPERTS
) -> dict[Entry, Expert]:
    """Each expert of these families that applies to the task."""
    wanted = set(families)
    if Family.GRAPH in wanted:
        wanted.remove(Family.LINKS if task.links is None else Family.GRAPH)
    entries = {entry.name: entry for entry in table if entry.family in wanted}
    plain = [entry for entry in entries.values() if not entry.reads_graph]
    on_graph = [entry for entry in entries.values() if entry.reads_graph]
    experts = _fitted(plain, task)
    if on_graph:
        experts += graph_experts(task, lambda each: _fitted(on_graph, each))
    return {entries[expert.name]: expert for expert in experts}


def labeled_only_experts(task: Task) -> list[Expert]:
    return list(fit_experts(task, [Family.LABELED]).values())


def _is_long(entry: Entry, task: Task) -> bool:
    """A solve for each fold, or a new view of very many rows."""
    return entry.fit is green.graph_expert or (entry.kind is Kind.NEIGHBORHOODS and task.size > MANY_ROWS)


def _fitted(entries: list[Entry], task: Task) -> list[Expert]:
    entries = [entry for entry in entries if entry.applies(task)]
    with step("Fitting the methods", len(entries)) as advance:

        def fit(entry: Entry) -> Expert:
            expert = entry.fit(task).named(entry.name, entry.kind)
            advance(1)
            return expert

        # These can outlast all the rest, and within a worker they would have only one core.
        first = {entry: fit(entry) for entry in entries if _is_long(entry, task)}
        return parallel_map(lambda entry: first.get(entry) or fit(entry), entries)
