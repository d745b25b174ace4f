"""A shard of rows that a GPU works on."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import torch

from ..data import Sample, Totals
from ..data.shard import scattered_positions
from .array import DeviceArray, as_tensor, torch_dtype
from .assigner import Assigner
from .halves import PlacedRows
from .rows import DeviceRows
from .sums import RunningSums
from .transfer import download

_TICKS = 2.0**61  # in a shard's whole length
_BLOCK_VALUES = 1 << 26


def _on_own_device(method: Callable[..., Any]) -> Callable[..., Any]:
    """Triton launches on the current device, wherever the tensors are."""

    @wraps(method)
    def call(shard: "DeviceShard", *args: Any, **options: Any) -> Any:
        with torch.cuda.device_of(shard.rows.numbers):
            return method(shard, *args, **options)

    return call


class DeviceShard:
    """Implements `Shard`. Its answers with a value for each row or column are `DeviceArray`s.

    It keeps values, halves and bounds on the device only if it has at most `room` rows. Otherwise
    it is streamed: each pass sends the rows again, and only labels and sums stay.
    """

    def __init__(
        self, rows: DeviceRows, weights: torch.Tensor | None, room: int, trim: float = 0
    ) -> None:
        self.rows, self.weights, self.trim, self._room = rows, weights, trim, room
        self.n_rows = rows.n_rows
        self._placed: PlacedRows | None = None
        self._assigner: Assigner | None = None
        self._sums: RunningSums | None = None
        self._labels = self._counted = self._centers = rows.empty(0)
        self._costs: Any = None
        self._ends: Any = None  # of each row along the shard's length, in ticks
        self._tick = 0.0

    @_on_own_device
    def assign(self, centers: Any, once: bool = False, cutoff: float | None = None) -> Totals:
        placed, k = self._place(), len(centers)
        if self._sums is None or k != len(self._centers):
            self.forget()
            self._labels = self.rows.numbers.new_full((self.n_rows,), k)
            self._counted = self._labels.clone() if self.trim else self._labels
            self._sums = RunningSums(self.weights, self._counted, k, self.rows.n_columns)
        self._centers = self._tensor(centers)
        assigner = self._assigner or Assigner(placed, self._labels, k)
        self._assigner = assigner if self._placed else None
        assigner.assign(self._centers, self._sums.n_changed)
        if not self.trim:
            return self._sums.totals(placed.rows, self._centers)
        distances = placed.rows.costs(self._centers, self._labels).sqrt_()
        cutoff = self._cut(distances) if cutoff is None else cutoff
        self._counted.copy_(self._labels).masked_fill_(distances > cutoff, k)
        return replace(self._sums.totals(placed.rows, self._centers), cutoff=cutoff)

    def forget(self) -> None:
        self._assigner = self._sums = None

    def labels(self) -> Any:
        labels = self._counted
        return DeviceArray(labels.where(labels < len(self._centers), -1) if self.trim else labels)

    def sizes(self) -> np.ndarray:
        k, has_place = len(self._centers), self.rows.scales[self.rows.numbers] > 0
        return download(torch.bincount(self._counted.where(has_place, k), minlength=k + 1)[:k])

    @_on_own_device
    def members(self, clusters: np.ndarray) -> "DeviceShard":
        positions = self._tensor(np.append(clusters, False))[self._counted].nonzero()[:, 0]
        return self._part(positions, None if self.weights is None else self.weights[positions])

    @_on_own_device
    def costliest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        costs = self.rows.costs(self._centers, self._labels)
        costs *= self._counted < len(self._centers)
        if self.weights is not None:
            costs.masked_fill_(self.weights == 0, 0)
        costs, positions = costs.sort(descending=True, stable=True)
        is_first = (costs != costs.roll(1)).index_fill_(0, positions.new_zeros(1), True)
        highest = (is_first & (costs > 0)).nonzero()[:count, 0]
        return download(costs[highest]), download(self.rows.view(positions[highest]).take())

    def weigh(self, centers: Any, evenness: float) -> float:
        self._costs = self._ends = None
        lengths = self.weights
        if centers is not None:
            self._costs = costs = self.costs(centers).tensor
            if evenness and lengths is None:
                costs += evenness * costs.mean()
            elif evenness and lengths is not None:
                costs += evenness * (costs * lengths).sum() / lengths.sum().clamp(min=1e-300)
            lengths = costs if lengths is None else costs * lengths
        if lengths is None:
            return self.n_rows
        total = lengths.sum().item()
        self._ends, self._tick = _running(lengths, total), total / _TICKS
        return float(total)

    @_on_own_device
    def pick(self, targets: np.ndarray | None) -> Sample:
        positions, costs = self._locate(targets)
        points = self.rows.view(positions).take()
        if not points.isfinite().all():
            self.rows.reject()
        ones = np.ones(len(positions))
        return Sample(
            DeviceArray(points),
            self.rows.first_row + download(self.rows.numbers[positions]).astype(np.intp),
            ones if self.weights is None else download(self.weights[positions]),
            ones if costs is None else download(costs),
        )

    @_on_own_device
    def view(self, targets: np.ndarray, length_each: float) -> "DeviceShard":
        costs = self._costs
        positions, hits = self._locate(targets)[0].unique_consecutive(return_counts=True)
        weights = hits.double() * length_each
        return self._part(positions, weights if costs is None else weights / costs[positions])

    @_on_own_device
    def spaced(self, count: int) -> np.ndarray:
        positions = self._tensor(np.arange(count) * self.n_rows // count)
        return download(self.rows.view(positions).take())

    @_on_own_device
    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._tensor(np.full((2, self.rows.n_columns), [[np.inf], [-np.inf]]))
        present = self._locate(None)[0]
        for positions in present.split(_BLOCK_VALUES // len(low) + 1) if len(present) else ():
            least, most = self.rows.view(positions).take().aminmax(dim=0)
            if not (most - least).isfinite().all():
                self.rows.reject()
            low, high = low.minimum(least), high.maximum(most)
        return download(low), download(high)

    @_on_own_device
    def farthest(
        self, centers: np.ndarray, is_first: bool, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        costs = self.costs(centers).tensor
        if is_first and self.weights is not None:
            costs.masked_fill_(self.weights == 0, -1)
        self._costs = costs if is_first else costs.minimum(self._costs)
        costs, positions = self._costs.sort(descending=True, stable=True)
        return download(costs[:count]), download(self.rows.view(positions[:count]).take())

    @_on_own_device
    def spread(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        positions = self._tensor(scattered_positions(self.n_rows, size))
        if self.trim:
            positions = positions[self._counted[positions] < len(self._centers)]
        labels = self._counted[positions]
        distances = self.rows.view(positions).costs(self._centers, labels).sqrt_()
        weights = (
            np.ones(len(labels)) if self.weights is None else download(self.weights[positions])
        )
        return download(labels), download(distances), weights

    @_on_own_device
    def nearest(self, centers: Any) -> Any:
        return DeviceArray(_nearest(self._place(), self._tensor(centers)))

    @_on_own_device
    def costs(self, centers: Any, labels: Any = None) -> Any:
        placed, centers = self._place(), self._tensor(centers)
        own = _nearest(placed, centers) if labels is None else labels.tensor
        return DeviceArray(placed.rows.costs(centers, own))

    @_on_own_device
    def distances(self, centers: Any, dtype: Any) -> Any:
        out = self.rows.distances(self._tensor(centers), torch_dtype(dtype))
        if not out[:, 0].isfinite().all():
            self.rows.reject()
        return DeviceArray(out)

    def _tensor(self, values: Any) -> torch.Tensor:
        """Contiguous and aligned, as a `Launcher` needs."""
        tensor = as_tensor(values, self.rows.numbers.device).contiguous()
        return tensor.clone() if tensor.data_ptr() % 16 else tensor

    def _place(self) -> PlacedRows:
        placed = self._placed or PlacedRows(self.rows.sent())
        if not placed.is_sound:
            self.rows.reject()
        self._placed = placed if self.n_rows <= self._room else None
        return placed

    def _part(self, positions: torch.Tensor, weights: torch.Tensor | None) -> "DeviceShard":
        return DeviceShard(self.rows.view(positions), weights, self._room)

    def _locate(self, targets: np.ndarray | None) -> tuple[torch.Tensor, torch.Tensor | None]:
        """The positions of the rows that `pick` describes, and the costs they were weighed by."""
        ends, costs = self._ends, self._costs
        self._costs = self._ends = None
        if targets is None and self.weights is not None:
            positions = self.weights.nonzero()[:, 0]
        elif targets is None:
            positions = torch.arange(self.n_rows, device=self.rows.numbers.device)
        elif ends is None:
            positions = self._tensor(targets).long().clamp_(max=self.n_rows - 1)
        else:
            ticks = (self._tensor(targets) / (self._tick or 1)).long().minimum(ends[-1] - 1)
            positions = torch.searchsorted(ends, ticks, right=True)
        return positions, None if costs is None else costs[positions]

    def _cut(self, distances: torch.Tensor) -> float:
        """As `data.trimming.cutoff`."""
        distances, order = distances.sort(descending=True, stable=True)
        n_out: Any = int(self.trim * self.n_rows * (1 + 1e-12))
        if self.weights is not None:
            ends = _running(self.weights[order], self.weights.sum().item())
            n_out = int((ends <= int(self.trim * (1 + 1e-12) * _TICKS)).sum())
        return float(distances[min(n_out, self.n_rows - 1)])


def _nearest(placed: PlacedRows, centers: torch.Tensor) -> torch.Tensor:
    labels = placed.order.new_full(placed.order.shape, len(centers))
    Assigner(placed, labels, len(centers)).assign(centers)
    return labels


def _running(lengths: torch.Tensor, total: float) -> torch.Tensor:
    """In integers: on a GPU, a running sum of floats rounds differently from run to run."""
    return (lengths / (total or 1) * _TICKS).long().cumsum(0)
