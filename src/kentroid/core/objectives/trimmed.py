"""Trimmed k-means: the farthest share of the weight is left out of each assignment.

The cut-off is the least distance beyond which lies at most that share, so rows that tie stay
together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kentroid.core.runner import Runner
from kentroid.core.shard import Shard
from kentroid.core.totals import Totals

from .objective import Nearest, Searches

_DIGIT = 16  # bits, so that a float64 has four digits
_ROUNDING = 1 + 1e-12  # 0.29 * 100 must be 29 rows


@dataclass(frozen=True)
class Trimmed(Nearest):
    share: float

    searches = Searches.NONE  # they would spend centres on outliers, so they run on the inliers

    def assign(
        self, shards: Sequence[Shard], runner: Runner, centers: np.ndarray, once: bool
    ) -> list[Totals]:
        if len(shards) == 1 and not runner.has_expensive_passes:
            cutoff = self._by_selection(shards[0], centers, once)
        else:
            cutoff = self._by_digits(shards, runner, centers)
        return runner.map(
            shards, lambda shard: shard.assign(centers, once, cutoff), effect="assigns"
        )

    def _by_selection(self, shard: Shard, centers: np.ndarray, once: bool) -> float:
        """Look at more and more of the farthest rows, until they weigh more than the share."""
        distances, n = shard.nearest_distances(centers, once), shard.n_rows
        count = min(int(self.share * n * _ROUNDING) + 1, n)
        if shard.weights is None:
            return float(distances[shard.largest(distances, count)].min())
        allowed = self.share * float(shard.weights.sum()) * _ROUNDING
        while True:
            count = min(2 * count, n)
            positions = shard.largest(distances, count)
            farthest = shard.to_host(distances[positions])
            order = np.argsort(-farthest)
            running = np.cumsum(shard.weights_at(positions)[order])
            n_out = int(np.searchsorted(running, allowed, side="right"))
            if n_out < count or count == n:
                return float(farthest[order[min(n_out, count - 1)]])

    def _by_digits(self, shards: Sequence[Shard], runner: Runner, centers: np.ndarray) -> float:
        """Radix selection, in which only histograms leave the shards. Distances sort as bits."""
        prefix, allowed = 0, None
        for shift in 48, 32, 16, 0:
            count = partial(_histogram, centers=centers, prefix=prefix, shift=shift)
            weights = np.zeros(1 << _DIGIT)
            for first, part in runner.map(shards, count, effect="scans"):
                weights[first : first + len(part)] += part
            allowed = self.share * weights.sum() * _ROUNDING if allowed is None else allowed
            digits = np.flatnonzero(weights)[::-1]
            beyond = np.r_[0, np.cumsum(weights[digits])]
            at = min(int(np.searchsorted(beyond[1:], allowed, side="right")), len(digits) - 1)
            prefix, allowed = prefix << _DIGIT | int(digits[at]), allowed - beyond[at]
        return float(np.int64(prefix).view(np.float64))


def _histogram(
    shard: Shard, centers: np.ndarray, prefix: int, shift: int
) -> tuple[int, np.ndarray]:
    """The weight by one digit, among the distances whose higher digits are `prefix`.

    Gives the first digit that has any, and the weights from there on.
    """
    keys = shard.nearest_distances(centers, once=False).view(np.int64) >> shift
    chosen = np.flatnonzero(keys >> _DIGIT == prefix)
    digits = keys[chosen] - (prefix << _DIGIT)
    first = int(digits.min()) if len(digits) else 0
    return first, np.bincount(digits - first, shard.weights_at(chosen))
