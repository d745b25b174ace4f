"""What runs on a Dask worker.

A block's shard, with its labels, sums and bounds, is only a cache. Every call brings the earlier
calls that it builds on, so a worker that lacks the shard makes it anew, and a retry is harmless.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..data.memory import MemoryShard
from ..data.rows import Rows
from ..inputs import as_matrix
from .blocks import Recipe


@dataclass
class _Kept:
    rows: Rows
    shard: MemoryShard
    n_calls: int = 0  # of its fit, that it has seen
    roles: set[str] = field(default_factory=set)  # whose last call it has seen


@dataclass(frozen=True)
class Order:
    """One call of a fit's `map`, for some of its blocks."""

    fit: str
    number: int  # of calls before
    role: str | None
    history: dict[str, list[Callable[..., Any]]]  # by role, the calls that it may build on
    task: Callable[..., Any]
    recipes: Sequence[Recipe]
    arguments: Sequence[tuple[Any, ...]]


_cache: dict[tuple[str, int], _Kept] = {}
_released: deque[str] = deque(maxlen=1000)  # after an error, a fit's other tasks may still run
_lock = Lock()


def perform(order: Order, blocks: list[np.ndarray], weights: list[np.ndarray | None]) -> list[Any]:
    results = []
    for recipe, arguments, block, own in zip(
        order.recipes, order.arguments, blocks, weights, strict=True
    ):
        key, block = (order.fit, recipe.first_row), as_matrix(block)
        with _lock:
            kept = _cache.pop(key, None)  # so that no second run of this task shares it
        if kept is None or kept.n_calls != order.number:
            rows = recipe.rows(block)
            kept = _Kept(rows, recipe.shard(rows, own))
        with kept.rows.lent(block):
            for role in sorted(order.history.keys() - kept.roles):
                for task in order.history[role]:
                    task(kept.shard)
            results.append(order.task(kept.shard, *arguments))
        kept.n_calls = order.number + 1
        kept.roles |= {*order.history, order.role or ""}
        with _lock:
            if order.fit not in _released:
                _cache[key] = kept
    return results


class Counts(NamedTuple):
    n_placed: int  # rows that the metric can place
    n_distinct: int  # rows that the shard works on, after it has merged any repeats
    has_weight: bool


def count_rows(
    recipes: list[Recipe], blocks: list[np.ndarray], weights: list[np.ndarray | None]
) -> list[Counts]:
    counts = []
    for recipe, block, own in zip(recipes, blocks, weights, strict=True):
        shard = recipe.shard(rows := recipe.rows(as_matrix(block)), own)
        has_weight = bool(shard.n_rows if own is None else np.any(shard.weights))
        counts.append(Counts(rows.n_rows, shard.n_rows, has_weight))
    return counts


def release(fit: str) -> None:
    with _lock:
        _released.append(fit)
        for key in [key for key in _cache if key[0] == fit]:
            del _cache[key]
