"""Keeps the nearest centre of rows with many columns. The method is in `kernels.wide`."""

import numpy as np

from kentroid._utils import threads

from .kernels import wide
from .kernels.quantizing import FLOATS, PANEL, SHORTS, TILE_ROWS
from .kernels.wide import SCAN, TASK_ROWS, TICKS
from .quantized import place, unplaced_centers
from .rows import Rows, aligned, round_up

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


class WideAssigner:
    def __init__(self, rows: Rows, first: np.ndarray, labels: np.ndarray, budget: int) -> None:
        """The first centres decide which share a bound. Bounds take at most `budget` bytes."""
        n, k, d = rows.n_rows, len(first), rows.n_columns
        affordable = budget // (2 * n) // SCAN * SCAN
        members = -(-k // affordable)
        groups = round_up(-(-k // members), SCAN)
        slots, padded = groups * members, round_up(d, SHORTS)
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
        self._bounds = wide.Bounds(
            labels=labels,
            upper=np.empty(n, np.float32),
            lower=aligned((n, groups), np.uint16),
            travel=aligned(groups, np.float32),
            whole_travel=aligned(groups, np.uint16),
        )
        self._scratches = [
            wide.Scratch(
                pending=np.empty(TASK_ROWS, np.intp),
                single=aligned(1, np.intp),
                values=aligned((1, round_up(d, FLOATS)), np.float32),
                row=aligned((1, d), np.float64),
                waiting=np.empty(TILE_ROWS, np.intp),
                shorts=aligned((TILE_ROWS, padded), np.int16),
                norms=aligned(TILE_ROWS, np.float32),
                steps=aligned(TILE_ROWS, np.float32),
                dots=aligned((TILE_ROWS, slots + 16), np.int32),
                masks=aligned(groups // SCAN, np.uint32),
                slots=aligned(slots + PANEL, np.uint32),
                lower=aligned(slots + PANEL, np.float32),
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
        self._has_bounds = True
        limits = self._slots_in_use, self._survivor_limit, usable
        return all(
            threads.run(
                wide.assign, self._scratches, self._work, rows.source, centers, bounds, *limits
            )
        )
