"""A user's rows as shards on a GPU: one where they fit, and else blocks that are streamed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from kentroid.core import Data
from kentroid.core.arrays import center_dtype, is_sparse
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective
from kentroid.core.objectives.trimmed import Trimmed
from kentroid.core.space import space_of
from kentroid.core.store import NO_COSINE

from . import transfer
from .array import DeviceArray
from .launch import width
from .rows import DeviceRows
from .shard import DeviceShard

_STATE_BYTES = 160  # for each row: labels, shortlists, and what a sort needs
_MAX_BLOCK_ROWS = 2**30  # rows are numbered in 32 bits
_BLOCKS_AT_ONCE = 8  # how many streamed blocks the free memory would hold
_SAMPLES_SHARE = 4  # of those, the room that samples of the streamed blocks share is one in so many


class DeviceStore:
    """Implements `Store`."""

    def __init__(
        self,
        X: Any,
        metric: Metric,
        threads: int,
        weights: np.ndarray | None,
        centers: np.ndarray | None,
        device: str | None,
    ) -> None:
        if is_sparse(X) or metric.function:
            what = "A callable metric" if metric.function else "Sparse input"
            raise ValueError(f"{what} runs on the CPU only. Use device='cpu'.")
        self._given, self._threads, self._weights = X, threads, weights
        if isinstance(X, DeviceArray):
            if metric.copies_rows:
                raise ValueError("metric='haversine' takes its degrees from the host's memory.")
            is_there = X.tensor.is_cuda and device in (None, "cuda")
            self._device = transfer.find_device(
                str(X.tensor.device) if is_there else device or "cuda"
            )
            matrix = X
        else:
            self._device = transfer.find_device(device or "cuda")
            matrix = X if metric.name == "cosine" else metric.embed_rows(X)[0]
        self.space = space_of(matrix, metric, weights, centers)
        self._values = X.tensor.to(self._device) if isinstance(X, DeviceArray) else matrix
        self._lost: list[torch.Tensor] = []  # by block: the rows that have no direction

    def data(self, objective: Objective) -> Data:
        shards = list(self._shards(0))
        if isinstance(objective.assignment, Trimmed) and len(shards) > 1:
            raise ValueError("trim needs all rows on the GPU at once, and these do not fit.")
        if self._lost and not any(each.weights is None or each.weights.any() for each in shards):
            raise ValueError(NO_COSINE)
        dtype = center_dtype(self._given.dtype)
        return Data(shards, len(self._values), self.space, objective, dtype, self._threads)

    def labels(self, data: Data) -> Any:
        return self._join((shard.labels() for shard in data.shards), np.int32(-1))

    def ask(self, question: Callable[[Any], Any], fill: Any) -> Any:
        return self._join(map(question, self._shards(3 * fill.nbytes, keep=False)), fill)

    def close(self) -> None:
        pass

    def _shards(self, answer_bytes: int, keep: bool = True) -> Iterator[DeviceShard]:
        values, (n, d) = self._values, self._values.shape
        row_bytes = 3 * width(d) + d // 8 + _STATE_BYTES + answer_bytes
        row_bytes += d * values.itemsize if isinstance(values, np.ndarray) else 0
        wanted = n * row_bytes * 5 // 4
        room = min(transfer.free_bytes(self._device, wanted) * n // wanted, _MAX_BLOCK_ROWS)
        size = n if n <= room else max(room // _BLOCKS_AT_ONCE, 1)
        self._lost = []
        for start in range(0, n, size):
            block = slice(start, start + size)
            rows = DeviceRows.of(values[block], self.space, self._device, self._threads, start)
            # Half the room goes to blocks that stay, and the rest is for those passing through.
            stays = not keep or n <= room or start + size <= room // 2
            rows = rows.sent() if stays else rows
            weights = None if self._weights is None else self._weights[block]
            own = None if weights is None else transfer.upload(weights, self._device, self._threads)
            if self.space.metric.name == "cosine":
                rows, own = self._as_directions(rows, own)
            yield DeviceShard(rows, own, size if stays else size * room // (_SAMPLES_SHARE * n))

    def _as_directions(
        self, rows: DeviceRows, weights: torch.Tensor | None
    ) -> tuple[DeviceRows, torch.Tensor | None]:
        """A row of zeros stays in its block, without weight."""
        with torch.cuda.device_of(rows.numbers):
            scales = rows.inverse_lengths()
        if not scales.isfinite().all():
            rows.reject()
        self._lost.append((scales == 0).nonzero()[:, 0])
        if len(self._lost[-1]):
            weights = (scales > 0).double() * (1 if weights is None else weights)
        return replace(rows, scales=scales), weights

    def _join(self, parts: Iterable[Any], fill: Any) -> Any:
        """In the kind of array that the rows came in."""
        is_host, joined = not isinstance(self._given, DeviceArray), []
        for at, part in enumerate(parts):
            tensor = part.tensor
            if self._lost and len(self._lost[at]):
                tensor = tensor.index_fill(0, self._lost[at], fill.flat[0].item())
            joined.append(tensor.cpu() if is_host else tensor)
        whole = joined[0] if len(joined) == 1 else torch.cat(joined)
        return whole.numpy() if is_host else DeviceArray(whole, self._given.is_cupy)
