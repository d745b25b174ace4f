"""The seven promises of docs/python.md."""

import tracemalloc
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs
from sklearn.exceptions import ConvergenceWarning
from test_kernels import problems

from kentroid import KMeans, kmeans_plusplus
from kentroid.algorithms import lloyd
from kentroid.algorithms.init import STARTS
from kentroid.backends.cpu.loading import in_memory
from kentroid.backends.cpu.repeats import RepeatsShard
from kentroid.backends.cpu.rows import Rows
from kentroid.backends.cpu.shard import MemoryShard


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("effort", ["plain", "fast", "balanced"])
@given(problems(), st.sampled_from(list(STARTS)), st.sampled_from([1, 3, 300]), st.booleans())
def test_exact_and_k_means_k(effort, problem, init, max_iter, weighted):
    X, k, rng = problem
    k = min(k, len(X))
    weights = rng.integers(4, size=len(X)) + (np.arange(len(X)) == 0) if weighted else None
    model = KMeans(k, init=init, n_init=1, max_iter=max_iter, effort=effort, random_state=0)
    assert_exact(model.fit(X, sample_weight=weights), X, weights)
    present = weights > 0 if weighted else slice(None)
    assert len(set(model.labels_[present])) == min(k, len(np.unique(X[present], axis=0)))
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=k))


@pytest.mark.parametrize("d", [3, 200])
def test_identical_rows_are_their_own_centre(d):
    points = np.random.default_rng(0).random((6, d))
    X = np.repeat(points, [3, 7, 11, 13, 17, 19], axis=0)
    model = KMeans(6, init=X[:6] + np.arange(6)[:, None] / 7).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_], X)
    assert model.inertia_ == 0


@pytest.mark.parametrize(("n", "d", "k"), [(60_000, 3, 20), (20_000, 20, 9), (6000, 150, 70)])
def test_same_bits_at_any_thread_count(n, d, k):
    X = blobs(n, d, 30, spread=1)
    one, *others = (KMeans(k, random_state=1, n_jobs=jobs).fit(X) for jobs in (1, 2, 5))
    for other in others:
        assert_array_equal(other.cluster_centers_, one.cluster_centers_)
        assert_array_equal(other.labels_, one.labels_)
        assert other.inertia_ == one.inertia_


@pytest.mark.parametrize(
    ("factor", "shift"), [(1e-200, 0), (1e200, 0), (-3, 0), (1, 1e7), (1e-6, 5)]
)
@pytest.mark.parametrize("d", [2, 140])
def test_indifferent_to_units(factor, shift, d):
    X = blobs(600, d, 9, spread=1.5)
    expected, model = (KMeans(7, random_state=0).fit(rows) for rows in (X, X * factor + shift))
    assert oracle.same_groups(model.labels_, expected.labels_)
    assert_array_equal(model.predict(X * factor + shift), model.labels_)


@pytest.mark.parametrize("init", STARTS)
def test_too_few_distinct_points_warn_once(init):
    X = np.repeat([[0.0, 1], [2, 3], [9, 9]], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match="only 2 distinct") as caught:
        model = KMeans(4, init=init, n_init=3).fit(X, sample_weight=X[:, 0] < 9)
    assert len(caught) == 1
    assert model.inertia_ == 0


@pytest.mark.parametrize("d", [2, 140])
@pytest.mark.parametrize("start", [slice(8), [0, 0, 0, 1, 1, 2, 3, 4]])
def test_weights_are_repeats(d, start):
    X, weights = blobs(400, d, 6), np.random.default_rng(1).integers(4, size=400)
    weighted = KMeans(8, init=X[start]).fit(X, sample_weight=weights)
    repeated = KMeans(8, init=X[start]).fit(np.repeat(X, weights, axis=0))
    assert_array_equal(np.repeat(weighted.labels_, weights), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert weighted.n_iter_ == repeated.n_iter_


def test_draws_follow_weight_times_cost():
    X, weights = oracle.col(0, 1, 3, 50), np.array([2.0, 1, 1, 0])
    counts = np.zeros((4, 4))
    for seed in range(1500):
        _, rows = kmeans_plusplus(X, 2, sample_weight=weights, random_state=seed, n_local_trials=1)
        counts[tuple(rows)] += 1
    second = (X - X.T) ** 2 * weights
    expected = weights[:, None] / 4 * second / second.sum(axis=1, keepdims=True)
    assert_allclose(counts / 1500, expected, atol=0.035)
    assert not counts[expected == 0].any()


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", ">i2", "i4", "u8", "f2", ">f4", "f8", "g"]
)
@pytest.mark.parametrize("d", [3, 141])
def test_any_dtype_and_layout(dtype, d):
    values = np.random.default_rng(0).normal(size=(300, d)) * 25
    X = (values > 0 if dtype == "?" else abs(values) if "u" in dtype else values).astype(dtype)
    expected = KMeans(5, random_state=0).fit(X)
    assert_exact(expected, X)
    assert expected.cluster_centers_.dtype == ("f4" if dtype in ("f2", ">f4") else "f8")
    unaligned = np.ndarray(X.shape, dtype, b"\0" + X.tobytes(), 1)
    strided = np.repeat(X[::-1, ::-1], 2, axis=1)[::-1, ::-2]
    for layout in np.asfortranarray(X), strided, unaligned:
        model = KMeans(5, random_state=0).fit(layout)
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
        assert_array_equal(model.transform(layout), expected.transform(X))


def test_every_float16_is_read_right():
    X = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    model, finite = KMeans.from_centers([[-1e5]]), X[np.isfinite(X[:, 0])]
    assert_array_equal(model.score_samples(finite), -((finite[:, 0].astype(float) + 1e5) ** 2))
    with pytest.raises(ValueError, match="infinity at row 31744"):
        model.predict(X)


@pytest.mark.parametrize("form", ["uint8", "memory map", "fortran"])
def test_input_is_not_copied(form, tmp_path):
    X = np.random.default_rng(0).integers(256, size=(120_000, 256), dtype=np.uint8)
    X[::2] //= 2
    if form == "memory map":
        np.save(tmp_path / "X.npy", X)
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    elif form == "fortran":
        X = np.asfortranarray(X)
    KMeans(2).fit(X[:3000])
    tracemalloc.start()
    KMeans(2, max_iter=3).fit(X).score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.6


@pytest.mark.parametrize("init", [*STARTS, np.eye(3)])
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("n", [40, 40_000])
def test_bad_values_are_located(init, bad, word, n):
    X = np.round(blobs(n, 3, 3))
    fitted = KMeans(3).fit(X)
    X[37, 2] = bad
    for call in KMeans(3, init=init).fit, fitted.predict, fitted.transform, fitted.score:
        with pytest.raises(ValueError, match=f"{word} at row 37, column 2"):
            call(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("cells", "what"), [([1, None, 3], "NaN"), (["1", "12 kg", "3"], "'12 kg'")]
)
def test_bad_cells_of_a_frame_are_named(frame, cells, what):
    with pytest.raises(ValueError, match=f"{what} at row 1, column 'mass'"):
        KMeans(2).fit(frame({"age": [1.0, 2, 3], "mass": cells}))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must"),
        ({"n_clusters": 2.5}, "n_clusters must"),
        ({"n_clusters": 11}, "n_samples=10 should be >= n_clusters=11"),
        ({"init": "kmeans"}, "init must be one of"),
        ({"init": np.zeros((3, 2))}, "number of clusters 8"),
        ({"init": np.full((8, 2), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init must"),
        ({"max_iter": 0}, "max_iter must"),
        ({"tol": -1}, "tol must"),
        ({"algorithm": "full"}, "algorithm must"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"random_state": "seed"}, "random_state must"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**params).fit(blobs(10, 2, 2))


def test_a_placeholder_that_overflows_is_reported():
    X = blobs(1000, 2, 3)
    X[5, 0] = 1e308
    with pytest.raises(ValueError, match="overflow float64"):
        KMeans(3, random_state=0).fit(X)


@pytest.mark.parametrize("weighted", [False, True])
def test_repeated_rows_give_lloyds_result(weighted):
    X = np.round(blobs(40_000, 3, 5, spread=2))
    weights = np.random.default_rng(0).integers(3, size=len(X)) * 1.0 if weighted else None
    assert isinstance(in_memory(X, weights, 1).shards[0], RepeatsShard)
    start, rows = kmeans_plusplus(X, 6, sample_weight=weights, random_state=0)
    assert weights is None or weights[rows].all()
    model = KMeans(6, init=start, max_iter=5, tol=0).fit(X, sample_weight=weights)
    assert_exact(model, X, weights)
    assert_allclose(model.cluster_centers_, list(oracle.lloyd(X, start, 5, weights))[-1][1])


@pytest.mark.parametrize("init", STARTS)
def test_shards_give_the_result_of_the_whole(init):
    X = blobs(5000, 4, 7)
    whole = in_memory(X, None, 1)
    cuts = [(0, 1), (1, 3100), (3100, 5000)]
    parts = replace(whole, shards=[MemoryShard(Rows(X[a:b], whole.space, 1, a)) for a, b in cuts])
    runs = []
    for data in whole, parts:
        centers = STARTS[init](data, 9, np.random.default_rng(0))
        centers[-2:] = centers[0]  # two clusters to repair
        runs.append(lloyd.run(data, centers, lloyd.Rule(50)))
    assert_array_equal(parts.labels(), whole.labels())
    assert_allclose(runs[1].centers, runs[0].centers)
    assert runs[1].totals.cost == pytest.approx(runs[0].totals.cost)
