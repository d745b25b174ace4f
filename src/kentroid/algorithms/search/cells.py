"""Centre swaps for large data, on cells that stand for its rows."""

from dataclasses import replace

import numpy as np

from kentroid.algorithms.coresets import coreset
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.backends.cpu.points import data_like
from kentroid.backends.cpu.pool import pool_of, screen, sums_by_label
from kentroid.core import Data
from kentroid.core.arrays import as_dense
from kentroid.core.sampling import stratified_chances

from .effort import Effort
from .projection import project
from .swaps import swap_centers

MAX_COLUMNS = 32  # cells with more are projected
_FEW_CELLS = 160  # are projected without loss
_COARSE_K, _COARSE_CELLS = 6, 5  # from this k on, swaps begin on so many cells for each centre


def make_cells(
    data: Data, centers: np.ndarray, effort: Effort, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Many small cells, as their means and weights.

    A partition of the cells costs what it costs for their rows, less a constant.
    """
    size = effort.cells * (len(centers) + 3)
    n_rows = max(40 * size, 800 * effort.cells if data.n_columns <= MAX_COLUMNS else 0)
    if data.n_rows > 2 * n_rows:
        rows = coreset(data, n_rows, rng, centers)
        more = rows.spaced(size)  # the subset already leans towards costly rows
    else:
        rows, drawn = data, data.draw(stratified_chances(size, rng), centers, evenness=1)
        more = centers[:0] if drawn is None else drawn.points
    cells = np.concatenate([centers, more])
    some = coreset(rows, max(rows.n_rows // 3, 10 * size), rng)  # enough to shape the cells
    for each in [some] * (effort.cell_rounds - 1) + [rows]:
        totals = each.assign(cells, once=True)
        cells = totals.means
    rows.forget()
    filled = totals.weights > 0
    return as_dense(totals.means[filled]), totals.weights[filled]


def swap_cells(
    data: Data,
    points: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    effort: Effort,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """First on a few large cells, which lets a whole clump change cluster in a single move."""
    k = len(centers)
    if k < _COARSE_K or len(points) <= 2 * _COARSE_CELLS * k:
        return swap_points(data, points, weights, centers, effort, rng)
    cells = data_like(data, points, weights)
    totals = cells.assign(plusplus(cells, _COARSE_CELLS * k, rng, trials=2))
    filled, effort = totals.weights > 0, replace(effort, swaps=effort.swaps / 2)
    coarse = swap_points(data, totals.means[filled], totals.weights[filled], centers, effort, rng)
    fine = swap_points(data, points, weights, centers if coarse is None else coarse, effort, rng)
    if coarse is None or fine is None or data.n_columns <= MAX_COLUMNS:
        return fine
    # The projection of many cells can hide what a few showed.
    return min(fine, coarse, key=lambda found: cells.assign(found).scatter.sum())


def swap_points(
    data: Data,
    points: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    effort: Effort,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """None where float32 is too coarse for these points."""
    k, points, centers = len(centers), as_dense(points), as_dense(centers)
    screened, start = screen(points, data.space.origin), screen(centers, data.space.origin)
    n_axes = MAX_COLUMNS if len(points) > _FEW_CELLS else len(points)
    if data.n_columns > max(n_axes, MAX_COLUMNS):
        screened, start = project(screened, weights, start, n_axes, data.threads)
    budget = effort.swaps * (1.5e6 + k * min(9e3 * k, 4e5))  # nanoseconds
    pool = pool_of(screened, weights)
    found = swap_centers(pool, start, effort.patience(k), budget, data.threads, rng)
    return means_of(points, weights, found.labels, centers) if found.is_resolved else None


def means_of(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """In float64. An empty cluster keeps its centre."""
    sums = sums_by_label(np.ascontiguousarray(points), weights, labels, len(centers))
    return np.divide(sums[:, :-2], sums[:, -2:-1], out=centers.copy(), where=sums[:, -2:-1] > 0)
