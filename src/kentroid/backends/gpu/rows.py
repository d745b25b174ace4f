"""A block of rows as the kernels see it, on the device or waiting on the host."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import torch

from kentroid.core.arrays import reject
from kentroid.core.space import Space

from .array import DeviceArray
from .kernels import reading as kernels
from .launch import cdiv, launch, reading
from .transfer import download, upload


@dataclass(frozen=True)
class DeviceRows:
    """Borrowed rows, never written."""

    values: Any  # a tensor, or a NumPy array that is sent whenever it is needed
    numbers: torch.Tensor  # int32: which rows of `values` these are
    scales: torch.Tensor  # float64, for each row of `values`
    space: Space
    origin: torch.Tensor
    threads: int
    first_row: int = 0

    @classmethod
    def of(
        cls, values: Any, space: Space, device: torch.device, threads: int, first_row: int = 0
    ) -> "DeviceRows":
        n = len(values)
        numbers = torch.arange(n, dtype=torch.int32, device=device)
        scales = torch.full((1,), space.scale, dtype=torch.float64, device=device).expand(n)
        return cls(values, numbers, scales, space, upload(space.origin, device), threads, first_row)

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def source(self) -> kernels.Source:
        values = self.values.view(torch.uint8) if self.values.dtype == torch.bool else self.values
        down, across = values.stride()
        return kernels.Source(
            values, down, across, self.numbers, self.scales, self.scales.stride(0)
        )

    def empty(self, shape: Any, dtype: torch.dtype = torch.float64) -> torch.Tensor:
        return self.numbers.new_empty(shape, dtype=dtype)

    def view(self, positions: torch.Tensor) -> "DeviceRows":
        """Some of these rows, in place."""
        return replace(self, numbers=self.numbers[positions])

    def sent(self) -> "DeviceRows":
        """The same rows, with their values on the device."""
        if isinstance(self.values, torch.Tensor):
            return self
        device, numbers = self.numbers.device, self.numbers
        own = torch.arange(self.n_rows, dtype=torch.int32, device=device)
        if self.n_rows == len(self.values) and torch.equal(numbers, own):
            return replace(self, values=upload(self.values, device, self.threads))
        values = upload(self.values[download(numbers)], device, self.threads)
        return replace(self, values=values, numbers=own, scales=self.scales[numbers])

    def take(self) -> torch.Tensor:
        """A copy, in the working space."""
        return self._by_row(kernels.take, self.empty((self.n_rows, self.n_columns)))

    def inverse_lengths(self) -> torch.Tensor:
        return self._by_row(kernels.inverse_lengths, self.empty(self.n_rows))

    def costs(self, centers: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Each row's squared distance to the centre of its label."""
        return self._by_row(kernels.row_costs, self.empty(self.n_rows), centers, labels)

    def distances(self, centers: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """Each row's distance to every centre, without the space's scale."""
        n, (k, d), tile = self.n_rows, centers.shape, 64
        out, unscale = self.empty((n, k), dtype), centers.new_full((1,), 1 / self.space.scale)
        args = self.sent().source, centers.T.contiguous(), unscale, out, n, k, d, tile, tile
        launch(kernels.all_distances, cdiv(n, tile) * cdiv(k, tile), *args)
        return out

    def reject(self) -> NoReturn:
        values = self.values
        reject(DeviceArray(values) if isinstance(values, torch.Tensor) else values, self.first_row)

    def _by_row(self, kernel: Any, out: torch.Tensor, *args: Any) -> torch.Tensor:
        n, tiles = self.n_rows, reading(self.n_columns)
        if n:
            launch(kernel, cdiv(n, tiles["ROWS"]), self.sent().source, *args, out, n, **tiles)
        return out
