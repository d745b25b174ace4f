"""A shard of rows in this process's memory."""

from typing import Any

import numpy as np

from kentroid.core import Totals
from kentroid.core.arrays import is_sparse, is_very_sparse, read_only
from kentroid.core.shard import Shard

from . import custom, dense, sparse
from .arithmetic import Accumulator, Arithmetic, Assigner, Lookup
from .costs import Costs
from .kernels.narrow import SCAN
from .kernels.sampling import count_hits
from .lookup import DenseLookup
from .rows import Rows, round_up

_BLOCK_ROWS = 1 << 13  # that are sorted at once, in looking for the costliest
_BLOCK_DISTANCES = 1 << 20  # likewise, in looking for the nearest centres
_MOST_SCREENED = 512  # nearest centres of a row; for more, sorting them all is quicker


def arithmetic_for(X: Any, function: Any) -> Arithmetic:
    if function:
        return custom
    return sparse if is_very_sparse(X) else dense


def no_labels(rows: Rows, k: int) -> np.ndarray:
    """Label k for every row, padded to whole vectors."""
    return np.full(round_up(rows.n_rows, SCAN), k, np.uint32)


class MemoryShard(Shard):
    weights: np.ndarray | None

    def __init__(
        self,
        rows: Rows,
        weights: np.ndarray | None = None,
        arithmetic: Arithmetic | None = None,
        cached: Lookup | None = None,
    ) -> None:
        """`cached` is a lookup of this arithmetic, which saves laying out its centres again."""
        super().__init__(rows.n_rows, weights)
        self.rows, self._cached = rows, cached
        self.arithmetic = arithmetic or arithmetic_for(rows.X, rows.space.metric.function)
        self.is_very_sparse = self.arithmetic is sparse
        self._assigner: Assigner | None = None
        self._sums: Accumulator | None = None

    def assign_to(self, centers: np.ndarray, labels: np.ndarray) -> Totals:
        """As `assign`, with labels that an objective has chosen."""
        self._set_up(centers, once=True, may_leave_out=False)
        self._labels[: self.n_rows], self._centers = labels, centers.copy()
        self._assigner = self._distances = None
        return self._totals(centers)

    def _set_up(self, centers: np.ndarray, once: bool, may_leave_out: bool) -> None:
        rows, k = self.rows, len(centers)
        has_copy = self._counted is not self._labels
        if self._sums is None or k != len(self._centers) or may_leave_out != has_copy:
            self.forget()
            self._labels, self._centers = no_labels(rows, k), ()
            self._counted = self._labels.copy() if may_leave_out else self._labels
            self._assigner = None if once else self.arithmetic.assigner(rows, centers, self._labels)
            self._sums = self.arithmetic.accumulator(rows, self.weights, self._counted, centers)

    def _label(self, centers: np.ndarray, once: bool, may_leave_out: bool) -> None:
        rows = self.rows
        self._set_up(centers, once, may_leave_out)
        if not (len(self._centers) and (centers == self._centers).all()):
            self._centers, self._distances = (), None  # until the labels belong to these
            if self._assigner is None:
                self._look_up(centers, self._labels)
            elif not self._assigner.assign(centers):
                rows.reject()
            self._centers = centers.copy()

    def _totals(self, centers: np.ndarray) -> Totals:
        assert self._sums is not None
        return self._sums.totals(centers)

    def _own_costs(self, positions: np.ndarray | None = None) -> np.ndarray:
        if positions is None or len(positions) == self.n_rows:
            return self.lookup_of(self._centers).costs(self.rows, self._labels)
        return self.lookup_of(self._centers).costs(
            self.rows.view(positions), self._labels[positions]
        )

    def forget(self) -> None:
        super().forget()
        self._assigner = self._sums = None

    def labels(self) -> np.ndarray:
        labels = self._counted[: self.n_rows].view(np.int32)
        if self._counted is self._labels:
            return labels
        return np.where(labels == len(self._centers), np.int32(-1), labels)

    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels() + 1, minlength=len(self._centers) + 1)[1:]

    def nearest(self, centers: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        """It can fill in the costs too."""
        labels = np.empty(round_up(self.n_rows, SCAN), np.uint32)
        self._look_up(centers, labels, costs)
        return labels[: self.n_rows].view(np.int32)

    def cheapest(self, centers: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Each row's label where every centre has a price."""
        return Costs([self.rows], self.lookup_of(centers)).cheapest(np.arange(self.n_rows), prices)[
            0
        ]

    def costs(self, centers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        if labels is not None:
            return self.lookup_of(centers).costs(self.rows, labels.view(np.uint32))
        return self._nearest_costs(centers)

    def distances(self, centers: np.ndarray, dtype: Any) -> np.ndarray:
        return self.lookup_of(centers).distances(self.rows, dtype)

    def several_nearest(self, centers: np.ndarray, m: int) -> np.ndarray:
        """For each row, its m nearest centres, and then their distances without the scale."""
        lookup, rows = self.lookup_of(centers), self.rows
        if isinstance(lookup, DenseLookup) and m <= _MOST_SCREENED:
            out = lookup.several_nearest(rows, m)
            out[:, m:] = np.sqrt(out[:, m:]) / rows.space.scale
            return out
        out, step = np.empty((self.n_rows, 2 * m)), _BLOCK_DISTANCES // len(centers) + 1
        for start in range(0, self.n_rows, step):
            block = np.arange(start, min(start + step, self.n_rows))
            view, labels = rows.view(block), np.empty(round_up(len(block), SCAN), np.uint32)
            distances = lookup.distances(view, np.float64)
            lookup.label(view, labels)  # which comes first, also where rounding says otherwise
            keys = distances.copy()
            keys[np.arange(len(block)), labels[: len(block)]] = -1
            out[block, :m] = order = keys.argsort(axis=1, kind="stable")[:, :m]
            out[block, m:] = np.take_along_axis(distances, order, axis=1)
        return out

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows if self.weights is None else self.rows.view(self._with_weight())
        return dense.extent(rows)

    def part(self, positions: np.ndarray, weights: np.ndarray | None = None) -> "MemoryShard":
        if weights is None and self.weights is not None:
            weights = self.weights[positions]
        weights = None if weights is None else read_only(weights)
        return MemoryShard(self.rows.view(positions), weights, self.arithmetic)

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.take(positions)

    def from_host(self, values: np.ndarray) -> np.ndarray:
        return values

    to_host = from_host

    def largest(self, values: np.ndarray, count: int) -> np.ndarray:
        n_others = max(len(values) - count, 0)
        return np.sort(np.argpartition(values, n_others)[n_others:])

    def _largest_distinct(self, values: np.ndarray, count: int) -> np.ndarray:
        highest = np.empty(0, np.intp)
        for start in range(0, len(values), _BLOCK_ROWS):
            floor = values[highest[-1]] if len(highest) == count else 0
            above = start + np.flatnonzero(values[start : start + _BLOCK_ROWS] > floor)
            highest = np.concatenate([highest, above])
            highest = highest[np.unique(-values[highest], return_index=True)[1][:count]]
        return highest

    def _nearest_costs(self, centers: np.ndarray) -> np.ndarray:
        if len(centers) > 1:
            self.nearest(centers, costs := np.empty(self.n_rows))
            return costs
        costs = self.costs(centers, np.zeros(self.n_rows, np.int32))
        if not costs.max() < np.inf:
            self.rows.reject()
        return costs

    def _sum(self, odds: np.ndarray) -> "_RunningOdds":
        return _RunningOdds(odds)

    def _checked_points(self, positions: np.ndarray) -> Any:
        points = self.rows.take(positions, keep_sparse=self.is_very_sparse)
        if not np.isfinite(points.data if is_sparse(points) else points).all():
            self.rows.reject()
        return points

    def _row_numbers(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.first_row + self.rows.in_matrix(positions)

    def lookup_of(self, centers: np.ndarray) -> Lookup:
        if self._cached and self._cached.centers is centers:
            return self._cached
        return self.arithmetic.lookup(centers, self.rows.space)

    def _look_up(
        self, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray | None = None
    ) -> None:
        if not self.lookup_of(centers).label(self.rows, labels, costs):
            self.rows.reject()


def totals_by_label(shard: MemoryShard, labels: np.ndarray, k: int) -> Totals:
    """Of given clusters, each summed about one of its own rows."""
    padded, members = no_labels(shard.rows, k), np.zeros(k, np.intp)
    padded[: len(labels)], members[labels] = labels, np.arange(len(labels))
    anchors = shard.take(members)
    totals = shard.arithmetic.accumulator(shard.rows, shard.weights, padded, anchors).totals(
        anchors
    )
    if not np.isfinite(totals.costs).all():
        shard.rows.reject()
    return totals


class _RunningOdds:
    """Implements `RunningOdds`."""

    def __init__(self, odds: np.ndarray) -> None:
        self._ends = np.cumsum(odds)
        self.total = float(self._ends[-1])

    def find(self, targets: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._ends, self._below_total(targets), side="right")

    def count_hits(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits = np.zeros(len(self._ends), np.uint32)
        count_hits(self._ends, self._below_total(targets), hits)
        positions = np.flatnonzero(hits != 0)
        return positions, hits.take(positions).astype(np.float64)

    def _below_total(self, targets: np.ndarray) -> np.ndarray:
        return np.minimum(targets, np.nextafter(self.total, 0))
