"""Keeps each row's nearest centre. The methods are in `kernels.nearest` and `kernels.bounds`."""

from typing import Any

import torch

from . import launch as tiling
from .halves import PlacedCenters, PlacedRows
from .kernels import bounds, nearest
from .launch import Launcher, cdiv

_FEW_CENTERS = 64  # one tile of them leaves nothing to skip
_BOUNDS_BYTES = 256_000_000  # or the size of the halves, where that is larger
_FIRST_SORT = 2  # passes before it: until then, most rows change cluster
_SPACING = 3  # each sort comes this many times as late as the one before
_DISORDER = 0.04  # the share of rows that must have moved for another sort to pay


class Assigner:
    def __init__(self, placed: PlacedRows, labels: torch.Tensor, k: int) -> None:
        """`labels` is by row, and holds k for a row that has none yet."""
        rows, size = placed.rows, len(placed.halves.norms)
        self._placed, self._centers = placed, PlacedCenters(k, rows.origin)
        self._labels = nearest.Labels(torch.full_like(labels, k), placed.order, labels)
        self._index_type = torch.int16 if k < 2**15 else torch.int32
        close, crowded, sizes = rows.empty((3, size), torch.int32)
        limits, uppers = rows.empty((2, size), torch.float32)
        shortlists = rows.empty((size, nearest.SHORTLIST.value), self._index_type)
        self._doubts = nearest.Doubts(
            self._centers.counters, close, crowded, limits, sizes, shortlists
        )
        self._bounds = bounds.Bounds(uppers, limits, limits, shortlists, sizes)  # as yet unused
        self._n_blocks = cdiv(rows.n_rows, tiling.block_rows(rows.n_columns))
        affordable = 8 * self._n_blocks * k <= max(_BOUNDS_BYTES, placed.halves.matrix.nbytes)
        self._next_sort = _FIRST_SORT if k > _FEW_CENTERS and affordable else float("inf")
        self._has_bounds, self._passes, self._moved = False, 0, 0
        self._launch = Launcher()

    def assign(self, moved: torch.Tensor, n_changed: int = 0) -> None:
        """`n_changed` is that of the pass before."""
        rows, halves, centers = self._placed.rows, self._placed.halves, self._centers
        n, (k, d) = rows.n_rows, moved.shape
        self._moved += n_changed
        if self._passes >= self._next_sort and self._moved > _DISORDER * n:
            self._sort(k)
        self._passes += 1
        centers.move_to(moved)

        labels, doubts, launch = self._labels, self._doubts, self._launch
        products, device = tiling.multiplying(d), moved.device
        if self._has_bounds:
            self._list_contenders(n, k, d, device)
        tiles = (tiling.screening_contenders if self._has_bounds else tiling.screening_all)(
            d, device
        )
        args: tuple[Any, ...] = halves, labels, centers.halves, self._bounds, doubts, n, k
        launch(nearest.screen, cdiv(n, tiles["ROWS"]), *args, **products, **tiles)
        grid, args = tiling.standing_grid(device), (halves, centers.halves, doubts, k)
        launch(nearest.rescreen, grid, *args, **products, **tiling.rescreening(d))
        args = rows.source, labels, centers.exact, doubts, k
        launch(nearest.decide, grid, *args, **tiling.reading(d))

    def _list_contenders(self, n: int, k: int, d: int, device: torch.device) -> None:
        halves, centers = self._placed.halves, self._centers
        args = halves, self._labels.held, centers.halves, centers.drifts, self._bounds, n, k
        self._launch(bounds.triage, self._n_blocks, *args, self._passes, **tiling.triaging(d, k))
        tiles = tiling.multiplying(d) | tiling.surveying(d, device)
        self._launch(
            bounds.survey, self._n_blocks, halves, centers.halves, self._bounds, n, k, **tiles
        )

    def _sort(self, k: int) -> None:
        """By cluster, and within it by distance, so that its stray rows share few blocks."""
        placed, (held, _, by_row) = self._placed, self._labels
        uppers = self._bounds.uppers[: len(held)]
        steps = min(2**31 // (k + 1), 256)
        shares = uppers / (uppers + uppers[:: cdiv(len(uppers), 1024)].median())
        positions = (held * steps + (shares * (steps - 1)).int()).argsort(stable=True)
        placed.arrange(placed.order[positions])
        self._labels = nearest.Labels(held[positions], placed.order, by_row)
        shape = self._n_blocks, k
        self._bounds = bounds.Bounds(
            uppers=self._bounds.uppers.zero_(),
            owed=uppers.new_zeros(self._n_blocks),
            margins=uppers.new_full(shape, -torch.inf),
            lists=held.new_empty(shape, dtype=self._index_type),
            counts=held.new_empty(self._n_blocks),
        )
        # A sort loses the margins, so each waits longer than the one before.
        self._has_bounds, self._next_sort, self._moved = True, _SPACING * (self._passes + 1), 0
