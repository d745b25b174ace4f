"""Keeps each cluster's totals in step with the labels. The method is in `kernels.sums`."""

from typing import Any

import torch

from kentroid.core import Totals

from .array import DeviceArray
from .kernels import sums as kernels
from .launch import Launcher, cdiv, reading, reading_centers, standing_grid
from .rows import DeviceRows
from .transfer import download

_SCAN = 2048  # labels that one program compares
_RUN_ROWS = 256  # that one program adds up
_ADDING_RUNS, _ADDING_FIELDS = 16, 64  # the tile in which those sums are added
_MANY_MOVES = 0.4  # of the rows; sorting them all is then quicker than moving those
_SMALLEST_UNIT = 2.0**-10  # of the median cluster's, so that a lone row can be joined by others
_EXPONENT_BITS = 0x7FF << 52


class RunningSums:
    def __init__(self, weights: torch.Tensor | None, labels: torch.Tensor, k: int, d: int) -> None:
        """`labels` is kept up to date by others. Label k is no cluster."""
        one = labels.new_ones(1, dtype=torch.float64)
        self._weights = (one, 0) if weights is None else (weights, 1)
        self._labels, self._summed = labels, torch.full_like(labels, k)
        self._moves = kernels.Moves(
            labels.new_zeros(1), *labels.new_empty((2, len(labels) + 3 & -4))
        )
        base = one.new_empty((k, kernels.TALLIES.value + d))
        self._sums = kernels.Sums(one, base, torch.empty_like(base, dtype=torch.int64), one)
        self.n_changed, self._launch = len(labels), Launcher()

    def totals(self, rows: DeviceRows, centers: torch.Tensor) -> Totals:
        n, (k, d) = rows.n_rows, centers.shape
        args: tuple[Any, ...] = self._labels, self._summed, *self._weights, self._moves, n, _SCAN
        self._launch(kernels.find_moves, cdiv(n, _SCAN), *args)
        if self.n_changed > _MANY_MOVES * n:
            self._rebuild(rows, k)
        else:
            args = rows.source, self._labels, *self._weights, self._moves, self._sums, k
            self._launch(kernels.apply_moves, standing_grid(centers.device), *args, **reading(d))
        means: Any = DeviceArray(torch.empty_like(centers))
        facts, self.n_changed = self._summarize(centers, means.tensor)
        if facts[3].any():
            self._rebuild(rows, k)
            facts = self._summarize(centers, means.tensor)[0]
        return Totals.of(means, facts[0], facts[1], facts[2], self.n_changed)

    def _summarize(self, centers: torch.Tensor, means: torch.Tensor) -> tuple[Any, int]:
        k, d = centers.shape
        facts, tiles = centers.new_empty(4 * k + 1), reading_centers(d)
        args = self._sums, centers, self._moves.counter, means, facts, k
        self._launch(kernels.summarize, cdiv(k, tiles["ROWS"]), *args, **tiles)
        found = download(facts)
        return found[:-1].reshape(4, k), int(found[-1])

    def _rebuild(self, rows: DeviceRows, k: int) -> None:
        n, d = rows.n_rows, rows.n_columns
        labels, order = self._summed.to(torch.int16 if k < 2**15 else torch.int32).sort(stable=True)
        clusters = torch.arange(k + 1, dtype=labels.dtype, device=labels.device)
        starts = torch.searchsorted(labels, clusters)
        anchors = rows.view(order[starts[:-1].clamp(max=n - 1)]).take()
        sums, n_runs = self._sums._replace(anchors=anchors), cdiv(n, _RUN_ROWS) + k
        runs, numbers = (
            rows.empty((n_runs, sums.base.shape[1])),
            torch.arange(n_runs, device=order.device),
        )
        owners = torch.searchsorted(starts[1:-1] // _RUN_ROWS + numbers[1:k], numbers, right=True)
        args = rows.source, order, starts, owners, *self._weights, sums, runs
        self._launch(kernels.sum_runs, n_runs, *args, RUN=_RUN_ROWS, **reading(d))
        grid, tile = (k, cdiv(runs.shape[1], _ADDING_FIELDS)), (_ADDING_RUNS, _ADDING_FIELDS)
        self._launch(kernels.add_runs, grid, runs, starts, sums, d, _RUN_ROWS, *tile)
        tallies = sums.base[:, :2]
        least = tallies.sort(dim=0).values[k // 2] * _SMALLEST_UNIT + 1e-280
        bits = torch.maximum(tallies, least).contiguous().view(torch.int64) & _EXPONENT_BITS
        self._sums = sums._replace(units=bits.view(torch.float64))
