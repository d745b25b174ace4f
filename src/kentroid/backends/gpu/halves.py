"""Lays out rows and centres in half precision. The method is in `kernels.halves`."""

import torch

from .kernels import halves as kernels
from .kernels.halves import FAR, Halves
from .launch import PAD, Launcher, cdiv, launch, reading, reading_centers, width
from .rows import DeviceRows


def _padded(like: torch.Tensor, count: int, d: int, padding_norm: float) -> Halves:
    size = (count // PAD + 1) * PAD
    values = like.new_empty((size, width(d)), dtype=torch.float16)
    values[count:] = 0
    norms = like.new_full((size,), padding_norm, dtype=torch.float32)
    return Halves(values, norms, torch.zeros_like(norms))


class PlacedRows:
    """The rows in some order, at first their own."""

    def __init__(self, rows: DeviceRows) -> None:
        self.rows, self.halves = rows, _padded(rows.numbers, rows.n_rows, rows.n_columns, 0)
        self._is_bad = rows.numbers.new_zeros(1)
        self.arrange(torch.arange(rows.n_rows, dtype=torch.int32, device=rows.numbers.device))
        self.is_sound = not self._is_bad.item()

    def arrange(self, order: torch.Tensor) -> None:
        rows, self.order = self.rows, order
        n, tiles = rows.n_rows, reading(rows.n_columns)
        args = rows.source, order, rows.origin, self.halves, self._is_bad, n
        launch(kernels.place_rows, cdiv(n, tiles["ROWS"]), *args, W=width(rows.n_columns), **tiles)


class PlacedCenters:
    def __init__(self, k: int, origin: torch.Tensor) -> None:
        self.halves = _padded(origin, k, len(origin), FAR.value)
        self.exact = origin.new_zeros((k, len(origin)))
        self.drifts = torch.zeros_like(self.halves.norms)
        self.counters = origin.new_empty(2, dtype=torch.int32)  # cleared by every move
        self._origin, self._launch = origin, Launcher()

    def move_to(self, centers: torch.Tensor) -> None:
        k, d = centers.shape
        tiles = reading_centers(d)
        args = centers, self.exact, self._origin, self.halves, self.drifts, self.counters, k
        self._launch(kernels.place_centers, cdiv(k, tiles["ROWS"]), *args, W=width(d), **tiles)
