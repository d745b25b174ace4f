"""Very large k, even cells, and many fits at once."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin

from kentroid import KMeans, k_means_many, load
from kentroid.algorithms import balancing
from kentroid.algorithms.search import levels, plan
from kentroid.backends.cpu import lookup, pruned, trees


@pytest.fixture
def sooner(monkeypatch):
    """Two levels from a k that tests can afford."""
    for module in plan, balancing:
        monkeypatch.setattr(module, "LEAST_K", 100)


def imbalance(model):
    return model.n_clusters_ * ((model.cluster_sizes_ / model.cluster_sizes_.sum()) ** 2).sum()


@given(
    st.integers(0, 2**32),
    st.sampled_from(list(oracle.KINDS)),
    st.sampled_from([9, 33, 128]),
    st.sampled_from([2, 65, 700]),
    st.sampled_from([32, 64]),
    st.sampled_from(["f4", "f8"]),
)
def test_pruning_changes_no_label(seed, kind, d, k, width, dtype):
    rng = np.random.default_rng(seed)
    X = oracle.KINDS[kind](rng, 300, d).astype(dtype)
    centers = X[rng.integers(300, size=k)] / 2 + X[rng.integers(300, size=k)] / 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pruned, "is_worth_trying", lambda *_: True)
        patch.setattr(pruned, "_best_width", lambda *_: width)
        labels = KMeans.from_centers(centers, device="cpu").predict(X)
    assert_array_equal(labels, oracle.squared_distances(X, centers).argmin(axis=1))


@given(st.integers(0, 2**32), st.sampled_from(list(oracle.KINDS)), st.sampled_from([1, 3, 8]))
def test_a_tree_changes_no_label(seed, kind, d):
    rng = np.random.default_rng(seed)
    X = oracle.KINDS[kind](rng, 300, d)
    centers = X[rng.integers(300, size=90)] / 2 + X[rng.integers(300, size=90)] / 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trees, "is_worth_trying", lambda *_: True)
        patch.setattr(lookup, "narrow_work", lambda *_: 1e5)
        labels = KMeans.from_centers(centers, device="cpu").predict(X)
    assert_array_equal(labels, oracle.squared_distances(X, centers).argmin(axis=1))


@given(st.integers(0, 2**32))
def test_centres_are_shared_out_within_limits(seed):
    rng = np.random.default_rng(seed)
    most, claims = rng.integers(30, size=9), rng.exponential(size=9) ** 4 * rng.integers(2, size=9)
    total = rng.integers(9, max(most.sum(), 9) + 1)
    quotas = levels.share_out(total, claims, most)
    assert quotas.sum() == total and (quotas >= (most > 0)).all() and (quotas <= most).all()


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize("d", [2, 40])
def test_two_levels_keep_the_promises(sooner, effort, d):
    X, weights = blobs(9000, d, 50, spread=1), np.arange(9000) % 3
    one, two = (
        KMeans(300, effort=effort, n_jobs=n, random_state=0).fit(X, sample_weight=weights)
        for n in (1, 2)
    )
    assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    assert_array_equal(
        one.labels_, oracle.squared_distances(X, one.cluster_centers_).argmin(axis=1)
    )
    assert np.bincount(one.labels_, weights, 300).all()
    plain = KMeans(300, effort="plain", random_state=0).fit(X, sample_weight=weights)
    assert one.inertia_ < (1.1 if effort == "fast" else 1.02) * plain.inertia_


def test_two_levels_with_few_distinct_rows(sooner):
    X = np.repeat(blobs(150, 3, 5), 40, axis=0)
    assert KMeans(150, effort="fast").fit(X).cluster_sizes_.tolist() == [40] * 150
    with pytest.warns(ConvergenceWarning):
        assert KMeans(200).fit(X).inertia_ == 0


def test_more_centres_than_sixteen_bits_count(tmp_path):
    np.save(tmp_path / "rows.npy", X := np.random.default_rng(0).random((90_000, 4), "f4"))
    model = KMeans(70_000, effort="fast", memory="1MB").fit(tmp_path / "rows.npy")
    assert model.cluster_sizes_.all()
    assert_array_equal(
        model.labels_[:200], pairwise_distances_argmin(X[:200], model.cluster_centers_)
    )


@pytest.mark.parametrize("k", [40, 120])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_balance_evens_the_cells_out(sooner, tmp_path, k, metric):
    rng = np.random.default_rng(0)
    X = blobs(12_000, 24, 8, spread=0.5) * rng.lognormal(0, 0.15, (12_000, 1))
    X[:4000] = X[:4000] * 0.7 + 1
    models = [KMeans(k, balance=each, metric=metric, random_state=0).fit(X) for each in (0, 0.2, 1)]
    assert imbalance(models[0]) > imbalance(models[1]) > imbalance(models[2])
    assert (
        imbalance(models[2]) - 1 < (imbalance(models[0]) - 1) * 0.65
        and models[2].inertia_ < 1.06 * models[0].inertia_
    )
    models[2].save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.balance == 1
    assert_array_equal(loaded.predict(X), models[2].labels_)


def test_balance_is_refused_where_it_cannot_work():
    with pytest.raises(ValueError, match="from 0 to 1"):
        KMeans(2, balance=2).fit(blobs(9, 2, 2))
    with pytest.raises(ValueError, match="balance needs dense rows"):
        KMeans(2, balance=1).fit(sparse.random_array((300, 900), density=0.005, rng=0))


def test_many_fits_are_each_a_fit_of_its_own():
    arrays = blobs(700, 20, 6).astype("f4").reshape(700, 5, 4).transpose(1, 0, 2)
    weights = np.random.default_rng(0).random((5, 700))
    centers, labels, inertias = k_means_many(arrays, 6, init=arrays[:, :6], sample_weight=weights)
    assert (centers.shape, labels.shape, centers.dtype) == ((5, 6, 4), (5, 700), np.float32)
    for at, rows in enumerate(arrays):
        alone = KMeans(6, init=rows[:6]).fit(rows, sample_weight=weights[at])
        assert_array_equal(labels[at], alone.labels_)
        assert_allclose(inertias[at], alone.inertia_)
    one, two = (k_means_many(arrays, 9, random_state=0, n_jobs=n)[0] for n in (1, 2))
    assert_array_equal(one, two)


def test_many_fits_name_the_array_at_fault():
    arrays = np.random.default_rng(0).random((3, 20, 2))
    with pytest.raises(ValueError, match="X must have shape"):
        k_means_many(arrays[0], 2)
    arrays[1] = 7
    with pytest.warns(ConvergenceWarning, match=r"X\[1\]"):
        k_means_many(arrays, 2)
    arrays[2, 5, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[2\] contains NaN at row 5, column 1"):
        k_means_many(arrays, 2)


@pytest.mark.parametrize("spread", [0.3, 8])
def test_a_codebook_is_better_than_a_plain_fit(spread):
    X = blobs(20_000, 8, 150, spread=spread).astype("f4")
    fast, plain = (
        KMeans(150, effort=each, max_iter=100, tol=1e-2, random_state=0).fit(X)
        for each in ("fast", "plain")
    )
    assert fast.inertia_ < 1.005 * plain.inertia_
    assert_array_equal(
        fast.labels_, oracle.squared_distances(X, fast.cluster_centers_).argmin(axis=1)
    )
