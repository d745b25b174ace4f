"""Lays out centres and scratch space for the kernels that round to 16 bits."""

import numpy as np

from kentroid._utils import threads

from .kernels import quantizing
from .kernels.quantizing import FLOATS, PANEL, SHORTS, TILE_ROWS
from .rows import Rows, aligned, round_up


def unplaced_centers(slot_of: np.ndarray, slots: int, d: int) -> quantizing.Centers:
    k, padded = len(slot_of), round_up(d, SHORTS)
    label_of = np.full(slots, k, np.uint32)
    label_of[slot_of] = np.arange(k)
    return quantizing.Centers(
        exact=aligned((k, d), np.float64, np.nan),
        label_of=label_of,
        slot_of=slot_of,
        shorts=aligned((slots + 1, padded), np.int16),
        panels=aligned((slots // PANEL, padded // 2, PANEL), np.int32),
        norms=aligned(slots + 1, np.float32, np.inf),
        steps=aligned(slots + 1, np.float32),
        drift=np.zeros(slots, np.float32),
    )


def unplaced_in_order(k: int, d: int, multiple: int) -> quantizing.Centers:
    """Each centre's slot is its label."""
    return unplaced_centers(np.arange(k, dtype=np.uint32), round_up(k, multiple), d)


def place(centers: quantizing.Centers, moved: np.ndarray, rows: Rows) -> None:
    shape = 1, round_up(moved.shape[1], FLOATS)
    values = [
        aligned(shape, np.float32) for _ in range(threads.threads_for(moved.size, rows.threads))
    ]
    threads.run(quantizing.place_centers, values, moved.size, moved, rows.space.origin, centers)


def empty_batch(n_rows: int, slots: int, d: int) -> quantizing.Batch:
    """`n_rows` is a multiple of four."""
    return quantizing.Batch(
        single=aligned(1, np.intp),
        values=aligned((1, round_up(d, FLOATS)), np.float32),
        rounded=room_for_rounded(n_rows, d),
        places=np.arange(n_rows),
        # The gap spreads the rows over the cache's sets.
        dots=aligned((min(n_rows, TILE_ROWS), slots + 16), np.int32),
    )


def room_for_rounded(n_rows: int, d: int) -> quantizing.Rounded:
    shorts = aligned((n_rows, round_up(d, SHORTS)), np.int16)
    return quantizing.Rounded(shorts, aligned(n_rows, np.float32), aligned(n_rows, np.float32))
