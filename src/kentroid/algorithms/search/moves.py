"""Single-row moves among shortlisted centres. The method is in `kernels.moves`."""

import numpy as np

from kentroid._utils import threads
from kentroid.backends.cpu.kernels import moves
from kentroid.backends.cpu.kernels.moves import CLASSES, LISTED
from kentroid.backends.cpu.kernels.quantizing import TILE_ROWS
from kentroid.backends.cpu.quantized import empty_batch, place, unplaced_centers
from kentroid.backends.cpu.rows import aligned, round_up
from kentroid.backends.cpu.shard import MemoryShard, no_labels
from kentroid.backends.cpu.sums import RunningSums
from kentroid.core import Totals

_PARTS = 3  # of the rows; those of one part move at the same time
# A row's pull on a small cluster is already large. Overstated fivefold, it would tear it apart.
_HEAT, _HEAT_PER_ROW = 5.0, 0.1


def move_rows(shard: MemoryShard, centers: np.ndarray, listings: int, sweeps: int) -> Totals:
    """Sweep over the rows so many times, renewing their shortlists so many times on the way.

    Early sweeps overstate what a row gains by leaving, which shakes the partition as heat would.
    """
    rows, (k, d) = shard.rows, centers.shape
    n, slots = rows.n_rows, round_up(k, CLASSES)
    placed = unplaced_centers(np.arange(k, dtype=np.uint32), slots, d)
    labels, lists = no_labels(rows, k), aligned((n, LISTED), np.uint32)
    sums = RunningSums(rows, shard.weights, labels, centers)
    scratches = [empty_batch(TILE_ROWS, slots, d) for _ in range(rows.threads)]

    def make_lists(means: np.ndarray) -> None:
        place(placed, means, rows)
        work = n * slots * (d + 32) / 64
        threads.run(moves.shortlist, scratches, work, rows.source, placed, lists)

    make_lists(centers)
    labels[:n] = lists[:, 0]
    totals = sums.totals(centers)
    for sweep in range(sweeps):
        if sweep and sweep % -(-sweeps // listings) == 0:
            make_lists(totals.means)
        push = 1 + min(_HEAT, _HEAT_PER_ROW * n / k) * (1 - (sweep + 1) / sweeps)
        for part in range(_PARTS):
            place(placed, totals.means, rows)
            state = placed, totals.weights.astype(np.float32), lists, labels
            args = rows.source, sums.weights, *state, part, _PARTS, push
            threads.run(moves.reconsider, scratches, n * (100 + d) / _PARTS, *args)
            totals = sums.totals(totals.means)
    return totals
