"""Lays out a sample for the kernels that work on one."""

import numpy as np

from kentroid._utils import threads

from .kernels import pool as kernels
from .kernels.pool import Pool
from .kernels.screening import TILE
from .rows import aligned, round_up

LARGEST = 1e14  # squares of it stay within float32


def screen(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Points about the origin, in float32."""
    gaps = points - origin
    return np.maximum(np.minimum(gaps, LARGEST, out=gaps), -LARGEST, out=gaps).astype(np.float32)


def pool_of(screened: np.ndarray, weights: np.ndarray) -> Pool:
    return Pool(screened, as_tiles(screened), pool_weights(weights))


def nearest_in(pool: Pool, points: np.ndarray, n_threads: int) -> np.ndarray:
    """For each row of the pool, its nearest point. The padding gets -1."""
    (k, d), labels = points.shape, np.empty(len(pool.weights), np.int32)
    padded = points.take(np.arange(round_up(k, 4)), axis=0, mode="clip") if k % 4 else points
    work = k * len(labels) * (d + 4) / 30
    threads.run(kernels.label, [None] * n_threads, work, pool.tiles, padded, labels)
    labels[len(pool.points) :] = -1
    return labels


def sums_by_label(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int
) -> np.ndarray:
    """[k, d + 2]: of weight * point, of the weights, and of 1."""
    sums = np.zeros((k, points.shape[1] + 2))
    kernels.add_up(points, weights, labels, sums)
    return sums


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
