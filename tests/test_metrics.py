import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import blobs, col
from scipy.sparse import csr_array
from sklearn import metrics as theirs
from sklearn.preprocessing import normalize
from test_sparse import texts

from kentroid import KMeans, metrics

SCORES = "silhouette_samples", "silhouette_score", "davies_bouldin_score", "calinski_harabasz_score"


@pytest.mark.parametrize("name", SCORES)
@given(st.integers(6, 150), st.sampled_from([1, 2, 30]), st.integers(2, 5), st.integers(0, 99))
def test_equal_to_scikit_learns(name, n, d, k, seed):
    X, labels = blobs(n, d, 3, seed), np.array(list("abcde"))[np.arange(n) % k]
    assert_allclose(getattr(metrics, name)(X, labels), getattr(theirs, name)(X, labels), 1e-6, 1e-7)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("words", [200, 1500])
def test_sparse(name, words):
    X, labels = texts()[:, :words], np.arange(1500) % 4
    expected = getattr(theirs, name)(X.toarray(), labels)
    assert_allclose(getattr(metrics, name)(X, labels), expected, atol=1e-7)


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_silhouette_under_other_metrics(form, metric):
    X, labels = blobs(90, 4, 3), np.arange(90) % 3
    X[[5, 60]] = 0
    expected = theirs.silhouette_samples(X, labels, metric=metric)
    assert_allclose(
        metrics.silhouette_samples(form(X), labels, metric=metric), expected, atol=1e-12
    )


def test_silhouette_by_haversine_a_function_and_a_matrix():
    X, labels = np.random.default_rng(0).uniform(-80, 80, (70, 2)), np.arange(70) % 3
    angles = theirs.pairwise.haversine_distances(np.radians(X))
    expected = theirs.silhouette_score(angles, labels, metric="precomputed")
    assert metrics.silhouette_score(X, labels, metric="haversine") == pytest.approx(expected)
    assert metrics.silhouette_score(angles, labels, metric="precomputed") == pytest.approx(expected)
    for score in metrics.silhouette_score, metrics.davies_bouldin_score:
        by_function = score(X, labels, metric=lambda a, b: np.linalg.norm(a - b))
        assert by_function == pytest.approx(score(X, labels))


def test_the_other_scores_under_cosine():
    X = blobs(200, 4, 3)
    model = KMeans(3, metric="cosine", tol=0, random_state=0).fit(X)
    labels, centers = model.labels_, model.cluster_centers_
    expected = theirs.calinski_harabasz_score(normalize(X), labels)
    assert metrics.calinski_harabasz_score(X, labels, metric="cosine") == pytest.approx(expected)
    radii = np.bincount(labels, -model.score_samples(X)) / model.cluster_sizes_
    ratios = (radii + radii[:, None]) / (1 - centers @ centers.T + np.diag([np.inf] * 3))
    expected = ratios.max(axis=1).mean()
    assert metrics.davies_bouldin_score(X, labels, metric="cosine") == pytest.approx(expected)


def test_silhouette_far_from_the_origin():
    assert metrics.silhouette_score(col(0, 1, 5, 6) + 1.7e9, [0, 0, 1, 1]) == pytest.approx(
        0.798, abs=5e-4
    )


def test_a_sample_holds_even_the_smallest_cluster():
    X = np.concatenate([blobs(1998, 2, 1), [[9, 9], [9, 10]]])
    labels = np.arange(2000) >= 1998
    sampled = metrics.silhouette_score(X, labels, sample_size=100, random_state=0)
    assert sampled == pytest.approx(metrics.silhouette_score(X, labels), abs=0.03)


def test_davies_bouldin_of_tiny_and_of_concentric_clusters():
    assert metrics.davies_bouldin_score(col(0, 2, 3, 5) * 1e-9, [0, 0, 1, 1]) == pytest.approx(
        2 / 3
    )
    assert metrics.davies_bouldin_score(col(-1, 1, -5, 5), [0, 0, 1, 1]) == np.inf


def test_silhouette_memory_is_linear():
    X, labels = blobs(8000, 3, 4), np.arange(8000) // 2
    metrics.silhouette_score(X[:99], labels[:99])
    tracemalloc.start()
    metrics.silhouette_score(X, labels)
    assert tracemalloc.get_traced_memory()[1] < 1500 * len(X)
    tracemalloc.stop()


@pytest.mark.parametrize("name", SCORES)
def test_bad_input(name):
    score = getattr(metrics, name)
    with pytest.raises(ValueError, match="Number of labels is 1"):
        score(col(1, 2, 3), [0, 0, 0])
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        score(col(1, 2, np.nan), [0, 0, 1])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [2, 700])
def test_silhouettes_over_many_blocks_at_any_thread_count(metric, d):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(1301, d)), np.r_[9, rng.geometric(0.4, 1300) % 7]
    one, three = (metrics.silhouette_samples(X, labels, metric=metric, n_jobs=n) for n in (1, 3))
    assert (one == three).all()
    assert_allclose(one, theirs.silhouette_samples(X, labels, metric=metric), atol=1e-9)


def test_silhouettes_that_overflow_are_refused():
    X = blobs(400, 3, 3)
    X[5] = 1e200
    with pytest.raises(ValueError, match="1e150 times"):
        metrics.silhouette_samples(X, np.arange(400) % 3)
