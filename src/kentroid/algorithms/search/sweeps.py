"""Single-row moves on a pool, tile by tile. The method is in `kernels.sweeps`."""

import numpy as np

from kentroid._utils import threads
from kentroid.algorithms.coresets import coreset
from kentroid.backends.cpu.kernels import sweeps
from kentroid.backends.cpu.kernels.pool import Pool
from kentroid.backends.cpu.kernels.screening import TILE
from kentroid.backends.cpu.points import is_one_shard, only_shard
from kentroid.backends.cpu.pool import (
    as_tiles,
    measure,
    nearest_in,
    pool_of,
    screen,
    sums_by_label,
)
from kentroid.backends.cpu.rows import round_up
from kentroid.core import Data

from .effort import Effort
from .swaps import first_lowest

_NEIGHBOURS = 48  # of a centre: in 8 to 16 columns, about those that share a border with it
_FIRST_ROWS = 40  # for each centre, while the centres still move far
_MOST_SWEEPS = 100  # the rows of a tile move together, so a few of them could cycle


def settle_best(
    pool: Pool, starts: list[np.ndarray], effort: Effort, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and centres of the best that moves among all centres make of these starts."""
    k = len(starts[0])
    labels = np.maximum([nearest_in(pool, each, n_threads) for each in starts], 0)
    everyone = np.arange(round_up(k, 4), dtype=np.uint32)[None]
    choices = sweeps.Choices(everyone, np.zeros(len(pool.tiles), np.uint32))
    found = _settle(
        pool, choices, labels, k, (effort.sweeps, _MOST_SWEEPS, effort.least_gain), n_threads
    )
    best = first_lowest(found.costs.tolist())
    return labels[best, : len(pool.points)], found.centers[best, :k]


def is_codebook(data: Data, k: int) -> bool:
    """Whether neighbours are few beside all centres, and still hold nearly every move."""
    return 128 <= k <= 256 and 4 <= data.n_columns <= 16 and is_one_shard(data)


def settle_among_neighbours(
    data: Data, centers: np.ndarray, effort: Effort, rng: np.random.Generator
) -> np.ndarray:
    """Each row moves only among the centres nearest its own, first on a sample and then on all."""
    k, origin = len(centers), data.space.origin
    for size in _FIRST_ROWS, effort.seen or data.n_rows:
        shard = only_shard(coreset(data, size * k, rng))
        order, list_of, is_real = _in_whole_tiles(shard.nearest(centers), k)
        pool = pool_of(screen(shard.take(order), origin), shard.weights_at(order) * is_real)
        screened = screen(centers, origin)
        gaps = measure(as_tiles(screened), screened, 1)[:, :k]
        np.fill_diagonal(gaps, -1)
        lists = np.argpartition(gaps, _NEIGHBOURS - 1)[:, :_NEIGHBOURS].astype(np.uint32)
        labels = list_of.repeat(TILE).astype(np.int32)[None]
        schedule = effort.sweeps, effort.sweeps + 1, 1e-4
        found = _settle(pool, sweeps.Choices(lists, list_of), labels, k, schedule, 1)
        centers = np.where(found.masses[0, :k, None] > 0, found.centers[0, :k] + origin, centers)
    return centers


def _in_whole_tiles(labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows by label, each tile's label, and which rows are no repeats that only fill a tile."""
    order, sizes = (
        np.argsort(labels.astype(np.uint16), kind="stable"),
        np.bincount(labels, minlength=k),
    )
    padded = round_up(sizes, TILE)
    ranks = np.arange(padded.sum()) - (padded.cumsum() - padded).repeat(padded)
    is_real = ranks < sizes.repeat(padded)
    tile_labels = np.arange(k, dtype=np.uint32).repeat(padded // TILE)
    return order[(sizes.cumsum() - sizes).repeat(padded) + ranks * is_real], tile_labels, is_real


def _settle(
    pool: Pool,
    choices: sweeps.Choices,
    labels: np.ndarray,
    k: int,
    schedule: tuple[int, int, float],
    n_threads: int,
) -> sweeps.Partitions:
    (n, d), count = pool.points.shape, len(labels)
    partitions = sweeps.Partitions(
        labels,
        np.array([sums_by_label(pool.points, pool.weights, own, k) for own in labels]),
        np.full((count, round_up(k, 4), d), np.inf, np.float32),
        np.ones((count, round_up(k, 4) + 16), np.float32),  # with a cache line between them
        np.empty(count),
    )
    idle, work = [None] * min(n_threads, count), count * n * choices.lists.shape[1] * (d + 8) / 4
    threads.run(sweeps.settle, idle, work, pool, choices, partitions, *schedule)
    return partitions
