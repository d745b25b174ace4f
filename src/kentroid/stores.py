"""Where a user's rows are worked on. A new place for them is a new `Store`."""

import re
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .data import Data, Space
from .data.loading import MemoryStore
from .distance import Metric
from .inputs import as_dense, is_on_device, require_gpu_extra


class Store(Protocol):
    """Answers have a value for each of the user's rows, and lie where those rows do."""

    space: Space

    def data(self, trim: float) -> Data:
        """For fitting."""

    def labels(self, data: Data) -> Any:
        """Of that data's last assignment."""

    def ask(self, question: Callable[[Any], Any], fill: Any) -> Any:
        """Put the question to each shard. `fill` answers for a row that has no direction."""


def open_store(
    X: Any,
    metric: Metric,
    threads: int,
    weights: np.ndarray | None = None,
    centers: np.ndarray | None = None,
    device: Any = None,
) -> Store:
    """With a space that suits the rows with weight, and any centres."""
    name = None if device is None else str(device)
    if name is not None and not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise ValueError(f"device must be None, 'cpu', 'cuda' or such as 'cuda:1', not {device!r}.")
    if name == "cpu" or (name is None and not is_on_device(X)):
        return MemoryStore(as_dense(X) if is_on_device(X) else X, metric, threads, weights, centers)
    require_gpu_extra()
    from .gpu.store import DeviceStore

    return DeviceStore(X, metric, threads, weights, centers, name)
