"""The proven optimum for one column.

Its clusters are runs of the sorted values. The lowest cost is convex in k, so some price for each
cluster makes k the best number (Aggarwal, Schieber and Tokuyama 1994), and one pass of dynamic
programming solves the priced problem. Time and memory do not grow with k.
"""

from typing import NamedTuple

import numpy as np

from kentroid.backends.cpu.kernels import line
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.core.sampling import Odds

_STRIDE = 64  # the price is first found with cuts at every so many values, and at the widest gaps
_BLOCK_VALUES = 1 << 20  # between two chances to hear Ctrl-C


class _Partition(NamedTuple):
    k: int
    cost: float
    cuts: np.ndarray  # from 0 to the number of values


def optimal_centers(shard: MemoryShard, k: int) -> np.ndarray:
    values, weights = _distinct_values(shard)
    if len(values) <= k:
        return np.resize(values, (k, 1))
    sums = np.zeros((len(values) + 1, 3, 2))
    line.accumulate(values, weights / weights.max(), sums)
    if not np.abs(sums[[0, -1]]).max() < 1e290:
        shard.rows.reject()
    starts = _solve(sums, values, k)[0][:-1]
    firsts = np.repeat(values[starts], np.diff(starts, append=len(values)))
    offsets = np.add.reduceat(weights * (values - firsts), starts) / np.add.reduceat(
        weights, starts
    )
    return (values[starts] + offsets)[:, None]


def _distinct_values(shard: MemoryShard) -> tuple[np.ndarray, np.ndarray]:
    sample = shard.everything(Odds())
    if shard.weights is None:
        values, counts = np.unique(sample.points, return_counts=True)
        return values, counts.astype(np.float64)
    values, where = np.unique(sample.points[:, 0], return_inverse=True)
    return values, np.bincount(where, sample.weights)


def _at_price(sums: np.ndarray, price: float) -> _Partition:
    size = len(sums)
    best, previous, queue = (
        np.zeros(size),
        np.zeros(size, np.uint32),
        np.zeros((size, 2), np.uint32),
    )
    ends = 0, 0
    for first in range(1, size, _BLOCK_VALUES):
        stop = min(first + _BLOCK_VALUES, size)
        ends = line.extend(sums, price, first, stop, best, previous, queue, *ends)
    return _traced(sums, previous)


def _traced(sums: np.ndarray, previous: np.ndarray) -> _Partition:
    cuts = np.empty(len(sums), np.uint32)
    k, cost = line.trace(sums, previous, cuts)
    return _Partition(k, cost, cuts[k::-1].astype(np.intp))


def _solve(sums: np.ndarray, values: np.ndarray, k: int) -> tuple[np.ndarray, float]:
    """The cuts of the best k clusters, and a price that gives about that many."""
    n = len(sums) - 1
    few, many = _traced(sums, np.zeros(n + 1, np.uint32)), _Partition(n, 0.0, np.arange(n + 1))
    guess = None
    if n > 8 * _STRIDE * k:
        gaps = np.diff(values, prepend=values[0])
        allowed = gaps > np.quantile(gaps, 1 - 1 / _STRIDE)
        allowed[::_STRIDE] = True
        cuts = np.flatnonzero(allowed)
        guess = _solve(sums[np.r_[cuts, n]], values[cuts], k)[1]
    price = few.cost
    while few.k < k < many.k:
        # At this price `few` and `many` tie, so the best number lies between them or ties too.
        price = guess or (few.cost - many.cost) / (many.k - few.k)
        found = _at_price(sums, price)
        is_between = few.k < found.k < many.k
        if not is_between and not guess:
            return _splice(few, many, k), price
        if is_between:
            few, many = (found, many) if found.k <= k else (few, found)
        # Costs fall about as 1 / k^2, and prices as 1 / k^3.
        is_open = few.k == 1 or many.k == n
        guess = price * (found.k / k) ** 4 if is_between and is_open else None
    return few.cuts, price


def _splice(few: _Partition, many: _Partition, k: int) -> np.ndarray:
    """Cross from one optimal partition to the other, where a run of one holds one of the other."""
    extra = k - few.k
    at = np.argmax(many.cuts[extra + 1 : k + 1] <= few.cuts[1:])
    return np.concatenate([many.cuts[: at + extra + 1], few.cuts[at + 1 :]])
