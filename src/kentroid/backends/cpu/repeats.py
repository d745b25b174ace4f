"""Rows that repeat, as a photograph's pixels do, are clustered once, with a weight."""

import numpy as np

from kentroid.core.arrays import read_only

from .kernels.exact import BATCH
from .kernels.repeats import number_rows
from .rows import Rows
from .shard import MemoryShard

_MIN_ROWS = 30_000  # fewer are fitted about as soon as they are hashed
_MAX_COLUMNS = 32  # longer rows seldom repeat, and take long to hash
_MAX_DISTINCT, _MAX_VALUES = 1 << 21, 1 << 23  # keep the copy of the distinct rows within 70 MB
_PROBE_ROWS = 2048  # enough to see about 20 repeats where merging them pays
_BLOCK_ROWS = 1 << 20  # between two chances to hear Ctrl-C


class RepeatsShard(MemoryShard):
    """Works on the distinct rows, and answers for all."""

    def __init__(
        self, whole: MemoryShard, distinct: np.ndarray, firsts: np.ndarray, numbers: np.ndarray
    ) -> None:
        rows, weights, totals = whole.rows, whole.weights, np.zeros(len(firsts))
        np.add.at(totals, numbers, 1.0 if weights is None else weights)
        if weights is not None:  # a drawn row's number must be that of a row with weight
            present = np.flatnonzero(weights)
            firsts[numbers[present]] = present
        own = Rows(distinct, rows.space.inside(), rows.threads, rows.first_row)
        super().__init__(
            own,
            read_only(totals),
        )
        self._firsts, self._numbers = rows.in_matrix(firsts), numbers

    def labels(self) -> np.ndarray:
        return super().labels()[self._numbers]

    def _row_numbers(self, positions: np.ndarray) -> np.ndarray:
        return self.rows.first_row + self._firsts[positions]


def _repeats_often(rows: Rows) -> bool:
    """Whether 1% of a probe's rows repeat, as they would with 4 copies each of 75,000 rows."""
    pairs = np.arange(_PROBE_ROWS // 2) * (2 * rows.n_rows // _PROBE_ROWS)
    probe = rows.take(np.concatenate([pairs, pairs + 1]))  # in pairs, to notice sorted repeats too
    with np.errstate(all="ignore"):
        keys = np.sort(np.einsum("ij,j->i", probe, np.sin(np.arange(rows.n_columns) + 1)))
    return int(np.count_nonzero(keys[1:] == keys[:-1])) >= _PROBE_ROWS // 100


def without_repeats(whole: MemoryShard) -> MemoryShard:
    """A shard of the distinct rows where they are a third of all or fewer, and else of all."""
    rows = whole.rows
    n, d = rows.n_rows, rows.n_columns
    if n < _MIN_ROWS or d > _MAX_COLUMNS or not _repeats_often(rows):
        return whole
    capacity = min(n // 3, _MAX_DISTINCT, _MAX_VALUES // d)
    table = np.zeros(1 << (2 * capacity).bit_length(), np.uint32)
    distinct, firsts = np.empty((capacity, d), np.uint64), np.empty(capacity, np.intp)
    values, numbers, count = np.empty((BATCH, d)), np.empty(n, np.uint32), 0
    scratch = np.empty(BATCH, np.intp), values, values.view(np.uint64)
    for start in range(0, n, _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, n)
        count = number_rows(
            rows.source, start, stop, count, scratch, table, distinct, firsts, numbers
        )
        if count < 0:
            return whole
    return RepeatsShard(
        whole, distinct[:count].view(np.float64).copy(), firsts[:count].copy(), numbers
    )
