"""The seam between the algorithms and the rows.

A shard is some rows in one place, with their labels and bounds. Only totals by cluster and bounded
samples leave it, all in the working space. A back end supplies the abstract methods. The others are
written here once, on arrays with a value for each row, which are NumPy's or Torch's.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .sampling import EqualOdds, Odds, RunningOdds, Sample, scattered_positions
from .totals import Totals


class CostlyRows(NamedTuple):
    costs: np.ndarray  # [rows]
    points: np.ndarray  # [rows, columns]


class Distances(NamedTuple):
    """Some rows of the last assignment."""

    labels: np.ndarray
    distances: np.ndarray  # to their centres
    weights: np.ndarray


class _KnownOdds(NamedTuple):
    key: int
    costs: Any  # by row, or None without centres
    running: RunningOdds


class Shard(ABC):
    xp: Any = np  # the library of its arrays
    is_on_gpu = False
    is_very_sparse = False

    def __init__(self, n_rows: int, weights: Any) -> None:
        self.n_rows, self.weights = n_rows, weights
        # Of the last assignment. The labels may be padded, and `_counted` has k for rows left out.
        self._centers: Any = ()
        self._labels: Any = None
        self._counted: Any = None
        self._distances: Any = None  # to those centres, while a cut-off is being found
        # These only save time. Every answer is the same without them.
        self._odds: _KnownOdds | None = None
        self._measured: tuple[np.ndarray, Any] | None = None  # centres, and the costs under them

    # Assigning

    def assign(
        self, centers: np.ndarray, once: bool = False, cutoff: float | None = None
    ) -> Totals:
        """Give each row its nearest centre, and leave out those farther than any `cutoff`.

        Rows whose last label is unknown count as changed. With `once`, no more passes follow, so
        bounds are not worth setting up.
        """
        self._label(centers, once, may_leave_out=cutoff is not None)
        if cutoff is None:
            return self._totals(centers)
        self._counted[:] = self._labels
        self._counted[: self.n_rows][self._own_distances() > cutoff] = len(centers)
        self._distances = None
        return replace(self._totals(centers), cutoff=cutoff)

    def nearest_distances(self, centers: np.ndarray, once: bool) -> Any:
        """Each row's distance to its nearest centre. A following `assign` reuses this pass."""
        self._label(centers, once, may_leave_out=True)
        return self._own_distances()

    def forget(self) -> None:
        """Drop the bounds and sums, as before an unrelated start. Labels handed out stay valid."""
        self._distances = self._odds = self._measured = None

    @abstractmethod
    def _label(self, centers: np.ndarray, once: bool, may_leave_out: bool) -> None:
        """Set `_centers` and `_labels`. `_counted` is a copy where rows may be left out."""

    @abstractmethod
    def _totals(self, centers: np.ndarray) -> Totals:
        """Of the rows as `_counted` labels them."""

    @abstractmethod
    def _own_costs(self, positions: Any = None) -> Any:
        """These rows' squared distances to the centres of their labels, or all rows'."""

    def _own_distances(self) -> Any:
        if self._distances is None:
            self._distances = self.xp.sqrt(self._own_costs())
        return self._distances

    # Questions about the last assignment

    @abstractmethod
    def labels(self) -> np.ndarray:
        """With -1 for a row left out. The next assignment may overwrite them."""

    @abstractmethod
    def sizes(self) -> np.ndarray:
        """How many of the user's rows have each label, whatever they weigh."""

    def members(self, clusters: np.ndarray) -> "Shard":
        """The rows whose label is marked in these booleans, in place."""
        is_member = self.from_host(np.append(clusters, False))[self._counted[: self.n_rows]]
        return self.part(self.xp.where(is_member)[0])

    def sample_distances(self, size: int) -> Distances:
        """Of up to `size` rows that were not left out."""
        positions = self.from_host(scattered_positions(self.n_rows, size))
        if self._counted is not self._labels:
            positions = positions[self._counted[positions] < len(self._centers)]
        labels, costs = self._counted[positions], self._own_costs(positions)
        return Distances(
            self.to_host(labels), np.sqrt(self.to_host(costs)), self.weights_at(positions)
        )

    def costliest(self, count: int) -> CostlyRows:
        """The highest costs above 0, each with the first row that has it.

        Different costs mean different rows, however often each row repeats.
        """
        costs = self._own_costs()
        if self._counted is not self._labels:
            costs[self._counted[: self.n_rows] == len(self._centers)] = 0
        if self.weights is not None:
            costs[self.weights == 0] = 0
        positions = self._largest_distinct(costs, count)
        return CostlyRows(self.to_host(costs[positions]), self.take(positions))

    # Questions that keep no labels

    @abstractmethod
    def nearest(self, centers: np.ndarray) -> np.ndarray:
        """Each row's label."""

    @abstractmethod
    def costs(self, centers: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """Each row's squared distance to its nearest centre, which `labels` may already name."""

    @abstractmethod
    def distances(self, centers: np.ndarray, dtype: Any) -> np.ndarray:
        """Each row's distance to every centre, without the space's scale."""

    @abstractmethod
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest value among the rows with weight."""

    def farthest(self, centers: np.ndarray, count: int) -> CostlyRows:
        """Up to `count` rows with the highest costs. A row without weight costs -1.

        Where the centres begin with those of the last call, only the new ones are measured.
        """
        known, before = self._measured or (centers[:0], None)
        if 0 < len(known) < len(centers) and np.array_equal(known, centers[: len(known)]):
            costs = self.xp.minimum(self._nearest_costs(centers[len(known) :]), before)
        else:
            costs = self._nearest_costs(centers)
            if self.weights is not None:
                costs[self.weights == 0] = -1
        self._measured, positions = (centers.copy(), costs), self.largest(costs, count)
        return CostlyRows(self.to_host(costs[positions]), self.take(positions))

    def spaced(self, count: int) -> np.ndarray:
        """`count` rows at even steps, whatever they weigh."""
        return self.take(self.from_host(np.arange(count) * self.n_rows // count))

    # Drawing rows, as `sampling` describes

    def total_odds(self, odds: Odds) -> float:
        self._odds = self._odds_of(odds)
        return self._odds.running.total

    def draw(self, odds: Odds, targets: np.ndarray) -> Sample:
        """A copy of the row that each target picks."""
        _, costs, running = self._odds_of(odds)
        return self._sample(running.find(targets), costs)

    def view(self, odds: Odds, targets: np.ndarray, odds_each: float) -> "Shard":
        """The rows that these rising targets pick, in place, weighted to stand for all."""
        _, costs, running = self._odds_of(odds)
        positions, hits = running.count_hits(targets)
        weights = hits * odds_each
        return self.part(positions, weights if costs is None else weights / costs[positions])

    def everything(self, odds: Odds) -> Sample:
        """A copy of every row that has weight."""
        return self._sample(
            self._with_weight(), None if odds.centers is None else self._odds_of(odds).costs
        )

    def _odds_of(self, odds: Odds) -> _KnownOdds:
        known, self._odds = self._odds, None  # which is as large as the labels, and used once
        if known and known.key == odds.key:
            return known
        costs, by_row = None, self.weights
        if odds.centers is not None:
            costs = self._nearest_costs(odds.centers)
            if odds.evenness and by_row is None:
                costs += odds.evenness * costs.mean()
            elif odds.evenness and (total := by_row.sum()) > 0:
                costs += odds.evenness * ((costs * by_row).sum() / total)
            by_row = costs if by_row is None else costs * by_row
        running = EqualOdds(self.n_rows, self.from_host) if by_row is None else self._sum(by_row)
        return _KnownOdds(odds.key, costs, running)

    def _sample(self, positions: Any, costs: Any) -> Sample:
        return Sample(
            self._checked_points(positions),
            self._row_numbers(positions),
            self.weights_at(positions),
            np.ones(len(positions)) if costs is None else self.to_host(costs[positions]),
        )

    def _with_weight(self) -> Any:
        if self.weights is None:
            return self.xp.arange(self.n_rows, device=self.from_host(np.empty(0)).device)
        return self.xp.where(self.weights > 0)[0]

    def weights_at(self, positions: Any) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(positions))
        return self.to_host(self.weights[positions])

    # What the methods above need of a back end's arrays

    @abstractmethod
    def part(self, positions: Any, weights: Any = None) -> "Shard":
        """Some of the rows, in place, with their own weights or others."""

    @abstractmethod
    def take(self, positions: Any) -> np.ndarray:
        """A dense copy of some rows, on the host."""

    @abstractmethod
    def from_host(self, values: np.ndarray) -> Any: ...

    @abstractmethod
    def to_host(self, values: Any) -> np.ndarray: ...

    @abstractmethod
    def largest(self, values: Any, count: int) -> Any:
        """The positions of up to `count` largest values, the same in every run."""

    @abstractmethod
    def _largest_distinct(self, values: Any, count: int) -> Any:
        """For up to `count` largest values above 0, the first position that has each."""

    @abstractmethod
    def _nearest_costs(self, centers: np.ndarray) -> Any:
        """As `costs`, in the back end's own kind of array."""

    @abstractmethod
    def _sum(self, odds: Any) -> RunningOdds: ...

    @abstractmethod
    def _checked_points(self, positions: Any) -> Any:
        """A copy of some rows, which stays sparse or on its device. They must be finite."""

    @abstractmethod
    def _row_numbers(self, positions: Any) -> np.ndarray:
        """In the whole data."""
