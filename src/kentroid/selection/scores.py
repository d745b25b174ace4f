"""The arithmetic of the scores that judge a partition."""

from collections.abc import Callable

import numpy as np

from kentroid._utils import threads
from kentroid.backends.cpu.kernels import silhouettes as kernels
from kentroid.backends.cpu.kernels.silhouettes import QUERIES
from kentroid.backends.cpu.kernels.simd import LANES
from kentroid.backends.cpu.rows import Rows, aligned, round_up
from kentroid.backends.cpu.shard import MemoryShard

# 8 MB of distances; and a megabyte, which stays in the cache.
_BLOCK_PAIRS, _CACHED_PAIRS = 1 << 20, 1 << 17
_MOST_SUMS = 1 << 24  # 134 MB


def silhouettes(
    distances_to: Callable[[np.ndarray], np.ndarray],
    labelings: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    n_columns: int,
    n_threads: int,
) -> np.ndarray:
    """Each row's silhouette (Rousseeuw 1987) under each labeling, in memory linear in the rows.

    `distances_to(rows)` gives the distances from all rows to those.
    """
    n, k = labelings.shape[1], int(labelings.max()) + 1
    masses = np.array([np.bincount(labels, weights, k) for labels in labelings])
    out, labelings = np.empty(labelings.shape), labelings.astype(np.uint32)
    scratches = [aligned((k, QUERIES), np.float64) for _ in range(n_threads)]
    weights, units = np.array(weights, np.float64), np.array(units, np.float64)
    # Long rows are slow to read again, and few rows are not worth a call.
    most = QUERIES * max(min(n_columns // 32 + 1, 4), _CACHED_PAIRS // (QUERIES * n))
    for start in range(0, n, most):
        step = min(most, round_up(n - start, QUERIES))
        queries = np.minimum(np.arange(start, start + step), n - 1)
        block = np.require(distances_to(queries), np.float64, ["C", "W"])
        block[queries, np.arange(step)] = 0
        args = block, start, weights, units, labelings, masses, out
        threads.run(kernels.from_distances, scratches, labelings.size * step / 6, *args)
    return out


def can_go_by_pairs(n_rows: int, k: int) -> bool:
    """Whether the sums by cluster fit in memory, and padding the clusters wastes little."""
    return n_rows * k <= _MOST_SUMS and n_rows >= LANES * k


def silhouettes_by_pairs(rows: Rows, labels: np.ndarray) -> np.ndarray:
    """For dense Euclidean or cosine rows under one labeling. Each pair is measured only once."""
    sizes, d = np.bincount(labels), rows.n_columns
    padded = round_up(sizes, LANES)
    by_label, n = np.argsort(labels, kind="stable"), int(padded.sum())
    places = np.arange(len(labels)) + np.repeat(np.cumsum(padded - sizes) - (padded - sizes), sizes)
    order, weights = np.zeros(n, np.intp), np.zeros(n)
    order[places], weights[places] = by_label, 1
    grouped, sums = rows.view(order), aligned((len(sizes), n), np.float64)
    size = round_up(min(max(_CACHED_PAIRS // 8 // d, 32), 256), LANES)
    scratches = [
        (aligned((4, d), np.float64), aligned((size // LANES, d, LANES), np.float64))
        for _ in range(rows.threads)
    ]
    codes, n_blocks = np.repeat(np.arange(len(sizes)), padded), -(-n // size)
    for turn in range(n_blocks):
        # No block is in two of one turn's matches, so the order of the additions is fixed.
        blocks = np.column_stack([np.arange(n_blocks), (turn - np.arange(n_blocks)) % n_blocks])
        matches = blocks[blocks[:, 0] <= blocks[:, 1]]
        args = grouped.source, codes, weights, matches, rows.space.metric.name == "cosine", sums
        threads.run(kernels.add_distances, scratches, len(matches) * size**2 * (1 + d / 16), *args)
    if not np.isfinite(sums).all():
        rows.reject()
    values, out = np.empty(n), np.empty(len(labels))
    kernels.from_sums(sums, codes, sizes.astype(np.float64), values)
    out[by_label] = values[places]
    return out


def shown_distances(shard: MemoryShard, points: np.ndarray, scale: float = 1) -> np.ndarray:
    """As the metric gives them. `scale` is that of rows which are already in the working space."""
    distances, metric = shard.distances(points, np.float64), shard.rows.space.metric
    return metric.show_distances(distances / scale if metric.is_spherical else distances)


def davies_bouldin(radii: np.ndarray, gaps_from: Callable[[slice], np.ndarray]) -> float:
    """The mean of each cluster's worst ratio of two radii to their gap (Davies, Bouldin 1979)."""
    worst, step = np.empty(len(radii)), _BLOCK_PAIRS // len(radii) + 1
    for start in range(0, len(radii), step):
        block = slice(start, start + step)
        gaps = gaps_from(block)
        ratios = np.divide(
            radii[block, None] + radii, gaps, np.full_like(gaps, np.inf), where=gaps > 0
        )
        np.fill_diagonal(ratios[:, block], 0)
        worst[block] = ratios.max(axis=1)
    return float(worst.mean())


def calinski_harabasz(between: float, within: float, n: float, k: int) -> float:
    """The ratio of variance between clusters to that within (Calinski and Harabasz 1974)."""
    if within == 0:
        return np.inf if between > 0 else 1.0
    return float(between * (n - k) / (within * (k - 1)))
