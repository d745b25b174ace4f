"""From a user's matrix to rows in a working space."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..distance import Metric
from ..inputs import as_dense, read_only
from .arithmetic import Lookup
from .dataset import Data
from .memory import MemoryShard
from .repeats import without_repeats
from .rows import Rows
from .space import Space
from .sparse import is_very_sparse

NO_COSINE = "Every row with weight is all zeros, so none has a cosine."


def center_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


def space_of(
    matrix: Any,
    metric: Metric,
    weights: np.ndarray | None,
    centers: np.ndarray | None,
    is_embedded: bool = True,
) -> Space:
    """One that suits the rows with weight, and any centres."""
    beside = [] if centers is None else [centers]
    if metric.name in ("cosine", "callable"):
        return Space.about_zero(matrix.shape[1], metric)
    if is_very_sparse(matrix):
        return Space.about_zero(matrix.shape[1], metric, matrix.data, *beside)
    if weights is not None and not weights.all():
        present = np.flatnonzero(weights)
        matrix = matrix[present[:: -(-len(present) // 64)]]
    if not is_embedded and metric.name == "haversine":
        some = np.nan_to_num(as_dense(matrix[:: -(-len(matrix) // 64)]))  # a pass reports bad rows
        matrix = metric.embed(np.clip(some, [-90, -180], [90, 360]) if some.shape[1] == 2 else some)
    return Space.around(matrix, *map(metric.embed, beside), metric=metric)


def rows_of(
    X: Any,
    metric: Metric,
    threads: int,
    weights: np.ndarray | None = None,
    centers: np.ndarray | None = None,
) -> Rows:
    """Rows that the metric cannot place are left out; `for_all_rows` puts them back."""
    matrix, row_scales = metric.embed_rows(X)
    return _rows(matrix, row_scales, space_of(matrix, metric, weights, centers), threads)


def rows_in(space: Space, X: Any, threads: int) -> Rows:
    """The same, for a block of rows whose space is given."""
    return _rows(*space.metric.embed_rows(X), space, threads)


def _rows(matrix: Any, row_scales: np.ndarray | None, space: Space, threads: int) -> Rows:
    subset = None if row_scales is None or row_scales.all() else np.flatnonzero(row_scales)
    return Rows(matrix, space, threads, subset=subset, row_scales=row_scales)


def for_all_rows(rows: Rows, values: np.ndarray, fill: float) -> np.ndarray:
    if rows.subset is None:
        return values
    everywhere = np.full((rows.X.shape[0], *values.shape[1:]), fill, values.dtype)
    everywhere[rows.subset] = values
    return everywhere


def answer(
    rows: Rows, question: Callable[[Any], Any], fill: Any, known: Lookup | None = None
) -> np.ndarray:
    """What their shard says, for each row of the matrix."""
    if not rows.n_rows:
        return np.full((rows.X.shape[0], *fill.shape), fill)
    return for_all_rows(rows, question(MemoryShard(rows, known=known)), fill)


class MemoryStore:
    """Implements `Store`, for the CPU."""

    def __init__(
        self,
        X: Any,
        metric: Metric,
        threads: int,
        weights: np.ndarray | None = None,
        centers: np.ndarray | None = None,
    ) -> None:
        self.rows = rows_of(X, metric, threads, weights, centers)
        self.space, self._weights, self._dtype = self.rows.space, weights, center_dtype(X.dtype)

    def data(self, trim: float) -> Data:
        rows, weights = self.rows, self._weights
        if weights is not None and rows.subset is not None:
            weights = read_only(weights[rows.subset])
        if not rows.n_rows or (weights is not None and not weights.any()):
            raise ValueError(NO_COSINE)
        shard = without_repeats(MemoryShard(rows, weights, trim))
        return Data(
            [shard], rows.space, shard.n_rows, rows.n_columns, self._dtype, rows.threads, trim
        )

    def labels(self, data: Data) -> np.ndarray:
        return for_all_rows(self.rows, data.labels(), -1)

    def ask(self, question: Callable[[Any], Any], fill: Any) -> np.ndarray:
        return answer(self.rows, question, fill)

    def close(self) -> None:
        pass


def in_memory(X: Any, weights: np.ndarray | None, threads: int) -> Data:
    """Untrimmed and Euclidean."""
    return MemoryStore(X, Metric(), threads, weights).data(0)
