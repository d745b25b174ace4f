"""Keeps the nearest centre of rows with many columns. The method is in `kernels.wide`."""

import numpy as np

from kentroid._utils import threads
from kentroid.core.arrays import is_sparse

from .kernels import wide
from .kernels.quantizing import PANEL, SHORTS
from .kernels.wide import SCAN, TASK_ROWS, TICKS
from .quantized import empty_batch, place, room_for_rounded, unplaced_centers
from .rows import Rows, aligned, round_up

_SMALL_COPY = 32_000_000  # bytes, which nobody misses
_MAX_TRAVEL = 40_000  # ticks; the rest of the 16 bits is left for the bounds themselves


def _group_neighbours(centers: np.ndarray, members: int) -> np.ndarray:
    """Order the centres so that each run of `members` lies close together."""
    order, starts = np.arange(len(centers)), np.zeros(1, np.intp)
    while (sizes := np.diff(starts, append=len(centers))).max() > members:
        # Halve all parts at once, each across its principal axis, found by power iteration.
        parts, points = np.repeat(np.arange(len(starts)), sizes), centers[order]
        offsets = np.nan_to_num(points - (np.add.reduceat(points, starts) / sizes[:, None])[parts])
        lengths = np.einsum("ij,ij->i", offsets, offsets)
        axes = offsets[np.lexsort([-lengths, parts])[starts]]
        for _ in range(3):
            along = np.einsum("ij,ij->i", offsets, axes[parts])
            axes = np.add.reduceat(offsets * along[:, None], starts)
            axes /= np.maximum(np.abs(axes).max(axis=1, keepdims=True), 1e-300)
        order = order[np.lexsort([np.einsum("ij,ij->i", offsets, axes[parts]), parts])]
        middles = starts + round_up(sizes // 2, members)
        starts = np.union1d(starts, middles[sizes > members])
    return order


def _bytes_for_a_copy(rows: Rows, k: int, budget: int) -> int:
    """For the rounded rows, which saves rounding them on every pass. 0 where that does not pay.

    The copy must be small or at most half the input, and leave the bounds their share. With few
    centres the bounds clear most rows, which are then not read at all.
    """
    size = rows.n_rows * (2 * round_up(rows.n_columns, SHORTS) + 8)
    is_modest = size <= _SMALL_COPY or (rows.X.dtype.itemsize >= 4 and not is_sparse(rows.X))
    for_bounds = max(min(2 * rows.n_rows * round_up(k, SCAN), 3 * size), 2 * rows.n_rows * SCAN)
    return size if k > PANEL and is_modest and size + for_bounds <= budget else 0


class WideAssigner:
    def __init__(self, rows: Rows, first: np.ndarray, labels: np.ndarray, budget: int) -> None:
        """The first centres decide which share a bound. All that is kept takes `budget` bytes."""
        n, k, d = rows.n_rows, len(first), rows.n_columns
        copy_bytes = _bytes_for_a_copy(rows, k, budget)
        budget -= copy_bytes
        affordable = budget // (2 * n) // SCAN * SCAN
        members = -(-k // affordable)
        groups = round_up(-(-k // members), SCAN)
        slots = groups * members
        with np.errstate(all="ignore"):  # the order affects only speed
            order = _group_neighbours(first, members) if members > 1 else np.arange(k)
        slot_of = np.empty(k, np.uint32)
        slot_of[order] = np.arange(k) % members * groups + np.arange(k) // members

        self._rows = rows
        self._slots_in_use = round_up(int(slot_of.max()) + 1, PANEL)
        # Measured alone, a centre costs some times its share of the tile.
        self._survivor_limit = 0 if k <= PANEL else int(k / members / (3.5 + 250 / d))
        self._work = n * (30 + d / 2 + slots * (d + 32) / 64)
        self._centers = unplaced_centers(slot_of, slots, d)
        self._kept = room_for_rounded(n if copy_bytes else 0, d)
        self._bounds = wide.Bounds(
            labels=labels,
            upper=np.empty(n, np.float32),
            lower=aligned((n, groups), np.uint16),
            travel=aligned(groups, np.float32),
            whole_travel=aligned(groups, np.uint16),
        )
        n_candidates = TASK_ROWS * (self._survivor_limit * members + 3) + slots + 2 * SCAN
        self._scratches = [
            wide.Scratch(
                batch=empty_batch(TASK_ROWS, slots, d),
                row=aligned((1, d), np.float64),
                pending=aligned(TASK_ROWS, np.intp),
                waiting=aligned(TASK_ROWS, np.intp),
                lines=aligned((TASK_ROWS, groups // SCAN), np.uint32),
                n_lines=aligned(TASK_ROWS, np.intp),
                starts=aligned(TASK_ROWS, np.intp),
                n_groups=aligned(TASK_ROWS, np.intp),
                slots=aligned(n_candidates, np.uint32),
                lower=aligned(n_candidates, np.float32),
                all_slots=np.arange(slots, dtype=np.uint32),
            )
            for _ in range(min(threads.threads_for(self._work, rows.threads), -(-n // TASK_ROWS)))
        ]
        self._has_bounds = False

    def assign(self, moved: np.ndarray) -> bool:
        """Label every row. False if one has no finite distance."""
        rows, centers, bounds = self._rows, self._centers, self._bounds
        place(centers, moved, rows)
        with np.errstate(all="ignore"):
            drift = centers.drift.reshape(-1, len(bounds.travel)).max(axis=0)
            travel = (bounds.travel + drift * TICKS) * np.float32(1 + 2.0**-22)
        usable = bool(self._has_bounds and travel.max() < _MAX_TRAVEL)
        bounds.travel[:] = travel if usable else 0
        bounds.whole_travel[:] = np.ceil(bounds.travel)
        limits = self._slots_in_use, self._survivor_limit, usable, not self._has_bounds
        state, self._has_bounds = (rows.source, centers, bounds, self._kept), False
        is_finite = all(threads.run(wide.assign, self._scratches, self._work, *state, *limits))
        self._has_bounds = is_finite
        return is_finite
