"""Every kernel path against float64 differences."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import KINDS

from kentroid.backends.cpu.lookup import DenseLookup
from kentroid.backends.cpu.narrow import NarrowAssigner
from kentroid.backends.cpu.rows import Rows, round_up
from kentroid.backends.cpu.sums import RunningSums
from kentroid.backends.cpu.wide import WideAssigner
from kentroid.core.distances import Metric
from kentroid.core.space import Space


class LookingUp:
    def __init__(self, method, rows, labels):
        self.method, self.rows, self.labels = method, rows, labels

    def assign(self, centers):
        lookup, costs = DenseLookup(centers, self.rows.space), np.empty(self.rows.n_rows)
        is_finite = self.method(lookup, self.rows, self.labels, costs)
        assert_array_equal(costs, lookup.costs(self.rows, self.labels))
        return is_finite


PATHS = {
    "narrow": lambda rows, first, labels: NarrowAssigner(rows, len(first), labels),
    "a bound a centre": lambda *args: WideAssigner(*args, budget=10**9),
    "shared bounds": lambda rows, *args: WideAssigner(rows, *args, budget=64 * rows.n_rows),
    "narrow lookup": lambda rows, _, labels: LookingUp(DenseLookup._label_narrow, rows, labels),
    "wide lookup": lambda rows, _, labels: LookingUp(DenseLookup._label_wide, rows, labels),
}


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([1, 15, 33, 200, 700, 2100]))
    d = draw(st.sampled_from([1, 2, 3, 7, 8, 17, 40, 128]))
    k = draw(st.sampled_from([1, 2, 5, 16, 17, 33, 130]))
    X = KINDS[draw(st.sampled_from(list(KINDS)))](rng, n, d)
    return X.astype(draw(st.sampled_from(["f4", "f8"]))), k, rng


def engine(path, X, first, weights=None):
    space = Space.around(X, metric=Metric())
    rows, centers = Rows(X, space, threads=2), space.enter(first)
    labels = np.full(round_up(len(X), 32), len(first), np.uint32)
    sums = RunningSums(rows, weights, labels, centers)
    return space, labels[: len(X)], PATHS[path](rows, centers, labels), sums


@pytest.mark.parametrize("path", PATHS)
@given(problems(), st.booleans())
def test_each_iteration_is_lloyds(path, problem, weighted):
    X, k, rng = problem
    weights = rng.integers(3, size=len(X)) * rng.random(len(X)) if weighted else np.ones(len(X))
    weights.flags.writeable = False
    centers = X[rng.integers(len(X), size=k)].astype(float)
    space, labels, assigner, sums = engine(path, X, centers, weights if weighted else None)
    for _ in range(7):
        before = labels.copy()
        assert assigner.assign(space.enter(centers))
        squares = oracle.squared_distances(X, centers)
        assert_array_equal(labels, squares.argmin(axis=1))

        totals = sums.totals(space.enter(centers))
        assert totals.n_changed == np.count_nonzero((labels != before) & (weights > 0))
        assert_allclose(totals.weights, np.bincount(labels, weights, k), rtol=1e-10)
        assert_allclose(space.unscale_cost(totals.cost), weights @ squares.min(axis=1), rtol=1e-9)
        centers = space.leave(totals.means, float)
        for label in np.flatnonzero(totals.weights):
            members = (labels == label) & (weights > 0)
            mean = np.average(X[members].astype(float), 0, weights[members])
            assert_allclose(centers[label], mean, rtol=0, atol=1e-11 * np.abs(X[members]).max())


@pytest.mark.parametrize("path", PATHS)
@given(problems())
def test_bounds_survive_any_motion(path, problem):
    X, k, rng = problem
    centers = X[rng.integers(len(X), size=k)].astype(float)
    space, labels, assigner, _ = engine(path, X, centers)
    for _ in range(12):
        assert assigner.assign(space.enter(centers))
        assert_array_equal(labels, oracle.squared_distances(X, centers).argmin(axis=1))
        moving = rng.random((k, 1)) < rng.choice([0.05, 0.3, 1])
        step = rng.choice([1e-6, 1e-3, 0.03, 0.3, 1, -5])
        centers = centers + moving * step * (X[rng.integers(len(X), size=k)] - centers)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("k", [1, 3, 40])
def test_rows_without_a_distance_are_noticed(path, bad, k):
    X = oracle.blobs(100, 9, 3)
    X[77, 8] = bad
    space, _, assigner, _ = engine(path, X, X[:k])
    assert not assigner.assign(space.enter(X[:k]))
