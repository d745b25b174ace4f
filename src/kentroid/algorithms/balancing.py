"""Moves centres so that their cells hold similar weights, as the lists of a vector index should."""

import numpy as np

from kentroid.core import Data
from kentroid.core.objectives import Trimmed

from .coresets import summary
from .search.levels import LEAST_K, grouped_like
from .search.moves import even_out


def require_balancing(data: Data) -> None:
    if data.is_on_gpu or not data.has_dense_samples:
        raise ValueError("balance needs dense rows and a built-in metric, on the CPU.")


def balanced(
    data: Data, centers: np.ndarray, balance: float, rng: np.random.Generator
) -> np.ndarray:
    k = len(centers)
    if data.runner.has_expensive_passes:
        data = summary(data, k, rng, leans=False)
    if isinstance(data.objective.assignment, Trimmed):
        data.assign(centers)
        data = data.members(np.ones(k, bool))
    if k < LEAST_K:
        return even_out(data, centers, balance)
    shard, order = grouped_like(data, centers, rng)
    moved = np.empty_like(centers)
    moved[order] = even_out(data.of(shard), centers[order], balance)
    return moved
