"""Samples and centres as data of their own. They are always in memory, wherever the rows are."""

from typing import Any

import numpy as np

from kentroid.core import Data
from kentroid.core.arrays import as_dense, is_sparse, read_only

from . import sparse
from .rows import Rows
from .shard import MemoryShard


def data_like(data: Data, points: Any, weights: np.ndarray | None = None) -> Data:
    """Of points that are already in the working space of `data`."""
    return data.of(_shard_of(data, points, weights))


def distances_between(data: Data, points: Any, others: np.ndarray) -> np.ndarray:
    """[points, others], in the working space of `data`."""
    return _shard_of(data, points).distances(as_dense(others), np.float64)


def is_one_shard(data: Data) -> bool:
    """Whether all rows are in one `MemoryShard`, as methods that go row by row need."""
    return len(data.shards) == 1 and isinstance(data.shards[0], MemoryShard)


def only_shard(data: Data) -> MemoryShard:
    (shard,) = data.shards
    assert isinstance(shard, MemoryShard)
    return shard


def _shard_of(data: Data, points: Any, weights: np.ndarray | None = None) -> MemoryShard:
    rows = Rows(
        points if is_sparse(points) else as_dense(points), data.space.inside(), data.threads
    )
    weights = None if weights is None else read_only(weights)
    return MemoryShard(rows, weights, sparse if is_sparse(points) else None)
