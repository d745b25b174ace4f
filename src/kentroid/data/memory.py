"""A shard of rows in this process's memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..inputs import is_sparse, read_only
from ..kernels.narrow import SCAN
from ..kernels.sampling import count_hits
from . import custom, dense, sparse, trimming
from .arithmetic import Arithmetic, Assigner, Lookup, Summer
from .rows import Rows, round_up
from .shard import Sample, scattered_positions
from .totals import Totals

_BLOCK_ROWS = 1 << 13
_NOTHING = np.empty(0)


def arithmetic_for(X: Any, function: Any) -> Arithmetic:
    if function:
        return custom
    return sparse if sparse.is_very_sparse(X) else dense


class MemoryShard:
    """Implements `Shard`. Its own assignments leave out the share `trim` of the weight."""

    def __init__(
        self,
        rows: Rows,
        weights: np.ndarray | None = None,
        trim: float = 0,
        arithmetic: Arithmetic | None = None,
        known: Lookup | None = None,
    ) -> None:
        """`known` is a lookup of this arithmetic, which saves laying out its centres again."""
        self.rows, self.weights, self.trim = rows, weights, trim
        self.arithmetic = arithmetic or arithmetic_for(rows.X, rows.space.metric.function)
        self.n_rows, self._known = rows.n_rows, known
        self._distances: np.ndarray | None = None
        self._state: tuple[Assigner | None, Summer] | None = None
        self._labels = self._counted = self._centers = self._running = self._costs = _NOTHING

    def assign(
        self, centers: np.ndarray, once: bool = False, cutoff: float | None = None
    ) -> Totals:
        sums = self._label(centers, once)
        if not self.trim:
            return sums.totals(centers)
        distances = self._own_distances()
        if cutoff is None:
            cutoff = trimming.cutoff(distances, self.weights, self.trim)
        self._counted[:], self._distances = self._labels, None
        self._counted[np.flatnonzero(distances > cutoff)] = len(centers)
        return replace(sums.totals(centers), cutoff=cutoff)

    def histogram(self, centers: np.ndarray, prefix: int, shift: int) -> tuple[int, np.ndarray]:
        self._label(centers, once=False)
        return trimming.histogram(self._own_distances(), self.weights, prefix, shift)

    def _label(self, centers: np.ndarray, once: bool) -> Summer:
        rows, k = self.rows, len(centers)
        if self._state is None or k != len(self._centers):
            self.forget()
            self._labels, self._centers = no_labels(rows, k), _NOTHING
            self._counted = self._labels.copy() if self.trim else self._labels
            self._state = (
                None if once else self.arithmetic.assigner(rows, centers, self._labels),
                self.arithmetic.summer(rows, self.weights, self._counted, centers),
            )
        assigner, sums = self._state
        if not (len(self._centers) and (centers == self._centers).all()):
            self._centers, self._distances = _NOTHING, None  # until the labels belong to these
            if assigner is None:
                self._look_up(centers, self._labels)
            elif not assigner.assign(centers):
                rows.reject()
            self._centers = centers.copy()
        return sums

    def _lookup(self, centers: np.ndarray) -> Lookup:
        if self._known and self._known.centers is centers:
            return self._known
        return self.arithmetic.lookup(centers, self.rows.space)

    def _look_up(
        self, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray | None = None
    ) -> None:
        if not self._lookup(centers).label(self.rows, labels, costs):
            self.rows.reject()

    def _own_distances(self) -> np.ndarray:
        """They are kept while a cut-off for these centres is being found."""
        if self._distances is None:
            self._distances = np.sqrt(self._lookup(self._centers).costs(self.rows, self._labels))
        return self._distances

    def forget(self) -> None:
        self._state = self._distances = None

    def labels(self) -> np.ndarray:
        return self.own_labels()

    def own_labels(self) -> np.ndarray:
        """Of `rows`, whichever rows those stand for."""
        labels = self._counted[: self.rows.n_rows].view(np.int32)
        return np.where(labels == len(self._centers), np.int32(-1), labels) if self.trim else labels

    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels() + 1, minlength=len(self._centers) + 1)[1:]

    def members(self, clusters: np.ndarray) -> "MemoryShard":
        return self.part(np.flatnonzero(np.append(clusters, False)[self.own_labels()]))

    def part(self, positions: np.ndarray, weights: np.ndarray | None = None) -> "MemoryShard":
        """Some of the rows in place, untrimmed, with their own weights or others."""
        if weights is None and self.weights is not None:
            weights = self.weights[positions]
        weights = None if weights is None else read_only(weights)
        return MemoryShard(self.rows.view(positions), weights, arithmetic=self.arithmetic)

    def costliest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        costs = self._lookup(self._centers).costs(self.rows, self._labels)
        if self.trim:
            costs[self.own_labels() < 0] = 0
        if self.weights is not None:
            costs[self.weights == 0] = 0
        highest = np.empty(0, np.intp)
        for start in range(0, len(costs), _BLOCK_ROWS):
            floor = costs[highest[-1]] if len(highest) == count else 0
            above = start + np.flatnonzero(costs[start : start + _BLOCK_ROWS] > floor)
            highest = np.concatenate([highest, above])
            highest = highest[np.unique(-costs[highest], return_index=True)[1][:count]]
        return costs[highest], self.rows.take(highest)

    def weigh(self, centers: np.ndarray | None, evenness: float) -> float:
        self._costs = np.empty(0) if centers is None else self.costs(centers)
        if centers is not None and evenness and (self.weights is None or self.weights.any()):
            self._costs += evenness * np.average(self._costs, weights=self.weights)
        if centers is None and self.weights is None:
            self._running = np.empty(0)
            return self.rows.n_rows
        if centers is None or self.weights is None:
            self._running = np.cumsum(self._costs if self.weights is None else self.weights)
        else:
            self._running = self._costs * self.weights
            np.cumsum(self._running, out=self._running)
        return float(self._running[-1])

    def pick(self, targets: np.ndarray | None) -> Sample:
        positions, costs = self._locate(targets)
        points = self.rows.take(positions, keep_sparse=self.arithmetic is sparse)
        if not np.isfinite(points.data if is_sparse(points) else points).all():
            self.rows.reject()
        weights = np.ones(len(positions)) if self.weights is None else self.weights[positions]
        return Sample(points, self.rows.first_row + self.rows.in_matrix(positions), weights, costs)

    def view(self, targets: np.ndarray, length_each: float) -> "MemoryShard":
        running, costs = self._running, self._costs
        if not len(running):
            positions = self._locate(targets)[0]
            return self.part(positions, np.full(len(positions), length_each))
        self._costs = self._running = np.empty(0)
        hits = np.zeros(len(running), np.uint32)
        count_hits(running, np.minimum(targets, np.nextafter(running[-1], 0)), hits)
        positions = np.flatnonzero(hits != 0)
        weights = hits.take(positions) * length_each
        if len(costs):
            weights /= costs.take(positions)
        return self.part(positions, weights)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator["MemoryShard"]:
        """Endless batches of rows drawn by weight. Where all rows fit in one, each is all."""
        n_rows = self.rows.n_rows
        running = np.empty(0) if self.weights is None else np.cumsum(self.weights)
        while True:
            if size >= n_rows:
                yield self
            elif self.weights is None:
                yield self.part(np.sort(rng.integers(n_rows, size=size)))
            else:
                targets = np.sort(rng.random(size)) * np.nextafter(running[-1], 0)
                yield self.part(np.searchsorted(running, targets, side="right"), np.ones(size))

    def spaced(self, count: int) -> np.ndarray:
        return self.rows.take(np.arange(count) * self.rows.n_rows // count)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows if self.weights is None else self.rows.view(np.flatnonzero(self.weights))
        return dense.extent(rows)

    def farthest(
        self, centers: np.ndarray, is_first: bool, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        costs = self.costs(centers)
        if is_first and self.weights is not None:
            costs[self.weights == 0] = -1
        self._costs = costs if is_first else np.minimum(costs, self._costs, out=costs)
        n_others = max(len(costs) - count, 0)
        highest = np.sort(np.argpartition(costs, n_others)[n_others:])
        return costs[highest], self.rows.take(highest)

    def nearest(self, centers: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        """It can fill in the costs too."""
        labels = np.empty(round_up(self.n_rows, SCAN), np.uint32)
        self._look_up(centers, labels, costs)
        return labels[: self.n_rows].view(np.int32)

    def costs(self, centers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        if labels is not None:
            return self._lookup(centers).costs(self.rows, labels.view(np.uint32))
        if len(centers) > 1:
            self.nearest(centers, costs := np.empty(self.n_rows))
            return costs
        costs = self.costs(centers, np.zeros(self.n_rows, np.int32))
        if not costs.max() < np.inf:
            self.rows.reject()
        return costs

    def distances(self, centers: np.ndarray, dtype: Any) -> np.ndarray:
        return self._lookup(centers).distances(self.rows, dtype)

    def spread(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, labels, weights = self.rows, self._counted[: self.rows.n_rows], self.weights
        if rows.n_rows > size or self.trim:
            positions = scattered_positions(rows.n_rows, size)
            positions = positions[labels[positions] < len(self._centers)]
            rows, labels = rows.view(positions), labels[positions]
            weights = None if weights is None else weights[positions]
        distances = np.sqrt(self._lookup(self._centers).costs(rows, labels))
        return labels.copy(), distances, np.ones(len(labels)) if weights is None else weights.copy()

    def _locate(self, targets: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that `pick` describes, and the costs they were weighed by."""
        n_rows, running, costs = self.rows.n_rows, self._running, self._costs
        self._costs = self._running = np.empty(0)
        if targets is None:
            positions = np.arange(n_rows) if self.weights is None else np.flatnonzero(self.weights)
        elif len(running) and len(targets):
            targets = np.minimum(targets, np.nextafter(running[-1], 0))
            positions = np.searchsorted(running, targets, side="right")
        else:
            positions = np.minimum(targets.astype(np.intp), n_rows - 1)
        return positions, costs[positions] if len(costs) else np.ones(len(positions))


def no_labels(rows: Rows, k: int) -> np.ndarray:
    return np.full(round_up(rows.n_rows, SCAN), k, np.uint32)
