"""A shard of rows that a GPU works on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import torch

from kentroid.core import Totals
from kentroid.core.shard import Shard

from .array import DeviceArray, as_tensor, torch_dtype
from .assigner import Assigner
from .halves import PlacedRows
from .rows import DeviceRows
from .sums import RunningSums
from .transfer import download

_TICKS = 2.0**61  # that a shard's total odds are divided into
_BLOCK_VALUES = 1 << 26  # half a gigabyte as float64


def _on_own_device(method: Callable[..., Any]) -> Callable[..., Any]:
    """Triton launches on the current device, wherever the tensors are."""

    @wraps(method)
    def call(shard: "DeviceShard", *args: Any, **options: Any) -> Any:
        with torch.cuda.device_of(shard.rows.numbers):
            return method(shard, *args, **options)

    return call


class DeviceShard(Shard):
    """Its answers with a value for each row or column are `DeviceArray`s.

    It keeps values, halves and bounds on the device only if it has at most `room` rows. Otherwise
    it is streamed: each pass sends the rows again, and only labels and sums stay.
    """

    xp, is_on_gpu = torch, True

    def __init__(self, rows: DeviceRows, weights: torch.Tensor | None, room: int) -> None:
        super().__init__(rows.n_rows, weights)
        self.rows, self._room = rows, room
        self._placed: PlacedRows | None = None
        self._assigner: Assigner | None = None
        self._sums: RunningSums | None = None
        self._sent: DeviceRows | None = None  # from labelling until summing

    @_on_own_device
    def _label(self, centers: Any, once: bool, may_leave_out: bool) -> None:
        moved, k = self.from_host(centers), len(centers)
        if self._distances is not None and may_leave_out and torch.equal(moved, self._centers):
            return
        placed, has_copy = self._place(), self._counted is not self._labels
        if self._sums is None or k != len(self._centers) or may_leave_out != has_copy:
            self.forget()
            self._labels = self.rows.numbers.new_full((self.n_rows,), k)
            self._counted = self._labels.clone() if may_leave_out else self._labels
            self._sums = RunningSums(self.weights, self._counted, k, self.rows.n_columns)
        self._centers, self._distances, self._sent = moved, None, placed.rows
        assigner = self._assigner or Assigner(placed, self._labels, k)
        self._assigner = assigner if self._placed else None
        assigner.assign(moved, self._sums.n_changed)

    @_on_own_device
    def _totals(self, centers: Any) -> Totals:
        rows, self._sent = self._sent, None
        assert rows is not None and self._sums is not None
        return self._sums.totals(rows, self._centers)

    @_on_own_device
    def _own_costs(self, positions: torch.Tensor | None = None) -> torch.Tensor:
        if positions is None:
            return self.rows.costs(self._centers, self._labels)
        return self.rows.view(positions).costs(self._centers, self._labels[positions])

    def forget(self) -> None:
        super().forget()
        self._assigner = self._sums = None

    def labels(self) -> Any:
        labels = self._counted
        return DeviceArray(
            labels if labels is self._labels else labels.where(labels < len(self._centers), -1)
        )

    def sizes(self) -> np.ndarray:
        k, has_place = len(self._centers), self.rows.scales[self.rows.numbers] > 0
        return download(torch.bincount(self._counted.where(has_place, k), minlength=k + 1)[:k])

    @_on_own_device
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.from_host(np.full((2, self.rows.n_columns), [[np.inf], [-np.inf]]))
        present = self._with_weight()
        for positions in present.split(_BLOCK_VALUES // len(low) + 1) if len(present) else ():
            least, most = self.rows.view(positions).take().aminmax(dim=0)
            if not (most - least).isfinite().all():
                self.rows.reject()
            low, high = low.minimum(least), high.maximum(most)
        return download(low), download(high)

    @_on_own_device
    def nearest(self, centers: Any) -> Any:
        return DeviceArray(_nearest(self._place(), self.from_host(centers)))

    @_on_own_device
    def costs(self, centers: Any, labels: Any = None) -> Any:
        placed, centers = self._place(), self.from_host(centers)
        own = _nearest(placed, centers) if labels is None else labels.tensor
        return DeviceArray(placed.rows.costs(centers, own))

    @_on_own_device
    def distances(self, centers: Any, dtype: Any) -> Any:
        out = self.rows.distances(self.from_host(centers), torch_dtype(dtype))
        if not out[:, 0].isfinite().all():
            self.rows.reject()
        return DeviceArray(out)

    def from_host(self, values: Any) -> torch.Tensor:
        """Contiguous and aligned, as a `Launcher` needs."""
        tensor = as_tensor(values, self.rows.numbers.device).contiguous()
        return tensor.clone() if tensor.data_ptr() % 16 else tensor

    def _place(self) -> PlacedRows:
        placed = self._placed or PlacedRows(self.rows.sent())
        if not placed.is_sound:
            self.rows.reject()
        self._placed = placed if self.n_rows <= self._room else None
        return placed

    def to_host(self, values: torch.Tensor) -> np.ndarray:
        return download(values)

    def part(self, positions: torch.Tensor, weights: torch.Tensor | None = None) -> "DeviceShard":
        if weights is None and self.weights is not None:
            weights = self.weights[positions]
        return DeviceShard(self.rows.view(positions), weights, self._room)

    @_on_own_device
    def take(self, positions: torch.Tensor) -> np.ndarray:
        return download(self.rows.view(positions).take())

    def largest(self, values: torch.Tensor, count: int) -> torch.Tensor:
        return values.argsort(descending=True, stable=True)[:count]

    def _largest_distinct(self, values: torch.Tensor, count: int) -> torch.Tensor:
        values, positions = values.sort(descending=True, stable=True)
        is_first = (values != values.roll(1)).index_fill_(0, positions.new_zeros(1), True)
        return positions[(is_first & (values > 0)).nonzero()[:count, 0]]

    def _nearest_costs(self, centers: Any) -> torch.Tensor:
        return self.costs(centers).tensor

    def _sum(self, odds: torch.Tensor) -> "_RunningOdds":
        return _RunningOdds(odds)

    @_on_own_device
    def _checked_points(self, positions: torch.Tensor) -> DeviceArray:
        points = self.rows.view(positions).take()
        if not points.isfinite().all():
            self.rows.reject()
        return DeviceArray(points)

    def _row_numbers(self, positions: torch.Tensor) -> np.ndarray:
        return self.rows.first_row + download(self.rows.numbers[positions]).astype(np.intp)


class _RunningOdds:
    """Implements `RunningOdds` in integers: a running sum of floats differs from run to run."""

    def __init__(self, odds: torch.Tensor) -> None:
        self.total = float(odds.sum())
        self._ends = (odds / (self.total or 1) * _TICKS).long().cumsum(0)

    def find(self, targets: np.ndarray) -> torch.Tensor:
        ticks = as_tensor(targets, self._ends.device) / (self.total / _TICKS or 1)
        return torch.searchsorted(self._ends, ticks.long().minimum(self._ends[-1] - 1), right=True)

    def count_hits(self, targets: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        positions, hits = self.find(targets).unique_consecutive(return_counts=True)
        return positions, hits.double()


def _nearest(placed: PlacedRows, centers: torch.Tensor) -> torch.Tensor:
    labels = placed.order.new_full(placed.order.shape, len(centers))
    Assigner(placed, labels, len(centers)).assign(centers)
    return labels
