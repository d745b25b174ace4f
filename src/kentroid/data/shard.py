"""The seam between the algorithms and the rows.

Per-row state stays with the rows. Only totals by cluster and bounded samples cross, all in the
working space.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .totals import Totals

GOLDEN = 0.6180339887498949  # its multiples fall into step with no period in the rows


class Sample(NamedTuple):
    points: Any  # an array, CSR from very sparse data, or a `DeviceArray`
    indices: np.ndarray  # row numbers in the whole data
    weights: np.ndarray
    costs: np.ndarray  # what the rows were drawn by, beside their weight


class Shard(Protocol):
    """Rows in one place."""

    @property
    def n_rows(self) -> int: ...

    def assign(
        self, centers: np.ndarray, once: bool = False, cutoff: float | None = None
    ) -> Totals:
        """Give each row its nearest centre. Rows whose last label is unknown count as changed.

        With `once`, no more passes follow, so bounds are not worth setting up. A trimmed shard
        leaves out the rows beyond `cutoff`, or finds that distance among its own.
        """

    def forget(self) -> None:
        """Drop the bounds and sums, as before an unrelated start. Labels handed out stay valid."""

    def labels(self) -> np.ndarray:
        """Of the last assignment, with -1 for a row left out. The next one may overwrite them."""

    def sizes(self) -> np.ndarray:
        """How many of the user's rows have each label, whatever they weigh."""

    def members(self, clusters: np.ndarray) -> "Shard":
        """The rows whose label is marked in these booleans, in place and untrimmed."""

    def spread(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The label, distance and weight of up to `size` rows of the last assignment."""

    def costliest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The last assignment's highest costs above 0, each with the first row that has it.

        Different costs mean different rows, however often each row repeats.
        """

    def weigh(self, centers: np.ndarray | None, evenness: float) -> float:
        """Lay the rows end to end, each as long as its weight times any cost; give the length.

        Each cost is raised by `evenness` times the shard's mean cost.
        """

    def pick(self, targets: np.ndarray | None) -> Sample:
        """The rows at these points along that length, or every row that has weight."""

    def view(self, targets: np.ndarray, length_each: float) -> "Shard":
        """The rows at these rising points, in place, each weighted to stand for that length."""

    def spaced(self, count: int) -> np.ndarray:
        """`count` rows at even steps, whatever they weigh."""

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest value among the rows with weight."""

    def farthest(
        self, centers: np.ndarray, is_first: bool, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add centres to those of the calls before. Give up to `count` highest costs, and rows.

        A row without weight costs -1.
        """

    def nearest(self, centers: np.ndarray) -> np.ndarray:
        """Each row's label, from one pass that keeps no state."""

    def costs(self, centers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """Each row's squared distance to its nearest centre, which `labels` may already name."""

    def distances(self, centers: np.ndarray, dtype: Any) -> np.ndarray:
        """Each row's distance to every centre, without the space's scale."""


def scattered_positions(n_rows: int, size: int) -> np.ndarray:
    """Up to `size`, one from each of as many equal stretches."""
    count = min(size, n_rows)
    offsets = np.arange(count) * GOLDEN
    positions = (np.arange(count) + (offsets - np.floor(offsets))) * (n_rows / count)
    return np.minimum(positions.astype(np.intp), n_rows - 1)
