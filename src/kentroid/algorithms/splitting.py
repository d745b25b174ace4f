"""Splits many clusters in two at once, by one Lloyd run in which each row keeps to its own pair."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kentroid.backends.cpu.grouped import GroupedShard
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.core import Data, Totals

from . import lloyd
from .init import Start

_SAMPLE_ROWS = 1024  # a larger cluster's split is found on a sample


@dataclass(frozen=True)
class Splitter:
    start_for: Callable[[MemoryShard], Start] | None  # None draws two rows of each cluster
    n_init: int
    rule: lloyd.Rule
    rng: np.random.Generator

    def split(
        self, data: Data, shard: GroupedShard, weights: np.ndarray
    ) -> tuple[Totals, np.ndarray, int]:
        """The halves' totals, each row's half, and the iterations. `weights` are the clusters'."""
        sample = self._sample(shard, weights) if self.rule.least_gain else shard
        runs = []
        for _ in range(self.n_init):
            sample.forget()
            runs.append(
                lloyd.run(data.of(sample), self._starts(data, sample, len(weights)), self.rule)
            )
        best = np.argmin([run.totals.scatter.reshape(-1, 2).sum(axis=1) for run in runs], axis=0)
        centers = runs[0].centers
        for at, run in enumerate(runs[1:], 1):
            centers[np.repeat(best == at, 2)] = run.centers[np.repeat(best == at, 2)]
        totals = data.of(shard).assign(centers)
        labels = shard.labels()
        for pair in np.flatnonzero(~totals.weights.reshape(-1, 2).all(axis=1)):
            # Alone, a run can refill its empty half.
            positions, halves = np.flatnonzero(shard.groups == pair), slice(2 * pair, 2 * pair + 2)
            own = data.of(shard.alone(positions))
            found = lloyd.run(own, centers[halves], self.rule).totals
            labels[positions] = own.labels() + 2 * pair
            totals.means[halves], totals.weights[halves] = found.means, found.weights
            totals.scatter[halves] = found.scatter
        return totals, labels, max(run.n_iter for run in runs)

    def _sample(self, shard: GroupedShard, weights: np.ndarray) -> GroupedShard:
        """Each row is kept by a chance in proportion to its weight, and stands for 1 / chance."""
        sizes = weights if shard.weights is None else np.bincount(shard.groups)
        is_large = sizes > 2 * _SAMPLE_ROWS
        if not is_large.any():
            return shard
        least = np.where(is_large, weights / _SAMPLE_ROWS, 0)[shard.groups]
        own = 1.0 if shard.weights is None else shard.weights
        kept = np.flatnonzero(self.rng.random(shard.n_rows, np.float32) * least < own)
        standing_for = np.maximum(
            least[kept], 1.0 if shard.weights is None else shard.weights[kept]
        )
        return shard.part(kept, standing_for)

    def _starts(self, data: Data, shard: GroupedShard, n_pairs: int) -> np.ndarray:
        if self.start_for:
            order = np.argsort(shard.groups, kind="stable")
            parts = map(shard.alone, np.split(order, np.cumsum(np.bincount(shard.groups))[:-1]))
            return np.concatenate(
                [self.start_for(each)(data.of(each), 2, self.rng) for each in parts]
            )
        # The rows with the lowest keys are a draw by weight (Efraimidis and Spirakis 2006).
        keys, chosen = self.rng.standard_exponential(shard.n_rows), np.zeros((n_pairs, 2), np.intp)
        if shard.weights is not None:
            with np.errstate(divide="ignore", over="ignore"):
                keys /= shard.weights
        for half in 0, 1:
            np.minimum.at(lowest := np.full(n_pairs, np.inf), shard.groups, keys)
            winners = np.flatnonzero(keys == lowest[shard.groups])
            chosen[shard.groups[winners], half], keys[winners] = winners, np.inf
        return shard.rows.take(chosen.ravel())
