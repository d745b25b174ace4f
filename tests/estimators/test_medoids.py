"""KMedoids against trying every set of rows."""

from itertools import combinations

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import KMedoids, cluster_table, load
from kentroid.fitting import medoids

UNEQUAL_DRAWS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "equal optima are numbered by chance"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([KMedoids(2)], expected_failed_checks=lambda _: UNEQUAL_DRAWS)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(st.integers(0, 2**32), st.integers(1, 7), st.integers(0, 2), st.booleans())
def test_small_asymmetric_instances_are_solved(seed, k, n_fixed, has_ties):
    rng, n_fixed = np.random.default_rng(seed), min(n_fixed, k)
    D = rng.integers(1, 6, (12, 12)) if has_ties else rng.exponential(size=(12, 12))
    np.fill_diagonal(D, 0)
    weights, fixed = rng.integers(1, 4, 12), rng.permutation(12)[:n_fixed]
    model = KMedoids(k, metric="precomputed", fixed=fixed, random_state=seed).fit(
        D, sample_weight=weights
    )
    sets = (list(each) for each in combinations(range(12), k) if set(fixed) <= set(each))
    assert_allclose(model.inertia_, min(weights @ D[:, each].min(axis=1) for each in sets))
    assert_array_equal(model.medoid_indices_[:n_fixed], fixed)
    assert len(set(model.medoid_indices_)) == k
    assert_array_equal(model.labels_, D[:, model.medoid_indices_].argmin(axis=1))
    assert_array_equal(model.predict(D[:5]), model.labels_[:5])


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "chebyshev", "seuclidean", "mahalanobis"]
)
def test_no_swap_is_left_and_the_model_is_saved(tmp_path, metric):
    X = blobs(120, 3, 5)
    D = cdist(X, X, metric.replace("manhattan", "cityblock"))
    model = KMedoids(4, metric=metric, effort="plain", fixed=[7], random_state=0).fit(X)
    chosen = model.medoid_indices_
    cost = D[:, chosen].min(axis=1).sum()
    assert_allclose(
        model.inertia_, cost, rtol=0.01 if metric in ("seuclidean", "mahalanobis") else 1e-9
    )
    for slot in range(1, 4):
        rest = D[:, np.delete(chosen, slot)].min(axis=1)
        assert np.minimum(D, rest[:, None]).sum(axis=0).min() > cost * (1 - 1e-6)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.cluster_centers_, X[chosen])
    assert_array_equal(loaded.transform(X[:9]), model.transform(X)[:9])
    assert_array_equal(loaded.fit(X).medoid_indices_, chosen)
    assert_array_equal(model.representatives(X)[:, 0], chosen)
    assert_allclose(model.score(X), -model.inertia_)


def test_other_rows_threads_and_units_give_the_same_medoids():
    X = blobs(600, 4, 9)
    expected = KMedoids(20, random_state=0).fit(X).medoid_indices_
    for rows, params in (X * 2.0**-90, {}), (X, {"n_jobs": 1}), (sparse.csr_array(X), {}):
        assert_array_equal(
            KMedoids(20, random_state=0, **params).fit(rows).medoid_indices_, expected
        )


def test_a_sample_is_refined_on_all_rows(monkeypatch):
    X, weights = blobs(3000, 2, 8), np.arange(3000) % 3
    whole = KMedoids(8, random_state=0).fit(X, sample_weight=weights)
    monkeypatch.setattr(medoids, "_MOST_PAIRS", 300**2)
    sampled = KMedoids(8, random_state=0).fit(X, sample_weight=weights)
    assert sampled.n_iter_ > 1 and sampled.inertia_ < 1.01 * whole.inertia_
    assert weights[sampled.medoid_indices_].all()
    assert_array_equal(
        sampled.labels_, oracle.squared_distances(X, sampled.cluster_centers_).argmin(axis=1)
    )


def test_places_a_function_and_repeated_rows():
    model = KMedoids(1, metric="haversine").fit([[0, 179], [0, -179], [0, 180]])
    assert model.medoid_indices_.tolist() == [2] and model.inertia_ == pytest.approx(
        222.39, abs=0.01
    )
    assert (
        KMedoids(1, metric=lambda a, b: abs(a - b).max() ** 0.5).fit([[0], [1], [1], [9]]).inertia_
        == 1 + 8**0.5
    )
    with pytest.raises(ZeroDivisionError):
        KMedoids(1, metric=lambda a, b: 1 // 0).fit([[0], [1]])
    X = np.repeat(blobs(7, 2, 7), 30, axis=0)
    assert KMedoids(7, init="random").fit(X).inertia_ == 0
    with pytest.warns(ConvergenceWarning):
        KMedoids(8).fit(X)


@pytest.mark.parametrize(
    ("cell", "params", "message"),
    [
        (np.nan, {}, "NaN at row 2, column 1"),
        (-3, {}, "-3 at row 2, column 1"),
        (1, {"fixed": [0, 0]}, "different row numbers from 0 to 3"),
        (1, {"fixed": [0, 1, 2]}, "fixed has 3 rows"),
        (1, {"init": [3]}, "name 1 rows"),
        (1, {"metric": "taxi"}, "taxi"),
    ],
)
def test_bad_input(cell, params, message):
    D = np.ones((4, 4))
    D[2, 1] = cell
    with pytest.raises(ValueError, match=message):
        KMedoids(2, **{"metric": "precomputed"} | params).fit(D)
    with pytest.raises(ValueError, match="3 rows and 4 columns"):
        KMedoids(2, metric="precomputed").fit(np.ones((3, 4)))


def test_a_tables_centres_are_its_rows():
    frame = oracle.three_groups(90).round(2)
    result = cluster_table(frame, variant="medoids")
    assert result.k == 3 and all(each in frame.to_numpy().tolist() for each in result.centers)
    assert_array_equal(result.model.predict(frame), result.labels)
