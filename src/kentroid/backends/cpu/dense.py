"""The `Arithmetic` of rows that the kernels read whole."""

import numpy as np

from kentroid._utils import threads

from .kernels import exact
from .kernels.exact import BATCH
from .kernels.screening import MAX_COLUMNS
from .kernels.wide import SCAN
from .lookup import DenseLookup, narrow_work, rows_in_cache
from .narrow import NarrowAssigner
from .rows import Rows, aligned, round_up
from .sums import RunningSums
from .wide import WideAssigner

_BUDGET = 256_000_000  # bytes, or the input's size where that is larger
_SHORT_PASS = 60_000  # nanoseconds, which keeping bounds would not shorten
_MOST_BOUNDED = 1 << 15  # centres; for more, a lookup's tree or pruning beats the bounds

lookup = DenseLookup
accumulator = RunningSums


def assigner(
    rows: Rows, first: np.ndarray, labels: np.ndarray
) -> NarrowAssigner | WideAssigner | None:
    """The fastest kind for this shape, by measured crossovers."""
    n, (k, d) = rows.n_rows, first.shape
    if n * narrow_work(k, d) < _SHORT_PASS or k > _MOST_BOUNDED:
        return None
    if d <= 12 or (d <= MAX_COLUMNS and k * d <= 6000):
        return NarrowAssigner(rows, k, labels)
    # Sums, means and the centres' several forms take about 64 bytes a value.
    allowed = rows.budget or max(_BUDGET, rows.X.size * rows.X.dtype.itemsize)
    budget = allowed * 15 // 16 - 64 * first.size
    return WideAssigner(rows, first, labels, budget) if budget >= 2 * SCAN * n else None


def extent(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value. It serves every kind of rows."""
    d, work = rows.n_columns, rows.n_rows * (2 + rows.n_columns / 3)
    shape, n_threads = (
        (rows_in_cache(d), round_up(d, 4)),
        threads.threads_for(work, rows.threads),
    )
    found = np.full((n_threads, 3, shape[1] + 8), np.inf)
    scratches = [(aligned(shape, np.float64), own) for own in found]
    threads.run(exact.extremes, scratches, work, round_up(2**16 // d + 1, BATCH), rows.source)
    low, high = found[:, 0, :d].min(axis=0), -found[:, 1, :d].min(axis=0)
    if np.isnan(found[:, 2]).any():
        rows.reject()
    return low, high
