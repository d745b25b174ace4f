"""`nearest` and `representatives`, against float64 differences."""

import dask.array as da
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from kentroid import KMeans


@given(
    st.integers(0, 2**32),
    st.sampled_from(list(oracle.KINDS)),
    st.sampled_from([1, 2, 17, 128]),
    st.sampled_from([1, 5, 33, 200]),
    st.sampled_from([1, 2, 16, 40, 200]),
    st.sampled_from(["f4", "f8"]),
)
def test_nearest_is_exact(seed, kind, d, k, m, dtype):
    rng, m = np.random.default_rng(seed), min(m, k)
    X = oracle.KINDS[kind](rng, 150, d).astype(dtype)
    model = KMeans.from_centers(X[rng.integers(150, size=k)])
    indices, distances = model.nearest(X, m)
    squares = oracle.squared_distances(X, model.cluster_centers_)
    assert_array_equal(indices, squares.argsort(axis=1, kind="stable")[:, :m])
    assert_allclose(distances, np.take_along_axis(squares, indices, 1) ** 0.5, rtol=1e-6)
    assert distances.dtype == dtype


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "haversine", lambda a, b: abs(a - b).sum()]
)
def test_nearest_agrees_with_transform_and_predict(metric):
    X = oracle.blobs(200, 2, 5)
    model = KMeans(7, metric=metric, random_state=0).fit(X)
    indices, distances = model.nearest(X, 3)
    assert_array_equal(indices[:, 0], model.labels_)
    assert_allclose(distances, np.sort(model.transform(X))[:, :3], atol=1e-12)


def test_nearest_of_other_inputs(tmp_path):
    X = sparse.random_array((300, 900), density=0.01, rng=0).toarray()
    X[7] = 0
    model = KMeans(9, metric="cosine", random_state=0).fit(X)
    indices, distances = model.nearest(X, 4)
    assert (indices[7] == -1).all()
    np.save(tmp_path / "rows.npy", X)
    for rows in sparse.csr_array(X), da.from_array(X, (70, 900)), tmp_path / "rows.npy":
        found = model.nearest(rows, 4)
        assert_array_equal(found[0][:, 0], model.labels_)
        assert_allclose(found[1], distances, atol=1e-12)


def test_all_of_very_many_centres():
    X = oracle.blobs(600, 3, 4)
    indices, _ = KMeans.from_centers(X).nearest(X[:9], 600)
    assert_array_equal(indices, oracle.squared_distances(X[:9], X).argsort(axis=1, kind="stable"))


def test_bad_questions():
    model = KMeans(3).fit(X := oracle.blobs(40, 20, 3))
    for m, message in (0, "at least 1"), (4, "only 3 centres"), (1.5, "integer"):
        with pytest.raises(ValueError, match=message):
            model.nearest(X, m)
    X[6, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 6, column 2"):
        model.nearest(X, 2)


def test_representatives():
    X = np.array([[0.0], [9], [1], [-1], [0.5], [11]])
    model = KMeans.from_centers([[0.0], [10], [99]])
    assert model.representatives(X).tolist() == [[0], [1], [-1]]
    assert model.representatives(X, 3).tolist() == [[0, 4, 2], [1, 5, -1], [-1, -1, -1]]
    trimmed = KMeans(1, trim=0.34).fit(X)
    assert sorted(trimmed.representatives(X, 5)[0]) == [-1, 0, 2, 3, 4]
