"""Size limits against SciPy's linear programming, and centres that stay where they are."""

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from scipy import sparse
from scipy.optimize import linprog

from kentroid import KMeans, cluster_table, load
from kentroid.algorithms.limits import assignment
from kentroid.backends.cpu import costs as cost_blocks
from kentroid.backends.files import store


def lowest_cost(costs, low, high, weights=None):
    """Of the best assignment, in which rows may be divided."""
    n, k = costs.shape
    weights = np.ones(n) if weights is None else weights
    sizes = sparse.kron(weights[None], sparse.eye(k))
    limits = np.r_[np.broadcast_to(high, k), -np.broadcast_to(low, k)]
    once = sparse.kron(sparse.eye(n), np.ones((1, k)))
    return linprog(
        (costs * weights[:, None]).ravel(), sparse.vstack([sizes, -sizes]), limits, once, np.ones(n)
    ).fun


def assert_within(model, low, high, weights=None):
    sizes = np.bincount(model.labels_, weights, model.n_clusters_)
    assert (low - 1e-9 <= sizes).all() and (sizes <= high + 1e-9).all()


ROWS = {
    "blobs": lambda rng, n: blobs(n, 3, 4, seed=rng.integers(99)),
    "ties": lambda rng, n: rng.integers(4, size=(n, 2)).astype(float),
    "one crowd": lambda rng, n: np.r_[np.zeros((n - 12, 2)), rng.normal(size=(12, 2)) * 9],
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    st.integers(0, 2**32),
    st.sampled_from(list(ROWS)),
    st.sampled_from([20, 61, 900]),
    st.integers(1, 7),
)
def test_the_assignment_is_optimal_for_its_centres(seed, kind, n, k):
    rng = np.random.default_rng(seed)
    X, sizes = ROWS[kind](rng, n), 1 + rng.multinomial(n - k, rng.dirichlet(np.full(k, 5)))
    low = np.maximum(sizes - rng.integers(2, size=k) * rng.integers(n // k, size=k), 0)
    high = sizes + rng.integers(2, size=k) * rng.integers(n // k, size=k)
    with pytest.MonkeyPatch.context() as patch:
        if rng.random() < 0.5:  # as for large data
            patch.setattr(assignment, "_DOUBTFUL_PER_CLUSTER", 1)
            patch.setattr(assignment, "_DOUBTFUL_PER_MOVE", 1)
            patch.setattr(assignment, "_DOUBTFUL_VALUES", 200)
            patch.setattr(cost_blocks, "_KEPT_VALUES", 0)
        effort = rng.choice(["plain", "fast"])
        model = KMeans(
            k, min_size=low, max_size=high, effort=effort, max_iter=4, random_state=seed
        ).fit(X)
    assert_within(model, low, high)
    costs = oracle.squared_distances(X, model.cluster_centers_)
    assert_allclose(model.inertia_, costs[np.arange(n), model.labels_].sum(), atol=1e-9)
    assert_allclose(model.inertia_, lowest_cost(costs, low, high), rtol=1e-7, atol=1e-7)
    priced = costs + model.prices_
    assert_allclose(priced[np.arange(n), model.labels_], priced.min(axis=1), atol=1e-6)


def test_predictions_agree_and_survive_saving(tmp_path):
    X = blobs(500, 2, 3)
    model = KMeans(10, min_size=50, max_size=np.full(10, 0.1), random_state=0).fit(X)
    model.save(tmp_path / "model")
    for each in model, load(tmp_path / "model"):
        assert_array_equal(each.predict(X), model.labels_)
        assert [each.predict(row[None])[0] for row in X] == model.labels_.tolist()
        assert_allclose(each.score(X), -model.inertia_)
        assert_array_equal(each.prices_, model.prices_)
        assert (each.min_size, each.max_size.tolist()) == (50, [0.1] * 10)
    again = KMeans(10, min_size=50, max_size=50, n_jobs=1, random_state=0).fit(X * 2.0**40)
    assert_array_equal(again.labels_, model.labels_)


def test_limits_that_do_not_bind_change_nothing():
    X = blobs(3000, 4, 5)
    free, limited = (KMeans(5, max_size=most, random_state=0).fit(X) for most in (None, 0.9))
    assert_array_equal(free.labels_, limited.labels_)
    assert not limited.prices_.any() and not hasattr(free, "prices_")


@pytest.mark.parametrize("room", [0.001, 0.05])
@pytest.mark.parametrize("n", [60, 4000])
def test_unequal_weights_stay_whole(room, n):
    X, weights = blobs(n, 2, 3), np.random.default_rng(0).lognormal(size=n) * (np.arange(n) % 9 > 0)
    low, high = weights.sum() / 5 * np.array([1 - room, 1 + room])
    model = KMeans(5, min_size=low, max_size=high, random_state=0).fit(X, sample_weight=weights)
    assert_within(model, low, high, weights)
    bound = lowest_cost(oracle.squared_distances(X, model.cluster_centers_), low, high, weights)
    assert model.inertia_ < (1.01 if n > 100 else 1.5) * bound


def test_packing_that_is_tight_or_impossible():
    X = np.arange(5.0)[:, None]
    model = KMeans(2, max_size=6).fit(X, sample_weight=[3, 2, 3, 2, 2])
    assert model.labels_[0] == model.labels_[2] != model.labels_[1]
    with pytest.raises(ValueError, match="no split"):
        KMeans(2, max_size=6).fit(X[:3], sample_weight=[4, 4, 3])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine"])
def test_all_together(metric):
    X, weights = blobs(800, 2, 4).astype("f4"), 1 + np.arange(800) % 3
    fixed = [[3.1, 4.2], [-5.3, 1.7]]
    model = KMeans(5, min_size=0.18, max_size=0.22, fixed=fixed, metric=metric, random_state=0)
    assert_within(
        model.fit(X, sample_weight=weights), 0.18 * weights.sum(), 0.22 * weights.sum(), weights
    )
    assert_array_equal(model.cluster_centers_[:2], np.float32(fixed))
    assert np.count_nonzero(model.predict(X) != model.labels_) < 12


def test_sparse_rows_repeated_rows_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "BLOCK_ROWS", 9000)
    np.save(tmp_path / "rows.npy", repeated := np.repeat(blobs(40, 2, 3), 800, axis=0))
    words = sparse.random_array((600, 900), density=0.01, rng=0)
    for rows, n, memory in (
        (words, 600, None),
        (repeated, 32_000, None),
        (tmp_path / "rows.npy", 32_000, "200kB"),
    ):
        model = KMeans(6, max_size=n // 6 + 1, effort="fast", memory=memory, random_state=0).fit(
            rows
        )
        assert_within(model, 0, n // 6 + 1)


def test_a_chosen_k_keeps_to_what_is_allowed():
    X = oracle.three_groups(300).to_numpy()
    for params, k in (
        ({"max_size": 150}, 3),
        ({"max_size": 70}, 5),
        ({"min_size": 0.4}, 2),
        ({"fixed": X[:4]}, 4),
    ):
        assert KMeans("auto", random_state=0, **params).fit(X).n_clusters_ == k


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_size": 10}, "5 clusters of at most 10 hold 50 rows, and there are 70"),
        ({"min_size": 0.25}, "5 clusters of at least 18 need 90 rows, and there are 70"),
        ({"min_size": 9, "max_size": [8, 20, 20, 20, 20]}, "cluster 0 would hold at least 9 rows"),
        ({"max_size": [40, 40]}, "max_size has 2 values, and there are 5"),
        ({"max_size": -1}, "max_size must be a positive number"),
        ({"min_size": np.nan}, "min_size must be a positive number"),
        ({"max_size": 20, "trim": 0.1}, "trim does not work together"),
        ({"max_size": 20, "device": "cuda"}, "not on a GPU"),
        ({"fixed": np.zeros((6, 2))}, "fixed has 6 centres, and n_clusters is 5"),
        ({"fixed": np.zeros((1, 3))}, "fixed has 3 columns, and X has 2"),
        ({"fixed": [[0, np.nan]]}, "fixed contains NaN"),
    ],
)
def test_refusals(params, message):
    with pytest.raises(ValueError, match=message):
        KMeans(5, **params).fit(blobs(70, 2, 3))


@pytest.mark.parametrize("effort", ["plain", "balanced"])
def test_fixed_centres_stay_and_the_others_are_means(effort):
    X = blobs(2000, 2, 5)
    fixed = np.r_[X[:1] + 0.5, [[1e3, 1e3]]]  # which gets no row, and is not moved for that
    for rows, params in (X, {}), (da.from_array(X, (500, 2)), {}), (X, {"trim": 0.02}):
        model = KMeans(6, fixed=fixed, effort=effort, tol=0, random_state=0, **params).fit(rows)
        labels = np.asarray(model.labels_)
        assert_array_equal(model.cluster_centers_[:2], fixed)
        assert_array_equal(labels, model.predict(X))
        assert_allclose(
            model.cluster_centers_[2:], [X[labels == at].mean(axis=0) for at in range(2, 6)]
        )
    with pytest.raises(ValueError, match="not on Dask"):
        KMeans(3, max_size=900).fit(da.from_array(X))


def test_new_centres_find_the_groups_that_the_fixed_ones_leave():
    middles = np.random.default_rng(0).normal(size=(12, 8)) * 9
    X = middles.repeat(200, axis=0) + np.random.default_rng(1).normal(size=(2400, 8))
    assert (KMeans(12, fixed=middles[:5], random_state=0).fit(X).cluster_sizes_ == 200).all()
    given = KMeans(12, fixed=middles[:5], init=middles[5:]).fit(X)
    assert_allclose(given.cluster_centers_, middles, atol=0.3)


def test_a_table_with_limits(kentroid, tmp_path):
    frame = oracle.three_groups(300).round()
    frame.loc[0, "spend"] = 1e6
    result = cluster_table(frame, 4, min_size="25%")
    assert result.sizes.tolist() == np.bincount(result.labels).tolist() == [75] * 4
    frame.to_csv(tmp_path / "in.csv", index=False)
    status, printed, _ = kentroid(
        "fit", "in.csv", "--max-size", "40", "-o", "out.csv", "--model", "m"
    )
    assert status == 0 and "at most 40" in printed
    assert pd.read_csv(tmp_path / "out.csv").cluster.value_counts().max() <= 40
    assert kentroid("predict", "m", "in.csv")[0] == 0
    assert "one limit or several" in kentroid("fit", "in.csv", "-k", "2", "--max-size", "2,500")[2]
    assert "hold 120 rows" in kentroid("fit", "in.csv", "-k", "3", "--max-size", "40")[2]
