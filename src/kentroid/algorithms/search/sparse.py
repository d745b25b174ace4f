"""The search for very sparse rows, such as short texts.

Such a row shares few columns with others, so its own pull on its centre holds it in place, and
Lloyd's algorithm stalls early. Hartigan's moves discount that pull. And since such rows gather
around their heaviest columns, twice as many column clusters as needed, merged down, make a better
start than any rows do.
"""

import heapq

import numpy as np

from kentroid.algorithms.merging import merge_down
from kentroid.backends.cpu.kernels import sparse
from kentroid.backends.cpu.kernels.simd import LANES
from kentroid.backends.cpu.loading import in_memory
from kentroid.backends.cpu.points import distances_between, only_shard
from kentroid.backends.cpu.rows import aligned, round_up
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.backends.cpu.sparse import entries_of
from kentroid.core import Data
from kentroid.core.arrays import read_only

_DOUBTFUL, _SHORT_SWEEPS = 0.1, 6  # between full sweeps, only the closest calls are revisited
_MAX_FOLDED = 512  # columns, which bounds the cost of merging 2k dense means
_BLOCK_WORK = 1 << 27  # between two chances to hear Ctrl-C


def from_centers(data: Data, centers: np.ndarray, sweeps: int) -> np.ndarray:
    shard = only_shard(data)
    labels = shard.nearest(data.project(centers)).astype(np.intp)
    return _move_rows(shard, _weights(shard), labels, len(centers), sweeps)[0]


def from_columns(data: Data, k: int, sweeps: int) -> np.ndarray:
    shard = only_shard(data)
    weights = _weights(shard)
    labels = _gather_by_column(shard, weights, 2 * k)
    means, masses = _move_rows(shard, weights, labels, 2 * k, min(sweeps, 2))
    folded = _fold(means, masses, min(8 * k, _MAX_FOLDED))
    small = in_memory(folded, None, data.threads)
    points = small.space.enter(folded)
    groups = distances_between(small, points, merge_down(small, points, masses, k)).argmin(axis=1)
    return _move_rows(shard, weights, groups[labels], k, sweeps)[0]


def _weights(shard: MemoryShard) -> np.ndarray:
    weights = np.ones(shard.rows.n_rows) if shard.weights is None else shard.weights
    return read_only(weights / weights[weights > 0].mean())


def _fold(means: np.ndarray, masses: np.ndarray, width: int) -> np.ndarray:
    """The heaviest columns, added up in turn into fewer, which keeps distances roughly."""
    energy = np.einsum("ij,ij,i->j", means, means, masses)
    heaviest = np.argsort(-energy, kind="stable")[: 4 * width]
    folded = np.zeros((len(means), width))
    for start in range(0, len(heaviest), width):
        columns = heaviest[start : start + width]
        folded[:, : len(columns)] += means[:, columns]
    return folded


def _gather_by_column(shard: MemoryShard, weights: np.ndarray, k: int) -> np.ndarray:
    """Labels: the rows that each of k - 1 greedily chosen columns gathers, and then the rest.

    A centre m on one column saves a row with x there x^2 - (x - m)^2. Savings only shrink as more
    columns are chosen, so a column's last known gain bounds its present one.
    """
    rows = shard.rows
    X = rows.take(np.arange(rows.n_rows), keep_sparse=True).tocsc()
    counts, entry_weights = np.diff(X.indptr), weights.take(X.indices)
    used = np.flatnonzero(counts)
    starts = X.indptr[used]
    sums = np.add.reduceat(entry_weights * X.data, starts)
    means = np.repeat(
        sums / np.maximum(np.add.reduceat(entry_weights, starts), 1e-300), counts[used]
    )
    savings, bounds = means * (2 * X.data - means), np.zeros(X.shape[1])
    bounds[used] = np.add.reduceat(entry_weights * np.maximum(savings, 0), starts)
    waiting = [(-bounds[column], column) for column in np.argsort(-bounds)[: 8 * k].tolist()]

    labels, saved, n_chosen = np.full(rows.n_rows, k - 1), np.zeros(rows.n_rows), 0
    while waiting and n_chosen < k - 1:
        column = heapq.heappop(waiting)[1]
        entries = slice(X.indptr[column], X.indptr[column + 1])
        members, more = X.indices[entries], savings[entries] - saved[X.indices[entries]]
        gain = (entry_weights[entries] * np.maximum(more, 0)).sum()
        if waiting and gain < -waiting[0][0]:
            heapq.heappush(waiting, (-gain, column))
        else:
            labels[members[more > 0]], n_chosen = n_chosen, n_chosen + 1
            saved[members] += np.maximum(more, 0)
    return labels


def _move_rows(
    shard: MemoryShard,
    weights: np.ndarray,
    labels: np.ndarray,
    k: int,
    sweeps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Improve the labels in place. Give the clusters' means, 0 where empty, and weights."""
    rows, entries, present = shard.rows, entries_of(shard.rows), np.flatnonzero(weights)
    padded, on_sphere = round_up(k, LANES), rows.space.metric.is_spherical
    sums, facts = aligned((rows.n_columns, padded), np.float64), np.zeros((4, padded))
    sparse.add_rows(entries, weights, labels, sums)
    facts[0], facts[1] = np.einsum("ij,ij->j", sums, sums), np.bincount(labels, weights, padded)
    facts[2] = np.sqrt(facts[0]) if on_sphere else facts[0] / np.maximum(facts[1], 1e-300)
    facts[2, k:] = np.inf
    margins = np.zeros(rows.n_rows)
    state = labels, sums, facts, aligned(padded, np.float64), margins, on_sphere
    step = int(_BLOCK_WORK / padded / (1 + rows.X.nnz / rows.X.shape[0])) + 1

    def sweep(chosen: np.ndarray) -> int:
        blocks = (chosen[start : start + step] for start in range(0, len(chosen), step))
        return sum(sparse.move_rows(entries, weights, block, *state) for block in blocks)

    for _ in range(sweeps):
        if not sweep(present):
            break
        doubtful = present[margins[present] <= np.quantile(margins[present], _DOUBTFUL)]
        for _ in range(_SHORT_SWEEPS):
            if not sweep(doubtful):
                break
    return np.divide(sums[:, :k].T, np.maximum(facts[1, :k, None], 1e-300), order="C"), facts[1, :k]
