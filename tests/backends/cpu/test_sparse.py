import tracemalloc

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from kentroid import BisectingKMeans, KMeans, MiniBatchKMeans
from kentroid.algorithms.init import STARTS
from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import is_very_sparse

ESTIMATORS = [KMeans, MiniBatchKMeans, BisectingKMeans]


def texts(n=1500, words=1500, topics=8):
    """Short documents, each with some words of its topic and some of any."""
    rng = np.random.default_rng(0)
    own = rng.integers(topics, size=(n, 1)) * 20 + rng.integers(20, size=(n, 4))
    columns = np.hstack([own, rng.integers(words, size=(n, 4))]).ravel()
    X = sparse.csr_array((rng.random(8 * n) + 0.5, (np.repeat(range(n), 8), columns)), (n, words))
    X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")
    assert is_very_sparse(X)
    return X


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("trim", [0, 0.05])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_dense_result_from_the_same_start(metric, trim, dtype):
    X, weights = texts().astype(dtype), np.arange(1500) % 3
    start = X[:11].toarray() + np.random.default_rng(0).random((11, 1500)) / 100
    ours, dense = (
        KMeans(11, init=start, metric=metric, trim=trim).fit(rows, sample_weight=weights)
        for rows in (X, X.toarray())
    )
    assert_array_equal(ours.labels_, dense.labels_)
    assert_allclose(ours.cluster_centers_, dense.cluster_centers_, atol=1e-7)
    assert ours.inertia_ == pytest.approx(dense.inertia_)
    assert_allclose(ours.transform(X), dense.transform(X.toarray()), atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_few_columns_give_the_dense_bits(estimator):
    X = np.maximum(oracle.blobs(3000, 20, 6), 0)
    ours, dense = (estimator(7, random_state=0).fit(rows) for rows in (sparse.csc_matrix(X), X))
    assert_array_equal(ours.cluster_centers_, dense.cluster_centers_)


@pytest.mark.parametrize(
    "model", [*(KMeans(8, init=init) for init in STARTS), MiniBatchKMeans(), BisectingKMeans()]
)
def test_exact(model):
    X = texts()
    model.set_params(random_state=0).fit(X)
    oracle.assert_exact(model, X.toarray())
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_cheaper_than_scikit_learn(metric):
    X = normalize(texts(3000, topics=30))
    theirs = KMeans.from_centers(
        cluster.KMeans(30, n_init=3, random_state=0).fit(X).cluster_centers_, metric=metric
    )
    assert KMeans(30, metric=metric, random_state=0).fit(X).inertia_ < -theirs.score(X)


@pytest.mark.parametrize("words", [200, 1500])
def test_int64_indices_and_repeated_entries(words):
    X = texts()[:, :words]
    halves = sparse.csr_array(
        (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), X.indptr * 2), X.shape
    )
    halves.indices, halves.indptr = halves.indices.astype("i8"), halves.indptr.astype("i8")
    ours, expected = (KMeans(5, random_state=0).fit(rows) for rows in (halves, X))
    assert ours.inertia_ == expected.inertia_
    assert halves.nnz == 2 * X.nnz


def test_a_large_offset_and_identical_rows():
    X = sparse.lil_array((3000, 1000))
    X[:, 5], X[:, 9] = 1.7e9, np.repeat([0.1, 0.7, 1.3], 1000)[:, None]
    with pytest.warns(ConvergenceWarning):
        model = KMeans(4, random_state=0).fit(X)
    assert model.inertia_ == 0
    assert_allclose(np.sort(model.transform(X)[0])[-1], 1.2)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_never_made_dense(estimator):
    X = texts(4000, words=50_000)
    estimator(4).fit(X)
    tracemalloc.start()
    estimator(4).fit(X).transform(X)
    assert tracemalloc.get_traced_memory()[1] < 4000 * 50_000 * 8 / 25
    tracemalloc.stop()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("words", [200, 1500])
def test_nan_is_located(metric, words):
    X = texts()[:, :words].tolil()
    X[1234, 56] = np.nan
    with pytest.raises(ValueError, match="NaN at row 1234, column 56"):
        KMeans(3, metric=metric).fit(X)


def test_a_huge_shared_column_hides_no_other():
    X, centers = np.zeros((300, 2000)), np.zeros((2, 2000))
    X[:, :2], centers[:, 0], centers[0, 7], centers[1, 8] = [1e15, 1], 1e15, 3, 1
    model = KMeans.from_centers(centers)
    assert (model.predict(sparse.csr_array(X)) == 1).all()
    assert model.score(sparse.csr_array(X)) == -600


def test_identical_rows_of_any_range_cost_nothing():
    X = np.zeros((300, 2000))
    X[:, 5:400:9] = 10 ** np.random.default_rng(0).uniform(-20, 0, 44)
    assert KMeans(1).fit(sparse.csr_array(X)).inertia_ == 0


@pytest.mark.parametrize("longest", [9, 300, 1100])
@pytest.mark.parametrize("has_repeats", [False, True])
def test_entries_in_any_order(longest, has_repeats):
    rng = np.random.default_rng(0)
    counts = rng.integers(longest + 1, size=max(30_000 // longest, 60))
    columns = np.concatenate([rng.choice(1200, count, replace=has_repeats) for count in counts])
    X = sparse.csr_array((rng.random(len(columns)), columns, np.r_[0, counts.cumsum()]))
    matrix = as_matrix(X)
    assert matrix.has_canonical_format and (X.indices == columns).all()
    assert_allclose(matrix.toarray(), X.toarray())
