from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_exact, blobs, same_groups, squared_distances
from sklearn import cluster
from sklearn.datasets import load_iris

from kentroid import KMeans
from kentroid.algorithms import lloyd
from kentroid.algorithms.init import STARTS
from kentroid.algorithms.merging import best_partners
from kentroid.algorithms.search import EFFORTS, search
from kentroid.algorithms.search.projection import project
from kentroid.backends.cpu.loading import in_memory

# Proven by du Merle, Hansen, Jaumard and Mladenovic (2000).
IRIS_OPTIMA = [152.348, 78.8514, 57.2285, 46.4462, 39.04, 34.2982, 29.9889, 27.7861, 25.834]


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, 2)))
@pytest.mark.parametrize(("effort", "hits"), [("auto", 4), ("thorough", 5)])
def test_iris_optima(k, optimum, effort, hits):
    X = load_iris().data
    costs = [KMeans(k, effort=effort, random_state=seed).fit(X).inertia_ for seed in range(5)]
    assert sum(cost == pytest.approx(optimum, rel=1e-5) for cost in costs) >= hits


@pytest.mark.parametrize(("rows_each", "columns"), [(20, 2), (200, 2), (100, 60)])
def test_all_36_blobs_are_found_on_every_seed(rows_each, columns):
    truth = np.repeat(np.arange(36), rows_each)
    X = np.random.default_rng(0).normal(size=(len(truth), columns))
    grid = 8.0 * np.column_stack(np.divmod(np.arange(36), 6))
    X[:, :2] += grid[truth]
    for seed in range(20):
        centers = KMeans(36, random_state=seed).fit(X).cluster_centers_[:, :2]
        assert len(set(squared_distances(centers, grid).argmin(axis=1))) == 36


@pytest.mark.parametrize(("d", "k"), [(3, 4), (50, 4), (50, 60)])
def test_a_tiny_remote_group_gets_a_centre(d, k):
    X = blobs(60_000, d, k - 1, spread=10)
    X[30_001:30_004] += 1e4
    labels = KMeans(k, random_state=0).fit_predict(X)
    assert np.count_nonzero(np.isin(labels, labels[30_001:30_004])) == 3


@pytest.mark.parametrize(
    ("n", "d", "k"), [(8000, 2, 30), (5000, 12, 20), (3000, 80, 12), (3000, 60, 90), (6000, 3, 300)]
)
def test_no_worse_than_ten_restarts(n, d, k):
    X = blobs(n, d, 2 * k, spread=1.5)
    model = KMeans(k, random_state=0).fit(X)
    assert_exact(model, X)
    assert model.inertia_ <= 1.0005 * cluster.KMeans(k, n_init=10, random_state=0).fit(X).inertia_


def test_more_effort_gives_a_lower_cost():
    X = blobs(4000, 40, 300, spread=0.7)
    efforts = "plain", "fast", "balanced", "thorough"
    costs = [KMeans(100, effort=effort, random_state=0).fit(X).inertia_ for effort in efforts]
    assert costs == sorted(costs, reverse=True)


def test_no_single_row_would_move():
    X, weights = blobs(300, 5, 4, spread=1), np.random.default_rng(0).random(300) + 0.1
    model = KMeans(12, random_state=0).fit(X, sample_weight=weights)
    squares, own = squared_distances(X, model.cluster_centers_), (np.arange(300), model.labels_)
    masses = np.bincount(model.labels_, weights)
    leaving = squares[own] * masses[model.labels_] / (masses[model.labels_] - weights)
    joining = squares * masses / (masses + weights[:, None])
    joining[own] = np.inf
    assert (joining.min(axis=1) > leaving * 0.9999).all()


def test_groups_too_fine_for_float32_are_found():
    truth = np.arange(1200) % 12
    X = np.column_stack([truth // 6 * 1e10 + truth % 6, np.zeros(1200)])
    X += np.random.default_rng(0).normal(0, 0.03, X.shape)
    assert same_groups(KMeans(12, init="random", random_state=0).fit_predict(X), truth)


def test_given_centres_are_searched_from_only_on_request():
    X = np.array([[0, 0], [0, 1], [9, 0], [9, 1]])
    assert KMeans(2, init=X[:2]).fit(X).inertia_ == 81
    assert KMeans(2, init=X[:2], effort="balanced").fit(X).inertia_ == 1


def exact_cost(pairs):
    mean = sum(w * x for x, w in pairs) / sum(w for _, w in pairs)
    return sum(w * (x - mean) ** 2 for x, w in pairs)


@given(
    st.lists(
        st.tuples(st.integers(0, 25), st.sampled_from([0, 1e6, 1e12]), st.integers(1, 3)),
        min_size=1,
        max_size=18,
    ),
    st.integers(1, 18),
)
def test_one_column_is_optimal_in_exact_arithmetic(rows, k):
    values, weights = np.array([(a / 8 + b, w) for a, b, w in rows]).T
    k = min(k, len(set(values)))
    pairs = [(Fraction(x), int(w)) for x, w in zip(values, weights, strict=True)]
    ordered = sorted(pairs)

    @cache
    def best(end, count):
        if count == 1:
            return exact_cost(ordered[:end])
        return min(
            best(cut, count - 1) + exact_cost(ordered[cut:end]) for cut in range(count - 1, end)
        )

    labels = KMeans(k).fit_predict(values[:, None], sample_weight=weights)
    groups = [[pairs[at] for at in np.flatnonzero(labels == label)] for label in range(k)]
    assert float(sum(map(exact_cost, groups))) == pytest.approx(
        float(best(len(pairs), k)), rel=1e-9
    )


@pytest.mark.parametrize("kind", ["normal", "lognormal", "even"])
@pytest.mark.parametrize("k", [2, 3, 5, 40])
def test_one_column_against_quadratic_dynamic_programming(kind, k):
    rng = np.random.default_rng(k)
    x = np.sort(np.arange(2600.0) if kind == "even" else getattr(rng, kind)(size=2600))
    count, first, second = (np.r_[0, np.cumsum(x**power)] for power in range(3))
    with np.errstate(all="ignore"):
        runs = (second - second[:, None]) - (first - first[:, None]) ** 2 / (count - count[:, None])
    runs[np.tril_indices(len(runs))] = np.inf
    best = runs[0]
    for _ in range(k - 1):
        best = (best[:, None] + runs).min(axis=0)
    assert KMeans(k).fit(rng.permutation(x)[:, None]).inertia_ == pytest.approx(best[-1], rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_the_gpus_plan_finds_every_group(seed):
    """It is written against the seam, so it runs here too."""
    X = blobs(20_000, 8, 150, spread=30)
    data, rng = in_memory(X, None, 2), np.random.default_rng(seed)
    data.shards[0].is_on_gpu = True
    run = search(data, 150, STARTS["k-means++"], EFFORTS["balanced"], lloyd.Rule(99, 1e-4), rng)
    assert data.space.unscale_cost(run.cost) < 1.01 * X.size


def test_clusters_of_a_few_rows_gain_from_the_search():
    X = np.random.default_rng(0).normal(size=(3000, 16))
    plain, searched = (KMeans(1000, effort=e, random_state=0).fit(X) for e in ("plain", "auto"))
    assert searched.inertia_ < 0.95 * plain.inertia_


@pytest.mark.parametrize("k", [2, 3, 17, 70])
def test_partners_are_the_cheapest_by_wards_rule(k):
    rng = np.random.default_rng(k)
    centers, weights = rng.normal(size=(k, 5)), rng.exponential(size=k)
    pairs = squared_distances(centers, centers) / (1 / weights + 1 / weights[:, None])
    np.fill_diagonal(pairs, np.inf)
    partners, costs = best_partners(in_memory(centers, None, 2), centers, weights)
    assert partners.tolist() == pairs.argmin(axis=1).tolist()
    np.testing.assert_allclose(costs, pairs.min(axis=1))


@pytest.mark.parametrize("rank", [1, 6])
def test_projection_keeps_the_distances_within_a_subspace(rank):
    rng = np.random.default_rng(0)
    both = (rng.normal(size=(90, rank)) @ rng.normal(size=(rank, 300)) + 3).astype("f4")
    found = np.concatenate(project(both[:80], rng.uniform(1, 9, 80), both[80:], 10, 2))
    before, after = (squared_distances(each, each) for each in (both, found))
    np.testing.assert_allclose(after, before, atol=1e-4 * before.max())
