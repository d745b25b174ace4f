"""The assignment step under size limits: each row goes where its cost plus a price is lowest.

The prices of the last step are nearly right, so only the rows near a border are in doubt. Those
are assigned optimally, with the others held in place. Any of the others that the new prices would
move joins them, and the step is repeated.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kentroid.backends.cpu.costs import Costs
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.backends.cpu.transport import ROUNDING, misplaced, solve
from kentroid.core.objectives.objective import Nearest, Searches
from kentroid.core.runner import Runner
from kentroid.core.sampling import scattered_positions
from kentroid.core.totals import Totals

from .sizes import Load, SizeLimits
from .whole_rows import solve_whole

_DOUBTFUL_PER_MOVE, _DOUBTFUL_PER_CLUSTER = 6, 40  # rows that are in doubt at first
_DOUBTFUL_VALUES = 1 << 23  # of their costs; for more, prices are found on a sample first
NO_SPLIT = (
    "Found no split of these weights into whole rows that keeps the size limits. "
    "Leave more room between min_size and max_size."
)


def load_of(shards: Sequence[Any]) -> Load:
    own = [
        np.ones(1) if each.weights is None else each.weights[each.weights > 0] for each in shards
    ]
    total = sum(each.n_rows if each.weights is None else each.weights.sum() for each in shards)
    heaviest = max(each.max(initial=0) for each in own)
    return Load(float(total), float(heaviest), all((each == heaviest).all() for each in own))


class Limited(Nearest):
    """It serves one set of shards, whose prices and labels it carries from step to step."""

    searches = Searches.NONE
    parts_equal_rows = True
    low: np.ndarray
    high: np.ndarray

    def __init__(self, limits: SizeLimits, is_strict: bool = True) -> None:
        """Unless it `is_strict`, as for a sample, a cluster may miss its limits by a row or so."""
        self.limits, self._is_strict = limits, is_strict
        self.prices = np.zeros(0)  # in the working space
        self._labels: np.ndarray | None = None  # once the limits have bound

    def prepare(self, shards: Sequence[Any], k: int, like: "Limited | None" = None) -> None:
        """For k centres that are unrelated to any before. A sample takes the shares of another."""
        load = load_of(shards)
        # In units of the heaviest row, which makes equal weights whole numbers.
        self._unit, self._is_even, self._total = (
            load.heaviest,
            load.is_even,
            load.total / load.heaviest,
        )
        if like:
            self.low, self.high = (
                each * (self._total / like._total) for each in (like.low, like.high)
            )
        else:
            self.low, self.high = (each / self._unit for each in self.limits.for_clusters(k, load))
            if load.is_even:
                self.low, self.high = self.low.round(), self.high.round()
        self.restart(np.zeros(k))

    def unconstrained(self) -> Nearest:
        return Nearest()

    def restart(self, prices: np.ndarray) -> None:
        self.prices, self._labels = prices, None

    @property
    def are_tight(self) -> bool:
        """Whether the limits leave so little room that a fit without them would not keep them."""
        return bool(self.high.sum() < 1.05 * self._total or self.low.sum() > 0.95 * self._total)

    def allows(self, weights: np.ndarray) -> bool:
        sizes, slack = weights / self._unit, ROUNDING * self._total
        return bool(((self.low - slack <= sizes) & (sizes <= self.high + slack)).all())

    def assign(
        self, shards: Sequence[Any], runner: Runner, centers: np.ndarray, once: bool
    ) -> list[Totals]:
        if self._labels is None and not self.prices.any():
            parts = super().assign(shards, runner, centers, once)
            if self.allows(np.sum([each.weights for each in parts], axis=0)):
                return parts
        ones = [np.ones(each.n_rows) if each.weights is None else each.weights for each in shards]
        weights = np.concatenate(ones) / self._unit
        costs = Costs([each.rows for each in shards], shards[0].lookup_of(centers))
        labels = self._within_limits(costs, weights, parts_ties=once)
        if labels is None and self._labels is None:
            raise ValueError(NO_SPLIT)
        ends = np.cumsum([each.n_rows for each in shards[:-1]], dtype=np.intp)
        if labels is not None and not self._is_no_better(shards, ends, centers, weights, labels):
            self._labels = labels
        assert self._labels is not None
        own = np.split(self._labels, ends)
        return runner.map(
            shards, lambda shard, labels: shard.assign_to(centers, labels), own, effect="assigns"
        )

    def _is_no_better(
        self,
        shards: Sequence[MemoryShard],
        ends: np.ndarray,
        centers: np.ndarray,
        weights: np.ndarray,
        labels: np.ndarray,
    ) -> bool:
        """Than the last labels. Keeping those ends a run that ties or rounding would keep going."""
        if self._labels is None or not self._is_strict:
            return False
        costs = np.zeros(2)
        for shard, own, *both in zip(
            shards, *(np.split(each, ends) for each in (weights, labels, self._labels)), strict=True
        ):
            if len(changed := np.flatnonzero(both[0] != both[1])):
                part = shard.part(changed)
                costs += [
                    (part.costs(centers, each[changed]) * own[changed]).sum() for each in both
                ]
        if costs[0] < costs[1] * (1 - 1e-14):
            return False
        self._labels[weights == 0] = labels[weights == 0]
        return True

    def _within_limits(
        self, costs: Costs, weights: np.ndarray, parts_ties: bool
    ) -> np.ndarray | None:
        n, k, has_weight = len(weights), len(self.low), weights > 0
        labels, margins = costs.cheapest(np.arange(n), self.prices)
        count = self._count_doubtful(labels, weights)
        if min(count, n) * k > _DOUBTFUL_VALUES:
            some = np.flatnonzero(has_weight)
            some = some[scattered_positions(len(some), max(_DOUBTFUL_VALUES // k, 8 * k))]
            own = weights[some] * (self._total / weights[some].sum())
            self.prices = solve(costs.of(some), own, self.low, self.high, self.prices)[1]
            labels, margins = costs.cheapest(np.arange(n), self.prices)
            count = self._count_doubtful(labels, weights)
        is_doubtful = np.zeros(n, bool)
        while True:
            is_last = 2 * count >= n
            is_doubtful[slice(None) if is_last else np.argpartition(margins, count)[:count]] = True
            is_doubtful, count = is_doubtful & has_weight, 2 * count
            doubtful, before = np.flatnonzero(is_doubtful), self.prices
            held = np.bincount(labels, np.where(is_doubtful, 0, weights), k)
            found = self._solve(costs, doubtful, weights[doubtful], held, parts_ties)
            if found is None and is_last:
                return None
            rises = self.prices - before
            margins -= (rises - rises.min())[labels]
            margins[doubtful] = 0
            shaken = np.flatnonzero((margins < 0) | is_doubtful & (found is None))
            better, margins[shaken] = costs.cheapest(shaken, self.prices)
            moved = shaken[(better != labels[shaken]) & has_weight[shaken]]
            labels[shaken], is_doubtful[moved] = better, True
            if found is not None:
                labels[doubtful] = found
                if not len(moved):
                    return labels

    def _count_doubtful(self, labels: np.ndarray, weights: np.ndarray) -> int:
        k, sizes = len(self.low), np.bincount(labels, weights, len(self.low))
        moves = misplaced(sizes, self.low, self.high, self.prices) * len(labels) / self._total
        return int(_DOUBTFUL_PER_MOVE * moves + _DOUBTFUL_PER_CLUSTER * k)

    def _solve(
        self,
        costs: Costs,
        doubtful: np.ndarray,
        weights: np.ndarray,
        held: np.ndarray,
        parts_ties: bool,
    ) -> np.ndarray | None:
        """These rows' labels, or None if they cannot make up for the weight that is held."""
        low, high, slack = self.low - held, self.high - held, ROUNDING * self._total
        if (
            not len(doubtful)
            or high.min() < -slack
            or np.maximum(low, 0).sum() > weights.sum() + slack
        ):
            return None
        problem = costs.of(doubtful), weights, low, high, self.prices
        labels: np.ndarray | None
        if self._is_even or not self._is_strict:
            labels, self.prices = solve(*problem, parts_ties)
        else:
            labels, self.prices = solve_whole(*problem)
        return labels
