"""Mini-batch k-means (Sculley 2010): each centre is the running mean of the rows it has won."""

from dataclasses import dataclass, replace

import numpy as np

from .. import lloyd
from ..data import Data, Totals
from ..fit import Stopped
from ..problem import Settings
from ..search import EFFORTS, search
from ..seeding import Start

_SCOUTS = 32  # centres from which the rows of the start's sample are drawn by cost


@dataclass(frozen=True)
class Running:
    centers: np.ndarray
    weights: np.ndarray  # of the rows won so far

    def absorb(self, data: Data, totals: Totals) -> "Running":
        weights = self.weights + totals.weights
        share = (totals.weights / np.where(weights > 0, weights, 1))[:, None]
        centers = self.centers + share * (totals.means - self.centers)
        centers = np.where(share == 1, totals.means, centers)
        return Running(data.space.project(centers, self.centers), weights)


@dataclass(frozen=True)
class Batching:
    batch_size: int
    init_size: int
    max_no_improvement: int | None


def begin(
    data: Data, settings: Settings, start: Start, init_size: int, rng: np.random.Generator
) -> Running:
    """Search on a sample that leans towards costly rows, so that small far groups are in it."""
    k = int(settings.n_clusters)
    if settings.has_given_centers:
        return Running(data.space.project(start(data, k, rng)), np.zeros(k))
    scouts = (
        data.draw_by_weight(rng.random(min(k, _SCOUTS))).points if data.n_rows > init_size else None
    )
    sample = data.subset(init_size, rng, scouts)
    effort = replace(EFFORTS["fast"], seen=None, swaps=0.05, sweeps=6 if k > 64 else 0, cells=4)
    rule = lloyd.Rule(10 * settings.max_iter, tol=1e-2)
    runs = (search(sample, k, start, effort, rule, rng) for _ in range(settings.n_starts))
    best = min(runs, key=lambda run: run.cost)
    shares = best.totals.weights / best.totals.weights.sum()
    return Running(data.space.project(best.centers), shares * sample.n_rows)


def descend(
    data: Data,
    state: Running,
    settings: Settings,
    batching: Batching,
    n_rows: int,
    rng: np.random.Generator,
    watch: lloyd.Watcher | None,
) -> tuple[Running, int, float, bool]:
    """Give the state, the steps, the recent cost for a unit of weight, and whether it converged.

    Old batches count for less and less, since they were assigned to worse centres.
    """
    size = min(batching.batch_size, n_rows)
    batches = data.in_hand().batches(size, rng)
    smoothed, lowest, stalled = 0.0, np.inf, 0
    for step in range(1, settings.max_iter * n_rows // size + 1):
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
        except Stopped:
            return state, step, smoothed, False
        shift = ((state.centers - before.centers) ** 2).sum() if settings.tol else np.inf
        is_stalled = batching.max_no_improvement is not None and stalled >= max(
            batching.max_no_improvement, 1
        )
        if is_stalled or shift <= settings.tol * smoothed / data.n_columns:
            return state, step, smoothed, True
    return state, step, smoothed, False
