"""The store for a matrix in this process's memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import Data
from ..data.loading import answer, center_dtype, data_of, for_all_rows, rows_of
from ..distances import Metric


class MemoryStore:
    """Implements `Store`, for the CPU."""

    def __init__(
        self,
        X: Any,
        metric: Metric,
        threads: int,
        weights: np.ndarray | None = None,
        centers: np.ndarray | None = None,
    ) -> None:
        self.rows = rows_of(X, metric, threads, weights, centers)
        self.space, self._weights, self._dtype = self.rows.space, weights, center_dtype(X.dtype)

    def data(self, trim: float) -> Data:
        return data_of(self.rows, self._weights, self._dtype, trim)

    def labels(self, data: Data) -> np.ndarray:
        return for_all_rows(self.rows, data.labels(), -1)

    def ask(self, question: Callable[[Any], Any], fill: Any) -> np.ndarray:
        return answer(self.rows, question, fill)

    def close(self) -> None:
        pass
