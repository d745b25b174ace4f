"""Single-row moves among shortlisted centres. The method is in `kernels.moves`."""

import numpy as np

from kentroid._utils import threads
from kentroid.backends.cpu.grouped import GroupedShard
from kentroid.backends.cpu.kernels import moves
from kentroid.backends.cpu.kernels.moves import CLASSES, LISTED
from kentroid.backends.cpu.kernels.quantizing import TILE_ROWS
from kentroid.backends.cpu.points import only_shard
from kentroid.backends.cpu.quantized import empty_batch, place, unplaced_in_order
from kentroid.backends.cpu.rows import Rows, aligned, round_up
from kentroid.backends.cpu.shard import MemoryShard, no_labels
from kentroid.backends.cpu.sums import RunningSums
from kentroid.core import Data, Totals
from kentroid.core.space import squared_lengths

_PARTS = 3  # of the rows; those of one part move at the same time
# A row's pull on a small cluster is already large. Overstated fivefold, it would tear it apart.
_HEAT, _HEAT_PER_ROW = 5.0, 0.1
# A group's rows choose from so many times its usual number of centres, out of the nearest groups.
_REACH, _NEAR_GROUPS = 5, 24
_EVEN_LISTINGS, _EVEN_STEPS, _EVEN_SWEEPS = 2, 6, 2  # each within the one before
_EVEN_PRICE = 0.8  # at full balance, of an average cluster's weight, against a row's average cost


class _Shortlists:
    """Each row's nearest centres, its label, and the sums that go with the labels."""

    def __init__(self, shard: MemoryShard, centers: np.ndarray) -> None:
        self.shard, self.rows, (k, d) = shard, shard.rows, centers.shape
        self.placed = unplaced_in_order(k, d, CLASSES)
        self.labels, self.lists = (
            no_labels(self.rows, k),
            aligned((shard.n_rows, LISTED), np.uint32),
        )
        self.sums = RunningSums(self.rows, shard.weights, self.labels, centers)
        self.scratches = [empty_batch(4, LISTED, d) for _ in range(self.rows.threads)]
        self.renew(centers)
        self.labels[: shard.n_rows] = self.lists[:, 0]

    def renew(self, centers: np.ndarray) -> None:
        if isinstance(self.shard, GroupedShard):
            _list_by_group(self.shard, centers, self.lists)
        else:
            _list_nearest(self.rows, centers, self.lists)


def _list_nearest(rows: Rows, centers: np.ndarray, lists: np.ndarray) -> None:
    (k, d), placed = centers.shape, unplaced_in_order(len(centers), centers.shape[1], CLASSES)
    place(placed, centers, rows)
    scratches = [empty_batch(TILE_ROWS, len(placed.label_of), d) for _ in range(rows.threads)]
    threads.run(
        moves.shortlist, scratches, rows.n_rows * k * (d + 32) / 64, rows.source, placed, lists
    )


def _list_by_group(shard: GroupedShard, centers: np.ndarray, lists: np.ndarray) -> None:
    """A group's rows see its own centres, and those of others that are nearest to its middle."""
    starts, k = shard.starts.astype(np.intp), len(centers)
    middles = np.add.reduceat(centers, starts[:-1]) / np.diff(starts)[:, None]
    usual = k // len(middles)

    def list_for(group: int, positions: np.ndarray, own: MemoryShard) -> None:
        gaps = squared_lengths(middles - middles[group])
        gaps[group] = -1
        groups = np.argsort(gaps, kind="stable")[:_NEAR_GROUPS]
        seen = np.concatenate([np.arange(*starts[each : each + 2]) for each in groups])
        n_own, gaps = (
            starts[group + 1] - starts[group],
            squared_lengths(centers[seen] - middles[group]),
        )
        gaps[:n_own] = -1
        count = min(round_up(n_own + (_REACH - 1) * usual, CLASSES), moves.MAX_K)
        near = seen[np.argsort(gaps, kind="stable")[:count]]
        _list_nearest(own.rows, centers[near], found := aligned((own.n_rows, LISTED), np.uint32))
        lists[positions] = near[found]

    shard.for_each_group(list_for)


def move_rows(shard: MemoryShard, centers: np.ndarray, listings: int, sweeps: int) -> Totals:
    """Sweep over the rows so many times, renewing their shortlists so many times on the way.

    Early sweeps overstate what a row gains by leaving, which shakes the partition as heat would.
    """
    own, (k, d), n = _Shortlists(shard, centers), centers.shape, shard.n_rows
    totals = own.sums.totals(centers)
    for sweep in range(sweeps):
        if sweep and sweep % -(-sweeps // listings) == 0:
            own.renew(totals.means)
        push = 1 + min(_HEAT, _HEAT_PER_ROW * n / k) * (1 - (sweep + 1) / sweeps)
        for part in range(_PARTS):
            place(own.placed, totals.means, own.rows)
            state = own.placed, totals.weights.astype(np.float32), own.lists, own.labels
            args = own.rows.source, own.sums.weights, *state, part, _PARTS, push
            threads.run(moves.reconsider, own.scratches, n * (100 + d) / _PARTS, *args)
            totals = own.sums.totals(totals.means)
    return totals


def even_out(data: Data, centers: np.ndarray, balance: float) -> np.ndarray:
    """Lloyd's steps in which a row also pays for the weight that its cluster already has.

    The means of such even clusters have nearly as even cells, without any price.
    """
    own, (k, d), n = _Shortlists(only_shard(data), centers), centers.shape, only_shard(data).n_rows
    totals, squares = own.sums.totals(centers), aligned((n, LISTED), np.float32)
    price = balance * _EVEN_PRICE * k * totals.cost / totals.weights.sum() / totals.weights.sum()
    for step in range(_EVEN_LISTINGS * _EVEN_STEPS):
        if step and step % _EVEN_STEPS == 0:
            own.renew(centers)
        place(own.placed, centers, own.rows)
        args = own.rows.source, own.placed, own.lists, squares
        threads.run(moves.measure_listed, own.scratches, n * (100 + d), *args)
        masses = totals.weights.copy()
        for _ in range(_EVEN_SWEEPS):
            moves.even_out(own.sums.weights, own.lists, squares, masses, own.labels, price)
        totals = own.sums.totals(centers)
        centers = data.project(totals.means, centers)
    return centers
