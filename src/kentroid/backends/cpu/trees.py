"""Labels rows among very many centres in few columns, where a k-d tree rules out nearly all."""

__lazy_modules__ = ["scipy.spatial"]

import time

import numpy as np
from scipy.spatial import KDTree

from kentroid._utils.threads import for_each
from kentroid.core.sampling import scattered_positions

from .rows import Rows

LEAST_CENTERS, MOST_COLUMNS = 4096, 8  # beyond, a tree seldom beats a pass over all centres
_BUILDING = 1000  # nanoseconds for each centre
_TRIAL_ROWS, _BLOCK_ROWS = 64, 4096  # a block is done before Ctrl-C has waited a second
_CLEARLY = 1 - 1e-12  # the tree adds squares in another order, which only close calls can feel


def tree_for(centers: np.ndarray, rows: Rows, row_work: float) -> KDTree | None:
    """None where it would not beat that many nanoseconds a row. Timing changes no label."""
    trial = rows.take(scattered_positions(rows.n_rows, _TRIAL_ROWS))
    if not (abs(trial).max() < 1e100 and abs(centers).max() < 1e100):
        return None
    tree, began = KDTree(centers, leafsize=32, balanced_tree=False), time.perf_counter_ns()
    tree.query(trial, 2)
    return tree if time.perf_counter_ns() - began < row_work * len(trial) else None


def is_worth_trying(n_rows: int, k: int, d: int, row_work: float) -> bool:
    return k >= LEAST_CENTERS and d <= MOST_COLUMNS and n_rows * row_work > 2e8 + 10 * k * _BUILDING


def label(rows: Rows, tree: KDTree, labels: np.ndarray) -> np.ndarray:
    """Gives the positions of the rows that it leaves: close calls, and those not finite."""
    is_left = np.empty(rows.n_rows, bool)

    def label_block(start: int) -> None:
        block = np.arange(start, min(start + _BLOCK_ROWS, rows.n_rows))
        points = rows.take(block)
        is_ordinary = abs(points).max(axis=1) < 1e100
        distances, found = tree.query(np.where(is_ordinary[:, None], points, 0), 2)
        is_clear = (distances[:, 0] < _CLEARLY * distances[:, 1]) & (distances[:, 1] > 1e-140)
        labels[block], is_left[block] = found[:, 0], ~(is_ordinary & is_clear)

    for_each(label_block, range(0, rows.n_rows, _BLOCK_ROWS), rows.threads)
    return np.flatnonzero(is_left)
