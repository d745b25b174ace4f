"""Picks the back end for a user's rows. A new one is a branch in `open_store`."""

from typing import Any

import numpy as np

from kentroid._utils.parameters import as_bytes, as_device
from kentroid.core.arrays import as_dense, is_bfloat16, is_dask, is_dense, is_on_device, is_sparse
from kentroid.core.distances import Metric
from kentroid.core.store import Store

from .cpu.store import MemoryStore
from .files.mapped import mapping_of
from .files.store import FileStore
from .validation import require_gpu_extra


def is_in_memory(X: Any, device: Any) -> bool:
    """Whether the rows are on the host, and a `MemoryStore` would take them as they are."""
    is_on_host = is_dense(X) or is_sparse(X)
    return is_on_host and device in (None, "cpu") and not _is_past_budget(X, None)


def _is_past_budget(X: Any, memory: Any) -> bool:
    is_large = is_dense(X) and X.nbytes > as_bytes(memory)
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
    if is_dask(X):
        from .dask.store import DaskStore

        if not is_on_cpu:
            raise ValueError("Dask collections are fitted on the workers' CPUs. Leave out device.")
        return DaskStore(X, metric, threads, weights, centers, budget)
    if is_on_cpu and _is_past_budget(X, memory):
        return FileStore(X, metric, threads, weights, centers, budget)
    if is_on_cpu:
        return MemoryStore(as_dense(X) if is_on_device(X) else X, metric, threads, weights, centers)
    require_gpu_extra()
    from .gpu.store import DeviceStore

    if is_dense(X):  # Torch uploads only plain arrays
        X = np.asarray(X, np.float32 if is_bfloat16(X.dtype) else None)
    return DeviceStore(X, metric, threads, weights, centers, name)
