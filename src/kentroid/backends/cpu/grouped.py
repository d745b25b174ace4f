"""Many small k-means problems in one pass: each row chooses among its own group's centres."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from kentroid._utils.threads import for_each
from kentroid.core.shard import CostlyRows

from .lookup import DenseLookup
from .shard import MemoryShard

_FEW_CENTERS = 8  # in a group; for more, a screen of its own beats measuring them all


class GroupedShard(MemoryShard):
    """Group g has the centres from `starts[g]` up to `starts[g + 1]`.

    Lloyd's algorithm runs on it as on any shard, and so solves every group's problem at once.
    """

    def __init__(self, shard: MemoryShard, groups: np.ndarray, starts: np.ndarray) -> None:
        super().__init__(shard.rows, shard.weights, shard.arithmetic)
        self.groups, self.starts = groups, starts.astype(np.uint32)

    def part(self, positions: np.ndarray, weights: np.ndarray | None = None) -> "GroupedShard":
        return GroupedShard(super().part(positions, weights), self.groups[positions], self.starts)

    def alone(self, positions: np.ndarray) -> MemoryShard:
        """Some rows of one group, as a problem of their own."""
        return super().part(positions)

    def for_each_group(self, task: Callable[[int, np.ndarray, MemoryShard], None]) -> None:
        """Call it, side by side, with each group that has rows, their positions and their shard."""

        def call(group: int) -> None:
            if len(positions := self.positions[group]):
                own = self.alone(positions)
                own.rows = replace(own.rows, threads=1)
                task(group, positions, own)

        for_each(
            call, np.argsort([-len(each) for each in self.positions]).tolist(), self.rows.threads
        )

    @cached_property
    def positions(self) -> list[np.ndarray]:
        """Of each group's rows."""
        sizes = np.bincount(self.groups, minlength=len(self.starts) - 1)
        return np.split(np.argsort(self.groups, kind="stable"), np.cumsum(sizes[:-1]))

    def costliest(self, count: int) -> CostlyRows:
        """No rows, since an empty cluster must not take a row of another group."""
        return CostlyRows(np.empty(0), np.empty((0, self.rows.n_columns)))

    def _label(self, centers: np.ndarray, once: bool, may_leave_out: bool) -> None:
        """Always without bounds, which know nothing of groups."""
        super()._label(centers, True, may_leave_out)

    def _look_up(
        self, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray | None = None
    ) -> None:
        lookup, rows = self.lookup_of(centers), self.rows
        if len(centers) > _FEW_CENTERS * (len(self.starts) - 1):
            self.for_each_group(partial(self._look_up_alone, centers, labels))
        elif isinstance(lookup, DenseLookup):  # which reads each row only once
            lookup.label_in_groups(rows, self.groups, self.starts, labels)
        else:
            nearest, lasts = labels[: self.n_rows], self.starts[self.groups + 1] - 1
            nearest[:] = candidates = self.starts[self.groups]
            least = lookup.costs(rows, candidates)
            for _ in range(1, np.diff(self.starts).max()):
                candidates = np.minimum(candidates + 1, lasts)
                tried = lookup.costs(rows, candidates)
                np.copyto(nearest, candidates, where=tried < least)
                least = np.minimum(least, tried)
        if costs is not None:
            costs[:] = lookup.costs(rows, labels)

    def _look_up_alone(
        self,
        centers: np.ndarray,
        labels: np.ndarray,
        group: int,
        positions: np.ndarray,
        own: MemoryShard,
    ) -> None:
        first, end = self.starts[group : group + 2]
        labels[positions] = own.nearest(centers[first:end]) + first
