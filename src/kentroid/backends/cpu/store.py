"""The store for a matrix in this process's memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.core import Data
from kentroid.core.arrays import center_dtype
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective

from .loading import answer, data_of, for_all_rows, rows_of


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

    def data(self, objective: Objective) -> Data:
        return data_of(self.rows, self._weights, self._dtype, objective)

    def labels(self, data: Data) -> np.ndarray:
        return for_all_rows(self.rows, data.labels(), -1)

    def ask(self, question: Callable[[Any], Any], fill: Any) -> np.ndarray:
        return answer(self.rows, question, fill)

    def close(self) -> None:
        pass
