import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, col, same_groups, squared_distances
from sklearn.cluster import AgglomerativeClustering

from kentroid import Canopy, KMeans
from kentroid.algorithms.init import STARTS
from kentroid.backends.cpu.loading import in_memory


def seeds(start, X, k, weights=None, seed=0):
    data = in_memory(X, weights, 1)
    return data.space.leave(STARTS.get(start, start)(data, k, np.random.default_rng(seed)), float)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("n", [60, 6000])
def test_k_distinct_centres_that_ignore_rows_without_weight(start, n):
    X, weights = blobs(n, 3, 4), np.random.default_rng(0).random(n)
    X[::3], weights[::3] = 1000, 0
    centers = seeds(start, X, 11, weights)
    assert np.unique(centers, axis=0).shape == (11, 3)
    assert centers.max() < 100


@pytest.mark.parametrize("start", ["k-means++", "k-means||", "farthest", "hierarchical", "canopy"])
def test_one_centre_for_each_clear_group(start):
    truth = np.arange(3000) % 8
    X = np.eye(8)[truth] * 100 + np.random.default_rng(0).normal(size=(3000, 8))
    assert same_groups(KMeans.from_centers(seeds(start, X, 8)).predict(X), truth)


def test_farthest_takes_the_row_whose_nearest_centre_is_farthest():
    X = blobs(500, 2, 5)
    centers = seeds("farthest", X, 12)
    for count in range(1, 12):
        nearest = squared_distances(X, centers[:count]).min(axis=1)
        assert_array_equal(centers[count], X[nearest.argmax()])


def test_uniform_fills_the_ranges_and_leaves_no_cluster_empty():
    X = np.column_stack([np.r_[np.arange(300), 1e4], np.r_[-5, np.zeros(300)]])
    centers = seeds("uniform", X, 200)
    assert_allclose(
        [centers.min(axis=0), centers.max(axis=0)] / np.ptp(X, axis=0), [[0, -1], [1, 0]], atol=0.03
    )
    assert KMeans(9, init="uniform", effort="plain").fit(X).cluster_sizes_.all()


def test_hierarchical_is_wards():
    X = blobs(300, 3, 6, spread=1)
    labels = AgglomerativeClustering(7).fit_predict(X)
    expected = sorted(X[labels == label].mean(axis=0).tolist() for label in range(7))
    assert_allclose(sorted(seeds("hierarchical", X, 7).tolist()), expected)


def test_canopy_thresholds():
    X = col(0, 1, 2, 100, 101, 102, 130)
    assert_allclose(sorted(seeds(Canopy(5, 3).centers, X, 3)[:, 0]), [1, 101, 130])
    assert_allclose(sorted(seeds(Canopy(50, 3).centers, X, 2)[:, 0]), [1, 108.25])
    assert KMeans(5, init=Canopy(tight=500), effort="plain").fit(X).cluster_sizes_.all()
    with pytest.raises(ValueError, match="at least its tight"):
        Canopy(1, 2)


@pytest.mark.parametrize("d", [2, 60])
def test_farthest_is_the_one_at_a_time_rule_on_many_rows(d):
    X = np.random.default_rng(d).normal(size=(4000, d))
    start = seeds("farthest", X, 60)
    costs = np.minimum.accumulate(squared_distances(X, start), axis=1)
    assert (X[costs.argmax(axis=0)[:-1]] == start[1:]).all()
