"""The `Lookup` for rows that the kernels read whole. The method is in `kernels.lookup`."""

from typing import Any

import numpy as np

from kentroid._utils import threads
from kentroid.core.space import Space

from . import pruned, trees
from .kernels import exact, lookup, neighbours, quantizing
from .kernels.exact import BATCH
from .kernels.neighbours import CLASS_STEP
from .kernels.pruning import Projection
from .kernels.quantizing import TILE_ROWS
from .kernels.screening import MAX_COLUMNS
from .kernels.simd import LANES
from .pool import as_panels
from .quantized import empty_batch, place, unplaced_in_order
from .rows import Rows, aligned, round_up

_TASK_WORK = 30_000  # nanoseconds
_WIDE_SET_UP = 60_000  # nanoseconds for rounding the centres, which few rows would not repay
_CACHED_VALUES = 1 << 15  # that one thread's batch of rows may take
_FEW_WORK = 150_000  # differences, and 16 more for each distance: about the 30 us of a set-up
_FLOATS = frozenset(map(np.dtype, "fd"))
_NO_COSTS = np.empty(0)


def narrow_work(k: int, d: int) -> float:
    """Nanoseconds for one row, fitted to one-thread timings of `predict` over k and d on Zen 3.

    Such estimates pick a kernel and a number of threads, and never change a label.
    """
    return 4 + d / 2 + (k + 2) * (d + 4) / 42


def _wide_work(k: int, d: int) -> float:
    is_past_cache = k > 8192  # of the products of a batch of rows
    return 85 + d / 3 + (k + 8) * (d + 8 + 32 * is_past_cache) / 72


class DenseLookup:
    """Each form of the centres is made when it is first needed."""

    def __init__(self, centers: np.ndarray, space: Space) -> None:
        self.centers, self.space = centers, space
        self._screened: np.ndarray | None = None
        self._rounded: quantizing.Centers | None = None
        self._coarsest = 0  # the rounded centre with the largest step
        self._projection: Projection | None = None
        self._tree: Any = None
        self._has_tried_pruning = self._has_tried_a_tree = False
        self._panels: np.ndarray | None = None

    def label(self, rows: Rows, labels: np.ndarray, costs: np.ndarray | None = None) -> bool:
        if self._plant(rows):
            is_finite = self._label_by_tree(rows, labels)
        elif self._project(rows):
            assert self._projection
            is_finite = pruned.label(rows, self._round(rows), self._projection, labels)
        else:
            return self._label_by_all(rows, labels, _NO_COSTS if costs is None else costs)
        if is_finite and costs is not None:
            costs[:] = self.costs(rows, labels)
        return is_finite

    def _label_by_all(self, rows: Rows, labels: np.ndarray, costs: np.ndarray) -> bool:
        k, d = self.centers.shape
        extra = (narrow_work(k, d) - _wide_work(k, d)) * max(rows.n_rows, LANES)
        label = (
            self._label_narrow if d <= MAX_COLUMNS and extra < _WIDE_SET_UP else self._label_wide
        )
        return label(rows, labels, costs)

    def _label_narrow(self, rows: Rows, labels: np.ndarray, costs: np.ndarray) -> bool:
        args = narrow_work(*self.centers.shape), self.centers, self._screen(), labels, costs
        return all(_run(lookup.label_narrow, rows, [None] * rows.threads, *args))

    def _label_wide(self, rows: Rows, labels: np.ndarray, costs: np.ndarray) -> bool:
        (k, d), row_work = self.centers.shape, _wide_work(*self.centers.shape)
        size = _batch_rows(rows.n_rows, max(k, d // 2), TILE_ROWS)
        scratches = [
            (empty_batch(size, round_up(k, CLASS_STEP), d), values)
            for values in _row_scratches(rows, row_work, 1)
        ]
        rounded = self._round(rows)
        args = rounded, float(rounded.steps[self._coarsest]), labels, costs
        return all(_run(lookup.label_wide, rows, scratches, row_work, *args))

    def _label_by_tree(self, rows: Rows, labels: np.ndarray) -> bool:
        left = trees.label(rows, self._tree, labels)
        found = np.empty(round_up(len(left), BATCH), np.uint32)
        is_finite = not len(left) or self._label_by_all(rows.view(left), found, _NO_COSTS)
        labels[left] = found[: len(left)]
        return is_finite

    def several_nearest(self, rows: Rows, m: int) -> np.ndarray:
        """For each row, the labels of its m nearest centres, and then their squared distances."""
        (k, d), rounded = self.centers.shape, self._round(rows)
        slots, row_work = len(rounded.label_of), _wide_work(k, d) + m * (20 + d / 4)
        size, padded = _batch_rows(rows.n_rows, max(k, d // 2), TILE_ROWS), slots + CLASS_STEP
        scratches = [
            neighbours.Scratch(
                empty_batch(size, slots, d),
                row,
                squares=aligned(slots, np.float32),
                minima=aligned(min(round_up(2 * m, CLASS_STEP), slots), np.float32),
                listed=aligned(padded, np.uint32),
                values=aligned(padded, np.float32),
                keys=aligned(padded, np.int32),
                order=aligned(padded, np.intp),
            )
            for row in _row_scratches(rows, row_work, 1)
        ]
        out = np.empty((rows.n_rows, 2 * m))
        args = row_work, rounded, self._coarsest, out
        if not all(_run(neighbours.several_nearest, rows, scratches, *args)):
            rows.reject()
        return out

    def costs(self, rows: Rows, labels: np.ndarray) -> np.ndarray:
        out, row_work = np.empty(rows.n_rows), 4 + rows.n_columns / 2
        scratches = _row_scratches(rows, row_work, rows_in_cache(rows.n_columns))
        _run(exact.row_costs, rows, scratches, row_work, self.centers, labels, out)
        return out

    def label_in_groups(
        self, rows: Rows, groups: np.ndarray, starts: np.ndarray, labels: np.ndarray
    ) -> None:
        """Each row's nearest among the centres of its group, which begin at `starts[group]`."""
        row_work = len(self.centers) / (len(starts) - 1) * (3 + rows.n_columns / 4)
        scratches = _row_scratches(rows, row_work, rows_in_cache(rows.n_columns))
        _run(exact.label_in_groups, rows, scratches, row_work, self.centers, groups, starts, labels)

    def distances(self, rows: Rows, dtype: Any) -> np.ndarray:
        panels, (k, d) = self._transpose(), self.centers.shape
        padded, size = (
            round_up(k, LANES),
            min(_batch_rows(rows.n_rows, max(k, d), BATCH), 16 if d > 64 else BATCH),
        )
        out, row_work = np.empty((rows.n_rows, k), dtype), 4 + d + padded * (1 + d / 12)
        scratches = [
            (values, aligned((size, padded), np.float64))
            for values in _row_scratches(rows, row_work, size)
        ]
        if not all(_run(exact.all_distances, rows, scratches, row_work, panels, out)):
            rows.reject()
        return out

    def _screen(self) -> np.ndarray:
        if self._screened is None:
            k, d = self.centers.shape
            screened = np.empty((round_up(k, 4), d), np.float32)
            lookup.screen_centers(self.centers, self.space.origin, screened)
            self._screened = screened
        return self._screened

    def _round(self, rows: Rows) -> quantizing.Centers:
        if self._rounded is None:
            k, d = self.centers.shape
            rounded = unplaced_in_order(k, d, CLASS_STEP)
            place(rounded, self.centers, rows)
            self._coarsest = int(np.lexsort([rounded.norms[:k], rounded.steps[:k]])[-1])
            self._rounded = rounded
        return self._rounded

    def _plant(self, rows: Rows) -> bool:
        """Whether a k-d tree pays for these rows."""
        k, d = self.centers.shape
        if not self._has_tried_a_tree and trees.is_worth_trying(
            rows.n_rows, k, d, narrow_work(k, d)
        ):
            self._tree = trees.tree_for(self.centers, rows, narrow_work(k, d))
            self._has_tried_a_tree = True
        return self._tree is not None

    def _project(self, rows: Rows) -> bool:
        """Whether pruning pays for these rows."""
        if not self._has_tried_pruning and pruned.is_worth_trying(rows.n_rows, *self.centers.shape):
            self._projection = pruned.projection_of(self.centers, rows)
            self._has_tried_pruning = True
        return self._projection is not None and rows.n_rows > 8

    def _transpose(self) -> np.ndarray:
        if self._panels is None:
            self._panels = as_panels(self.centers, LANES, np.float64)
        return self._panels


def label_few(X: np.ndarray, centers: np.ndarray) -> np.ndarray | None:
    """Euclidean labels without any set-up, where that would take longer than all differences.

    None for all other input, good or bad.
    """
    is_plain = X.ndim == 2 and X.dtype in _FLOATS and centers.dtype in _FLOATS
    if not (is_plain and X.shape[1:] == centers.shape[1:] and X.flags.c_contiguous):
        return None
    if not (
        0 < len(X) * len(centers) * (X.shape[1] + 16) <= _FEW_WORK and centers.flags.c_contiguous
    ):
        return None
    labels = np.empty(len(X), np.int32)
    return labels if exact.label_unscaled(X, centers, labels) else None


def rows_in_cache(d: int) -> int:
    """How many to read at once, so that they stay in the first-level cache."""
    return min(2048 // d + 1, BATCH)


def _batch_rows(n_rows: int, values_each: int, most: int) -> int:
    return min(round_up(min(n_rows, _CACHED_VALUES // values_each + 5), 4), most)


def _row_scratches(rows: Rows, row_work: float, size: int) -> list[np.ndarray]:
    n_threads = threads.threads_for(row_work * rows.n_rows, rows.threads)
    return [aligned((size, rows.n_columns), np.float64) for _ in range(n_threads)]


def _run(kernel: Any, rows: Rows, scratches: list[Any], row_work: float, *args: Any) -> list[Any]:
    task_rows = round_up(int(_TASK_WORK / row_work) + 1, BATCH)
    return threads.run(kernel, scratches, row_work * rows.n_rows, task_rows, rows.source, *args)
