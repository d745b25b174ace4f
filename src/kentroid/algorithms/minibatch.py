"""Mini-batch k-means (Sculley 2010): each centre is the running mean of the rows it has won."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kentroid.backends.cpu.points import only_shard
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.core import Data, Totals

from . import lloyd


@dataclass(frozen=True)
class Running:
    centers: np.ndarray
    weights: np.ndarray  # of the rows won so far

    def absorb(self, data: Data, totals: Totals) -> "Running":
        weights = self.weights + totals.weights
        share = (totals.weights / np.where(weights > 0, weights, 1))[:, None]
        centers = self.centers + share * (totals.means - self.centers)
        centers = np.where(share == 1, totals.means, centers)
        return Running(data.project(centers, self.centers), weights)


@dataclass(frozen=True)
class Batching:
    batch_size: int
    init_size: int  # rows in the sample for the start
    max_iter: int  # passes' worth of batches
    tol: float
    max_no_improvement: int | None


class Descent(NamedTuple):
    state: Running
    n_steps: int
    mean_cost: float  # of the recent batches, for a unit of weight
    converged: bool


def descend(
    data: Data,
    state: Running,
    batching: Batching,
    n_rows: int,
    rng: np.random.Generator,
    watch: lloyd.Watcher | None,
) -> Descent:
    """Take in batches until one of the rules for stopping holds. `n_rows` are the user's.

    Old batches count for less and less, since they were assigned to worse centres.
    """
    size = min(batching.batch_size, n_rows)
    batches = _batches(only_shard(data), size, rng)
    smoothed, lowest, stalled = 0.0, np.inf, 0
    for step in range(1, batching.max_iter * n_rows // size + 1):
        totals = data.of(next(batches)).assign(state.centers, once=size < data.n_rows)
        before, weight = state, totals.weights.sum()
        fading = 1 - size / (state.weights.sum() + size) / 2
        faded = Running(state.centers, state.weights * fading)
        state = faded.absorb(data, replace(totals, weights=totals.weights * size / weight))
        smoothed += (totals.cost / weight - smoothed) * max(min(2 * size / n_rows, 1), 1 / step)
        lowest, stalled = (smoothed, 0) if smoothed < lowest else (lowest, stalled + 1)
        try:
            if watch:
                watch(totals, state.centers)
        except lloyd.Stopped:
            return Descent(state, step, smoothed, False)
        shift = ((state.centers - before.centers) ** 2).sum() if batching.tol else np.inf
        is_stalled = batching.max_no_improvement is not None and stalled >= max(
            batching.max_no_improvement, 1
        )
        if is_stalled or shift <= batching.tol * smoothed / data.n_columns:
            return Descent(state, step, smoothed, True)
    return Descent(state, step, smoothed, False)


def _batches(shard: MemoryShard, size: int, rng: np.random.Generator) -> Iterator[MemoryShard]:
    """Endless batches of rows drawn by weight. Where all rows fit in one, each is all."""
    running = np.empty(0) if shard.weights is None else np.cumsum(shard.weights)
    while True:
        if size >= shard.n_rows:
            yield shard
        elif shard.weights is None:
            yield shard.part(np.sort(rng.integers(shard.n_rows, size=size)))
        else:
            targets = np.sort(rng.random(size)) * np.nextafter(running[-1], 0)
            yield shard.part(np.searchsorted(running, targets, side="right"), np.ones(size))
