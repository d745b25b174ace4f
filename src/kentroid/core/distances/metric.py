"""What a metric provides. Each answer here is the Euclidean one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Metric:
    name: ClassVar[str] = "euclidean"
    is_spherical: ClassVar[bool] = False  # rows are unit vectors, and centres stay such
    can_be_shifted: ClassVar[bool] = True  # so the working space may have an origin and a scale
    copies_rows: ClassVar[bool] = False  # in `embed_rows`, to float64
    takes_sparse: ClassVar[bool] = True
    cost_of_a_square: ClassVar[float] = 1.0  # what users are told for an embedded square of 1
    largest_cost: ClassVar[float] = np.inf  # that any row can have

    function: Callable[[np.ndarray, np.ndarray], float] | None = None

    def embed_rows(self, X: Any) -> tuple[Any, np.ndarray | None]:
        """The matrix to read, and any scale for each row: 0 for a row that has no direction."""
        return X, None

    def embed_sample(self, rows: Any) -> Any:
        """Some rows that have not been checked, to judge the embedding's size by."""
        return rows

    def embed(self, centers: np.ndarray) -> np.ndarray:
        return centers

    def restore(self, centers: np.ndarray) -> np.ndarray:
        return centers

    def embed_distance(self, shown: float) -> float:
        return shown

    def show_distances(self, distances: np.ndarray) -> np.ndarray:
        """Embedded distances as users know them, in place."""
        return distances
