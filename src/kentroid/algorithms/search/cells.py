"""Centre swaps on the rows where they are few, and otherwise on cells that stand for them."""

from dataclasses import replace

import numpy as np

from kentroid.algorithms.coresets import coreset
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.backends.cpu.points import data_like
from kentroid.core import Data
from kentroid.core.arrays import as_dense
from kentroid.core.sampling import stratified_chances

from .effort import Effort
from .swaps import FEW_ROWS, MAX_COLUMNS, swap_centers

# Up to here the rows are no more than there would be cells, and fit in the cache.
SMALL_ROWS, _SMALL_VALUES = 2048, 2**17
_TINY_ROWS, _TINY_COLUMNS = 1000, 9  # the true optimum is within reach
_COARSE_K, _COARSE_CELLS = 6, 5  # from this k on, swaps begin on so many cells for each centre


def can_swap_rows(data: Data) -> bool:
    is_small = data.n_rows <= SMALL_ROWS and data.n_rows * data.n_columns <= _SMALL_VALUES
    return is_small or data.n_rows <= FEW_ROWS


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
    k = len(centers)
    patience = int(effort.swaps * min(k**4 / 16 + k, 80 * k)) + 2
    is_tiny = data.n_rows <= _TINY_ROWS and data.n_columns <= _TINY_COLUMNS
    each = 2e5 if data.n_rows <= SMALL_ROWS else 8e5  # nanoseconds for a centre, at most
    budget = 4e7 if is_tiny else 3e6 + k * min(1.8e4 * k, each)
    points, centers = as_dense(points), as_dense(centers)
    return swap_centers(data, points, weights, centers, patience, effort.swaps * budget, rng)
