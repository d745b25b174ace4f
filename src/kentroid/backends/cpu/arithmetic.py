"""What differs between dense rows, sparse rows and a user's distance function.

Each of the modules `dense`, `sparse` and `custom` provides these functions. Labels are uint32,
padded with k to whole vectors.
"""

from typing import Any, Protocol

import numpy as np

from kentroid.core.space import Space
from kentroid.core.totals import Totals

from .rows import Rows


class Lookup(Protocol):
    """Fixed centres, laid out for questions about any rows of their space, from any thread."""

    centers: np.ndarray
    space: Space

    def label(self, rows: Rows, labels: np.ndarray, costs: np.ndarray | None = None) -> bool:
        """Fill in each row's nearest centre, and its cost. False if one has no finite distance."""

    def costs(self, rows: Rows, labels: np.ndarray) -> np.ndarray:
        """Each row's squared distance to the centre of its label."""

    def distances(self, rows: Rows, dtype: Any) -> np.ndarray:
        """Each row's distance to every centre, without the space's scale."""


class Assigner(Protocol):
    def assign(self, moved: np.ndarray, /) -> bool:
        """Label every row. False if one has no finite distance."""


class Accumulator(Protocol):
    def totals(self, centers: np.ndarray, /) -> Totals:
        """Of the labels as they are now. Label k is no cluster."""


class Arithmetic(Protocol):
    def lookup(self, centers: np.ndarray, space: Space, /) -> Lookup: ...

    def assigner(self, rows: Rows, first: np.ndarray, labels: np.ndarray) -> Assigner | None:
        """Something that keeps `labels` up to date by bounds. None where those would not pay."""

    def accumulator(
        self, rows: Rows, weights: np.ndarray | None, labels: np.ndarray, first: np.ndarray, /
    ) -> Accumulator: ...
