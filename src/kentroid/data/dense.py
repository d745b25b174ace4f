"""The `Arithmetic` of rows that the kernels read whole."""

import numpy as np

from ..kernels.screening import MAX_COLUMNS
from ..kernels.wide import SCAN
from .lookup import DenseLookup, narrow_work
from .narrow import NarrowAssigner
from .rows import Rows
from .sums import RunningSums
from .wide import WideAssigner

_BUDGET = 256_000_000  # bytes, or the input's size where that is larger
_SHORT_PASS = 60_000  # nanoseconds, which keeping bounds would not shorten

lookup = DenseLookup
summer = RunningSums


def assigner(
    rows: Rows, first: np.ndarray, labels: np.ndarray
) -> NarrowAssigner | WideAssigner | None:
    """The fastest kind for this shape, by measured crossovers."""
    n, (k, d) = rows.n_rows, first.shape
    if n * narrow_work(k, d) < _SHORT_PASS:
        return None
    if d <= 12 or (d <= MAX_COLUMNS and k * d <= 6000):
        return NarrowAssigner(rows, k, labels)
    # Sums, means and the centres' several forms take about 64 bytes a value.
    allowed = rows.budget or max(_BUDGET, rows.X.size * rows.X.dtype.itemsize)
    budget = allowed * 15 // 16 - 64 * first.size
    return WideAssigner(rows, first, labels, budget) if budget >= 2 * SCAN * n else None
