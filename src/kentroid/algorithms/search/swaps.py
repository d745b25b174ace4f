"""Single centre swaps on a few thousand weighted points. The method is in `kernels.swaps`."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kentroid._utils import threads
from kentroid.algorithms.merging import are_apart
from kentroid.backends.cpu.kernels import swaps
from kentroid.backends.cpu.kernels.pool import Pool
from kentroid.backends.cpu.kernels.screening import TILE
from kentroid.backends.cpu.kernels.simd import LANES
from kentroid.backends.cpu.pool import nearest_in, sums_by_label
from kentroid.backends.cpu.rows import aligned, round_up

_CHAINS = 2  # whatever the number of threads, so that the result does not depend on that
_ROUND, _ROUND_SWAPS = 4e5, 128  # nanoseconds and swaps, after which the chains compare costs
# Saving this share of the cost earns the whole budget again, or at most so many nanoseconds.
_GAIN_FOR_A_BUDGET, _MOST_REWARD = 0.06, 2e6
_APART = 64  # elements, so that two chains' small arrays share no cache line
_RESOLUTION = 1e-9  # float32 tells clusters apart while their cost is this share of all squares


class Swapped(NamedTuple):
    labels: np.ndarray  # of the pool's points
    centers: np.ndarray  # as the pool's points are
    cost: float
    is_resolved: bool  # False where float32 is too coarse for these points
    is_plain: bool  # whether the clusters lie so far apart that no swap could help


def swap_centers(
    pool: Pool,
    centers: np.ndarray,
    patience: int,
    budget: float,
    n_threads: int,
    rng: np.random.Generator,
) -> Swapped:
    """Swap until `patience` swaps in a row fail, or each chain has spent the budget of work.

    Swaps that lower the cost add to the budget.
    """
    k, size = len(centers), _buffer_size(pool, len(centers))
    buffers, idle = aligned((_CHAINS, 3, size), np.float32), [None] * min(n_threads, _CHAINS)
    chains = tuple(_chain(pool, k, own) for own in buffers)
    _start(chains[0].state, pool, centers, n_threads)
    outcomes = np.full((_CHAINS, 3), np.inf)
    threads.run(swaps.try_swaps, [None], 0, pool, chains, np.zeros((1, 1, 3)), np.inf, outcomes)
    (best, work, _), winner, failures, is_new = outcomes[0].tolist(), 0, 0, True
    reward, budget, each = (
        min(budget, _MOST_REWARD) / _GAIN_FOR_A_BUDGET,
        max(budget - work, budget / 2),
        work / k,
    )
    found = _view(pool, k, buffers[0, 2])
    while best > 0:
        if is_new:  # all chains go on from the best
            buffers[:], outcomes[:, 0] = buffers[winner], best
            for chain in chains:
                chain.scratch.running[:] = chains[winner].scratch.running
            is_plain = are_apart(found.merging[:k], found.scatter)
        left = (min(patience, max(patience // 32, 16)) if is_plain else patience) - failures
        if left <= 0 or budget <= 0:
            break
        n_swaps, allowed = min(-(-left // _CHAINS), _ROUND_SWAPS), min(budget, _ROUND)
        chances = rng.random((_CHAINS, n_swaps, 3 + swaps.RIVALS))
        work = _CHAINS * min(allowed, n_swaps * each)
        threads.run(swaps.try_swaps, idle, work, pool, chains, chances, allowed, outcomes)
        costs, works, counts = outcomes.T.tolist()
        winner = first_lowest(costs)
        is_new, budget = costs[winner] < best, budget + reward * (1 - costs[winner] / best)
        best, failures = costs[winner], 0 if is_new else failures + int(sum(counts))
        budget, each = budget - max(works), sum(works) / sum(counts)
    shared = found.sums[:, -1] > 1  # a lone row, such as an outlier, has no detail to lose
    means = np.ascontiguousarray(found.centers[:, :k].T)
    squares = np.einsum("ij,ij,i->", means, means, found.masses[:k] * shared)
    labels = found.labels[: len(pool.points)]
    return Swapped(labels, means, best, best > _RESOLUTION * squares, best == 0 or is_plain)


def first_lowest(costs: list[float]) -> int:
    """The margin keeps float32's rounding from choosing among equal partitions."""
    return next((at for at, cost in enumerate(costs) if cost <= min(costs) * (1 + 1e-6)), 0)


def _lengths(pool: Pool, k: int) -> list[int]:
    """Of a partition's parts, in float32 values."""
    d, n_padded, k_padded = pool.points.shape[1], len(pool.weights), round_up(k, LANES)
    sums = round_up(2 * k * (d + 2), LANES)
    return [sums, d * k_padded, k_padded, n_padded, n_padded, k_padded, k_padded]


def _buffer_size(pool: Pool, k: int) -> int:
    return round_up(sum(_lengths(pool, k)), TILE)


def _view(pool: Pool, k: int, buffer: np.ndarray) -> swaps.Partition:
    d, ends = pool.points.shape[1], list(accumulate(_lengths(pool, k)))
    sums, centers, masses, labels, *rest = map(buffer.__getitem__, map(slice, [0, *ends], ends))
    sums = sums.view(np.float64)[: k * (d + 2)].reshape(k, -1)
    return swaps.Partition(sums, centers.reshape(d, -1), masses, labels.view(np.int32), *rest)


def _chain(pool: Pool, k: int, buffers: np.ndarray) -> swaps.Chain:
    scratch = swaps.Scratch(
        changed=np.zeros(k + _APART, bool),
        queue=np.empty(max(1 << k.bit_length(), _APART), np.int32),
        ends=np.zeros(_APART, np.int64),
        rows=np.empty(len(pool.weights) + 40, np.uint32),
        running=np.zeros(len(pool.tiles)),
    )
    return swaps.Chain(_view(pool, k, buffers[0]), buffers, scratch)


def _start(state: swaps.Partition, pool: Pool, centers: np.ndarray, n_threads: int) -> None:
    k, d = centers.shape
    state.labels[:] = nearest_in(pool, centers, n_threads)
    state.sums[:] = sums = sums_by_label(pool.points, pool.weights, state.labels, k)
    state.masses[:k], state.masses[k:] = sums[:, d], 1e30
    state.centers[:, :k] = sums[:, :d].T / np.maximum(sums[:, d], 1e-300)
    state.centers[:, k:] = np.inf
