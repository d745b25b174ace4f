"""From a user's matrix to rows in a working space."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..distances import METRICS, Metric
from ..inputs import is_sparse, read_only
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
    _require_readable(metric, matrix)
    beside = [] if centers is None else [centers]
    if not metric.can_be_shifted:
        return Space.about_zero(matrix.shape[1], metric)
    if is_very_sparse(matrix):
        return Space.about_zero(matrix.shape[1], metric, matrix.data, *beside)
    if weights is not None and not weights.all():
        present = np.flatnonzero(weights)
        matrix = matrix[present[:: -(-len(present) // 64)]]
    matrix = matrix if is_embedded else metric.embed_sample(matrix)
    return Space.around(matrix, *map(metric.embed, beside), metric=metric)


def rows_of(
    X: Any,
    metric: Metric,
    threads: int,
    weights: np.ndarray | None = None,
    centers: np.ndarray | None = None,
) -> Rows:
    """Rows that the metric cannot place are left out; `for_all_rows` puts them back."""
    matrix, row_scales = _embedded(metric, X)
    return _rows(matrix, row_scales, space_of(matrix, metric, weights, centers), threads)


def rows_in(space: Space, X: Any, threads: int) -> Rows:
    """The same, for a block of rows whose space is given."""
    return _rows(*_embedded(space.metric, X), space, threads)


def _embedded(metric: Metric, X: Any) -> tuple[Any, np.ndarray | None]:
    _require_readable(metric, X)
    return metric.embed_rows(X)


def _require_readable(metric: Metric, X: Any) -> None:
    if not metric.takes_sparse and is_sparse(X):
        others = " and ".join(repr(name) for name, each in METRICS.items() if each.takes_sparse)
        raise ValueError(
            f"A {metric.name} metric needs dense rows. Sparse input works with {others}."
        )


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


def data_of(rows: Rows, weights: np.ndarray | None, dtype: np.dtype, trim: float = 0) -> Data:
    """`weights` are by row of the matrix, and `dtype` is that of the centres."""
    if weights is not None and rows.subset is not None:
        weights = read_only(weights[rows.subset])
    if not rows.n_rows or (weights is not None and not weights.any()):
        raise ValueError(NO_COSINE)
    shard = without_repeats(MemoryShard(rows, weights, trim))
    repeats = rows.n_rows / shard.n_rows
    return Data(
        [shard],
        rows.space,
        shard.n_rows,
        rows.n_columns,
        dtype,
        rows.threads,
        trim,
        repeats=repeats,
    )


def in_memory(X: Any, weights: np.ndarray | None, threads: int) -> Data:
    """Untrimmed and Euclidean."""
    return data_of(rows_of(X, Metric(), threads, weights), weights, center_dtype(X.dtype))
