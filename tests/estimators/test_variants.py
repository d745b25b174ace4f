import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs, col, squared_distances
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

from kentroid import BisectingKMeans, MiniBatchKMeans

VARIANTS = [MiniBatchKMeans, BisectingKMeans]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("n", "d", "k"), [(200, 1, 5), (9000, 3, 12), (5000, 140, 30)])
def test_promises(variant, n, d, k):
    X, weights = blobs(n, d, k, spread=1.5), np.arange(n) % 3
    X[::3] += 1000
    one, two = (
        variant(k, random_state=0, n_jobs=jobs).fit(X, sample_weight=weights) for jobs in (1, 2)
    )
    assert_exact(one, X, weights)
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert np.bincount(one.labels_, weights, k).all()
    assert one.cluster_centers_.max() < 100
    scaled = variant(k, random_state=0).fit(X * 2.0**-600, sample_weight=weights)
    assert_array_equal(scaled.labels_, one.labels_)


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_costlier_than_scikit_learn(variant):
    X, theirs = blobs(20_000, 6, 30, spread=2), getattr(cluster, variant.__name__)
    ours, theirs = (
        [kind(20, random_state=seed).fit(X).inertia_ for seed in range(3)]
        for kind in (variant, theirs)
    )
    assert np.mean(ours) < np.mean(theirs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_fewer_points_than_clusters(variant):
    with pytest.warns(ConvergenceWarning) as caught:
        model = variant(5).fit(col(np.repeat([0.1, 0.7, 1.3], 7)))
    assert (len(caught), model.inertia_) == (1, 0)


@pytest.mark.parametrize("seed", range(10))
def test_minibatch_keeps_a_small_far_group(seed):
    r = np.random.default_rng(0)
    X = np.concatenate([r.normal(size=(5000, 2)), r.normal(100, 1, (10, 2))])
    assert MiniBatchKMeans(4, random_state=seed).fit(X).cluster_centers_.max() > 99


@pytest.mark.parametrize(
    ("batch", "rows_each", "d"), [(100, 1000, 2), (37, 500, 2), (50, 3000, 30), (3, 60, 2)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_stream_sorted_by_group(batch, rows_each, d, seed):
    rng = np.random.default_rng(seed)
    groups = 10.0 * np.pad(np.column_stack(np.divmod(rng.permutation(6), 3)), ((0, 0), (0, d - 2)))
    X, model = np.repeat(groups, rows_each, axis=0), MiniBatchKMeans(6, random_state=seed)
    X += rng.normal(size=X.shape)
    for start in range(0, len(X), batch):
        model.partial_fit(X[start : start + batch])
    assert squared_distances(groups, model.cluster_centers_).min(axis=1).max() < 2
    assert_exact(model, X[start:])


def test_partial_fit_keeps_running_means():
    model = MiniBatchKMeans(2, init=[[0], [10]]).partial_fit(col(-1, 1, 9, 11))
    assert_allclose(
        model.partial_fit(col(1, 10), sample_weight=[2, 1]).cluster_centers_, col(0.5, 10)
    )


def test_minibatch_without_labels():
    X = blobs(5000, 2, 3)
    model = MiniBatchKMeans(3, compute_labels=False, random_state=0).fit(X)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.1)


def test_bisecting_passes_over_a_cluster_of_one_point():
    model = BisectingKMeans(4, bisecting_strategy="largest_cluster").fit(col(np.zeros(20), 5, 6, 9))
    assert sorted(model.cluster_sizes_) == [1, 1, 1, 20]


@pytest.mark.parametrize(
    ("strategy", "sizes"), [("biggest_inertia", [2, 2, 8]), ("largest_cluster", [4, 4, 4])]
)
def test_strategies_and_tree(strategy, sizes):
    X = col(0, 0, 0, 0, 1, 1, 1, 1, 100, 101, 120, 121)
    model = BisectingKMeans(3, bisecting_strategy=strategy, n_init=5, random_state=0).fit(X)
    tree, is_leaf = model.tree_, model.tree_.labels >= 0
    assert sorted(model.cluster_sizes_) == sizes
    assert tree.children[0].tolist() == [1, 2]
    assert_allclose(tree.centers[0], X.mean(axis=0))
    assert_array_equal(tree.centers[is_leaf], model.cluster_centers_[tree.labels[is_leaf]])
    assert_allclose(tree.weights[tree.children[~is_leaf]].sum(axis=1), tree.weights[~is_leaf])
    assert tree.inertias[is_leaf].sum() == pytest.approx(model.inertia_)


@pytest.mark.parametrize("field", ["inertias", "weights"])
@pytest.mark.parametrize("params", [{}, {"init": "uniform", "n_init": 2}, {"tol": 0}])
def test_each_split_is_of_the_largest_leaf_and_shares_out_its_rows(field, params):
    rng = np.random.default_rng(0)
    X, weights = rng.lognormal(size=(9000, 3)), rng.integers(4, size=9000)
    strategy = "biggest_inertia" if field == "inertias" else "largest_cluster"
    model = BisectingKMeans(40, bisecting_strategy=strategy, random_state=0, **params)
    tree, leaves = model.fit(X, sample_weight=weights).tree_, {0}
    for split in range(39):
        parent = max(
            leaves,
            key=lambda node: (getattr(tree, field)[node], tree.children[node, 0] == 2 * split + 1),
        )
        halves = tree.children[parent]
        assert halves.tolist() == [2 * split + 1, 2 * split + 2]
        assert tree.weights[halves].sum() == tree.weights[parent] > tree.weights[halves].max()
        assert tree.inertias[halves].sum() < tree.inertias[parent]
        leaves = leaves - {parent} | set(halves.tolist())


GRID = np.array([[x, y] for x in range(5) for y in range(4)]) * 10.0


@pytest.mark.parametrize("seed", range(8))
def test_a_new_group_renumbers_no_centre_that_stays(seed):
    rng = np.random.default_rng(seed)
    model = MiniBatchKMeans(8, random_state=seed)
    before = model.partial_fit(
        GRID[rng.integers(7, size=700)] + rng.normal(size=(700, 2))
    ).cluster_centers_
    after = model.partial_fit(rng.normal(size=(100, 2)) + 200).cluster_centers_
    assert np.sort(np.linalg.norm(after - before, axis=1) > 3).tolist() == [False] * 7 + [True]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_stream_keeps_a_given_start(seed, is_sorted):
    rng = np.random.default_rng(seed)
    groups, model = (
        rng.choice(20, 1000, p=rng.dirichlet(np.ones(20))),
        MiniBatchKMeans(20, init=GRID),
    )
    for batch in np.split(np.sort(groups) if is_sorted else groups, 20):
        model.partial_fit(GRID[batch] + rng.normal(size=(50, 2)))
        assert np.linalg.norm(model.cluster_centers_ - GRID, axis=1).max() < 4


def test_a_given_start_still_makes_room_for_a_new_group():
    rng = np.random.default_rng(0)
    model = MiniBatchKMeans(3, init=[[0, 0], [1, 0], [20, 0]]).partial_fit(rng.normal(size=(99, 2)))
    centers = model.partial_fit(rng.normal(size=(99, 2)) + 200).cluster_centers_
    assert centers[2].tolist() == [20, 0] and abs(centers - 200).sum(axis=1).min() < 1
