"""Single centre swaps on a few thousand weighted points. The method is in `kernels.swaps`."""

import numpy as np

from kentroid.algorithms.merging import are_apart
from kentroid.backends.cpu.kernels import swaps
from kentroid.backends.cpu.kernels.pool import Pool
from kentroid.backends.cpu.kernels.screening import TILE
from kentroid.backends.cpu.kernels.simd import LANES
from kentroid.backends.cpu.pool import as_tiles, measure, pool_weights, screen
from kentroid.backends.cpu.rows import aligned, round_up
from kentroid.core import Data

from .projection import project

MAX_COLUMNS = 32  # cells with more are projected
FEW_ROWS, _FEW_POINTS = 256, 160  # of data, and of cells, are projected without loss
_ROUND = 16  # swaps between two looks at the budget
_RESOLUTION = 1e-9  # float32 tells clusters apart while their cost is this share of all squares


def swap_centers(
    data: Data,
    points: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    patience: int,
    budget: float,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """Swap until `patience` swaps in a row fail, or the budget of work is spent.

    None where float32 is too coarse for these points.
    """
    k = len(centers)
    screened, start = screen(points, data.space.origin), screen(centers, data.space.origin)
    are_cells = len(points) < data.n_rows
    n_axes = MAX_COLUMNS if are_cells and len(points) > _FEW_POINTS else len(points)
    if data.n_columns > max(n_axes if are_cells else 2 * n_axes, MAX_COLUMNS):
        screened, start = project(screened, weights, start, n_axes, data.threads)
    pool = Pool(as_tiles(screened), pool_weights(weights))
    buffers, state, best_state = _partitions(pool, screened, start)
    scratch = swaps.Scratch(
        changed=np.ones(k, bool),
        queue=np.arange(1 << k.bit_length(), dtype=np.int32),
        ends=np.array([0, k]),
        rows=np.empty(len(pool.weights) + 40, np.uint32),
        running=np.zeros(len(pool.tiles)),
    )
    best, failures, most = np.inf, 0, patience
    while failures < patience and budget > 0 and best > 0:
        n_swaps = min(_ROUND, patience - failures) if best < np.inf else 1
        chances = rng.random((n_swaps, 3 + swaps.RIVALS))
        cost, work = swaps.try_swaps(pool, screened, state, buffers, scratch, chances, best)
        failures = failures + len(chances) if cost == best else 0
        best, budget = cost, budget - work
        if not failures:
            is_plain = are_apart(best_state.merging[:k], best_state.scatter)
            patience = min(most, max(most // 32, 32)) if is_plain else most
    shared = best_state.sums[:, -1] > 1  # a lone row, such as an outlier, has no detail to lose
    squares = (best_state.centers[:, :k] ** 2 * (best_state.masses[:k] * shared)).sum()
    if not best > _RESOLUTION * squares:
        return None
    labels = best_state.labels[: len(points)]
    sums = _sums_by_label(labels, np.column_stack([points * weights[:, None], weights]), k)
    return np.divide(sums[:, :-1], sums[:, -1:], out=centers.copy(), where=sums[:, -1:] > 0)


def _sums_by_label(labels: np.ndarray, terms: np.ndarray, k: int) -> np.ndarray:
    width = terms.shape[1]
    cells = labels[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), terms.ravel(), k * width).reshape(k, width)


def _partitions(
    pool: Pool, points: np.ndarray, centers: np.ndarray
) -> tuple[np.ndarray, swaps.Partition, swaps.Partition]:
    """Three buffers, the partition by these centres in the first, and a view of the last."""
    (n, d), k, n_padded = points.shape, len(centers), len(pool.weights)
    k_padded = round_up(k, LANES)
    sizes = np.cumsum(
        [2 * k * (d + 2), d * k_padded, k_padded, n_padded, n_padded, k_padded, k_padded]
    ).tolist()
    buffers = aligned((3, round_up(sizes[-1], TILE)), np.float32)

    def view(buffer: np.ndarray) -> swaps.Partition:
        sums, centers, masses, labels, *rest = map(
            buffer.__getitem__, map(slice, [0, *sizes], sizes)
        )
        sums, centers = sums.view(np.float64).reshape(k, -1), centers.reshape(d, -1)
        return swaps.Partition(sums, centers, masses, labels.view(np.int32), *rest)

    state = view(buffers[0])
    state.labels[:n], state.labels[n:] = measure(pool.tiles, centers, 1)[:, :n].argmin(axis=0), -1
    terms = np.ones((n, d + 2))
    terms[:, :d] = points
    terms[:, : d + 1] *= pool.weights[:n, None]
    state.sums[:] = _sums_by_label(state.labels[:n], terms, k)
    state.masses[:k], state.masses[k:] = state.sums[:, d], 1e30
    state.centers[:, :k] = state.sums[:, :d].T / np.maximum(state.sums[:, d], 1e-300)
    state.centers[:, k:] = np.inf
    return buffers, state, view(buffers[2])
