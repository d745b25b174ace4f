"""Many 2-means problems as one: each row chooses between the two centres of its own pair."""

import numpy as np

from .lookup import DenseLookup
from .memory import MemoryShard
from .totals import Totals


class PairShard(MemoryShard):
    """Pair p has the centres 2p and 2p + 1."""

    def __init__(self, shard: MemoryShard, pairs: np.ndarray) -> None:
        super().__init__(shard.rows, shard.weights, arithmetic=shard.arithmetic)
        self.pairs, self._firsts = pairs, (2 * pairs).astype(np.uint32)

    def assign(
        self, centers: np.ndarray, once: bool = False, cutoff: float | None = None
    ) -> Totals:
        """Untrimmed, and always without bounds, which know nothing of pairs."""
        return super().assign(centers, once=True)

    def costliest(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """No rows, since an empty cluster must not take a row of another pair."""
        return np.empty(0), np.empty((0, self.rows.n_columns))

    def _look_up(
        self, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray | None = None
    ) -> None:
        lookup, rows, firsts = self._lookup(centers), self.rows, self._firsts
        if isinstance(lookup, DenseLookup):  # which reads each row only once
            lookup.choose(rows, firsts, labels)
        else:
            labels[: rows.n_rows] = firsts + (
                lookup.costs(rows, firsts + 1) < lookup.costs(rows, firsts)
            )
