"""The store for a Dask array, on the user's cluster or on Dask's local scheduler."""

import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from kentroid.backends.cpu.blocks import BlockLoader
from kentroid.backends.validation import as_matrix
from kentroid.core import Data
from kentroid.core.arrays import center_dtype
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective
from kentroid.core.runner import Effect, Runner
from kentroid.core.space import space_of
from kentroid.core.store import NO_COSINE

from . import worker

_GROUP_BYTES = 1 << 30  # that one task asks its worker to hold at once


@dataclass(frozen=True)
class _Block:
    """What the driver knows of a shard."""

    number: int
    n_rows: int
    loader: BlockLoader

    is_on_gpu = is_very_sparse = False


def as_dask_matrix(X: Any) -> da.Array:
    """In chunks of whole rows."""
    if not isinstance(X, da.Array):
        kinds = {dtype.name.lower() for dtype in X.dtypes}
        dtype = np.float32 if kinds == {"float32"} else np.float64
        for name, own in X.dtypes.items():
            if own.kind not in "biuf":
                raise ValueError(f"Column {name!r} holds {own} values. Convert or drop it first.")
        parts = X.to_delayed()
        convert = dask.delayed(lambda part: part.to_numpy(dtype, na_value=np.nan), pure=True)
        shape = np.nan, len(X.columns)
        return da.concatenate([da.from_delayed(convert(part), shape, dtype) for part in parts])
    if X.ndim != 2 or not X.shape[1] > 0 or X.dtype.kind not in "biuf":
        raise ValueError(
            f"X must be a matrix of real numbers. It has shape {X.shape} and dtype {X.dtype}."
        )
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def with_known_sizes(X: da.Array) -> da.Array:
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X


def _client() -> Any:
    """The one that Dask would compute with, which its `scheduler` setting can override."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


class DaskStore(Runner):
    """Implements `Store`, and runs its own data's tasks. Its answers are lazy."""

    has_expensive_passes = True

    def __init__(
        self,
        X: da.Array,
        metric: Metric,
        threads: int,
        weights: Any,
        centers: np.ndarray | None,
        budget: int,
    ) -> None:
        self._given, self._weights, self.budget, self._client = X, weights, budget, _client()
        # A worker runs as many tasks as it has threads, and so does the local scheduler.
        self._threads, self._task_threads = (
            threads,
            1 if self._client else max(threads // X.numblocks[0], 1),
        )
        self._fit, self._n_calls = uuid.uuid4().hex, 0
        self._last_assignment: Any = None  # the task that made it
        if centers is None:
            # Locally, rows past the budget are computed anew for each pass.
            X = with_known_sizes(X.persist() if self._client else X)
            self._X = X.persist() if not self._client and X.nbytes <= budget else X
            self.n_rows = len(X)
            if not len(X):
                raise ValueError("X has no rows.")
            # Dask's reductions fail on an empty chunk.
            filled = self._X.blocks[np.flatnonzero(X.chunks[0]).tolist()]
            self.space = space_of(filled, metric, None, None, is_embedded=False)
        else:  # nothing may be computed yet
            self._X, self.space = X, space_of(centers, metric, None, None, is_embedded=False)

    def data(self, objective: Objective) -> Data:
        X, sizes = self._X, self._X.chunks[0]
        starts, self._own_weights = np.cumsum([0, *sizes]).tolist(), self._weights_like(X)
        self._pieces = [self._pieces_of(each) for each in (X, self._own_weights)]
        n_workers = len(self._client.nthreads()) if self._client else 1
        share = self.budget * max(n_workers, 1) / len(X)
        blocks = [
            _Block(
                at,
                size,
                BlockLoader(self.space, self._task_threads, starts[at], int(share * size)),
            )
            for at, size in enumerate(sizes)
            if size
        ]
        counts = self._run(
            lambda group: partial(worker.count_rows, [each.loader for each in group]), blocks
        )
        if not any(each.has_weight for each in counts):
            raise ValueError(NO_COSINE if self._weights is None else "Every sample_weight is zero.")
        shards: list[Any] = [
            replace(each, n_rows=own.n_distinct)
            for each, own in zip(blocks, counts, strict=True)
            if own.n_distinct
        ]
        n_rows, dtype = sum(each.n_rows for each in shards), center_dtype(X.dtype)
        repeats = sum(each.n_placed for each in counts) / n_rows
        return Data(shards, n_rows, self.space, objective, dtype, self._threads, self, repeats)

    def map(
        self,
        shards: Sequence[Any],
        task: Callable[..., Any],
        *arguments: Sequence[Any],
        effect: Effect = "asks",
    ) -> list[Any]:
        own = {shard.number: tuple(rest) for shard, *rest in zip(shards, *arguments, strict=True)}
        needed = self._last_assignment if effect == "asks" else None

        def call_for(group: Sequence[_Block]) -> Callable[..., list[Any]]:
            loaders, rest = [each.loader for each in group], [own[each.number] for each in group]
            call = worker.Call(self._fit, self._n_calls, effect, needed, task, loaders, rest)
            return partial(worker.perform, call)

        results = self._run(call_for, shards)
        self._n_calls += 1
        if effect == "assigns":
            self._last_assignment = task
        return results

    def labels(self, data: Data) -> da.Array:
        """They need neither the fit's cache nor its copy of the rows."""
        assign = self._last_assignment

        def label(shard: Any) -> np.ndarray:
            assign(shard)
            return shard.labels()

        return self._lazily(self._given, label, np.int32(-1))

    def ask(self, question: Callable[[Any], Any], fill: Any) -> da.Array:
        return self._lazily(self._X, question, fill)

    def close(self) -> None:
        worker.release(self._fit)
        if self._client:
            with suppress(OSError):  # a cluster that is gone holds nothing
                self._client.run(worker.release, self._fit, on_error="ignore")

    def _lazily(self, X: da.Array, question: Callable[[Any], Any], fill: Any) -> da.Array:
        loader, starts = BlockLoader(self.space, self._task_threads), np.cumsum([0, *X.chunks[0]])

        def answer(block: np.ndarray, block_id: Any = None) -> np.ndarray:
            start = starts[block_id[0]]
            own = replace(loader, first_row=0 if np.isnan(start) else int(start))
            return own.answer(as_matrix(block) if len(block) else block, question, fill)

        shape = {"chunks": (X.chunks[0], fill.shape)} if fill.shape else {"drop_axis": 1}
        meta = np.empty((0, *fill.shape), fill.dtype)
        return X.map_blocks(answer, meta=meta, name=f"kentroid-{uuid.uuid4().hex}", **shape)

    def _weights_like(self, X: da.Array) -> da.Array | None:
        weights = self._weights
        if weights is None:
            return None
        if dask.is_dask_collection(weights):
            weights = weights.to_dask_array() if hasattr(weights, "to_dask_array") else weights
            weights = with_known_sizes(weights)
        else:
            weights = np.asarray(weights, float)
            weights = da.from_array(
                np.full(len(X), weights) if not weights.ndim else weights, name=False
            )
        if weights.shape != X.shape[:1]:
            raise ValueError(f"sample_weight has shape {weights.shape}, but X has {len(X)} rows.")
        return weights.rechunk(X.chunks[:1]).persist()

    def _pieces_of(self, array: da.Array | None) -> list[Any]:
        """For each block, what a task can take as an argument."""
        if array is None:
            return [None] * self._X.numblocks[0]
        if not self._client:
            return list(array.to_delayed().ravel())
        by_number = {
            future.key[1]: future for future in sys.modules["distributed"].futures_of(array)
        }
        return [by_number[at] for at in range(array.numblocks[0])]

    def _run(
        self, call_for: Callable[[Sequence[_Block]], Any], blocks: Sequence[_Block]
    ) -> list[Any]:
        """Call `call_for(group)(rows, weights)` on groups of the blocks. Results are by block."""
        groups = self._groups(blocks) if self._client else [[each] for each in blocks]
        calls = [
            (call_for(group), *([pieces[each.number] for each in group] for pieces in self._pieces))
            for group in groups
        ]
        if self._client:
            found = self._client.gather(
                [self._client.submit(*call, pure=False, retries=1) for call in calls]
            )
        else:
            found = dask.compute(
                *(
                    dask.delayed(call, name=f"kentroid-{uuid.uuid4().hex}", traverse=False)(*rest)
                    for call, *rest in calls
                ),
                optimize_graph=False,
            )
        pairs = zip(groups, found, strict=True)
        by_number = {
            each.number: one for group, own in pairs for each, one in zip(group, own, strict=True)
        }
        return [by_number[each.number] for each in blocks]

    def _groups(self, blocks: Sequence[_Block]) -> list[list[_Block]]:
        """One for each thread of each worker, of blocks that it holds: each task takes time."""
        futures = [self._pieces[0][each.number] for each in blocks]
        if not self._n_calls:
            sys.modules["distributed"].wait(futures)
            self._lanes = self._client.nthreads()
        homes, held = self._client.who_has(futures), dict[Any, list[_Block]]()
        for block, future in zip(blocks, futures, strict=True):
            held.setdefault(min(homes[future.key], default=block.number), []).append(block)
        groups = []
        for home, own in held.items():
            size = sum(each.n_rows for each in own) * self._X.shape[1] * self._X.itemsize
            count = min(max(self._lanes.get(home, 1), -(-size // _GROUP_BYTES)), len(own))
            groups += [own[lane::count] for lane in range(count)]
        return groups


def map_blocks(function: Callable[..., Any], X: da.Array, by_row: np.ndarray) -> list[Any]:
    """`function(block, its part of by_row, its first row)`, for each block with rows."""
    starts, call = np.cumsum([0, *X.chunks[0]]).tolist(), dask.delayed(function)
    spans = zip(X.to_delayed().ravel(), starts, starts[1:], strict=False)
    return list(dask.compute(*(call(block, by_row[a:b], a) for block, a, b in spans if b > a)))
