"""Small inputs that k-means libraries are known to get wrong, each with its right answer."""

import numpy as np
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs, col, same_groups
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from kentroid import KMeans, MiniBatchKMeans, metrics, steps

SIX = np.array([[0, 0], [1, 2], [3, 1], [8, 8], [9, 10], [10, 7]])


@pytest.fixture
def r():
    return np.random.default_rng(0)


@pytest.fixture(
    params=[(0, {}), (0, {"effort": "plain"}), (0, {"effort": "balanced"}), (1, {}), (150, {})],
    ids=str,
)
def fit(request):
    """Fit one column, alone or beside constant ones. Gives the model and the rows it saw."""
    extra, params = request.param

    def widen(X):
        return np.hstack([X, np.full((len(X), extra), 3, X.dtype)])

    def fit(X, k, init=None, weights=None):
        start = "k-means++" if init is None else widen(init)
        model = KMeans(k, init=start, random_state=0, **params).fit(widen(X), sample_weight=weights)
        return model, widen(X)

    return fit


def test_textbook_steps():
    first, second, third = steps(SIX, 2, init=SIX[:2])
    assert first.labels.tolist() == [0, 1, 1, 1, 1, 1]
    assert_allclose(first.centers, [[0, 0], [6.2, 5.6]])
    assert second.labels.tolist() == third.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert_allclose(second.centers, [[4 / 3, 1], [9, 25 / 3]])
    assert [step.n_changed for step in (first, second, third)] == [6, 2, 0]
    model = KMeans(2, init=SIX[:2]).fit(SIX)
    assert third.inertia == pytest.approx(40 / 3) == model.inertia_
    assert (model.n_iter_, model.converged_) == (3, True)


def test_float32_far_from_the_origin(r):
    X = (r.normal(size=(300, 2)) + np.repeat([0, 10, 20], 100)[:, None] + 1e5).astype("f4")
    model = KMeans(3, random_state=0).fit(X)
    assert_exact(model, X)
    assert model.inertia_ == pytest.approx(592, abs=1)


def test_timestamps(fit, r):
    model, X = fit(col(1.7e9 + np.repeat([0.0, 10, 20], 100) + r.normal(size=300)), 3)
    assert_exact(model, X)
    assert same_groups(model.labels_, np.repeat([0, 1, 2], 100))
    assert_allclose(model.transform(X), abs(X[:, :1] - model.cluster_centers_[:, 0]))


def test_close_groups_far_apart(fit, r):
    values = np.repeat([-1e4, -1e4 + 1, 1e4, 1e4 + 1], 50) + r.normal(0, 0.05, 200)
    model, _ = fit(col(values).astype("f4"), 4)
    assert same_groups(model.labels_, np.repeat(range(4), 50))


@pytest.mark.parametrize("columns", [1, 2, 9])
def test_float32_sums_do_not_drift(columns):
    X = np.repeat(np.float32([[0.1] * columns, [100.1] * columns]), 10**6, axis=0)
    model = KMeans(2, n_jobs=1).fit(X)
    assert_array_equal(np.sort(model.cluster_centers_[:, 0]), np.float32([0.1, 100.1]))


@pytest.mark.parametrize("factor", [1e20, 1e-25])
def test_float32_squares_out_of_range(fit, factor):
    model, X = fit((col(1, 2, 8, 9) * factor).astype("f4"), 2)
    assert same_groups(model.labels_, [0, 0, 1, 1])
    assert_exact(model, X)


def test_more_than_2_to_the_31_pairs(r):
    X = r.random((2**20 + 9, 2))
    model = KMeans(2**11, init=X[: 2**11], max_iter=1).fit(X)
    nearest = ((X[-50:, None] - model.cluster_centers_) ** 2).sum(axis=2).argmin(axis=1)
    assert_array_equal(model.labels_[-50:], nearest)


def test_more_than_2_to_the_31_values():
    X = np.zeros((2**19 + 8, 2**12), np.uint8)  # untouched pages take no memory
    X[-5:] = 200
    model = KMeans(2, init=[X[0], X[-1] - 1], max_iter=1).fit(X)
    assert model.cluster_sizes_.tolist() == [len(X) - 5, 5]
    assert model.inertia_ == 0


def test_labels_belong_to_the_returned_centres(fit):
    model, X = fit(col(4, 0, 4, 4, 4, 1), 3, init=col(3, 10, 1))
    assert model.inertia_ == 0
    assert_exact(model, X)


def test_an_empty_cluster_is_refilled(fit):
    assert fit(col(0, 1, 2, 3), 3, init=col(0, 3, 99))[0].cluster_sizes_.all()


def test_fewer_points_than_clusters(fit):
    with pytest.warns(ConvergenceWarning) as caught:
        model, X = fit(col(np.repeat([0.1, 0.7, 1.3], 7)), 5)
    assert (len(caught), model.inertia_) == (1, 0)
    assert_exact(model, X)


def test_an_outlier_does_not_end_the_fit(fit, r):
    model, X = fit(col(r.random(500), 1000), 6)
    means = [X[model.labels_ == label, 0].mean() for label in range(6)]
    assert_allclose(model.cluster_centers_[:, 0], means, atol=1e-3)
    assert model.converged_


def test_a_row_without_weight_takes_no_centre(fit):
    model, _ = fit(col(0, 1, 10, 11, 500), 2, init=col(5, -900), weights=[1, 1, 1, 1, 0])
    assert model.inertia_ == pytest.approx(1)


def test_negative_weight(fit):
    with pytest.raises(ValueError, match=r"sample_weight is -0\.9 at row 1"):
        fit(col(0, 1, 5), 2, weights=[1, -0.9, 1])


def test_predict_takes_another_dtype():
    model = KMeans(2, init=[[0, 0, 0], [9, 9, 9]]).fit(np.float32([[0, 1, 2], [9, 8, 7]]))
    assert model.predict([[1, 2, 3]]).tolist() == [0]


def test_a_mask_is_not_ignored():
    with pytest.raises(ValueError, match="masked value at row 4, column 1"):
        KMeans(2).fit(np.ma.masked_equal(SIX[:5], 10))


def test_a_row_of_zeros_scores_worst_under_cosine():
    model = KMeans.from_centers([[1, 0]], metric="cosine")
    assert model.score_samples([[0, 0], [-1, 0], [1, 0]]).tolist() == [-2, -2, 0]
    assert model.score([[0, 0], [1, 0]]) == 0


def test_given_centres_cannot_trim():
    with pytest.raises(ValueError, match="trim needs a fit"):
        KMeans.from_centers([[0.0], [1]], trim=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MiniBatchKMeans(10**10).partial_fit([[1], [2]]), "limit is 1,048,576"),
        (lambda: KMeans(2).fit(csr_array((5, 2**30))), "limit is 67,108,864"),
        (lambda: KMeans(99).fit(csr_array((99, 2**26))), "limit is 1,073,741,824"),
    ],
)
def test_what_would_exhaust_memory_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("params", [{"metric": "cosine"}, {"metric": "haversine"}, {"trim": 0.1}])
def test_steps_take_a_metric_and_trim(params):
    X = blobs(200, 2, 3) + 9
    *_, last = steps(X, 3, X[:3], **params)
    model = KMeans(3, init=X[:3], tol=0, **params).fit(X)
    assert (last.labels == model.labels_).all() and last.inertia == pytest.approx(model.inertia_)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_silhouettes_by_metrics_that_estimate_their_scale(metric):
    X, labels = blobs(900, 3, 3) * [1, 9, 99], np.arange(900) % 3
    expected = sklearn.metrics.silhouette_score(X, labels, metric=metric)
    assert metrics.silhouette_score(X, labels, metric=metric) == pytest.approx(expected)
