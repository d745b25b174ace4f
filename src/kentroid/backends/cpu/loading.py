"""From a user's matrix to rows in a working space."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.core.arrays import center_dtype, read_only
from kentroid.core.data import Data
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective
from kentroid.core.space import Space, require_readable, space_of
from kentroid.core.store import NO_COSINE

from .arithmetic import Lookup
from .repeats import without_repeats
from .rows import Rows
from .shard import MemoryShard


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
    require_readable(metric, X)
    return metric.embed_rows(X)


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
    rows: Rows, question: Callable[[Any], Any], fill: Any, cached: Lookup | None = None
) -> np.ndarray:
    """What their shard says, for each row of the matrix."""
    if not rows.n_rows:
        return np.full((rows.X.shape[0], *fill.shape), fill)
    return for_all_rows(rows, question(MemoryShard(rows, cached=cached)), fill)


def data_of(rows: Rows, weights: np.ndarray | None, dtype: np.dtype, objective: Objective) -> Data:
    """`weights` are by row of the matrix, and `dtype` is that of the centres."""
    if weights is not None and rows.subset is not None:
        weights = read_only(weights[rows.subset])
    if not rows.n_rows or (weights is not None and not weights.any()):
        raise ValueError(NO_COSINE)
    shard = MemoryShard(rows, weights)
    shard = shard if objective.assignment.parts_equal_rows else without_repeats(shard)
    repeats = rows.n_rows / shard.n_rows
    return Data([shard], shard.n_rows, rows.space, objective, dtype, rows.threads, repeats=repeats)


def in_memory(X: Any, weights: np.ndarray | None, threads: int) -> Data:
    """For plain Euclidean k-means."""
    rows = rows_of(X, Metric(), threads, weights)
    return data_of(rows, weights, center_dtype(X.dtype), Objective())
