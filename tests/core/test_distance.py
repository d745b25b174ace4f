"""Cosine, haversine and a user's function."""

import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, same_groups
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import haversine_distances

from kentroid import BisectingKMeans, KMeans, MiniBatchKMeans
from kentroid.algorithms.init import STARTS

ESTIMATORS = [KMeans, MiniBatchKMeans, BisectingKMeans]
EARTH_KM = 6371.0088


def unit(X):
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


@given(st.sampled_from([2, 5, 40, 200]), st.sampled_from([2, 7, 40]), st.integers(0, 99))
def test_cosine_is_spherical_lloyd(d, k, seed):
    X = blobs(600, d, 9, seed, spread=1) * np.random.default_rng(seed).lognormal(0, 3, (600, 1))
    centers = unit(X[:k])
    for _ in range(4):
        labels = (unit(X) @ centers.T).argmax(axis=1)
        centers = unit(np.array([unit(X[labels == label]).sum(axis=0) for label in range(k)]))
    model = KMeans(k, init=X[:k], metric="cosine", max_iter=4, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", [np.float64, np.float32, csr_array])
@pytest.mark.parametrize(("n", "d"), [(300, 4), (3000, 150)])
def test_cosine_results_agree(estimator, form, n, d):
    X = blobs(n, d, 5).astype("f4").astype(float)
    X[[3, 77]] = 0
    model, has_direction = (
        estimator(20, metric="cosine", random_state=0).fit(form(X)),
        X.any(axis=1),
    )
    distances = cdist(X[has_direction], model.cluster_centers_, "cosine")
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, rtol=1e-6)
    assert_array_equal(model.labels_[has_direction], distances.argmin(axis=1))
    assert model.labels_[[3, 77]].tolist() == [-1, -1]
    assert_array_equal(model.predict(form(X)), model.labels_)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum()) == -model.score(form(X))
    assert_allclose(model.transform(form(X))[has_direction], distances, atol=1e-6)
    assert model.cluster_sizes_.sum() == n - 2
    assert model.predict(form(X[3:4])).tolist() == [-1]


@pytest.mark.parametrize(
    ("dtype", "extreme"), [("f4", 3e36), ("f4", 1e-38), ("f8", 1e300), ("f8", 1e-300)]
)
@pytest.mark.parametrize("d", [3, 150])
def test_cosine_ignores_each_rows_length(dtype, extreme, d):
    X = blobs(200, d, 4)
    scaled = (X * np.where(np.arange(200) % 2, extreme, 1)[:, None]).astype(dtype)
    expected, model = (KMeans(4, init=X[:4], metric="cosine").fit(rows) for rows in (X, scaled))
    assert_array_equal(model.labels_, expected.labels_)


def test_cosine_makes_no_normalised_copy():
    X = blobs(50_000, 200, 3).astype("f4")
    KMeans(3, metric="cosine").fit(X[:3000])
    tracemalloc.start()
    KMeans(3, metric="cosine").fit(X)
    assert tracemalloc.get_traced_memory()[1] < X.nbytes / 3
    tracemalloc.stop()


def test_cosine_of_opposite_rows_and_of_none():
    model = KMeans(1, metric="cosine").fit([[1, 0], [-1, 0]])
    assert (model.inertia_, np.linalg.norm(model.cluster_centers_)) == (2, 1)
    with pytest.raises(ValueError, match="all zeros"):
        KMeans(1, metric="cosine").fit([[0, 0], [0, 0]])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_haversine_across_the_date_line_and_at_the_pole(estimator):
    rng, truth = np.random.default_rng(0), np.repeat(range(3), 100)
    pole = np.column_stack([rng.uniform(89, 90, 100), rng.uniform(-180, 180, 100)])
    line = np.column_stack([rng.normal(-17, 1, 100), (rng.normal(0, 1, 100) + 360) % 360 - 180])
    X = np.concatenate([pole, line, rng.normal([48, 2], 1, (100, 2))])
    model = estimator(3, metric="haversine", random_state=0).fit(X)
    assert same_groups(model.labels_, truth)
    assert abs(model.cluster_centers_[model.labels_[100], 1]) > 179.5
    angles = haversine_distances(np.radians(X), np.radians(model.cluster_centers_))
    assert_allclose(model.transform(X), EARTH_KM * angles, rtol=1e-8)
    assert model.inertia_ == pytest.approx(
        ((2 * EARTH_KM * np.sin(angles.min(axis=1) / 2)) ** 2).sum()
    )


def test_haversine_keeps_a_lone_place_and_knows_one_place_by_two_names():
    X = np.array([[-6.1753924, 106.8271528]] * 3 + [[90, 10], [90, -50], [5, 180], [5, -180]])
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        model = KMeans(4, metric="haversine", random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_[0]], X[0])
    assert model.inertia_ == 0


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[10, 20], [106.8, -6.2]], r"row 1.*look swapped"),
        ([[100, 100]], r"or to 360\.$"),
        ([[1, 2, 3]], "two columns"),
    ],
)
def test_haversine_refuses_what_is_not_on_earth(X, message):
    with pytest.raises(ValueError, match=message):
        KMeans(1, metric="haversine").fit(X)


def manhattan(a, b):
    return np.abs(a - b).sum()


@pytest.mark.parametrize("init", sorted(set(STARTS) - {"hierarchical"}))
def test_a_function_labels_and_costs(init):
    X = blobs(120, 3, 4)
    model = KMeans(4, init=init, metric=manhattan, effort="fast", random_state=0).fit(X)
    distances = cdist(X, model.cluster_centers_, "cityblock")
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), distances)
    assert model.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum())


def test_a_compiled_euclidean_function_gives_ordinary_k_means():
    X, euclidean = blobs(30_000, 4, 6), numba.njit(lambda a, b: np.sqrt(((a - b) ** 2).sum()))
    ours, expected = (KMeans(6, init=X[:6], metric=m).fit(X) for m in (euclidean, "euclidean"))
    assert_array_equal(ours.labels_, expected.labels_)
    assert ours.inertia_ == pytest.approx(expected.inertia_)


def test_a_run_that_is_cut_short_has_not_converged():
    X = blobs(300, 2, 6)
    assert not KMeans(6, init=X[:6], metric=manhattan, max_iter=1).fit(X).converged_


def test_seeding_uses_the_function():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    X = np.column_stack([truth + rng.normal(0, 0.01, 90), rng.normal(0, 1000, 90)])
    model = KMeans(
        3, metric=lambda a, b: abs(a[0] - b[0]), effort="plain", max_iter=1, random_state=0
    )
    assert same_groups(model.fit_predict(X), truth)


def test_the_best_state_is_returned_where_the_mean_is_worse():
    X = np.array([[0.0], [0], [0], [9]])
    model = KMeans(1, init=[[0]], metric=lambda a, b: float(a[0] != b[0])).fit(X)
    assert (model.cluster_centers_.tolist(), model.inertia_) == ([[0]], 1)


@pytest.mark.parametrize(
    ("model", "form", "message"),
    [
        (KMeans(2, metric=lambda a, b: -1), np.array, "not negative"),
        (KMeans(2, metric=manhattan), csr_array, "needs dense rows"),
        (KMeans(2, metric="haversine"), csr_array, "needs dense rows"),
        (KMeans(2, metric=manhattan, init="hierarchical"), np.array, "Ward"),
        (MiniBatchKMeans(2, metric=manhattan), np.array, "Use KMeans"),
        (KMeans(2, metric="manhattan"), np.array, "metric must be one of"),
    ],
)
def test_what_cannot_work_says_why(model, form, message):
    with pytest.raises(ValueError, match=message):
        model.fit(form(blobs(20, 2, 2)))
