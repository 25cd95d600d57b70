"""Which rows are most worth labeling next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array, eye_array

from sslcli.arrays import UNLABELED, Floats, Ints, Mask, chunks
from sslcli.blend.blend import learn
from sslcli.budget.v_optimal import covariance_of, greedy_picks
from sslcli.confidence.claims import Claims, run_method
from sslcli.confidence.far_groups import far_groups
from sslcli.confidence.random_sample import answered_stretch
from sslcli.confidence.task import Task
from sslcli.finding.ranking import most_promising, rank_rows
from sslcli.given import most_confident
from sslcli.graphs.views import unit_size, whitened_view
from sslcli.numerics.laplace.spectrum import smoothest_vectors
from sslcli.numerics.neighbors.duplicates import distinct_rows
from sslcli.numerics.sampling import priority_sample
from sslcli.numerics.softmax import margins
from sslcli.progress import step

# After the first few labels, every fifth is a random row, since chosen rows cannot show the accuracy.
CHOSEN_FIRST, RANDOM_EVERY = 4, 5
DOUBT_POWER = 2
# A whole cluster can be confidently wrong, so sure rows keep this part of the mean worth.
EXPLORING = 0.25
# The covariance is dense, so it is formed for a sample: some rows to pick from, and some that have labels.
POOL_ROWS = 2000
POOL_ROWS_PER_PICK = 8
MOST_KNOWN = 1000
MOST_PICKS_PER_POOL = 300
LINK_VECTORS = 24
# A far group is asked about once it has this part of the rows that a label stands for on average.
FAR_GROUP_SIZE = 0.25
FAR_GROUP_ROWS = 8
# While a class has no label, every second pick (every third, beside two known classes) is an unusual row.
# That starts with this many labels, since the first few show what is usual.
USUAL_LABELS = 6
# Equal rows that are cases of their own are asked about this many at a time, or in all while all are hits.
MOST_COPIES = 5


@dataclass(frozen=True)
class Selection:
    rows: Ints  # most useful first
    suggested: Ints  # the likeliest class of each, or UNLABELED
    confidence: Floats  # in that class; 0 where there is none
    strategy: str  # the one that was used
    scores: Floats | None = None  # every row's for the sought class, once that has a label
    unusual: int = 0  # how many rows were chosen in search of a class that has no label
    claims: Claims | None = None  # what the labels so far say of every row


@dataclass(frozen=True)
class Search:
    """What auto is to look for, beyond the best labels for all classes."""

    sought: int | None = None  # the class to find; UNLABELED while no row has it
    lacks_class: bool = False  # whether a class is known to have no label
    has_ids: bool = False  # whether equal rows can be given different answers
    keys_of: Callable[[Ints], list[str]] | None = None  # what an answer calls each of these rows
    # For tags, whose task tells only which rows are labeled: each row's doubt, from 0 to 1.
    doubt: Floats | None = None


def select_rows(
    task: Task, budget: int, strategy: str = "auto", barred: Mask | None = None, search: Search | None = None
) -> Selection:
    """Up to `budget` unlabeled rows, none a copy of another, of a labeled row or of a `barred` one.

    `strategy` is auto, cover, margin or random. The task may have no label, or labels of one class.
    To `random`, rows are copies only if they have the same key too. `auto` turns to it once all are copies.
    """
    search, first_copy = search or Search(), _first_copies(task)
    spent = ~task.is_open if barred is None else ~task.is_open | barred
    if strategy == "auto" and search.sought not in (None, UNLABELED):
        return _likeliest(task, search, budget, first_copy, spent)
    by_row = False
    if strategy == "auto" and np.isin(first_copy, first_copy[spent]).all():
        # Every kind of row has a label, so only more cases of each can show which class is the commonest.
        strategy = "random"
    if strategy == "random" and search.keys_of:
        by_key = _first_of_key(task, first_copy, search.keys_of)
        by_row, first_copy = not np.array_equal(by_key, first_copy), by_key
    copies = np.bincount(first_copy, minlength=task.size)
    copies[first_copy[spent]] = 0
    budget = min(budget, int(np.count_nonzero(copies)))
    far = _large_far_groups(task, budget) if budget and strategy in ("auto", "cover") else []
    is_random = np.full(budget, strategy == "random")
    # A group that no label is near may be a new class, which matters more than the estimate.
    if strategy == "auto" and len(far) < budget and search.sought is None:
        is_random = _random_places(len(task.given.rows), budget)
    rows = np.empty(budget, np.intp)
    rows[is_random] = drawn = _continued_sample(task, first_copy, copies > 0, int(is_random.sum()), by_row)
    copies[drawn] = 0
    is_unusual = np.zeros(budget, bool)
    if strategy == "auto":
        is_unusual[_unusual_places(task, search, np.flatnonzero(~is_random)[len(far) :])] = True
    if is_unusual.any():
        rows[is_unusual] = most_promising(
            task, rank_rows(task, task.given.class_count), copies > 0, int(is_unusual.sum())
        )
        drawn = np.append(drawn, rows[is_unusual])
        copies[drawn] = 0

    candidates, count, claims = np.flatnonzero(copies), budget - len(drawn), None
    if (
        budget
        and task.given.class_count > 1
        and strategy != "random"
        and not (strategy == "auto" and search.sought == UNLABELED)
    ):
        claims = run_method(learn, task)
    elif strategy != "random" and search.doubt is None:
        strategy = "cover"
    doubt: Floats = np.ones(len(candidates))
    if search.doubt is not None and strategy != "cover":
        doubt = search.doubt[candidates]
    if claims is not None and strategy != "cover":
        doubt -= margins(claims.inference.probabilities[candidates])
    if strategy == "margin":
        rows = candidates[np.argsort(-doubt, kind="stable")[:count]]
    elif count:
        worth = doubt**DOUBT_POWER + 1e-9
        worth = copies[candidates] * (worth + EXPLORING * worth.mean())
        rows[~(is_random | is_unusual)] = _most_telling(task, candidates, worth, count, drawn, far)
    unusual = int(is_unusual.sum())
    if claims is None:
        return Selection(rows, np.full(len(rows), UNLABELED), np.zeros(len(rows)), strategy, unusual=unusual)
    guesses = claims.inference.guesses()
    suggested = guesses.classes[rows]
    return Selection(
        rows,
        suggested,
        np.where(suggested == UNLABELED, 0, guesses.confidence[rows]),
        strategy,
        unusual=unusual,
        claims=claims,
    )


def _likeliest(task: Task, search: Search, budget: int, first_copy: Ints, spent: Mask) -> Selection:
    """No class is suggested, since the hint would be the same for every row."""
    assert search.sought is not None
    labels, hits, asked = (
        np.bincount(first_copy[rows], minlength=task.size)[first_copy]
        for rows in (~task.is_open, task.given.codes == search.sought, spent)
    )
    is_open = ~spent & ((labels > hits) | (hits < MOST_COPIES)) if search.has_ids else asked == 0
    rows: Ints = np.flatnonzero(is_open)
    room = np.full(task.size, MOST_COPIES if search.has_ids else 1)
    is_open[np.delete(rows, most_confident(first_copy[rows], np.zeros(len(rows)), room))] = False
    ranking = rank_rows(task, search.sought)
    rows = most_promising(task, ranking, is_open, budget) if is_open.any() else rows
    return Selection(rows, np.full(len(rows), UNLABELED), np.zeros(len(rows)), "find", ranking.scores)


def _unusual_places(task: Task, search: Search, places: Ints) -> Ints:
    """Those of `places` that go to rows unlike every label, where a rare class is likelier to be."""
    labels, classes = len(task.given.rows), task.given.class_count if search.doubt is None else 2
    if search.sought is not None:
        return places[1::2]
    if labels < USUAL_LABELS or (classes > 1 and not search.lacks_class):
        return places[:0]
    return places[1::2] if classes == 1 else places[2::3]


def _first_copies(task: Task) -> Ints:
    """For each row, the first with the same features and guesses. Such rows still differ in their links."""
    if task.links is not None:
        return np.arange(task.size)
    first, inverse = distinct_rows(task.appearance(slice(None)))
    return first[inverse]


def _first_of_key(task: Task, first_copy: Ints, keys_of: Callable[[Ints], list[str]]) -> Ints:
    """For each row, the first with the same features and key. The rows of --with have no key."""
    firsts, own = np.arange(task.size), first_copy[: len(task.inputs.random_order)]
    if len(repeated := np.flatnonzero(np.bincount(own)[own] > 1)):
        _, first, inverse = np.unique(keys_of(repeated), return_index=True, return_inverse=True)
        firsts[repeated] = repeated[first][inverse]
    return firsts


def _random_places(labels: int, budget: int) -> Mask:
    """Which rows of the batch are drawn at random. They are spread, as a batch may be left half done."""
    numbers = labels + 1 + np.arange(budget) - CHOSEN_FIRST
    return (numbers > 0) & (numbers % RANDOM_EVERY == 0)


def _continued_sample(task: Task, first_copy: Ints, is_open: Mask, count: int, by_row: bool) -> Ints:
    """The next open rows of the random order. Those that somebody skipped come again only at its end."""
    if not count:
        return np.empty(0, np.intp)
    order = first_copy[np.roll(task.inputs.random_order, -answered_stretch(task, by_row).length)]
    order = order[is_open[order]]
    return order[np.sort(np.unique(order, return_index=True)[1])[:count]]


def _most_telling(
    task: Task, candidates: Ints, worth: Floats, budget: int, asked: Ints, far: list[Ints]
) -> Ints:
    """`worth` is what it counts to get each candidate's class right. `asked` are in the batch already."""
    rng, views = np.random.default_rng(task.seed), _views(task)
    known, is_open = np.append(task.given.rows, asked), np.ones(len(candidates), bool)
    members = (np.flatnonzero(np.isin(candidates, group)) for group in far if not np.isin(asked, group).any())
    groups = [rng.permutation(each)[:FAR_GROUP_ROWS] for each in members if len(each)]
    with step("Choosing rows", budget) as advance:
        for part in chunks(budget, MOST_PICKS_PER_POOL):
            count = part.stop - part.start
            due, groups = groups[:count], groups[count:]
            size = max(POOL_ROWS, POOL_ROWS_PER_PICK * count)
            drawn, weights = _draw_pool(np.where(is_open, worth, 0), size, due, rng)
            anchors = rng.permutation(known)[:MOST_KNOWN]
            rows, musts = candidates[drawn], [np.isin(drawn, group) for group in due]
            covariance = _covariance(task, views, np.concatenate([rows, anchors]))
            picks = greedy_picks(covariance, views[0][rows], weights, count, musts)
            known, is_open[drawn[picks]] = np.concatenate([known, rows[picks]]), False
            advance(count)
    return known[-budget:]


def _large_far_groups(task: Task, budget: int) -> list[Ints]:
    least = FAR_GROUP_SIZE * task.size / (len(task.given.rows) + budget)
    return [group for group in far_groups(task) if len(group) >= least] if len(task.given.rows) else []


def _draw_pool(
    worth: Floats, size: int, groups: Sequence[Ints], rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """A priority sample (Duffield et al. 2007) that holds `groups`, and the worth that each of it stands for.

    Half of it is drawn evenly, since a boundary cannot be seen without the rows on both its sides.
    """
    if np.count_nonzero(worth) <= size:
        return np.flatnonzero(worth), worth[worth > 0]
    appeal = worth + worth[worth > 0].mean() * (worth > 0)
    sampled, threshold = priority_sample(appeal, size, rng)
    drawn = np.unique(np.concatenate([sampled, *groups]))
    return drawn, worth[drawn] * np.maximum(1, threshold / appeal[drawn])


def _views(task: Task) -> list[Floats]:
    if not task.has_features:
        return [unit_size(smoothest_vectors(task.laplacian, LINK_VECTORS, task.seed))]
    points = task.features.dense
    return (
        [points]
        if task.links is not None
        else [points, whitened_view(points, task.laplacian.weights, task.seed)]
    )


def _covariance(task: Task, views: Sequence[Floats], pool: Ints) -> Floats:
    graph = task.laplacian
    walk = (
        (diags_array(1 / (graph.degrees + 1)) @ (graph.weights + eye_array(task.size)))
        .tocsr()
        .astype(np.float32)
    )
    near = walk[pool]
    rows = np.unique(near.indices)
    # Moving each row toward its neighbors, twice, brings in what the rows outside the pool know.
    smoothed = unit_size(near[:, rows] @ (walk[rows] @ views[0]))
    linked = [view[pool] for view in views] if task.links is None else [smoothed]
    return covariance_of(linked, smoothed, task.seed)
