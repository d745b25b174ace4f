"""Where a user's rows are worked on.

A new place for them is a `Store` in a file of its own, and a branch in `open_store`. The GPU's is
in `gpu`, beside its kernels.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..data import Data, Space
from ..distances import Metric
from ..inputs import as_dense, is_lazy, is_on_device, is_sparse, require_gpu_extra
from ..parameters import as_bytes, as_device
from .file import FileStore
from .mapped import mapping_of
from .memory import MemoryStore


class Store(Protocol):
    """Answers have a value for each of the user's rows, and lie where those rows do."""

    space: Space

    def data(self, trim: float) -> Data:
        """For fitting."""

    def labels(self, data: Data) -> Any:
        """Of that data's last assignment."""

    def ask(self, question: Callable[[Any], Any], fill: Any) -> Any:
        """Put the question to each shard. `fill` answers for a row that has no direction."""

    def close(self) -> None:
        """Free whatever a fit has left elsewhere."""


def is_in_memory(X: Any, device: Any) -> bool:
    """Whether the rows are on the host, and a `MemoryStore` would take them as they are."""
    is_on_host = isinstance(X, np.ndarray) or is_sparse(X)
    return is_on_host and device in (None, "cpu") and not _is_past_budget(X, None)


def _is_past_budget(X: Any, memory: Any) -> bool:
    is_large = isinstance(X, np.ndarray) and X.nbytes > as_bytes(memory)
    return is_large and (memory is not None or mapping_of(X) is not None)


def open_store(
    X: Any,
    metric: Metric,
    threads: int,
    weights: Any = None,
    centers: np.ndarray | None = None,
    device: Any = None,
    memory: Any = None,
) -> Store:
    """With a space that suits the rows with weight, and any centres."""
    name = as_device(device)
    budget, is_on_cpu = as_bytes(memory), name == "cpu" or (name is None and not is_on_device(X))
    if is_lazy(X):
        from .dask import DaskStore

        if not is_on_cpu:
            raise ValueError("Dask collections are fitted on the workers' CPUs. Leave out device.")
        return DaskStore(X, metric, threads, weights, centers, budget)
    if is_on_cpu and _is_past_budget(X, memory):
        return FileStore(X, metric, threads, weights, centers, budget)
    if is_on_cpu:
        return MemoryStore(as_dense(X) if is_on_device(X) else X, metric, threads, weights, centers)
    require_gpu_extra()
    from ..gpu.store import DeviceStore

    return DeviceStore(X, metric, threads, weights, centers, name)
