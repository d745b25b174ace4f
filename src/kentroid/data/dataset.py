"""Data is shards and a map over them. What spans shards is written here, once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..inputs import as_dense, is_sparse, read_only
from . import dense, sparse, trimming
from .memory import MemoryShard
from .rows import Rows
from .shard import Sample, Shard
from .space import Space
from .totals import Totals

_MAX_DENSE_VALUES = 1 << 25
_SUMMARY_ROWS, _LEAST_SUMMARY_ROWS = 2000, 12  # for each centre
_SCOUTS = 32  # centres from which half of a summary is drawn by cost


class Runner(Protocol):
    """The `map` of rows that are not simply in memory."""

    def map[T](
        self,
        shards: Sequence[Any],
        task: Callable[..., T],
        arguments: Sequence[Any],
        role: str | None,
    ) -> list[T]:
        """A call with a role reads all rows. Later ones build on the last "assign", and on the
        last "weigh" with any "farther" since. None builds on a "count"."""


@dataclass(frozen=True)
class Data:
    shards: Sequence[Shard]
    space: Space
    n_rows: int  # that the shards work on, which may be the distinct ones only
    n_columns: int
    center_dtype: np.dtype
    threads: int
    trim: float = 0  # the share of the weight that an assignment leaves out
    is_on_gpu: bool = False
    runner: Runner | None = None  # then passes are dear, and subsets are copies
    budget: int = 0  # bytes for such a copy
    repeats: float = 1  # the user's rows for each of `n_rows`, where equal rows were merged

    def map[T](
        self, task: Callable[..., T], *arguments: Sequence[Any], role: str | None = None
    ) -> list[T]:
        """Call `task(shard, ...)` on each shard, with that shard's item of each argument."""
        if self.runner:
            return self.runner.map(self.shards, task, arguments, role)
        return [task(*each) for each in zip(self.shards, *arguments, strict=True)]

    def assign(self, centers: np.ndarray, once: bool = False) -> Totals:
        """The totals' means are where the centres should go next."""
        cutoff = self._cutoff(centers) if self.trim and self.runner else None
        parts = self.map(lambda shard: shard.assign(centers, once, cutoff), role="assign")
        totals = Totals.merge(parts, centers)
        places = self.space.project(totals.means, centers)
        return totals if places is totals.means else totals.moved_to(places, centers)

    def _cutoff(self, centers: np.ndarray) -> float:
        def histograms(prefix: int, shift: int) -> list[tuple[int, np.ndarray]]:
            return self.map(lambda shard: shard.histogram(centers, prefix, shift), role="count")

        return trimming.cutoff_across(histograms, self.trim)

    def summary(self, k: int, rng: np.random.Generator) -> "Data":
        """Weighted rows in memory that stand for all, trimmed too, for a search for k centres."""
        affordable = self.budget // (24 * self.n_columns + 100)  # as float64, while being gathered
        size = max(min(affordable, _SUMMARY_ROWS * (k + 20)), _LEAST_SUMMARY_ROWS * (k + 50))
        scouts = (
            self.draw_by_weight(rng.random(min(k, _SCOUTS))).points if self.n_rows > size else None
        )
        rows = self._copy(size, rng, scouts).in_hand()
        # A sample may hold more than its share of outliers, and one left in would get a centre.
        trim = self.trim + min(self.trim, 1 - self.trim) / 2
        return replace(self.of(MemoryShard(rows.rows, rows.weights, trim)), trim=trim)

    def _copy(self, size: int, rng: np.random.Generator, centers: np.ndarray | None) -> "Data":
        if self.n_rows <= size:
            sample = self.everything()
        else:
            chances = spread_chances(size, rng)
            sample = self.draw(chances, centers, evenness=1) or self.draw_by_weight(chances)
        return self.like(sample.points, sample.weights)

    def forget(self) -> None:
        self.map(lambda shard: shard.forget())

    def labels(self) -> np.ndarray:
        parts = self.map(lambda shard: shard.labels())
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def sizes(self) -> np.ndarray:
        return np.sum(self.map(lambda shard: shard.sizes()), axis=0)

    def members(self, clusters: np.ndarray) -> "Data":
        """The rows whose last label is marked in these booleans, in place and untrimmed."""
        return self.of(*self.map(lambda shard: shard.members(clusters)))

    def spread(self, size: int) -> tuple[np.ndarray, ...]:
        """The label, distance and weight of about `size` rows of the last assignment."""
        n_rows = self.n_rows
        parts = self.map(lambda shard: shard.spread(-(-size * shard.n_rows // n_rows)))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def costliest(self, count: int) -> np.ndarray:
        """Up to `count` rows with weight, one for each of the last assignment's highest costs."""
        costs, points = zip(*self.map(lambda shard: shard.costliest(count)), strict=True)
        first = np.unique(-np.concatenate(costs), return_index=True)[1]
        return np.concatenate(points)[first[:count]]

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest value."""
        lows, highs = zip(*self.map(lambda shard: shard.extent()), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    def farthest(
        self, centers: np.ndarray, is_first: bool, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The highest costs under these centres and those of the calls before, and their rows."""
        role = "weigh" if is_first else "farther"
        parts = self.map(lambda shard: shard.farthest(centers, is_first, count), role=role)
        costs, points = map(np.concatenate, zip(*parts, strict=True))
        highest = np.argsort(-costs, kind="stable")[:count]
        return costs[highest], points[highest]

    def draw(
        self,
        chances: np.ndarray,
        centers: np.ndarray | None = None,
        evenness: float = 0,
        as_held: bool = False,
    ) -> Sample | None:
        """One row for each chance in [0, 1), by weight times any cost. None if nothing costs.

        Rows come in the order of the chances. Each one's weight is what it stands for in the
        sample: the reciprocal of how often it is expected, times its own weight. The points are
        an array, unless `as_held` lets them stay sparse or on their device.
        """
        length, owners, targets = self._aim(chances, centers, evenness)
        if not length:
            return None
        sample = _join(self.map(lambda shard, own: shard.pick(own), targets))
        if len(self.shards) > 1:
            order = np.argsort(np.argsort(owners, kind="stable"))
            sample = Sample(*(field[order] for field in sample))
        points = sample.points if as_held else as_dense(sample.points)
        return sample._replace(points=points, weights=length / len(chances) / sample.costs)

    def draw_by_weight(self, chances: np.ndarray) -> Sample:
        sample = self.draw(chances)
        assert sample is not None  # some row has weight
        return sample

    def sample(
        self, size: int, rng: np.random.Generator, centers: np.ndarray | None = None
    ) -> Sample | None:
        """At most `size` weighted rows that stand for all: every row, where there are no more.

        They stay sparse, or on their device.
        """
        if self.n_rows > size:
            return self.draw(spread_chances(size, rng), centers, as_held=True)
        return self.everything() if any(self._weigh(centers)) else None

    def require_room_for(self, size: int) -> None:
        if not self.is_dense and size * self.n_columns > _MAX_DENSE_VALUES:
            raise ValueError(
                f"This method needs {size} rows made dense, and {self.n_columns:,} columns are too "
                "many for that. The default one works on sparse rows."
            )

    def dense_sample(self, size: int, rng: np.random.Generator) -> Sample:
        self.require_room_for(min(size, self.n_rows))
        sample = self.sample(size, rng)
        assert sample is not None  # some row has weight
        return sample._replace(points=as_dense(sample.points))

    def everything(self) -> Sample:
        """A copy of every row that has weight."""
        return _join(self.map(lambda shard: shard.pick(None)))

    def subset(self, size: int, rng: np.random.Generator, centers: np.ndarray | None) -> "Data":
        """At most `size` rows that stand for all, in place: a coreset (Bachem et al. 2017).

        With centres, half are drawn by cost, so that small remote groups are not missed.
        """
        if self.runner:
            return self._copy(size, rng, centers)
        if self.n_rows <= size:
            return self
        length, _, targets = self._aim(spread_chances(size, rng), centers, evenness=1)
        if not length:
            return self
        views = self.map(
            lambda shard, own: shard.view(own, length / size) if len(own) else None, targets
        )
        return replace(self, shards=[view for view in views if view], n_rows=size, trim=0)

    def spaced(self, count: int) -> np.ndarray:
        """About `count` rows at even steps, whatever they weigh."""
        each = -(-count // len(self.shards))
        return np.concatenate(self.map(lambda shard: shard.spaced(each)))

    def like(self, points: Any, weights: np.ndarray | None = None) -> "Data":
        """Data of other points in the same working space."""
        return self.of(self._shard_of(points, weights))

    def of(self, *shards: Shard) -> "Data":
        """Untrimmed data of other shards in the same working space."""
        filled, n_rows = [each for each in shards if each.n_rows], sum(s.n_rows for s in shards)
        is_on_gpu = self.is_on_gpu and not isinstance(shards[0], MemoryShard)
        return replace(self, shards=filled, n_rows=n_rows, trim=0, is_on_gpu=is_on_gpu, runner=None)

    def distances_between(self, points: Any, others: np.ndarray) -> np.ndarray:
        return self._shard_of(points).distances(as_dense(others), np.float64)

    def at_hand(self) -> MemoryShard | None:
        """The one shard, where all rows are in this process."""
        first = self.shards[0]
        return first if len(self.shards) == 1 and isinstance(first, MemoryShard) else None

    def in_hand(self) -> MemoryShard:
        """The same, for data that is known to be in this process."""
        shard = self.at_hand()
        assert shard is not None
        return shard

    @property
    def is_dense(self) -> bool:
        """Whether samples are arrays under ordinary distances, as the pool's kernels need."""
        shard = self.at_hand()
        return not self.space.metric.function if shard is None else shard.arithmetic is dense

    def _shard_of(self, points: Any, weights: np.ndarray | None = None) -> MemoryShard:
        rows = Rows(
            points if is_sparse(points) else as_dense(points), self.space.inside(), self.threads
        )
        weights = None if weights is None else read_only(weights)
        return MemoryShard(rows, weights, arithmetic=sparse if is_sparse(points) else None)

    def _weigh(self, centers: np.ndarray | None, evenness: float = 0) -> list[float]:
        return self.map(lambda shard: shard.weigh(centers, evenness), role="weigh")

    def _aim(
        self, chances: np.ndarray, centers: np.ndarray | None, evenness: float
    ) -> tuple[float, np.ndarray, list[np.ndarray]]:
        """The length of all rows, the shard that each chance falls in, and where in each shard."""
        lengths = self._weigh(centers, evenness)
        if len(lengths) == 1:
            return lengths[0], np.empty(0), [chances * lengths[0]]
        ends = np.cumsum(lengths, dtype=np.float64)
        targets = np.minimum(chances * ends[-1], np.nextafter(ends[-1], 0))
        owners, starts = np.searchsorted(ends, targets, side="right"), np.r_[0, ends[:-1]]
        return ends[-1], owners, [targets[owners == at] - start for at, start in enumerate(starts)]


def spread_chances(count: int, rng: np.random.Generator) -> np.ndarray:
    """One chance in each of `count` equal parts of [0, 1)."""
    return (np.arange(count) + rng.random(count)) / count


def _join(parts: list[Sample]) -> Sample:
    return parts[0] if len(parts) == 1 else Sample(*map(np.concatenate, zip(*parts, strict=True)))
