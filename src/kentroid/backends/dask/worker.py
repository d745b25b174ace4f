"""What runs on a Dask worker.

A block's shard, with its labels, sums and bounds, is only a cache. A call brings any assignment
that it relies on, so a worker that lacks the shard makes it anew, and a retry is harmless.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from kentroid.backends.cpu.blocks import BlockLoader
from kentroid.backends.cpu.rows import Rows
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.backends.validation import as_matrix
from kentroid.core.runner import Effect


@dataclass
class _Kept:
    rows: Rows
    shard: MemoryShard
    n_calls: int = 0  # of its fit, that it has seen
    has_assignment: bool = False


@dataclass(frozen=True)
class Call:
    """One call of a fit's `map`, for some of its blocks."""

    fit: str
    number: int  # of calls before
    effect: Effect
    assignment: Callable[..., Any] | None  # the earlier task that this one relies on
    task: Callable[..., Any]
    loaders: Sequence[BlockLoader]
    arguments: Sequence[tuple[Any, ...]]


_cache: dict[tuple[str, int], _Kept] = {}
_released: deque[str] = deque(maxlen=1000)  # after an error, a fit's other tasks may still run
_lock = Lock()


def perform(call: Call, blocks: list[np.ndarray], weights: list[np.ndarray | None]) -> list[Any]:
    results = []
    for loader, arguments, block, own in zip(
        call.loaders, call.arguments, blocks, weights, strict=True
    ):
        key, block = (call.fit, loader.first_row), as_matrix(block)
        with _lock:
            kept = _cache.pop(key, None)  # so that no second run of this task shares it
        if kept is None or kept.n_calls != call.number:
            rows = loader.rows(block)
            kept = _Kept(rows, loader.shard(rows, own))
        with kept.rows.lent(block):
            if call.assignment and not kept.has_assignment:
                call.assignment(kept.shard)
            results.append(call.task(kept.shard, *arguments))
        kept.n_calls = call.number + 1
        kept.has_assignment |= call.effect == "assigns" or call.assignment is not None
        with _lock:
            if call.fit not in _released:
                _cache[key] = kept
    return results


class Counts(NamedTuple):
    n_placed: int  # rows that the metric can place
    n_distinct: int  # rows that the shard works on, after it has merged any repeats
    has_weight: bool


def count_rows(
    loaders: list[BlockLoader], blocks: list[np.ndarray], weights: list[np.ndarray | None]
) -> list[Counts]:
    counts = []
    for loader, block, own in zip(loaders, blocks, weights, strict=True):
        shard = loader.shard(rows := loader.rows(as_matrix(block)), own)
        has_weight = bool(shard.n_rows if own is None else np.any(shard.weights))
        counts.append(Counts(rows.n_rows, shard.n_rows, has_weight))
    return counts


def release(fit: str) -> None:
    with _lock:
        _released.append(fit)
        for key in [key for key in _cache if key[0] == fit]:
            del _cache[key]
