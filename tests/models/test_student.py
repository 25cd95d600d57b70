import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from scipy.special import softmax

from sslcli.given import Given
from sslcli.models import distilling
from sslcli.models.distilling import distill
from sslcli.models.student import SOFTENING, Student


def teacher(points, sharpness):
    return softmax(sharpness * np.sin(3 * points[:, :3] + points[:, 1:4]), axis=1).astype(np.float32)


def cloud(rows, seed=0, columns=4):
    return (np.random.default_rng(seed).standard_normal((rows, columns)) / columns**0.5).astype(np.float32)


def unlabeled(rows, classes=3):
    return Given(np.full(rows, -1), classes)


def scores_of(student, points):
    apart = np.sqrt(cdist(points, student.landmarks, "sqeuclidean") + SOFTENING)
    return apart @ student.weights + points @ student.linear + student.offsets


def dense_ridge(points, targets, center, queries):
    """Kernel ridge with a free constant, from its definition."""

    def kernel(a, b):
        def apart(a, b):
            return np.sqrt(cdist(a, b, "sqeuclidean") + SOFTENING)

        return apart(a, center) + apart(center, b) - apart(a, b) + a @ b.T

    ones = np.ones((len(points), 1))
    system = np.block([[kernel(points, points) + distilling.RIDGE * np.eye(len(points)), ones], [ones.T, 0]])
    solution = np.linalg.solve(system, np.vstack([targets, np.zeros(targets.shape[1])]))
    return kernel(queries, points) @ solution[:-1] + solution[-1]


def test_the_fit_is_kernel_ridge_with_exact_leave_one_out():
    points, others = cloud(60), cloud(20, 1)
    targets = teacher(points, 2)
    student, held_out = distilling.fitted(points, targets, len(points), points)
    expected = dense_ridge(points, targets, points[:1], others)
    np.testing.assert_allclose(scores_of(student, others), expected, atol=1e-3)
    without_last = dense_ridge(points[:-1], targets[:-1], points[:1], points[-1:])
    np.testing.assert_allclose(held_out[-1:], without_last, atol=1e-3)


@pytest.mark.parametrize("sharpness", [1, 8])
def test_new_rows_are_calibrated_and_as_right_as_by_a_spline_through_every_row(sharpness):
    points, new = cloud(1500), cloud(3000, 1)
    student, agreement = distill(points, teacher(points, sharpness), unlabeled(1500), 0)
    (probabilities, unfamiliar), truth = student.apply(new), teacher(new, sharpness)
    right, confidence = truth[np.arange(3000), probabilities.argmax(axis=1)], probabilities.max(axis=1)
    spline = RBFInterpolator(points, teacher(points, sharpness), kernel="linear")(new)
    assert right.mean() > truth[np.arange(3000), spline.argmax(axis=1)].mean() - 0.01
    assert np.abs(np.bincount((confidence * 10).astype(int), right - confidence)).sum() / 3000 < 0.02
    assert agreement == pytest.approx(np.mean(probabilities.argmax(axis=1) == truth.argmax(axis=1)), abs=0.03)
    assert unfamiliar.mean() < 0.002


@pytest.mark.parametrize(("columns", "landmarks", "classes"), [(2, 3, 2), (33, 261, 10), (130, 517, 77)])
def test_a_row_gets_the_same_answer_in_any_batch(columns, landmarks, classes):
    rng, points = np.random.default_rng(0), cloud(7000, 0, columns)
    weights = (0.1 * rng.standard_normal((landmarks + columns + 1, classes))).astype(np.float32)
    student = Student(
        points[:landmarks], weights[:landmarks], weights[landmarks:-1], weights[-1], 0.02, 1.3, 1.0
    )
    cuts = [1, 3, *np.sort(rng.choice(np.arange(4, 7000), 8, replace=False))]
    parts = [student.apply(part)[0] for part in np.split(points, cuts)]
    np.testing.assert_allclose(np.vstack(parts), student.apply(points)[0], rtol=0, atol=1e-12)


def test_an_outlier_that_was_seen_is_familiar():
    points = np.vstack([cloud(6000), np.full((1, 4), 9, np.float32)])
    student, _ = distill(points, np.full((6001, 3), 1 / 3, np.float32), unlabeled(6001), 0)
    assert not student.apply(points)[1].any()
    assert student.apply(-points[-1:])[1].all()


def test_rows_that_are_all_alike():
    points, given = np.zeros((4, 2), np.float32), Given(np.array([0, 1, -1, -1]), 2)
    student, _ = distill(points, np.full((4, 2), 0.5, np.float32), given, 0)
    np.testing.assert_allclose(student.apply(points)[0], 0.5, atol=1e-3)
