import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, col, squared_distances

from kentroid import KMeans

GRID = 10.0 * np.column_stack(np.divmod(np.arange(15), 5))


def with_wild_rows(reach, seed=0):
    rng = np.random.default_rng(seed)
    X = GRID[np.arange(3000) % 15] + rng.normal(size=(3000, 2))
    return np.concatenate([X, GRID.mean(axis=0) + rng.uniform(-reach, reach, (60, 2))])


@pytest.mark.parametrize("reach", [30, 300, 1e6])
def test_trimming_finds_every_group(reach):
    for seed in range(10):
        model = KMeans(15, trim=0.02, random_state=seed).fit(with_wild_rows(reach, seed))
        assert squared_distances(GRID, model.cluster_centers_).min(axis=1).max() < 0.25


@pytest.mark.parametrize("effort", ["plain", "fast", "balanced"])
def test_trimmed_rows_are_the_farthest(effort):
    X = with_wild_rows(1e4)
    model = KMeans(15, trim=0.03, effort=effort, random_state=0).fit(X)
    squares, kept = squared_distances(X, model.cluster_centers_), model.labels_ >= 0
    assert set(np.flatnonzero(~kept)) == set(np.argsort(squares.min(axis=1))[-91:])
    assert not kept[3000:].any()
    assert_array_equal(model.labels_[kept], squares.argmin(axis=1)[kept])
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(squares.min(axis=1)[kept].sum()) == -model.score(X)
    assert model.cluster_sizes_.sum() == kept.sum()
    assert model.outliers(X)[~kept].all()


def test_trimming_counts_weights_as_repeats():
    X, weights = blobs(300, 2, 3), np.random.default_rng(0).integers(5, size=300)
    weighted = KMeans(3, init=X[:3], trim=0.1).fit(X, sample_weight=weights)
    repeated = KMeans(3, init=X[:3], trim=0.1).fit(np.repeat(X, weights, axis=0))
    assert_array_equal(np.repeat(weighted.labels_, weights), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


def test_trimming_one_column():
    model = KMeans(2, trim=0.15, random_state=0).fit(col(0, 1, 2, 10, 11, 12, 500))
    assert (model.labels_[-1], model.inertia_) == (-1, pytest.approx(4))


@pytest.mark.parametrize("trim", [-0.1, 1, "0.1"])
def test_trim_must_be_a_share(trim):
    with pytest.raises(ValueError, match="trim must"):
        KMeans(2, trim=trim).fit(blobs(9, 2, 2))


@pytest.mark.parametrize("d", [1, 2, 10, 200])
@pytest.mark.parametrize("n", [200, 20_000])
def test_clean_groups_have_next_to_no_outliers(d, n):
    rng, truth = np.random.default_rng(0), np.arange(n) % 4
    spreads = np.array([0.3, 1, 1, 3])[truth, None] * rng.uniform(0.2, 1, d)
    X = 40 * truth[:, None] + rng.normal(size=(n, d)) * spreads
    assert KMeans(4, random_state=0).fit(X).outliers(X).mean() < 0.001


def test_far_rows_are_judged_by_their_own_clusters_spread():
    rng = np.random.default_rng(0)
    X = np.concatenate([rng.normal(0, 0.1, (500, 2)), rng.normal(100, 5, (500, 2))])
    X[:15] = rng.normal(0, 0.1, (15, 2)) + np.array([3, 0])
    model = KMeans(2, random_state=0).fit(X)
    assert np.flatnonzero(model.outliers(X)).tolist() == list(range(15))
    assert model.outliers([[103, 100], [100, 160]]).tolist() == [False, True]


def test_a_tiny_remote_cluster_is_outliers():
    X = np.concatenate([blobs(600, 2, 2, spread=10), [[500, 500], [501, 500], [500, 501]]])
    assert np.flatnonzero(KMeans(3, random_state=0).fit(X).outliers(X)).tolist() == [600, 601, 602]


def test_given_centres_know_no_usual_distance():
    with pytest.raises(ValueError, match="Fit the model"):
        KMeans.from_centers([[0]]).outliers([[1]])
