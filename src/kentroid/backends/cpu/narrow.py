"""Keeps the nearest centre of rows with few columns. The method is in `kernels.narrow`."""

import numpy as np

from kentroid._utils import threads

from .kernels import narrow
from .kernels.narrow import SCAN, TASK_ROWS
from .kernels.screening import TILE
from .rows import Rows, aligned, round_up


class NarrowAssigner:
    def __init__(self, rows: Rows, k: int, labels: np.ndarray) -> None:
        n, d = rows.n_rows, rows.n_columns
        padded = round_up(k + 1, TILE)
        self._rows = rows
        self._tile_work = TILE * (4 + d / 2 + k * (d + 4) / 32)
        self._work = self._expected_work = n / TILE * self._tile_work
        self._erosion_work = k * padded * (d + 4) / 16
        n_threads = min(threads.threads_for(self._work, rows.threads), -(-n // TASK_ROWS))
        self._centers = narrow.Centers(
            np.zeros((k, d)), aligned((d, padded), np.float32, np.inf), np.zeros(padded, np.float32)
        )
        expiry = np.zeros(len(labels), np.float32)
        expiry[n:] = np.inf
        self._margins = narrow.Margins(labels, expiry, *np.zeros((2, k + 1), np.float32))
        self._reaches = aligned((n_threads, round_up(k + 1, 16)), np.float32)
        self._scratches = [
            narrow.Scratch(
                masks=np.empty(TASK_ROWS // SCAN, np.uint32),
                expired=np.zeros(TASK_ROWS + TILE, np.uint32),
                queues=np.empty((k + 1, TILE), np.intp),
                queued=aligned(k + 1, np.uint32),
                ready=np.empty((k + 1 + TASK_ROWS // TILE, TILE), np.intp),
                tile=aligned((d, TILE), np.float32),
                candidates=aligned(padded + 8, np.uint32),
                winners=aligned(TILE, np.uint32),
                bounds=aligned((2, TILE), np.float32),
                single=np.empty(1, np.intp),
                row=np.empty((1, d)),
                reach=reach,
            )
            for reach in self._reaches
        ]
        self._has_margins = False

    def assign(self, moved: np.ndarray) -> bool:
        """Label every row. False if one has no finite distance."""
        rows, centers, margins = self._rows, self._centers, self._margins
        narrow.place_centers(moved, rows.space.origin, centers)
        if self._has_margins:
            idle = [None] * rows.threads
            threads.run(narrow.erode, idle, self._erosion_work, centers, self._reaches, margins)
            self._reaches[:, len(moved)] = 0  # now part of each cluster's own
        # Sorting rows by cluster pays where many centres lie beyond the neighbours.
        by_cluster = len(moved) > min(4 * rows.n_columns, 64)
        self._has_margins = True
        # The last pass tells whether threads pay. A long one may come at any time.
        work = max(self._expected_work, self._work - 10**8)
        tiles = threads.run(
            narrow.assign, self._scratches, work, rows.source, centers, margins, by_cluster
        )
        self._expected_work = rows.n_rows + sum(tiles) * self._tile_work
        return min(tiles) >= 0
