"""The `Arithmetic` of rows that the kernels read whole."""

from typing import Any

import numpy as np

from .. import threads
from ..kernels import exact
from ..kernels.exact import BATCH
from ..kernels.narrow import MAX_COLUMNS
from ..kernels.simd import LANES
from .narrow import NarrowAssigner
from .rows import Rows, aligned, round_up
from .sums import RunningSums
from .wide import WideAssigner

_TASK_WORK = 50_000  # nanoseconds
_BUDGET = 256_000_000  # bytes, or the input's size where that is larger


def assigner(
    rows: Rows, first: np.ndarray, labels: np.ndarray, once: bool
) -> NarrowAssigner | WideAssigner:
    """The faster kind for this shape, by measured crossovers."""
    k, d = first.shape
    if d <= (6 if once else 12) or (d <= MAX_COLUMNS and k * d <= (2000 if once else 6000)):
        return NarrowAssigner(rows, k, labels)
    # Sums, means and the centres' several forms take about 64 bytes a value.
    allowed = rows.budget or max(_BUDGET, rows.X.size * rows.X.dtype.itemsize)
    budget = allowed * 15 // 16 - 64 * first.size
    return WideAssigner(rows, first, labels, 0 if once else max(budget, 0))


def summer(
    rows: Rows, weights: np.ndarray | None, labels: np.ndarray, first: np.ndarray
) -> RunningSums:
    return RunningSums(rows, weights, labels, first)


def costs(rows: Rows, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    out, row_work = np.empty(rows.n_rows), 4 + rows.n_columns / 2
    _run(exact.row_costs, rows, _batches(rows, row_work), row_work, centers, labels, out)
    return out


def distances(rows: Rows, centers: np.ndarray, dtype: Any) -> np.ndarray:
    k, d = centers.shape
    padded = np.zeros((round_up(k, LANES), d))
    padded[:k] = centers
    panels = aligned((len(padded) // LANES, d, LANES), np.float64)
    panels[:] = padded.reshape(-1, LANES, d).transpose(0, 2, 1)
    out, row_work = np.empty((rows.n_rows, k), dtype), 4 + d + len(padded) * (1 + d / 12)
    scratches = [
        (*scratch, aligned((BATCH, len(padded)), np.float64))
        for scratch in _batches(rows, row_work)
    ]
    _run(exact.all_distances, rows, scratches, row_work, panels, out)
    return out


def _batches(rows: Rows, row_work: float) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (aligned(BATCH, np.intp), aligned((BATCH, rows.n_columns), np.float64))
        for _ in range(threads.threads_for(row_work * rows.n_rows, rows.threads))
    ]


def _run(kernel: Any, rows: Rows, scratches: list[Any], row_work: float, *args: Any) -> None:
    task_rows = round_up(int(_TASK_WORK / row_work) + 1, BATCH)
    threads.run(kernel, scratches, row_work * rows.n_rows, task_rows, rows.source, *args)
