"""The search for small data, all of which is one pool: seed, swap on cells, then move the rows.

It makes no pass through the shards, whose fixed cost would be most of the time.
"""

import numpy as np

from kentroid.algorithms.init import Start
from kentroid.algorithms.init.plusplus import plusplus, plusplus_in
from kentroid.backends.cpu.kernels.pool import Pool
from kentroid.backends.cpu.pool import LARGEST, nearest_in, pool_of, screen, sums_by_label
from kentroid.core import Data
from kentroid.core.arrays import as_dense
from kentroid.core.sampling import stratified_chances

from .cells import MAX_COLUMNS, means_of
from .effort import Effort
from .projection import project
from .swaps import swap_centers
from .sweeps import settle_best

_MOST_ROWS, _MOST_VALUES = 1 << 15, 1 << 19  # the pool then stays in the cache
_MOST_K, _ROWS_FOR_ANY_K = 256, 2048  # for more centres and rows, breathing beats single swaps
_FEW_ROWS = 256  # of any length, since they can be projected without loss
_TINY_ROWS, _TINY_COLUMNS = 1000, 9  # the true optimum is within reach
_ROWS_PER_CELL = 3  # and cells for a centre; with fewer, they save less than they cost


def is_small(data: Data, k: int) -> bool:
    n, most = data.n_rows, _MOST_ROWS if k <= _MOST_K else _ROWS_FOR_ANY_K
    return n <= _FEW_ROWS or (n <= most and n * data.n_columns <= _MOST_VALUES)


def search_small(
    data: Data, k: int, start: Start, effort: Effort, rng: np.random.Generator
) -> np.ndarray | None:
    """The centres, or None where float32 is too coarse for these rows."""
    rows, origin, n_threads = data.everything(), data.space.origin, data.threads
    points = as_dense(rows.points)
    given = points[:0] if start is plusplus else as_dense(start(data, k, rng))
    screened, centers = screen(points, origin), screen(given, origin)
    if max(screened.max(), -screened.min()) > LARGEST / 2:
        return None
    if data.n_columns > max(2 * len(points), MAX_COLUMNS):
        screened, centers = project(screened, rows.weights, centers, len(points), n_threads)
    pool = pool_of(screened, rows.weights)
    n_cells = min(max(effort.cells // 3, 4) * (k + 3), len(points) // _ROWS_PER_CELL)
    has_cells = len(points) > _FEW_ROWS and n_cells > _ROWS_PER_CELL * k
    chosen, costs = plusplus_in(pool, k, rng, effort.trials, n_threads)
    centers = centers if len(centers) else screened[chosen]

    patience, (usual, extra) = effort.patience(k), _budgets(pool, k, effort)
    if has_cells:
        cells = _cells(pool, centers, costs, n_cells, n_threads, rng)
        found = swap_centers(cells, centers, patience, usual, n_threads, rng)
        starts = [found.centers] if found.is_plain else [found.centers, centers]
        labels, centers = settle_best(pool, starts, effort, n_threads)
    if budget := extra if has_cells else usual + extra:
        found = swap_centers(pool, centers, patience, budget, n_threads, rng)
        labels = found.labels
    return means_of(points, rows.weights, labels, points[chosen]) if found.is_resolved else None


def _budgets(pool: Pool, k: int, effort: Effort) -> tuple[float, float]:
    """Nanoseconds for swaps: a small part of what one run of Lloyd's algorithm would take.

    The second is for more swaps, on the rows themselves, where those may reach the true optimum.
    """
    (n, d), beyond_few = pool.points.shape, max(k - 4, 0)
    is_worth_more = effort.swaps > 1 or (n <= _TINY_ROWS and d <= _TINY_COLUMNS)
    usual = 1e5 + effort.swaps * (1e5 + n * k * (d + 60) * min(k, 24) / 500)
    return usual, effort.swaps * beyond_few * min(3e4 * beyond_few, 2e5) * is_worth_more


def _cells(
    pool: Pool,
    centers: np.ndarray,
    costs: np.ndarray,
    size: int,
    n_threads: int,
    rng: np.random.Generator,
) -> Pool:
    """The means of many small clusters. Half are started by cost, so remote rows get their own."""
    odds = np.multiply(pool.weights, costs, dtype=np.float64)
    odds += pool.weights * (odds.sum() / pool.weights.sum())
    ends = np.cumsum(odds)
    drawn = np.searchsorted(ends, stratified_chances(size - len(centers), rng) * ends[-1])
    starts = np.concatenate([centers, pool.points.take(drawn, axis=0, mode="clip")])
    sums = sums_by_label(pool.points, pool.weights, nearest_in(pool, starts, n_threads), size)
    sums = sums[sums[:, -2] > 0]
    return pool_of((sums[:, :-2] / sums[:, -2:-1]).astype(np.float32), sums[:, -2])
