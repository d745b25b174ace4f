"""The contract of a shard, and the promises that rest on it, on the device that --device names."""

import os

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import KINDS, assert_exact, blobs, col, squared_distances
from sklearn.exceptions import ConvergenceWarning

from kentroid import KMeans
from kentroid.algorithms.coresets import coreset
from kentroid.algorithms.init import STARTS
from kentroid.backends.stores import open_store
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective

# Triton's interpreter takes milliseconds for each tile.
INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))
ROWS = 300 if INTERPRETED else 6000
SHAPES = [(3, 5), (20, 70), (128, 66), (150, 131)]
CASES = [(kind, *shape) for kind in KINDS for shape in SHAPES]
CASES = [*CASES[:4], *CASES[5::4]] if INTERPRETED else CASES


def data_on(device, X, weights=None):
    return open_store(X, Metric(), 2, weights, device=device).data(Objective())


@pytest.mark.parametrize(("kind", "d", "k"), CASES)
def test_each_pass_is_lloyds_whatever_the_centres_do(device, kind, d, k):
    rng = np.random.default_rng([d, len(kind)])
    X = KINDS[kind](rng, ROWS + 1, d).astype("f4" if d == 128 else "f8")
    weights = rng.integers(3, size=len(X)) * rng.random(len(X)) if d in (3, 150) else None
    data, centers = data_on(device, X, weights), X[rng.integers(len(X), size=k)].astype(float)
    weights = np.ones(len(X)) if weights is None else weights
    before = np.full(len(X), -1)
    for step in range(6 if INTERPRETED else 24):
        totals, squares = data.assign(data.space.enter(centers)), squared_distances(X, centers)
        labels = np.array(data.labels())
        # The order of float64's additions can decide between distances that agree to 15 digits.
        assert_allclose(squares[np.arange(len(X)), labels], squares.min(axis=1), rtol=2e-15)
        if kind == "ties" and not step:
            assert_array_equal(labels, squares.argmin(axis=1))
        assert totals.n_changed == np.count_nonzero((labels != before) & (weights > 0))
        assert_allclose(totals.weights, np.bincount(labels, weights, k), rtol=1e-10)
        cost = data.space.unscale_cost(totals.cost)
        assert_allclose(cost, weights @ squares.min(axis=1), rtol=1e-9)
        means, before = np.array(data.space.leave(totals.means, np.float64)), labels
        for label in np.flatnonzero(totals.weights):
            members = (labels == label) & (weights > 0)
            mean = np.average(X[members].astype(float), 0, weights[members])
            assert_allclose(means[label], mean, rtol=0, atol=1e-11 * np.abs(X[members]).max())
        moving = rng.random((k, 1)) < rng.choice([0.05, 0.3, 1])
        size = rng.choice([1e-6, 1e-3, 0.03, 0.3, 1, -5]) * (step % 3 == 1)
        centers = means + moving * size * (X[rng.integers(len(X), size=k)] - means)


def test_rows_are_drawn_by_weight_times_cost(device):
    X, weights = col(0, 1, 3, 50, 4), np.array([2.0, 1, 1, 0, 0.5])
    data = data_on(device, X, weights)
    chances = (np.arange(180) + 0.5) / 180
    drawn = data.draw(chances, data.space.enter(col(0)))
    assert np.bincount(drawn.indices).tolist() == [0, 10, 90, 0, 80]
    assert_array_equal(data.space.leave(drawn.points, np.float64), X[drawn.indices])
    assert np.bincount(data.draw(chances).indices).tolist() == [80, 40, 40, 0, 20]
    assert data.draw(chances, data.space.enter(col(0, 1, 3, 4))) is None


def test_a_subset_stands_for_all_rows(device):
    X = blobs(3000, 3, 4)
    data, rng = data_on(device, X), np.random.default_rng(0)
    centers = data.space.enter(X[:4])
    whole = data.assign(centers)
    for rough in None, centers:
        part = coreset(data, 600, rng, rough).assign(centers)
        assert part.cost == pytest.approx(whole.cost, rel=0.1)
        assert_allclose(part.weights, whole.weights, atol=150)


def test_costliest_extent_and_farthest_pass_over_rows_without_weight(device):
    data = data_on(device, col(1, 9, 9, -70, 5, 0), np.array([1.0, 1, 1, 0, 1, 1]))
    zero, scale = data.space.enter(col(0)), data.space.scale
    data.assign(zero)
    assert (data.costliest(9) / scale).tolist() == [[9], [5], [1]]
    assert (np.array(data.extent()) / scale).tolist() == [[0], [9]]
    assert (data.farthest(zero, 3)[1] / scale).tolist() == [[9], [9], [5]]
    assert data.farthest(col(0, 9 * scale), 1)[1] / scale == 5


@pytest.mark.parametrize(
    ("init", "effort", "k"),
    [(init, "plain", 6) for init in STARTS]
    + [("k-means++", effort, k) for effort in ("plain", "fast", "balanced") for k in (7, 70)]
    + [("random", "thorough", 70)],
)
def test_fits_are_exact(device, init, effort, k):
    X = blobs(ROWS if effort == "plain" else ROWS + 1800, 3, k, spread=30).astype("f4")
    model = KMeans(k, init=init, n_init=1, effort=effort, max_iter=8, random_state=0, device=device)
    assert_exact(model.fit(X), X)
    assert model.cluster_centers_.dtype == "f4"
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_))
    assert model.cluster_sizes_.all()


def test_the_same_seed_gives_the_same_bits(device):
    X = blobs(ROWS * 2, 20, 30, spread=1)
    weights = np.random.default_rng(0).random(len(X))
    params = {"max_iter": 4 if INTERPRETED else 99, "effort": "plain", "device": device}
    one, other = (KMeans(70, random_state=1, **params).fit(X, None, weights) for _ in range(2))
    assert_array_equal(one.cluster_centers_, other.cluster_centers_)
    assert one.inertia_ == other.inertia_
    assert_array_equal(one.cluster_sizes_, np.bincount(one.labels_))


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e7), (3e4, 0)])
def test_indifferent_to_units(device, factor, shift):
    X = blobs(200, 20, 5, spread=1.5)
    moved = X * factor + shift
    model = KMeans(5, init=moved[:5], tol=0, device=device).fit(moved)
    assert_array_equal(model.labels_, list(oracle.lloyd(X, X[:5], 300))[-1][0])


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "u8", "f2", "f4"])
def test_any_dtype_and_layout(device, dtype):
    values = np.random.default_rng(0).normal(size=(200, 20)) * 2500
    X = (values > 0 if dtype == "?" else abs(values) % 256 if "u" in dtype else values).astype(
        dtype
    )
    X = np.asfortranarray(X)[::-1]
    X.flags.writeable = False
    model = KMeans(4, init=X[:4], max_iter=2, device=device).fit(X)
    assert_exact(model, X)
    squares = squared_distances(X, model.cluster_centers_)
    assert_allclose(model.transform(X), np.sqrt(squares), rtol=1e-6)
    assert_allclose(model.score_samples(X), -squares.min(axis=1), rtol=1e-12)


def test_identical_rows_are_their_own_centre(device):
    X = np.repeat(np.random.default_rng(0).random((6, 3)), [3, 7, 11, 13, 17, 19], axis=0)
    model = KMeans(6, init=X[:6] + np.arange(6)[:, None] / 7, device=device).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_], X)
    assert model.inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="only 6 distinct"):
        assert KMeans(8, random_state=0, device=device).fit(X).inertia_ == 0


def test_weights_are_repeats(device):
    X, weights = blobs(150, 3, 6), np.random.default_rng(1).integers(4, size=150)
    start = X[[0, 0, 0, 1, 1, 2, 3, 4]]
    weighted = KMeans(8, init=start, device=device).fit(X, sample_weight=weights)
    repeated = KMeans(8, init=start, device="cpu").fit(np.repeat(X, weights, axis=0))
    assert_array_equal(np.repeat(weighted.labels_, weights), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.n_iter_ == repeated.n_iter_


def test_cosine_ignores_length_and_leaves_out_zeros(device):
    rng = np.random.default_rng(0)
    units = blobs(200, 20, 4)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    X = units * 10.0 ** rng.integers(-200, 200, (200, 1))
    X[50] = 0
    model = KMeans(4, init=units[:4], metric="cosine", device=device).fit(X)
    gaps = 1 - units @ model.cluster_centers_.T
    expected = np.where(X.any(axis=1), gaps.argmin(axis=1), -1)
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.cluster_sizes_, np.bincount(expected[expected >= 0]))
    assert model.inertia_ == pytest.approx(gaps.min(axis=1)[expected >= 0].sum())
    assert_allclose(model.transform(X), np.where(expected[:, None] < 0, 1, gaps), atol=1e-12)
    with pytest.raises(ValueError, match="all zeros"):
        model.fit(np.zeros((9, 20)))


def test_haversine_measures_km(device):
    X = np.array([[0, 179.0], [0, -179], [50, 8], [50, 8]])
    model = KMeans(2, init=X[[0, 2]], metric="haversine", device=device).fit(X)
    assert model.labels_.tolist() == [0, 0, 1, 1]
    assert_allclose(model.transform(X).min(axis=1), [111.195, 111.195, 0, 0], atol=1e-3)


@pytest.mark.parametrize("weights", [None, np.full(200, 0.1)])
def test_trimmed_rows_are_the_far_ones(device, weights):
    X = blobs(200, 3, 3, spread=20)
    X[:4] += np.array([900, -700, 500, -1100])[:, None]
    model = KMeans(3, trim=0.02, random_state=0, device=device).fit(X, sample_weight=weights)
    assert np.flatnonzero(model.labels_ < 0).tolist() == [0, 1, 2, 3]
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.outliers(X), model.labels_ < 0)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)


def test_k_is_chosen(device):
    assert (
        KMeans("auto", random_state=0, device=device).fit(blobs(200, 3, 4, 1, 30)).n_clusters_ == 4
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_bad_values_are_located(device, metric, bad, word):
    X = blobs(100, 3, 3)
    model = KMeans(3, init=X[:3].copy(), metric=metric, max_iter=1, device=device).fit(X)
    X[37, 2] = bad
    for call in model.predict, model.transform, model.score, model.fit:
        with pytest.raises(ValueError, match=f"{word} at row 37, column 2"):
            call(X)


def test_a_placeholder_that_overflows_is_reported(device):
    X = blobs(1000, 3, 3)
    X[5, 0] = 1e308
    with pytest.raises(ValueError, match="overflow float64"):
        KMeans(3, random_state=0, device=device).fit(X)
