"""Keeps each cluster's totals in step with the labels. The method is in `kernels.sums`."""

import numpy as np

from kentroid._utils import threads
from kentroid.core.arrays import read_only
from kentroid.core.totals import Totals

from .kernels import sums
from .kernels.sums import BATCH, N_TALLIES, SCAN, WIDTH
from .rows import Rows, aligned, round_up

_LONGEST_TASK = 1e8  # nanoseconds that Ctrl-C may have to wait
_MAX_BLOCKS = 64  # each has sums of its own, so this bounds both their memory and the threads
_BLOCK_ROWS = 8192  # at least, or adding up the blocks would rival the pass itself
_ROWS_PER_SUM = 64  # fewer, and adding up the blocks would rival the pass itself


class RunningSums:
    def __init__(
        self, rows: Rows, weights: np.ndarray | None, labels: np.ndarray, first: np.ndarray
    ) -> None:
        """Labels are padded with k to a multiple of `SCAN`. The first centres are the anchors."""
        n, k, d = rows.n_rows, len(first), rows.n_columns
        padded = round_up(d, WIDTH)
        # The blocks fix the order of the additions, so they depend on the shape alone.
        blocks = min(max(n // max(_BLOCK_ROWS, _ROWS_PER_SUM * k), 1), _MAX_BLOCKS)
        self._block_rows = round_up(-(-n // blocks), SCAN)
        self._rows, self._labels = rows, labels
        self.weights = read_only(np.empty(0)) if weights is None else weights
        self._sums = sums.Sums(
            anchors=aligned((k, padded), np.float64),
            offsets=aligned((blocks, k, padded), np.float64),
            tallies=aligned((blocks, k, N_TALLIES), np.float64),
            summed=np.full_like(labels, k),
        )
        self._sums.anchors[:, :d] = first
        self._scratches = [
            (
                np.empty(BATCH, np.intp),
                aligned((min(max(512 // padded, 1), BATCH), padded), np.float64),
            )
            for _ in range(threads.threads_for(self._work(n), rows.threads))
        ]
        self._expected_changes = n

    def totals(self, centers: np.ndarray) -> Totals:
        n_changed = self._expected_changes = self._update(self._expected_changes)
        means, facts = np.empty_like(centers), np.empty((4, len(centers)))
        if self._summarize(centers, means, facts):
            self._rebuild(facts[3] > 0)
            self._summarize(centers, means, facts)
        return Totals.of(means, facts[0], facts[1], facts[2], n_changed)

    def _work(self, n_changed: int) -> float:
        return self._rows.n_rows / 4 + n_changed * (8 + self._rows.n_columns)

    def _update(self, expected_changes: int) -> int:
        work = self._work(expected_changes)
        n_threads = threads.threads_for(work, len(self._scratches))
        blocks, k, _ = self._sums.offsets.shape
        stripes = 1 if blocks >= 2 * n_threads or n_threads == 1 else n_threads
        stripes = min(max(stripes, int(work / blocks / _LONGEST_TASK)), k)
        data = self._rows.source, self.weights, self._labels, self._sums
        counts = threads.run(sums.update, self._scratches, work, *data, self._block_rows, stripes)
        if stripes > 1:
            self._sums.summed[:] = self._labels
        return int(sum(counts))

    def _summarize(self, centers: np.ndarray, means: np.ndarray, facts: np.ndarray) -> bool:
        idle, work = [None] * self._rows.threads, self._sums.offsets.size
        return any(threads.run(sums.summarize, idle, work, self._sums, centers, means, facts))

    def _rebuild(self, stale: np.ndarray) -> None:
        """Sum these clusters afresh, each about one of its own rows.

        A cluster of identical rows then has offsets of exactly zero.
        """
        rows, state, k = self._rows, self._sums, len(stale)
        state.offsets[:, stale] = state.tallies[:, stale] = 0
        n_rebuilt = 0
        for start in range(0, rows.n_rows, self._block_rows):
            block = slice(start, min(start + self._block_rows, rows.n_rows))
            members = start + np.flatnonzero(np.append(stale, False)[self._labels[block]])
            state.summed[members] = k
            if len(self.weights):
                members = members[self.weights[members] > 0]
            chosen = np.full(k, -1)
            np.maximum.at(chosen, self._labels[members], members)
            found = chosen >= 0
            state.anchors[found, : rows.n_columns] = rows.take(chosen[found])
            n_rebuilt += len(members)
        self._update(n_rebuilt)
