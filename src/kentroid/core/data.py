"""Rows as the algorithms see them: shards, and an objective. What spans shards is written here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import as_dense
from .objectives import Objective
from .runner import IN_PROCESS, Effect, Runner
from .sampling import Odds, Sample, stratified_chances
from .shard import CostlyRows, Distances, Shard
from .space import Space
from .totals import Totals


@dataclass(frozen=True)
class Data:
    shards: Sequence[Shard]
    n_rows: int  # that the shards work on, which may be the distinct ones only
    space: Space
    objective: Objective
    center_dtype: np.dtype
    threads: int
    runner: Runner = IN_PROCESS
    repeats: float = 1  # the user's rows for each of `n_rows`, where equal rows were merged

    @property
    def n_columns(self) -> int:
        return len(self.space.origin)

    @property
    def is_on_gpu(self) -> bool:
        return self.shards[0].is_on_gpu

    @property
    def has_dense_samples(self) -> bool:
        """Whether samples are arrays under ordinary distances, as the searches' kernels need."""
        return not (self.space.metric.function or self.shards[0].is_very_sparse)

    def of(self, *shards: Shard) -> "Data":
        """Other shards of this process, in the same space, with an unconstrained objective."""
        filled, n_rows = [each for each in shards if each.n_rows], sum(s.n_rows for s in shards)
        objective = self.objective.unconstrained()
        return replace(self, shards=filled, n_rows=n_rows, objective=objective, runner=IN_PROCESS)

    def unconstrained(self) -> "Data":
        """The same shards, without size limits or fixed centres. Trimming stays."""
        assignment, update = self.objective.assignment, self.objective.update
        objective = Objective(assignment.unconstrained(), update.unconstrained())
        return replace(self, objective=objective)

    # The two steps of Lloyd's algorithm

    def assign(self, centers: np.ndarray, once: bool = False) -> Totals:
        """Label every row. The totals' means are where the centres should go next.

        With `once`, no more passes follow, so bounds are not worth setting up.
        """
        parts = self.objective.assignment.assign(self.shards, self.runner, centers, once)
        totals = Totals.merge(parts, centers)
        places = self.project(totals.means, centers)
        return totals if places is totals.means else totals.moved_to(places, centers)

    def project(self, points: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        """The nearest places where the objective lets centres be."""
        return self.objective.update.project(points, previous)

    def forget(self) -> None:
        """Drop the bounds and sums, as before an unrelated start."""
        self._map(lambda shard: shard.forget())

    # Questions about the last assignment

    def labels(self) -> np.ndarray:
        parts = self._map(lambda shard: shard.labels())
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def sizes(self) -> np.ndarray:
        return np.sum(self._map(lambda shard: shard.sizes()), axis=0)

    def members(self, clusters: np.ndarray) -> "Data":
        """The rows whose label is marked in these booleans, in place."""
        return self.of(*self._map(lambda shard: shard.members(clusters)))

    def sample_distances(self, size: int) -> Distances:
        """Of about `size` rows."""
        n_rows = self.n_rows  # the task may be sent to a worker, and `self` may not
        parts = self._map(lambda shard: shard.sample_distances(-(-size * shard.n_rows // n_rows)))
        return Distances(*map(np.concatenate, zip(*parts, strict=True)))

    def costliest(self, count: int) -> np.ndarray:
        """Up to `count` rows with weight, one for each of the highest costs."""
        costs, points = zip(*self._map(lambda shard: shard.costliest(count)), strict=True)
        first = np.unique(-np.concatenate(costs), return_index=True)[1]
        return np.concatenate(points)[first[:count]]

    # Questions about the rows

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest value."""
        lows, highs = zip(*self._map(lambda shard: shard.extent()), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def farthest(self, centers: np.ndarray, count: int) -> CostlyRows:
        """The `count` rows with the highest costs under these centres, highest first."""
        parts = self._map(lambda shard: shard.farthest(centers, count), effect="scans")
        costs, points = map(np.concatenate, zip(*parts, strict=True))
        highest = np.argsort(-costs, kind="stable")[:count]
        return CostlyRows(costs[highest], points[highest])

    def spaced(self, count: int) -> np.ndarray:
        """About `count` rows at even steps, whatever they weigh."""
        each = -(-count // len(self.shards))
        return np.concatenate(self._map(lambda shard: shard.spaced(each)))

    # Drawing rows

    def draw(
        self,
        chances: np.ndarray,
        centers: np.ndarray | None = None,
        evenness: float = 0,
        dense: bool = True,
    ) -> Sample | None:
        """One row for each chance in [0, 1), by weight times any cost. None if nothing costs.

        Rows come in the order of the chances. Each one's weight is what it stands for in the
        sample: its own weight over how often it is expected. Without `dense`, the points stay
        sparse or on their device.
        """
        odds = Odds(centers, evenness)
        total, owners, targets = self._share_out(chances, odds)
        if not total:
            return None
        sample = Sample.joined(self._map(lambda shard, own: shard.draw(odds, own), targets))
        if len(self.shards) > 1:
            order = np.argsort(np.argsort(owners, kind="stable"))
            sample = Sample(*(field[order] for field in sample))
        points = as_dense(sample.points) if dense else sample.points
        return sample._replace(points=points, weights=total / len(chances) / sample.costs)

    def draw_by_weight(self, chances: np.ndarray) -> Sample:
        sample = self.draw(chances)
        assert sample is not None  # some row has weight
        return sample

    def view(self, chances: np.ndarray, centers: np.ndarray | None, evenness: float) -> "Data":
        """The rows that `draw` gives for rising chances, in place. All, if nothing costs."""
        odds = Odds(centers, evenness)
        total, _, targets = self._share_out(chances, odds)
        if not total:
            return self
        each = total / len(chances)
        views = self._map(
            lambda shard, own: shard.view(odds, own, each) if len(own) else None, targets
        )
        return replace(self.of(*filter(None, views)), n_rows=len(chances))

    def sample(
        self, size: int, rng: np.random.Generator, centers: np.ndarray | None = None
    ) -> Sample | None:
        """At most `size` weighted rows that stand for all: every row, where there are no more.

        They stay sparse, or on their device. None if nothing costs.
        """
        if self.n_rows > size:
            return self.draw(stratified_chances(size, rng), centers, dense=False)
        odds = Odds(centers)
        return self.everything(odds) if any(self._total_odds(odds)) else None

    def everything(self, odds: Odds | None = None) -> Sample:
        """A copy of every row that has weight, with its cost under the centres of any odds."""
        known = odds or Odds()
        return Sample.joined(self._map(lambda shard: shard.everything(known)))

    def _total_odds(self, odds: Odds) -> list[float]:
        return self._map(lambda shard: shard.total_odds(odds), effect="scans")

    def _share_out(
        self, chances: np.ndarray, odds: Odds
    ) -> tuple[float, np.ndarray, list[np.ndarray]]:
        """The total odds, the shard that each chance falls in, and each shard's own targets."""
        totals = self._total_odds(odds)
        if len(totals) == 1:
            return totals[0], np.empty(0), [chances * totals[0]]
        ends = np.cumsum(totals, dtype=np.float64)
        targets = np.minimum(chances * ends[-1], np.nextafter(ends[-1], 0))
        owners, starts = np.searchsorted(ends, targets, side="right"), np.r_[0, ends[:-1]]
        return ends[-1], owners, [targets[owners == at] - start for at, start in enumerate(starts)]

    def _map[T](
        self, task: Callable[..., T], *arguments: Sequence[Any], effect: Effect = "asks"
    ) -> list[T]:
        return self.runner.map(self.shards, task, *arguments, effect=effect)
