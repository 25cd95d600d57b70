import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from sslcli.errors import SslError
from sslcli.numerics.neighbors.approximate import approximate_neighbors
from sslcli.numerics.neighbors.distances import squared_distances
from sslcli.numerics.neighbors.duplicates import distinct_rows
from sslcli.numerics.neighbors.inverted_file import _assign_roughly, even_parts, split_into_cells
from sslcli.numerics.neighbors.joining import Join, Reach
from sslcli.numerics.neighbors.kmeans import assign, fit_centers, refine_centers
from sslcli.numerics.neighbors.packed_lists import PackedLists
from sslcli.numerics.neighbors.radius import estimate_pairs_within, pairs_within
from sslcli.numerics.neighbors.search import nearest_among, nearest_neighbors
from sslcli.resources import limited_threads
from tests.benchmarks.datasets import manifold

SHAPES = {
    "normal": lambda rng, rows: rng.standard_normal((rows, 6)),
    "far from the origin": lambda rng, rows: 1000 + rng.standard_normal((rows, 3)),
    "tight distant groups": lambda rng, rows: (
        100 * rng.integers(3, size=(rows, 1)) + 0.01 * rng.standard_normal((rows, 5))
    ),
    "ties and copies": lambda rng, rows: rng.integers(3, size=(rows, 7)),
    "one outlier": lambda rng, rows: np.vstack([rng.standard_normal((rows - 1, 4)), np.full(4, 1e7)]),
    "sorted line": lambda rng, rows: np.arange(rows)[:, None],
}


def true_distances(points, rows, k):
    distances = cdist(points[rows], points)
    distances[np.arange(len(rows)), rows] = np.inf
    return np.sort(np.partition(distances, k - 1, axis=1)[:, :k], axis=1)


def check_lists(points, found, rows):
    """The distances belong to the indices, which name different, other, rows."""
    actual = np.linalg.norm(points[found.indices[rows]].astype(float) - points[rows, None], axis=2)
    np.testing.assert_allclose(found.distances[rows], actual, rtol=1e-4)
    assert (np.diff(found.distances) >= 0).all()
    assert np.diff(np.sort(np.column_stack([found.indices, np.arange(len(points))]))).all()


def recall(points, found, rows):
    kth = true_distances(points, rows, found.indices.shape[1])[:, -1:]
    return np.mean(found.distances[rows] <= kth * (1 + 1e-4))


@pytest.mark.parametrize("size", [300, 5200], ids=["scan", "cells"])
@pytest.mark.parametrize("shape", SHAPES)
def test_exact_search_matches_all_distances(shape, size):
    points = SHAPES[shape](np.random.default_rng(0), size).astype(np.float32)
    found, rows = nearest_neighbors(points, 7, exact=True), np.arange(size - 1, 0, -(size // 150))
    assert found.recall is None
    np.testing.assert_allclose(found.distances[rows], true_distances(points, rows, 7), rtol=1e-3)
    check_lists(points, found, rows)


@pytest.mark.parametrize(("dimensions", "k", "least"), [(1, 20, 0.95), (2, 6, 0.85)], ids=["line", "sheet"])
def test_the_neighbors_join_the_cells_where_own_cells_alone_give_the_recall(dimensions, k, least):
    rng = np.random.default_rng(0)
    points = (rng.random((8000, dimensions)) @ rng.standard_normal((dimensions, 8))).astype(np.float32)
    indices = approximate_neighbors(points, k, rng, least).indices.ravel()
    links = csr_array((np.ones(len(indices)), indices, np.arange(0, len(indices) + 1, k)), (8000, 8000))
    assert connected_components(links, directed=False)[0] == 1


def widened(points, noise):
    rng = np.random.default_rng(0)
    wide = points @ rng.standard_normal((points.shape[1], 200))
    return (wide + noise * rng.standard_normal(wide.shape)).astype(np.float32)


@pytest.mark.parametrize(
    "make",
    [
        lambda: manifold(12_000)[0],
        lambda: widened(manifold(4000)[0], 0.3),
        lambda: 3000 + widened(manifold(4000)[0], 0.3),
        lambda: np.repeat(widened(manifold(1000)[0], 0.3), 4, axis=0),
        lambda: np.random.default_rng(0).standard_normal((2500, 200), np.float32),
        lambda: np.random.default_rng(0).integers(2, size=(5000, 12)).astype(np.float32),
        lambda: manifold(500)[0][np.random.default_rng(0).zipf(1.5, 6000) % 500],
        lambda: SHAPES["tight distant groups"](np.random.default_rng(0), 4000).astype(np.float32),
        lambda: np.random.default_rng(0).standard_cauchy((6000, 8)).astype(np.float32),
        lambda: np.random.default_rng(0).standard_normal((9000, 40), np.float32),
    ],
    ids=[
        *("manifold", "projected", "projected far away", "projected copies", "wide noise", "ties"),
        *("one row many times", "tight groups", "heavy tails", "several turns"),
    ],
)
def test_approximate_search_reaches_its_recall_on_other_rows(make):
    points = make()
    found = approximate_neighbors(points, 10, np.random.default_rng(0))
    rows = np.arange(0, len(points), len(points) // 400)
    assert recall(points, found, rows) >= 0.945
    assert found.recall == pytest.approx(recall(points, found, rows), abs=0.02)
    check_lists(points, found, rows)


def test_the_thread_count_does_not_change_the_result():
    points = manifold(6000)[0]
    with limited_threads(1):
        alone = approximate_neighbors(points, 5, np.random.default_rng(0))
    with limited_threads(3):
        together = approximate_neighbors(points, 5, np.random.default_rng(0))
    np.testing.assert_array_equal(alone.indices, together.indices)


@pytest.mark.parametrize("columns", [3, 30])
def test_visits_with_the_whole_radius_list_each_true_neighbor_once(columns):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((5000, columns), np.float32)
    cells, parts = split_into_cells(points, 7, rng), []
    # A cell's mean radius may be well below a row's own.
    Join(cells, 6, False, rng).search(Reach(3, len(cells.centers)), parts.append)
    rows, indices, squared, _ = (np.concatenate(each)[::20] for each in zip(*parts, strict=True))
    np.testing.assert_array_equal(indices, cdist(points[rows], points).argsort()[:, 1:7])
    np.testing.assert_allclose(np.sqrt(squared), true_distances(points, rows, 6), rtol=1e-3)


def test_packed_lists_keep_the_nearest_in_a_table_too_long_for_all_bits():
    rng, count = np.random.default_rng(0), 300_000
    names = rng.permutation(count)
    lists, task = PackedLists(names, 3, 100, rng), slice(200_100, 200_200)
    others, squared = rng.choice(count, (100, 9), replace=False), rng.random((100, 9), np.float32)
    rows = np.arange(task.start, task.stop)[:, None] + np.zeros(9, int)
    keys = lists.pack(rows, others, squared)
    lists.start(task, [keys[:, :4].ravel()])
    lists.update(task, [keys[:, 4:].ravel()])
    np.testing.assert_array_equal(
        lists.names(task), names[np.take_along_axis(others, squared.argsort()[:, :3], 1)]
    )
    np.testing.assert_allclose(lists.squared(task), np.sort(squared)[:, :3], rtol=1e-6)


def test_rough_assignment_nearly_always_finds_the_nearest_center():
    points = manifold(4000)[0]
    centers = points[:600][np.concatenate(even_parts(points[:600], 75))]
    assert np.mean(_assign_roughly(points, centers) == cdist(points, centers).argmin(axis=1)) > 0.97


def test_ties_do_not_make_the_first_rows_hubs():
    found = nearest_neighbors(np.eye(200, dtype=np.float32), 5)
    assert np.bincount(found.indices.ravel()).max() < 25


@pytest.mark.parametrize("rows", [0, 1, 2, 4])
def test_few_rows_get_all_the_others(rows):
    points = np.arange(2 * rows, dtype=np.float32).reshape(rows, 2)
    assert nearest_neighbors(points, 10).indices.shape == (rows, max(rows - 1, 0))
    assert nearest_among(np.zeros((3, 2)), points, 10).indices.shape == (3, rows)


def test_queries_among_other_points():
    rng = np.random.default_rng(0)
    queries, points = rng.standard_normal((90, 5)), rng.standard_normal((2500, 5))
    distances = cdist(queries, points)
    np.testing.assert_array_equal(nearest_among(queries, points, 4).indices, distances.argsort()[:, :4])
    np.testing.assert_allclose(squared_distances(queries, points), distances**2, atol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_value_with_no_distances_is_named(value):
    with pytest.raises(SslError, match="Row 2 "):
        nearest_neighbors(np.array([[0.0], [value], [1.0]]), 1)


def test_pairs_within_a_radius():
    points = np.random.default_rng(0).random((1500, 3), np.float32)
    first, second, distances = pairs_within(points, 0.1)
    true = cdist(points, points)
    assert sorted(zip(first, second, strict=True)) == list(
        zip(*np.nonzero(np.triu(true <= 0.1, 1)), strict=True)
    )
    np.testing.assert_allclose(distances, true[first, second], rtol=1e-4)
    assert estimate_pairs_within(points, 0.1) == pytest.approx(len(first), rel=0.15)


def test_distinct_rows_match_a_dictionary():
    points = np.random.default_rng(0).integers(-1, 2, size=(200, 4)) * np.array([1.0, -1.0, 0.0, 1e-3])
    seen = {}
    inverse = [seen.setdefault(tuple(row), len(seen)) for row in points]
    assert distinct_rows(points)[1].tolist() == inverse
    assert distinct_rows(points)[0].tolist() == [inverse.index(number) for number in range(len(seen))]


def test_kmeans_centers_are_the_weighted_means_of_their_rows():
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 4
    points, weights = 20 * np.eye(4)[groups] + rng.standard_normal((400, 4)), rng.random(400)
    centers = refine_centers(points, fit_centers(points, 4, 0), weights, 5)
    nearest = assign(points, centers)
    np.testing.assert_array_equal(nearest, cdist(points, centers).argmin(axis=1))
    for group in range(4):
        mean = np.average(points[groups == group], axis=0, weights=weights[groups == group])
        np.testing.assert_allclose(centers[nearest[group]], mean, atol=1e-4)
    assert len(fit_centers(np.eye(2)[groups % 2], 5, 0)) == 2
