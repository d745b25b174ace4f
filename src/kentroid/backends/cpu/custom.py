"""The `Arithmetic` of a user's distance function. A row's cost is that distance, squared."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numba.extending import is_jitted

from kentroid._utils import threads
from kentroid.core.arrays import read_only
from kentroid.core.space import Space
from kentroid.core.totals import Totals

from .kernels.custom import fill_distances, fill_distances_compiled
from .rows import Rows
from .sums import RunningSums

# Few enough calls of a Python function for Ctrl-C to be heard between blocks.
_BLOCK_VALUES = 1 << 18
_ALL = np.empty(0, np.uint32)


def _each_block(
    rows: Rows, centers: np.ndarray, labels: np.ndarray, keep: Callable[[slice, np.ndarray], None]
) -> None:
    """Measure blocks of rows against every centre, or against their own where there are labels."""
    function, width = rows.space.metric.function, 1 if len(labels) else len(centers)
    assert function is not None
    is_compiled = is_jitted(function)
    fill = fill_distances_compiled if is_compiled else fill_distances
    step = _BLOCK_VALUES // (rows.n_columns * min(width, 16) + width) + 1

    def measure(start: int) -> None:
        block = slice(start, min(start + step, rows.n_rows))
        points = rows.take(np.arange(block.start, block.stop))
        if not np.isfinite(points).all():
            rows.reject()
        out = np.empty((len(points), width))
        # Copies, in case the function writes to its arguments.
        fill(function, points, centers.copy(), labels[block], out)
        if not (out.min() >= 0 and out.max() < 1e150):
            at, column = np.argwhere(~((out >= 0) & (out < 1e150)))[0]
            raise ValueError(
                f"The metric gave {out[at, column]} for the row {points[at]}. "
                "A distance must be finite and not negative."
            )
        keep(block, out)

    threads.for_each(measure, range(0, rows.n_rows, step), rows.threads if is_compiled else 1)


class CustomLookup:
    def __init__(self, centers: np.ndarray, space: Space) -> None:
        self.centers, self.space = centers, space

    def label(self, rows: Rows, labels: np.ndarray, costs: np.ndarray | None = None) -> bool:
        def keep(block: slice, out: np.ndarray) -> None:
            labels[block] = out.argmin(axis=1)
            if costs is not None:
                costs[block] = out.min(axis=1) ** 2

        _each_block(rows, self.centers, _ALL, keep)
        return True

    def costs(self, rows: Rows, labels: np.ndarray) -> np.ndarray:
        out = np.empty((rows.n_rows, 1))
        _each_block(rows, self.centers, labels, out.__setitem__)
        return out[:, 0] ** 2

    def distances(self, rows: Rows, dtype: Any) -> np.ndarray:
        out = np.empty((rows.n_rows, len(self.centers)), dtype)
        _each_block(rows, self.centers, _ALL, out.__setitem__)
        return out


class CustomSums:
    """Ordinary means, with the cost that the function gives."""

    def __init__(
        self, rows: Rows, weights: np.ndarray | None, labels: np.ndarray, first: np.ndarray
    ) -> None:
        self._rows, self._labels = rows, labels[: rows.n_rows]
        self._weights = read_only(np.ones(rows.n_rows)) if weights is None else weights
        self._sums = RunningSums(rows, weights, labels, first)

    def totals(self, centers: np.ndarray) -> Totals:
        labels, k = self._labels, len(centers)
        row_costs = lookup(centers, self._rows.space).costs(self._rows, np.minimum(labels, k - 1))
        by_cluster = np.bincount(labels, self._weights * row_costs, k + 1)[:k]
        return replace(self._sums.totals(centers), costs=by_cluster)


lookup = CustomLookup
accumulator = CustomSums


def assigner(rows: Rows, first: np.ndarray, labels: np.ndarray) -> None:
    """Bounds need the triangle inequality, which a function does not promise."""
