"""Greedy k-means++ (Arthur and Vassilvitskii 2007), in a few passes over the rows.

Each centre is the best of several rows drawn by cost. A pass draws a pool of rows by cost, and
centres are chosen within the pool for as long as it stands for the cost that is left. Small data
is its own pool.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.backends.cpu.kernels import pool as kernels
from kentroid.backends.cpu.kernels.pool import Pool
from kentroid.backends.cpu.kernels.screening import TILE
from kentroid.backends.cpu.points import distances_between
from kentroid.backends.cpu.pool import as_tiles, measure, pool_weights, screen
from kentroid.backends.cpu.rows import aligned, round_up
from kentroid.core import Data, Sample
from kentroid.core.arrays import as_dense, is_on_device, is_sparse

type Measurer = Callable[[np.ndarray, Any], Any]  # fills `out[candidate, point]` with squares

_POOL_ROWS = 2048  # every candidate is measured against all of them, so they must stay in the cache
_POOL_ROWS_PER_CENTER = 12  # so that each centre still has several rows to choose from
_POOL_SPENT = 1 / 8  # of its cost: from there on, too few of its rows carry the rest
_MAX_DISTANCES = 1 << 21  # between candidates and the pool, at once
_HOST_K = 64  # up to here the host chooses sooner than a GPU does


def plusplus(data: Data, k: int, rng: np.random.Generator, trials: int | None = None) -> np.ndarray:
    return plusplus_rows(data, k, rng, trials)[0]


def plusplus_rows(
    data: Data,
    k: int,
    rng: np.random.Generator,
    trials: int | None = None,
    given: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The centres and their row numbers. They repeat where there are too few distinct rows.

    Any that are `given` come first, with row number -1.
    """
    if given is None:
        centers, indices, *_ = data.draw_by_weight(rng.random(1))
    else:
        centers, indices = given, np.full(len(given), -1)
    while len(centers) < k:
        sample = data.sample(max(_POOL_ROWS, _POOL_ROWS_PER_CENTER * k), rng, centers)
        if sample is None:
            return np.resize(centers, (k, data.n_columns)), np.resize(indices, k)
        chosen = _choose(data, sample, len(centers), k, trials or _usual_trials(k), rng)
        centers = np.concatenate([centers, as_dense(sample.points[chosen])])
        indices = np.concatenate([indices, sample.indices[chosen]])
    return centers, indices


def plusplus_in(
    pool: Pool, k: int, rng: np.random.Generator, trials: int | None, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Among the points of a pool: the centres' positions, and every point's cost."""
    ends = np.cumsum(pool.weights, dtype=np.float64)
    first = np.searchsorted(ends, rng.random(1) * ends[-1], side="right")
    fill = _pool_measurer(pool.points, pool.tiles, threads)
    costs = fill(first.repeat(4), None)[0]
    more = _pick(pool.weights, costs, fill, 1, k, trials or _usual_trials(k), 0, rng)
    chosen = np.concatenate([first, more])
    return chosen if len(chosen) == k else np.resize(chosen, k), costs


def _usual_trials(k: int) -> int:
    return 2 + int(math.log(k))


def _choose(
    data: Data, sample: Sample, n_before: int, k: int, trials: int, rng: np.random.Generator
) -> np.ndarray:
    """At least one more centre, as positions in the sample."""
    n_points = len(sample.costs)
    # Rounding has spent even the whole data by the time that its cost has fallen this far.
    spent = _POOL_SPENT if n_points < data.n_rows else 1e-9
    if is_on_device(sample.points) and k > _HOST_K:
        from kentroid.backends.gpu.pool import choose

        return choose(sample, n_before, k, trials, spent, rng)
    fill = _measurer(data, sample.points)
    weights = pool_weights(sample.weights)
    costs = np.zeros_like(weights)
    costs[:n_points] = np.minimum(sample.costs, 1e30)
    chosen = _pick(weights, costs, fill, n_before, k, trials, spent, rng)
    return chosen if len(chosen) else np.argmax(sample.costs, keepdims=True)


def _pick(
    weights: np.ndarray,
    costs: np.ndarray,
    fill: Measurer,
    n_before: int,
    k: int,
    trials: int,
    spent: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Choose until there are k, or the `costs`, which it lowers, have fallen to this share."""
    chosen, running = np.empty(k - n_before, np.intp), np.empty(len(weights) // TILE)

    def batch_after(count: int) -> int:
        # Candidates for several centres are measured together. While they are few beside the
        # centres already chosen, they would mostly have been drawn one at a time as well.
        most = min((n_before + count) // 8, _MAX_DISTANCES // (trials * len(costs)))
        return trials * min(max(most, 1), len(chosen) - count)

    capacity = round_up(max(trials * (k // 8 + 1), trials), 4)
    capacity = min(capacity, round_up(max(_MAX_DISTANCES // len(costs), trials), 4))
    candidates, distances = np.zeros(capacity, np.intp), aligned((capacity, len(costs)), np.float32)
    count, measured, first_cost = 0, 0, None
    while True:
        batch = batch_after(count + measured // trials)
        kept, cost = kernels.choose(
            weights,
            costs,
            distances[:measured],
            trials,
            candidates,
            chosen[count:],
            rng.random(batch),
            running,
        )
        count, first_cost = count + kept, first_cost or cost
        if count == len(chosen) or cost <= spent * first_cost or (measured and not kept):
            return chosen[:count]
        measured = batch
        fill(candidates[: round_up(batch, 4)], distances)


def _measurer(data: Data, points: Any) -> Measurer:
    n_points = points.shape[0]
    if is_sparse(points):
        transposed, norms = points.T.tocsr(), points.power(2).sum(axis=1)

        def by_products(candidates: np.ndarray, out: np.ndarray) -> None:
            dots = (points[candidates] @ transposed).toarray()
            out[: len(dots), :n_points] = np.maximum(norms[candidates, None] + norms - 2 * dots, 0)

        return by_products
    if not data.has_dense_samples:

        def by_function(candidates: np.ndarray, out: np.ndarray) -> None:
            squares = distances_between(data, points, points[candidates]).T ** 2
            out[: len(candidates), :n_points] = np.minimum(squares, 1e30)

        return by_function
    screened = screen(as_dense(points), data.space.origin)
    return _pool_measurer(screened, as_tiles(screened), data.threads)


def _pool_measurer(points: np.ndarray, tiles: np.ndarray, threads: int) -> Measurer:
    return lambda candidates, out: measure(tiles, points.take(candidates, axis=0), threads, out)
