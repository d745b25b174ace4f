"""Lays out a sample for the kernels that work on one."""

import numpy as np

from kentroid._utils import threads

from .kernels import pool as kernels
from .kernels.screening import TILE
from .rows import aligned, round_up

_LARGEST = 1e14  # squares of it stay within float32


def screen(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Points about the origin, in float32."""
    gaps = points - origin
    return np.maximum(np.minimum(gaps, _LARGEST, out=gaps), -_LARGEST, out=gaps).astype(np.float32)


def as_tiles(screened: np.ndarray) -> np.ndarray:
    return as_panels(screened, TILE, np.float32)


def as_panels(points: np.ndarray, width: int, dtype: type) -> np.ndarray:
    """[panel, column, point], for `width` points a panel, padded with zeros."""
    n, d = points.shape
    panels, whole = aligned((round_up(n, width) // width, d, width), dtype), n // width
    panels[:whole] = points[: whole * width].reshape(whole, width, d).transpose(0, 2, 1)
    panels[whole:, :, : n % width] = points[whole * width :].T
    return panels


def measure(
    tiles: np.ndarray, points: np.ndarray, n_threads: int, out: np.ndarray | None = None
) -> np.ndarray:
    """Squared distances, [point, row of the tiles]. Any `out` has room for points in fours."""
    (n, d), padded = points.shape, points
    if n % 4:
        padded = np.concatenate([points, np.zeros((-n % 4, d), np.float32)])
    out = np.empty((len(padded), len(tiles) * TILE), np.float32) if out is None else out
    work = n * len(tiles) * TILE * (d + 4) / 30
    threads.run(kernels.measure, [None] * n_threads, work, tiles, padded, out)
    return out[:n]


def pool_weights(weights: np.ndarray) -> np.ndarray:
    """The largest becomes 1."""
    padded = aligned(round_up(len(weights), TILE), np.float32)
    padded[: len(weights)] = weights / weights.max()
    return padded
